"""F1 from confusion matrices, as scikit-learn defines it with `zero_division=0`."""

from collections.abc import Iterator, Sequence

import numpy as np

from tracker.arrays import Bools, Floats, Ints
from tracker.tasks.probing.labels import LabelledWord
from tracker.tasks.probing.results import ClassScore, SliceScore

FREQUENCY_BANDS = {
    "rank 1-10k": (1, 10_000),
    "rank 10k-30k": (10_001, 30_000),
    "rank 30k-100k": (30_001, 100_000),
    "rank 100k+": (100_001, np.inf),
}


def confusion_matrix(true: Ints, predicted: Ints, classes: int) -> Ints:
    """Counts, (classes, classes), true class by predicted class."""
    return np.bincount(true * classes + predicted, minlength=classes**2).reshape(classes, classes)


def weighted_f1(confusion: Ints) -> float:
    return float(np.average(_f1(confusion), weights=confusion.sum(axis=1)))


def macro_f1(confusion: Ints) -> float:
    """The mean F1 of the classes that occur, as a label or as a prediction."""
    return float(_f1(confusion)[confusion.any(axis=0) | confusion.any(axis=1)].mean())


def class_scores(confusion: Ints, labels: Sequence[str]) -> list[ClassScore]:
    hits, support = confusion.diagonal(), confusion.sum(axis=1)
    precision = hits / np.maximum(confusion.sum(axis=0), 1)
    columns = (precision, hits / np.maximum(support, 1), _f1(confusion), support)
    return list(map(ClassScore, labels, *(column.tolist() for column in columns)))


def slice_scores(
    words: Sequence[LabelledWord], ranks: Ints, true: Ints, predicted: Ints, unseen: bool
) -> list[SliceScore]:
    """F1 by kind of word. `true` is -1 for a word with no label, `ranks` 0 for an unseen one."""
    scores = []
    for name, members in _slices(words, ranks, unseen):
        rows = np.flatnonzero(members & (true >= 0))
        if len(rows):
            confusion = confusion_matrix(true[rows], predicted[rows], int(true.max()) + 1)
            scores.append(SliceScore(name, len(rows), weighted_f1(confusion), macro_f1(confusion)))
    return scores


def _slices(
    words: Sequence[LabelledWord], ranks: Ints, unseen: bool
) -> Iterator[tuple[str, Bools]]:
    yield "all", np.ones(len(words), bool)
    if unseen:
        yield "seen", ranks > 0
        yield "unseen", ranks == 0
    yield "homonym", np.array([word.is_homonym for word in words])
    yield "proper", np.array([word.is_proper for word in words])
    yield "reflexive", np.array([word.is_reflexive for word in words])
    for name, (first, last) in FREQUENCY_BANDS.items():
        yield name, (first <= ranks) & (ranks <= last)


def _f1(confusion: Ints) -> Floats:
    both = confusion.sum(axis=0) + confusion.sum(axis=1)
    return np.asarray(2 * confusion.diagonal() / np.maximum(both, 1))
