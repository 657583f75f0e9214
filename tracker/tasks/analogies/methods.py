"""The analogy methods.

Each writes a candidate's score as a part that depends on the question's example pair and a part
that depends on its target pair. That is what makes n² questions cost only 2n products a word.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from tracker.arrays import Bools, Floats, aligned_empty
from tracker.tasks.analogies.logistic import fit_weighted, sigmoid
from tracker.tasks.analogies.pairs import Pairs, inverse, unit
from tracker.tasks.analogies.questions import Questions

# From candidates as unit columns, (dim, tile), to new arrays of one row a pair, (pairs, tile).
Terms: TypeAlias = Callable[[Floats], tuple[Floats, Floats]]


@dataclass(frozen=True)
class Formula:
    """`scale * (example + target)`, or as a product `scale * (example + shift) * target`.

    `scale` and `shift` are per question. `scale` and a product's `target` are never negative.
    A candidate whose score is NaN is no answer.
    """

    terms: Terms  # gives `example` and `target`
    product: bool = False
    shift: Floats | float = 0.0
    scale: Floats | float = 1.0
    # From `target`, which candidates float32 is too coarse for. Those are scored in float64.
    fragile: Callable[[Floats], Bools] | None = None


def combine(example: Any, shift: Any, target: Any, product: bool) -> Any:
    """A formula's score before its scale, from numbers or from arrays."""
    return (example + shift) * target if product else example + target


def cos_add(asked: Questions) -> Formula:
    """cos(v, a* − a + b). Mikolov et al. 2013."""
    return _cosine_to_sum(asked, asked.pairs.offset, asked.pairs.source)


def cos_mul(asked: Questions) -> Formula:
    """s(v, a*) s(v, b) / (s(v, a) + 0.001), with s = (1 + cos) / 2. Levy and Goldberg 2014."""
    halves = _products(asked.pairs.star / 2, asked.pairs.source / 2)

    def terms(v: Floats) -> tuple[Floats, Floats]:
        s_a_star, s_source = halves(v)  # a pair's source is a in some questions and b in others
        s_a_star += 0.5
        s_source += 0.5
        s_a_star /= s_source + 0.001
        return s_a_star, s_source

    # Opposite a, the quotient magnifies rounding.
    return Formula(terms, product=True, fragile=lambda s_source: s_source.min(axis=0) < 0.2)


def only_b(asked: Questions) -> Formula:
    """cos(v, b). Linzen 2016."""
    return _cosine_to(asked.pairs.source)


def ignore_a(asked: Questions) -> Formula:
    """cos(v, a* + b). Linzen 2016."""
    return _cosine_to_sum(asked, asked.pairs.star, asked.pairs.source)


def pair_direction(asked: Questions) -> Formula:
    """cos(v − b, a* − a). Levy and Goldberg 2014."""
    direction, b = unit(asked.pairs.offset), asked.pairs.source
    products = _products(direction, -2 * b)

    def terms(v: Floats) -> tuple[Floats, Floats]:
        along, squared_distance = products(v)
        squared_distance += 2
        squared_distance[squared_distance < 1e-12] = np.nan  # v is b
        distance = np.sqrt(squared_distance, out=squared_distance)
        return along, np.reciprocal(distance, out=distance)

    def near_b(inverse_distance: Floats) -> Bools:  # where v − b cancels most digits
        return np.asarray(~(inverse_distance.max(axis=0) < 1.5))

    return Formula(terms, product=True, shift=-asked.dot(direction, b), fragile=near_b)


def cos_avg(asked: Questions) -> Formula:
    """cos(v, b + the mean offset of the other pairs). Drozd et al. 2016."""
    return _cosine_to_mean(asked, lambda span, others: others)


def cos_avg_local(asked: Questions) -> Formula:
    """3CosAvg, weighting other pairs by exp(5 cos(source, b)): Korogodina's nearest centres."""
    source = asked.pairs.source
    return _cosine_to_mean(
        asked, lambda span, others: others * np.exp(5 * source[span] @ source[span].T)
    )


def cos_avg_insample(asked: Questions) -> Formula:
    """Korogodina's equation 9 as printed: the mean includes the asked pair, and so its answer."""
    known = asked.pairs.known
    return _cosine_to_mean(asked, lambda span, others: np.broadcast_to(known[span], others.shape))


def lr_cos(asked: Questions) -> Formula:
    """P(v is a target word) cos(v, b). Drozd et al. 2016."""
    pairs = asked.pairs
    weights, intercept = np.zeros_like(pairs.source), np.zeros((len(pairs.source), 1), np.float32)
    for span, others in pairs.others():
        if not (fitted := others.any(axis=1)).any():
            continue
        noise = random_words(pairs, span, asked.seed)
        others = others[fitted]
        positive = others / others.sum(axis=1, keepdims=True)
        negative = np.hstack([others, np.ones((len(others), len(noise)))])
        examples = others.sum(axis=1, keepdims=True) + negative.sum(axis=1, keepdims=True)
        balanced = (
            np.hstack([positive, negative / negative.sum(axis=1, keepdims=True)]) * examples / 2
        )
        words = np.vstack([pairs.star[span], pairs.source[span], noise])
        is_target = np.arange(len(words)) < others.shape[1]
        weights[span][fitted], intercept[span][fitted] = fit_weighted(words, is_target, balanced)
    products = _products(pairs.source, weights)

    def terms(v: Floats) -> tuple[Floats, Floats]:
        cosine, margin = products(v)
        margin += intercept
        return cosine, sigmoid(margin)

    return Formula(terms, product=True)


def random_words(pairs: Pairs, span: slice, seed: int) -> Floats:
    """LRCos's extra negatives: unit vectors of as many outside words as there are known pairs."""
    usable, wanted = pairs.model.vocabulary.usable, int(pairs.known[span].sum())
    own = np.union1d(pairs.source_rows[span], pairs.answer_rows[span])
    spare = len(own) + len(usable) - int(usable.sum())
    rows = np.random.default_rng(seed).choice(len(usable), min(wanted + spare, len(usable)), False)
    return unit(pairs.model.vectors[rows[usable[rows] & ~np.isin(rows, own)][:wanted]])


def _products(first: Floats, second: Floats) -> Terms:
    """Each candidate's products with two sets of vectors, by one call to BLAS."""
    stacked = cache(lambda precision: np.vstack([first, second], dtype=precision))

    def products(v: Floats) -> tuple[Floats, Floats]:
        rows = stacked(v.dtype)
        both = np.matmul(rows, v, out=aligned_empty(len(rows), v.shape[1], v.dtype))
        return both[: len(first)], both[len(first) :]

    return products


def _cosine_to(query: Floats) -> Formula:
    products = _products(query[:0], unit(query))
    return Formula(lambda v: (np.zeros((len(query), v.shape[1]), v.dtype), products(v)[1]))


def _cosine_to_sum(asked: Questions, of_example: Floats, of_target: Floats) -> Formula:
    squared_length = (
        np.square(of_example).sum(axis=1)[asked.example]
        + np.square(of_target).sum(axis=1)[asked.target]
        + 2 * asked.dot(of_example, of_target)
    )
    scale = inverse(np.sqrt(squared_length.clip(0)))
    return Formula(_products(of_example, of_target), scale=scale)


def _cosine_to_mean(asked: Questions, weigh: Callable[[slice, Bools], Floats | Bools]) -> Formula:
    query, offset = asked.pairs.source.copy(), asked.pairs.offset
    for span, others in asked.pairs.others():
        weights = weigh(span, others).astype(np.float64)
        query[span] += weights @ offset[span] * inverse(weights.sum(axis=1, keepdims=True))
    return _cosine_to(query)


@dataclass(frozen=True)
class Method:
    formula: Callable[[Questions], Formula]
    pairwise: bool  # asks every pair with every other as its example, not each pair once
    seeded: bool = False
    leaks: bool = False  # sees the answer, so it runs only by name
    geometry: bool = False  # its runs also measure how well one mean offset fits


METHODS = {
    "3cosadd": Method(cos_add, pairwise=True),
    "3cosmul": Method(cos_mul, pairwise=True),
    "only-b": Method(only_b, pairwise=True),
    "ignore-a": Method(ignore_a, pairwise=True),
    "pair-direction": Method(pair_direction, pairwise=True),
    "3cosavg": Method(cos_avg, pairwise=False, geometry=True),
    "3cosavg-local": Method(cos_avg_local, pairwise=False),
    "lrcos": Method(lr_cos, pairwise=False, seeded=True),
    "3cosavg-insample": Method(cos_avg_insample, pairwise=False, leaks=True),
}
HONEST_METHODS = [name for name, method in METHODS.items() if not method.leaks]
PAPER_METHODS = ["3cosadd", "3cosavg"]
