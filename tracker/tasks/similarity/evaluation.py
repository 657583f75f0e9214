"""Word similarity: how well a model's cosines follow people's ratings."""

from dataclasses import dataclass

import numpy as np

from tracker.arrays import Floats
from tracker.errors import Unanswerable
from tracker.tasks.similarity.pairs import SimilaritySet
from tracker.vectors.model import Vectors

FEWEST_PAIRS = 3  # any two points correlate perfectly


@dataclass(frozen=True)
class Similarity:
    cosines: Floats  # (pairs,) NaN where the model lacks either word
    spearman: float | None  # None if the ratings or the cosines are all equal
    pearson: float | None


def cosines(model: Vectors, pairs: SimilaritySet) -> Floats:
    words = [word for pair in pairs for word in (pair.first, pair.second)]
    embedded = model.embed(words)
    covered = embedded.known.reshape(-1, 2).all(axis=1)
    if covered.sum() < FEWEST_PAIRS:
        cause = "the dataset is too small" if covered.all() else model.why_unknown(words)
        raise Unanswerable(
            f"a correlation needs {FEWEST_PAIRS} known pairs, not {covered.sum()}: {cause}"
        )
    first, second = (embedded.vectors[side::2][covered].astype(np.float64) for side in (0, 1))
    found = np.full(len(pairs), np.nan)
    found[covered] = np.vecdot(first, second) / np.sqrt(
        np.vecdot(first, first) * np.vecdot(second, second)
    )
    return found


def evaluate(model: Vectors, pairs: SimilaritySet) -> Similarity:
    from scipy.stats import pearsonr, spearmanr

    found = cosines(model, pairs)
    covered = ~np.isnan(found)
    ours, theirs = found[covered], np.array([pair.score for pair in pairs])[covered]
    if not (np.ptp(ours) and np.ptp(theirs)):
        return Similarity(found, None, None)
    return Similarity(found, float(spearmanr(ours, theirs)[0]), float(pearsonr(ours, theirs)[0]))
