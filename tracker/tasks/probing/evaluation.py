"""Nested cross-validation of a classifier on a model's vectors, beside its baselines."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import mode
from threading import Event
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from tracker.arrays import Floats, Ints
from tracker.compute import ComputeContext
from tracker.tasks.probing import baselines
from tracker.tasks.probing.fitted import Lookup, SavedClassifier
from tracker.tasks.probing.folds import FoldResult, Learner
from tracker.tasks.probing.labels import LabelSet
from tracker.tasks.probing.problem import Problem, build_dataset
from tracker.tasks.probing.results import Evaluation
from tracker.tasks.probing.scores import class_scores, confusion_matrix, slice_scores, weighted_f1
from tracker.tasks.probing.settings import FOLDS, Settings
from tracker.vectors.model import Vectors

BASELINE = ("svm", "spelling")


def evaluate(
    model: Vectors,
    labels: LabelSet,
    settings: Settings,
    context: ComputeContext,
    cache: Path | None = None,
) -> Evaluation:
    """Predict every covered word from the other folds. `cache` may keep the spelling baseline."""
    problem = build_dataset(model, labels, settings)
    context.report(0)
    learner = Learner.of(problem, settings.classifier, settings.features)
    memo = cache and baselines.spelling_memo(problem, cache)
    spelling_f1 = baselines.recall(memo) if memo else None
    needs_baseline = spelling_f1 is None and (settings.classifier, settings.features) != BASELINE
    speller = Learner.of(problem, *BASELINE) if needs_baseline else None

    def keep(tick: Callable[[], None]) -> bytes:
        # The last fold has no vote, so that this fit can run beside it and not after it.
        choice = mode(fold.result().choice for fold in folds[:-1])
        return SavedClassifier(
            learner.fit_all(choice, tick), _lookup(model, problem, settings)
        ).dumps()

    with _workers(context, FOLDS + settings.keep + FOLDS * needs_baseline) as submit:
        folds = [submit(learner.predict_fold, fold) for fold in range(FOLDS)]
        kept = submit(keep) if settings.keep else None
        spelt = [submit(speller.predict_fold, fold) for fold in range(FOLDS)] if speller else folds
        predicted, score = _joined(folds)
        if spelling_f1 is None:
            spelling_f1 = weighted_f1(_confusion(problem, _joined(spelt)[0]))
            if memo:
                baselines.remember(memo, spelling_f1)
        classifier = kept.result() if kept else None
    context.report(1)

    confusion = _confusion(problem, predicted)
    return Evaluation(
        indices=problem.indices,
        predicted=problem.classes[predicted].tolist(),
        score=score,
        folds=problem.folds,
        frequency_ranks=[rank or None for rank in problem.ranks.tolist()],
        scores=slice_scores(problem.words, problem.ranks, problem.y, predicted, settings.unseen),
        classes=class_scores(confusion, problem.classes.tolist()),
        confusion=confusion,
        parameters=[{learner.classifier.parameter: fold.result().choice} for fold in folds],
        scored=int(confusion.sum()),
        labelled=sum(word.label is not None for word in labels.words),
        majority_f1=weighted_f1(_confusion(problem, baselines.majority(problem))),
        spelling_f1=spelling_f1,
        classifier=classifier,
    )


@contextmanager
def _workers(context: ComputeContext, jobs: int) -> Iterator[Callable[..., Future[Any]]]:
    """A `submit` that passes each job its `tick`. Leaving the block stops those that still run."""
    futures: list[Future[Any]] = []
    left = Event()

    def tick() -> None:
        if left.is_set():
            raise InterruptedError
        context.report(sum(future.done() for future in futures) / jobs)

    def submit(job: Callable[..., Any], *arguments: Any) -> Future[Any]:
        futures.append(pool.submit(job, *arguments, tick))
        return futures[-1]

    # One BLAS thread for each job, so that no sum depends on the number of threads.
    with threadpool_limits(1):
        pool = ThreadPoolExecutor(context.threads)
        try:
            yield submit
        finally:
            left.set()
            pool.shutdown(cancel_futures=True)


def _joined(folds: Sequence[Future[FoldResult]]) -> tuple[Ints, Floats]:
    """The predicted classes and scores of all folds, in word order."""
    results = [fold.result() for fold in folds]
    order = np.argsort(np.concatenate([result.rows for result in results]))
    predicted = np.concatenate([result.predicted for result in results])
    score = np.concatenate([result.score for result in results], dtype=np.float64)
    return predicted[order], score[order]


def _confusion(problem: Problem, predicted: Ints) -> Ints:
    labelled = problem.y >= 0
    return confusion_matrix(problem.y[labelled], predicted[labelled], len(problem.classes))


def _lookup(model: Vectors, problem: Problem, settings: Settings) -> Lookup:
    usual = mode(entry.word.pos for entry in problem.words)
    others = {
        key: entry.word.pos or ""
        for key, entry in zip(problem.keys, problem.words, strict=True)
        if model.vocabulary.tagged and entry.word.pos != usual
    }
    keys, tags = np.array(list(others), str), np.array(list(others.values()), str)
    return Lookup(settings.unseen, usual, keys, tags)
