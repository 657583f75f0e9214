"""Our two estimators against scikit-learn's, at equal tuning, on the built-in model.

Both sides run the same cross-validation, with the same words, folds, scaling and grid: only the
estimator differs. `svm` is set against `LinearSVC`, and `forest` against `RandomForestClassifier`
with as many trees. The figures are the CPU time and weighted F1 of the first `--folds` folds.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from tracker.tasks.probing.folds import FOLDS
from tracker.tasks.probing.grammemes import GRAMMEMES, dictionary_labels
from tracker.tasks.probing.labels import LabelSet
from tracker.tasks.probing.probe import fit_probe
from tracker.tasks.probing.problem import ProbingDataset, build_dataset
from tracker.tasks.probing.scores import weighted_f1
from tracker.tasks.probing.settings import CLASSIFIERS, Classifier, Settings
from tracker.vectors.builtin import read_builtin
from tracker.vectors.store import open_model, write_model

PEERS = {"svm": LinearSVC, "forest": RandomForestClassifier}


def measure(classifier: Classifier, data: ProbingDataset, folds: int) -> tuple[float, float]:
    """CPU seconds and weighted F1."""
    start = process_time()
    predicted = np.zeros_like(data.y)
    for fold in range(folds):
        train, test = data.training_rows(fold), np.flatnonzero(data.folds == fold)
        features, estimator = fit_probe(classifier, "vectors", data, data.y, train)
        predicted[test] = estimator.predict(features.columns(data, test))
    scored = (data.y >= 0) & (data.folds < folds)
    return process_time() - start, weighted_f1(data.y[scored], predicted[scored])


def compare(task: str, data: ProbingDataset, folds: int) -> None:
    print(f"{task}: {len(data.training_rows()):,} words, {folds} of {FOLDS} folds")
    for name, peer in PEERS.items():
        seconds, f1 = measure(CLASSIFIERS[name], data, folds)
        peer_seconds, peer_f1 = measure(
            replace(CLASSIFIERS[name], make_estimator=peer), data, folds
        )
        print(
            f"  {name:6} {seconds:5.1f} s, F1 {f1:.4f}   {peer.__name__:22} {peer_seconds:5.1f} s, "
            f"F1 {peer_f1:.4f}   {peer_seconds / seconds:.1f}x, {f1 - peer_f1:+.4f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--tasks", nargs="+", choices=GRAMMEMES, default=["transitivity", "animacy"]
    )
    parser.add_argument("--folds", type=int, choices=range(1, FOLDS + 1), default=2)
    arguments = parser.parse_args()

    labels = dictionary_labels(arguments.tasks)
    with TemporaryDirectory() as store, threadpool_limits(1):
        write_model(read_builtin(), Path(store) / "model")
        model = open_model(Path(store) / "model")
        sample = LabelSet(labels[arguments.tasks[0]].words[::50], of_lemmas=True)
        for name in PEERS:  # compile and import before any clock runs
            measure(CLASSIFIERS[name], build_dataset(model, sample, Settings(name)), 1)
        for task, words in labels.items():
            compare(task, build_dataset(model, words, Settings("svm")), arguments.folds)


if __name__ == "__main__":
    main()
