"""The outer folds that score a classifier, and the inner ones that tune it."""

import warnings

import numpy as np
from sklearn.model_selection import StratifiedKFold
from sklearn.utils import resample

from tracker.arrays import Ints
from tracker.tasks.probing.settings import FOLDS

INNER_FOLDS = 3


def assign_folds(y: Ints, seed: int) -> Ints:
    """A fold for each word, stratified by class. The words with no label (-1) are one class."""
    folds = np.empty(len(y), np.int64)
    # scikit-learn warns of a class smaller than the folds, which only the unlabelled can be.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        for fold, (_, rows) in enumerate(_splitter(FOLDS, seed).split(y, y)):
            folds[rows] = fold
    return folds


def inner_splits(y: Ints, seed: int, max_words: float) -> list[tuple[Ints, Ints]]:
    """The training and validation rows of each inner fold, among at most `max_words` rows."""
    rows = np.arange(len(y))
    if len(y) > max_words:
        rows = resample(rows, n_samples=max_words, replace=False, stratify=y, random_state=seed)
    splits = []
    for train, validation in _splitter(INNER_FOLDS, seed).split(rows, y[rows]):
        # No fit may lack a class, however rare.
        missing = np.flatnonzero(~np.isin(y, y[rows[train]]))
        splits.append((np.union1d(rows[train], missing), np.setdiff1d(rows[validation], missing)))
    return splits


def _splitter(folds: int, seed: int) -> StratifiedKFold:
    return StratifiedKFold(folds, shuffle=True, random_state=seed)
