"""The three classifiers against plain nested GridSearchCV, on the built-in model.

Both sides get the same words, outer folds, grids and cores. The peer standardises, searches on
three inner folds and refits, with scikit-learn's defaults. It takes minutes a fold on animacy, so
`--folds N` times and scores both sides on the first N of the five outer folds. Our side runs a fold
on each core, so with an odd N it leaves one idle for a while. Last comes the rate of labelling.
"""

import argparse
import os
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from tracker.arrays import Ints
from tracker.compute import ComputeContext
from tracker.tasks.probing.evaluation import evaluate
from tracker.tasks.probing.folds import Learner
from tracker.tasks.probing.grammemes import GRAMMEMES, dictionary_labels
from tracker.tasks.probing.labelling import Labeller
from tracker.tasks.probing.labels import LabelSet
from tracker.tasks.probing.problem import Problem, build_dataset
from tracker.tasks.probing.settings import CLASSIFIERS, DEFAULT_CLASSIFIERS, FOLDS, Settings
from tracker.vectors.builtin import read_builtin
from tracker.vectors.model import Vectors
from tracker.vectors.store import open_model, write_model

PEERS = {"svm": LinearSVC, "forest": RandomForestClassifier, "mlp": MLPClassifier}
LABELLED_WORDS = 100_000


def ours(problem: Problem, name: str, folds: int, cores: int) -> Ints:
    learner = Learner.of(problem, name, "vectors")
    predicted = np.zeros_like(problem.y)
    with threadpool_limits(1), ThreadPoolExecutor(cores) as pool:
        for fold in pool.map(partial(learner.predict_fold, tick=lambda: None), range(folds)):
            predicted[fold.rows] = fold.predicted
    return predicted


def peer(problem: Problem, name: str, folds: int, cores: int) -> Ints:
    kind = CLASSIFIERS[name]
    search = GridSearchCV(
        Pipeline([("scale", StandardScaler()), ("fit", PEERS[name](random_state=0))]),
        {f"fit__{kind.parameter}": kind.grid},
        scoring="f1_weighted",
        cv=StratifiedKFold(3, shuffle=True, random_state=0),
        n_jobs=cores,
    )
    predicted = np.zeros_like(problem.y)
    for fold in range(folds):
        rows, held = problem.training_rows(fold), problem.folds == fold
        search.fit(problem.vectors[rows], problem.y[rows])
        predicted[held] = search.predict(problem.vectors[held])
    return predicted


def measure(
    side: Callable[..., Ints], problem: Problem, name: str, folds: int, cores: int
) -> tuple[float, float]:
    """Seconds and weighted F1."""
    start = perf_counter()
    predicted = side(problem, name, folds, cores)
    seconds = perf_counter() - start
    scored = (problem.y >= 0) & (problem.folds < folds)
    return seconds, f1_score(problem.y[scored], predicted[scored], average="weighted")


def compare(task: str, problem: Problem, folds: int, cores: int) -> None:
    print(f"{task}: {np.count_nonzero(problem.y >= 0):,} words, {folds} of {FOLDS} folds")
    our_total = peer_total = 0.0
    for name in DEFAULT_CLASSIFIERS:
        seconds, f1 = measure(ours, problem, name, folds, cores)
        peer_seconds, peer_f1 = measure(peer, problem, name, folds, cores)
        our_total, peer_total = our_total + seconds, peer_total + peer_seconds
        print(
            f"  {name:6} {seconds:5.1f} s, F1 {f1:.4f}   GridSearchCV {peer_seconds:6.1f} s, "
            f"F1 {peer_f1:.4f}   {peer_seconds / seconds:.0f}x, {f1 - peer_f1:+.4f}"
        )
    print(f"  all three: {peer_total / our_total:.0f}x")


def time_labelling(model: Vectors, labels: LabelSet, cores: int) -> None:
    classifier = evaluate(model, labels, Settings("svm", "both"), ComputeContext(cores)).classifier
    assert classifier
    words = model.vocabulary.entries()[-LABELLED_WORDS:]
    start = perf_counter()
    Labeller(classifier, model).label(words)
    print(f"labelling {len(words):,} words, svm on both features: {perf_counter() - start:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--tasks", nargs="+", choices=GRAMMEMES, default=["transitivity", "animacy"]
    )
    parser.add_argument("--folds", type=int, choices=range(1, FOLDS + 1), default=FOLDS)
    parser.add_argument("--cores", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", module="sklearn")  # the peer's, about convergence

    labels = dictionary_labels(arguments.tasks)
    with TemporaryDirectory() as store:
        write_model(read_builtin(), Path(store) / "model")
        model = open_model(Path(store) / "model")
        problems = {task: build_dataset(model, labels[task], Settings("svm")) for task in labels}
        for name in DEFAULT_CLASSIFIERS:  # compile and import before any clock runs
            some = LabelSet(labels[arguments.tasks[0]].words[::50])
            ours(build_dataset(model, some, Settings(name)), name, 1, 1)
        for task, problem in problems.items():
            compare(task, problem, arguments.folds, arguments.cores)
        time_labelling(model, labels[arguments.tasks[0]], arguments.cores)


if __name__ == "__main__":
    main()
