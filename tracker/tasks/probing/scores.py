"""F1 by class and by kind of word."""

from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.metrics import f1_score, precision_recall_fscore_support

from tracker.arrays import Bools, Ints
from tracker.tasks.probing.problem import ProbingDataset
from tracker.tasks.probing.results import ClassScore, SliceScore

FREQUENCY_BANDS = {
    "rank 1-10k": (1, 10_000),
    "rank 10k-30k": (10_001, 30_000),
    "rank 30k-100k": (30_001, 100_000),
    "rank 100k+": (100_001, np.inf),
}


def weighted_f1(true: Ints, predicted: Ints) -> float:
    return float(f1_score(true, predicted, average="weighted"))


def class_scores(true: Ints, predicted: Ints, labels: Sequence[str]) -> list[ClassScore]:
    *shares, support = precision_recall_fscore_support(
        true, predicted, labels=range(len(labels)), average=None, zero_division=0
    )
    columns = (column.tolist() for column in (*shares, support.astype(int)))
    return list(map(ClassScore, labels, *columns))


def slice_scores(data: ProbingDataset, predicted: Ints, unseen: bool) -> list[SliceScore]:
    """F1 over the scored words of each slice that has any."""
    scores = []
    for name, members in _slices(data, unseen):
        rows = data.scored_rows[members[data.scored_rows]]
        if len(rows):
            pair = data.y[rows], predicted[rows]
            macro_f1 = float(f1_score(*pair, average="macro"))
            scores.append(SliceScore(name, len(rows), weighted_f1(*pair), macro_f1))
    return scores


def _slices(data: ProbingDataset, unseen: bool) -> Iterator[tuple[str, Bools]]:
    yield "all", np.ones(len(data.words), bool)
    if unseen:
        yield "seen", data.ranks > 0
        yield "unseen", data.ranks == 0
    yield "homonym", np.array([word.is_homonym for word in data.words])
    yield "proper", np.array([word.is_proper for word in data.words])
    yield "reflexive", np.array([word.is_reflexive for word in data.words])
    for name, (first, last) in FREQUENCY_BANDS.items():
        yield name, (first <= data.ranks) & (data.ranks <= last)
