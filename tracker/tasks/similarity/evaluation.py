"""Word similarity: how well a model's cosines follow people's ratings."""

from dataclasses import dataclass

import numpy as np

from tracker.arrays import Floats
from tracker.compute import ComputeContext
from tracker.errors import Unanswerable
from tracker.tasks.similarity.pairs import SimilaritySet
from tracker.vectors.model import Vectors

FEWEST_PAIRS = 3  # any two points correlate perfectly


@dataclass(frozen=True)
class SimilarityResult:
    cosines: Floats  # (pairs,) NaN where the model lacks either word
    spearman: float | None  # None if the ratings or the cosines are all equal
    pearson: float | None
    strict_accuracy: float | None  # None if the ratings are all equal
    average_precision: float | None  # over the known pairs, where all ratings are 0 or 1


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


def evaluate(model: Vectors, pairs: SimilaritySet, context: ComputeContext) -> SimilarityResult:
    from scipy.stats import pearsonr, spearmanr

    found, ratings = cosines(model, pairs), np.array([pair.score for pair in pairs])
    covered, strict = ~np.isnan(found), strict_accuracy(ratings, found)
    ours, theirs = found[covered], ratings[covered]
    precision = None
    if {*ratings} == {*theirs} == {0, 1}:
        from sklearn.metrics import average_precision_score

        precision = float(average_precision_score(theirs, ours))
    if not (np.ptp(ours) and np.ptp(theirs)):
        return SimilarityResult(found, None, None, strict, precision)
    spearman, pearson = spearmanr(ours, theirs)[0], pearsonr(ours, theirs)[0]
    return SimilarityResult(found, float(spearman), float(pearson), strict, precision)


def strict_accuracy(ratings: Floats, cosines: Floats) -> float | None:
    """Of every two pairs with different ratings, the share that the cosines put in that order.

    An unknown pair's NaN is never in order, so lacking a word cannot raise the score.
    """
    order = np.argsort(ratings)
    ratings, cosines = ratings[order], cosines[order]
    rated_lower = np.searchsorted(ratings, ratings)
    right = sum(
        np.count_nonzero(cosines[:lower] < cosine)
        for lower, cosine in zip(rated_lower, cosines, strict=True)
    )
    return float(right / rated_lower.sum()) if rated_lower.any() else None
