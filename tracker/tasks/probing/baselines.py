"""What can be predicted without vectors: the scores that a model has to beat."""

from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from tracker.arrays import Ints
from tracker.compute import ComputeContext
from tracker.hashing import content_hash
from tracker.tasks.probing.cross_validation import cross_validate
from tracker.tasks.probing.problem import ProbingDataset
from tracker.tasks.probing.settings import SPELLING_SVM, VERSION

FREQUENCY_BANDS = 10


def majority(data: ProbingDataset, bands: Ints | None = None) -> Ints:
    """For each word, the commonest class in its training folds: of all words, or of its band's."""
    bands = np.zeros_like(data.y) if bands is None else bands
    predicted = np.zeros_like(data.y)
    for fold in data.scored_folds:
        train, test = data.training_rows(fold), data.folds == fold
        counts = np.zeros((bands.max() + 1, len(data.classes)))
        np.add.at(counts, (bands[train], data.y[train]), 1)
        counts += counts.sum(axis=0) / (len(train) + 1)  # decides ties and empty bands
        predicted[test] = counts.argmax(axis=1)[bands[test]]
    return predicted


def frequency(data: ProbingDataset) -> Ints:
    """For each word, the commonest class among words about as frequent.

    Tokens are counted in their own set, since an encoder has no frequencies. Words go by the
    model's ranks.
    """
    if data.words[0].sentence:
        _, forms, counts = np.unique(data.keys, return_inverse=True, return_counts=True)
        rarity = -counts[forms]
    else:
        rarity = np.where(data.ranks > 0, data.ranks, np.inf)
    commoner = np.searchsorted(np.sort(rarity), rarity)
    return majority(data, commoner * FREQUENCY_BANDS // len(rarity))


def spelling(data: ProbingDataset, context: ComputeContext, cache: Path | None) -> Ints:
    """For each word, its class by character n-grams. Runs on the same words share it in `cache`."""
    arrays = data.y, data.folds, data.groups
    identity = [VERSION, data.seed, data.keys, *(array.tolist() for array in arrays)]
    file = cache / f"spelling-{content_hash(identity)}.npz" if cache else None
    if file:
        # The archive's checksum gives away a file that is damaged, or still being written.
        with suppress(OSError, ValueError, EOFError, BadZipFile), np.load(file) as cached:
            return np.asarray(cached["predicted"])
    predicted = cross_validate(data, SPELLING_SVM, "spelling", context).predicted
    if file:
        with suppress(OSError):  # a read-only store
            np.savez(file, predicted=predicted)
    return predicted
