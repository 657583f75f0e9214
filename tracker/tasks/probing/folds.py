"""The outer folds that score a classifier, and the inner ones that tune it. No lemma is split."""

import numpy as np

from tracker.arrays import Ints

FOLDS = 5
INNER_FOLDS = 3
# The folds of a set with fixed splits. Only those from 0 up are ever predicted.
FIXED_FOLDS = {"test": 0, "train": -1, "dev": -2}


def assign_folds(y: Ints, lemmas: Ints, seed: int, folds: int = FOLDS) -> Ints:
    """A fold for each word. Lemmas are shuffled, and dealt out class by class.

    A lemma counts for the rarest class among its words, so that rare classes are spread out.
    scikit-learn's `StratifiedGroupKFold` would take a minute on a dictionary's lemmas.
    """
    _, lemmas = np.unique(lemmas, return_inverse=True)
    _, classes, sizes = np.unique(y, return_inverse=True, return_counts=True)
    rarity = np.argsort(np.argsort(sizes, kind="stable"))[classes]
    strata = np.full(lemmas.max() + 1, len(sizes))
    np.minimum.at(strata, lemmas, rarity)
    order = np.lexsort([np.random.default_rng(seed).random(len(strata)), strata])
    return np.asarray(np.argsort(order)[lemmas] % folds)


def inner_splits(y: Ints, lemmas: Ints, seed: int, max_words: float) -> list[tuple[Ints, Ints]]:
    """The training and validation rows of each inner fold, among about `max_words` rows at most."""
    folds = assign_folds(y, lemmas, seed, INNER_FOLDS)
    sampled = np.random.default_rng(seed).permutation(len(y)) < max_words
    splits: list[tuple[Ints, Ints]] = []
    for fold in range(INNER_FOLDS):
        train = sampled & (folds != fold)
        train |= np.isin(lemmas, lemmas[~np.isin(y, y[train])])  # no fit may lack a class
        if (validation := sampled & ~train).any():
            splits.append((np.flatnonzero(train), np.flatnonzero(validation)))
    return splits
