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
from tracker.tasks.probing.settings import FOLDS, SPELLING_SVM, VERSION


def majority(data: ProbingDataset) -> Ints:
    """For each word, the commonest class outside its fold."""
    sizes = [np.bincount(data.y[data.training_rows(fold)]) for fold in range(FOLDS)]
    return np.array([size.argmax() for size in sizes])[data.folds]


def spelling(data: ProbingDataset, context: ComputeContext, cache: Path | None) -> Ints:
    """For each word, its class by character n-grams. Runs on the same words share it in `cache`."""
    identity = [VERSION, data.seed, data.keys, data.y.tolist(), data.folds.tolist()]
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
