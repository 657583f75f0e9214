"""What a classifier is given to learn from, and how it may split that to tune itself."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np

from tracker.arrays import Floats, Ints
from tracker.tasks.probing.scores import confusion_matrix, weighted_f1

INNER_FOLDS = 3


@dataclass(frozen=True)
class Training:
    """The words of one training fold. A classifier's columns are `dense`, then `sparse`."""

    dense: Floats  # (words, columns) float32
    sparse: Any  # (words, n-grams) CSR, with no columns unless the classifier is linear
    y: Ints  # (words,) positions in `classes`
    classes: Any  # (classes,) the labels, sorted
    seed: int
    tick: Callable[[], None]  # to be called often: it raises to cancel

    def take(self, rows: Ints) -> Self:
        return replace(self, dense=self.dense[rows], sparse=self.sparse[rows], y=self.y[rows])

    def split(self, inner_fold: int = 0, at_most: int | None = None) -> tuple[Self, Self]:
        """Two thirds to fit on and a third to validate on, of `at_most` words or so."""
        parts = INNER_FOLDS if at_most is None else max(1, len(self.y) * INNER_FOLDS // at_most)
        folds = stratified_folds(self.y, max(parts, INNER_FOLDS), self.seed)
        held = folds == inner_fold
        rest = ~held & (folds < INNER_FOLDS)
        rest |= ~np.isin(self.y, self.y[rest])  # no fit may lack a class, however rare
        return self.take(np.flatnonzero(rest)), self.take(np.flatnonzero(held))

    def f1(self, predicted: Ints) -> float:
        """The weighted F1 of predictions for these words."""
        return weighted_f1(confusion_matrix(self.y, predicted, len(self.classes)))


# Picks a value from the grid by the training words alone, and returns a scikit-learn estimator
# fitted with it.
Fit: TypeAlias = Callable[[Training, Sequence[Any]], Any]


def stratified_folds(y: Ints, folds: int, seed: int) -> Ints:
    """A fold for each word: every class is shuffled, then dealt out in turn."""
    shuffled = np.random.default_rng(seed).permutation(len(y))
    dealt = shuffled[np.argsort(y[shuffled], kind="stable")]
    return np.argsort(dealt) % folds
