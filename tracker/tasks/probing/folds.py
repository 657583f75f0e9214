"""The outer folds that score a classifier, and the inner ones that tune it.

No training word shares a lemma or a sentence with a word that it is tested on. Lemmas and sentences
chain a whole treebank together, so no partition keeps both apart. Instead a fold of tokens is where
a fold of lemmas crosses a fold of sentences, and training leaves out whatever shares either.
"""

import numpy as np

from tracker.arrays import Bools, Ints

FOLDS = 5
INNER_FOLDS = 3
SENTENCE_FOLDS = 3
# The folds of a set with fixed splits. Only those from 0 up are ever predicted.
FIXED_FOLDS = {"test": 0, "train": -1, "dev": -2}


def assign_folds(y: Ints, groups: Ints, seed: int, folds: int = FOLDS) -> Ints:
    """A fold for each word. Groups (lemmas or sentences) are shuffled and dealt out class by class.

    A group counts for the rarest class among its words, so that rare classes are spread out.
    scikit-learn's `StratifiedGroupKFold` would take a minute on a dictionary's lemmas.
    """
    _, groups = np.unique(groups, return_inverse=True)
    _, classes, sizes = np.unique(y, return_inverse=True, return_counts=True)
    rarity = np.argsort(np.argsort(sizes, kind="stable"))[classes]
    strata = np.full(groups.max() + 1, len(sizes))
    np.minimum.at(strata, groups, rarity)
    order = np.lexsort([np.random.default_rng(seed).random(len(strata)), strata])
    return np.asarray(np.argsort(order)[groups] % folds)


def outer_folds(y: Ints, groups: Ints, seed: int) -> Ints:
    """0 to 4 for words, and 0 to 14 for tokens. Modulo `FOLDS`, it is the lemma's fold.

    `groups` is (1, words) with lemmas, or (2, tokens) with lemmas and sentences.
    """
    folds = assign_folds(y, groups[0], seed)
    if len(groups) > 1:
        folds += FOLDS * assign_folds(y, groups[1], seed, SENTENCE_FOLDS)
    return folds


def apart_from(rows: Bools | Ints, groups: Ints) -> Bools:
    """The words that share no group with any of some rows."""
    return np.asarray(~np.any([np.isin(each, each[rows]) for each in groups], axis=0))


def inner_splits(y: Ints, groups: Ints, seed: int, max_words: float) -> list[tuple[Ints, Ints]]:
    """The training and validation rows of each inner fold, among about `max_words` rows at most.

    Of the nine crossings of tokens' folds, three are enough to choose a parameter.
    """
    folds = np.array([assign_folds(y, each, seed, INNER_FOLDS) for each in groups])
    sampled = np.random.default_rng(seed).permutation(len(y)) < max_words
    splits: list[tuple[Ints, Ints]] = []
    for fold in range(INNER_FOLDS):
        held_out = sampled & (folds == fold).all(axis=0)
        train = sampled & apart_from(held_out, groups)
        train |= ~apart_from(~np.isin(y, y[train]), groups[:1])  # no fit may lack a class
        if (validation := held_out & apart_from(train, groups)).any():
            splits.append((np.flatnonzero(train), np.flatnonzero(validation)))
    return splits
