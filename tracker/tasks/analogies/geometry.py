"""How well a category's offsets agree: Korogodina et al. 2020, sections 6 and 7."""

from dataclasses import replace

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from tracker.arrays import Bools, Floats, Ints
from tracker.compute import ComputeContext
from tracker.tasks.analogies.formula import cosine_to
from tracker.tasks.analogies.pairs import Pairs, unit
from tracker.tasks.analogies.questions import Questions
from tracker.tasks.analogies.results import Geometry, Offset, Shape
from tracker.tasks.analogies.search import search

SAME_DIRECTION = 0.25  # the least mean cosine at which two groups of offsets are one direction
SMALLEST_DIRECTION = 0.05  # as a share of the category, and never under two pairs
OUTLYING = 3  # robust standard deviations


def measure_geometry(pairs: Pairs, first_category: int, context: ComputeContext) -> list[Geometry]:
    """The geometry of each category with at least two answerable pairs."""
    offset = pairs.offset
    measured = np.flatnonzero(pairs.answerable & (np.linalg.norm(offset, axis=1) > 1e-6))
    if not len(measured):
        return []
    nearest = _neighbour_distances(pairs, measured.astype(np.int32), context)
    found = []
    for category, span in enumerate(pairs.spans, first_category):
        own = (span.start <= measured) & (measured < span.stop)
        if own.sum() > 1:
            positions = measured[own] - span.start
            found.append(_geometry(category, positions, offset[measured[own]], nearest[own]))
    return found


def _geometry(category: int, positions: Ints, offsets: Floats, nearest: Floats) -> Geometry:
    n, mean = len(offsets), offsets.mean(axis=0)
    lengths, unit_offsets = np.linalg.norm(offsets, axis=1), unit(offsets)
    cosines = (unit_offsets @ unit_offsets.T)[np.triu_indices(n, 1)]
    alignment = np.vecdot(unit_offsets, unit(n * mean - offsets))  # with the mean of the others
    deviation = np.linalg.norm(offsets - mean, axis=1)
    direction = _directions(cosines, n)
    outlying = _far_above(-alignment) | _far_above(np.log(lengths)) | _far_above(-np.log(lengths))
    shape = Shape(
        pairs=n,
        parallelism=float(cosines.mean()),
        length_ratio=float(lengths.max() / lengths.min()),
        directions=int(direction.max()),
        outliers=int(outlying.sum()),
        within_reach=float(np.mean(deviation < nearest / 2)),
    )
    each = map(
        Offset,
        positions.tolist(),
        lengths.tolist(),
        alignment.tolist(),
        [group or None for group in direction.tolist()],
        deviation.tolist(),
        [None if np.isnan(distance) else distance for distance in nearest.tolist()],
        outlying.tolist(),
    )
    return Geometry(category, shape, list(each))


def _neighbour_distances(pairs: Pairs, measured: Ints, context: ComputeContext) -> Floats:
    """From each pair's answer to the nearest entry that is not a right answer."""
    answers = replace(pairs, source=pairs.star, source_rows=pairs.answer_rows)
    questions = Questions(answers, measured, measured, False).where(np.ones(len(measured), bool))
    cosine = search(questions, cosine_to(questions.pairs.source), context).score
    return np.asarray(np.sqrt((2 - 2 * cosine).clip(0)))


def _directions(cosines: Floats, n: int) -> Ints:
    """Each offset's direction by average linkage: 1 for the commonest, 0 for none."""
    groups = fcluster(linkage((1 - cosines).clip(0), "average"), 1 - SAME_DIRECTION, "distance")
    sizes = np.bincount(groups)
    place = np.argsort(np.argsort(-sizes, kind="stable")) + 1
    return np.where(sizes[groups] >= max(2, SMALLEST_DIRECTION * n), place[groups], 0)


def _far_above(values: Floats) -> Bools:
    above = values - np.median(values)
    spread = 1.4826 * np.median(np.abs(above))  # the standard deviation, were they normal
    return np.asarray(above > OUTLYING * max(spread, 0.01))
