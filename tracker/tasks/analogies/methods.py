"""The analogy methods, and the one list of them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tracker.arrays import Bools, Floats
from tracker.tasks.analogies.formula import Formula, cosine_to
from tracker.tasks.analogies.logistic import fit_weighted, sigmoid
from tracker.tasks.analogies.pairs import inverse, unit
from tracker.tasks.analogies.questions import Questions
from tracker.tasks.analogies.ranker import hybrid, lr_cos_plus
from tracker.tasks.analogies.solvers import (
    FormulaSolver,
    QueryFunction,
    QuerySolver,
    ShortlistSolver,
    Solver,
)
from tracker.tasks.analogies.spelling import spelling
from tracker.vectors.model import Vectors

FITS_AT_ONCE = 400  # each holds several numbers for every word of its category


def cos_add(questions: Questions) -> Formula:
    """cos(v, a* − a + b). Mikolov et al. 2013."""
    return _cosine_to_sum(questions, questions.pairs.offset, questions.pairs.source)


def cos_mul(questions: Questions) -> Formula:
    """s(v, a*) s(v, b) / (s(v, a) + 0.001), with s = (1 + cos) / 2. Levy and Goldberg 2014."""

    def transform(s_a_star: Floats, s_source: Floats) -> None:
        for cosine in (s_a_star, s_source):
            cosine += 1
            cosine *= 0.5
        s_a_star /= s_source + 0.001  # a pair's source is a in some questions and b in others

    def opposite_a(s_source: Floats) -> Bools:  # where the quotient magnifies rounding
        return np.asarray(s_source.min(axis=0) < 0.2)

    pairs = questions.pairs
    return Formula(pairs.star, pairs.source, transform, product=True, needs_float64=opposite_a)


def only_b(questions: Questions) -> Formula:
    """cos(v, b). Linzen 2016."""
    return cosine_to(questions.pairs.source)


def ignore_a(questions: Questions) -> Formula:
    """cos(v, a* + b). Linzen 2016."""
    return _cosine_to_sum(questions, questions.pairs.star, questions.pairs.source)


def pair_direction(questions: Questions) -> Formula:
    """cos(v − b, a* − a). Levy and Goldberg 2014."""
    direction, b = unit(questions.pairs.offset), questions.pairs.source

    def transform(along: Floats, to_b: Floats) -> None:
        to_b *= -2
        squared_distance = np.add(to_b, 2, out=to_b)
        squared_distance[squared_distance < 1e-12] = np.nan  # v is b
        np.reciprocal(np.sqrt(squared_distance, out=to_b), out=to_b)

    def near_b(inverse_distance: Floats) -> Bools:  # where v − b cancels most digits
        return np.asarray(~(inverse_distance.max(axis=0) < 1.5))

    shift = -questions.dot(direction, b)
    return Formula(direction, b, transform, product=True, shift=shift, needs_float64=near_b)


def cos_avg(questions: Questions) -> Formula:
    """cos(v, b + the mean offset of the other pairs). Drozd et al. 2016."""
    return _cosine_to_mean(questions, lambda span, others: others)


def cos_avg_local(questions: Questions) -> Formula:
    """3CosAvg, weighting other pairs by exp(5 cos(source, b)): Korogodina's nearest centres."""
    source = questions.pairs.source
    return _cosine_to_mean(
        questions, lambda span, others: others * np.exp(5 * source[span] @ source[span].T)
    )


def cos_avg_insample(questions: Questions) -> Formula:
    """Korogodina's equation 9 as printed: the mean includes the asked pair, and so its answer."""
    known = questions.pairs.known
    return _cosine_to_mean(
        questions, lambda span, others: np.broadcast_to(known[span], others.shape)
    )


def lr_cos(questions: Questions) -> Formula:
    """P(v is a target word) cos(v, b). Drozd et al. 2016, with the regression of their vecto.

    Its negatives are each source four times and one random word a pair, and its classes balance.
    """
    pairs = questions.pairs
    weights, intercept = np.zeros_like(pairs.source), np.zeros((len(pairs.source), 1), np.float32)
    for span, asked, others in questions.with_others():
        counts = others.sum(axis=1, keepdims=True)
        noise = random_words(pairs.model, int(counts.max()), questions.seed)
        words = np.vstack([pairs.star[span], pairs.source[span], noise])
        is_target = np.arange(len(words)) < others.shape[1]
        repeats = np.hstack([others, others * np.int8(4), np.arange(len(noise)) < counts])
        for start in range(0, len(asked), FITS_AT_ONCE):
            some = slice(start, start + FITS_AT_ONCE)
            balanced = repeats[some] * np.where(is_target, 3, 3 / 5)  # 6 a pair, half to a class
            fitted = span.start + asked[some]
            weights[fitted], intercept[fitted] = fit_weighted(words, is_target, balanced)

    def transform(cosine: Floats, margin: Floats) -> None:
        margin += intercept
        sigmoid(margin)

    return Formula(pairs.source, weights, transform, product=True)


def random_words(model: Vectors, count: int, seed: int) -> Floats:
    """Unit vectors of entries drawn by their keys, so that the order of rows has no say."""
    by_key = model.vocabulary.hashed_rows
    return unit(
        model.vectors[by_key[np.random.default_rng(seed).integers(len(by_key), size=count)]]
    )


def _cosine_to_sum(questions: Questions, of_example: Floats, of_target: Floats) -> Formula:
    squared_length = (
        np.square(of_example).sum(axis=1)[questions.example]
        + np.square(of_target).sum(axis=1)[questions.target]
        + 2 * questions.dot(of_example, of_target)
    )
    scale = inverse(np.sqrt(squared_length.clip(0)))
    return Formula(of_example, of_target, scale=scale)


def _cosine_to_mean(
    questions: Questions, weigh: Callable[[slice, Bools], Floats | Bools]
) -> Formula:
    query, offset = questions.pairs.source.copy(), questions.pairs.offset
    for span, others in questions.pairs.others():
        weights = weigh(span, others).astype(np.float64)
        query[span] += weights @ offset[span] * inverse(weights.sum(axis=1, keepdims=True))
    return cosine_to(query)


@dataclass(frozen=True)
class Method:
    solver: Solver
    pairwise: bool  # asks every pair with every other as its example, not each pair once
    seeded: bool = False
    leaks: bool = False  # sees the answer
    baseline: bool = False  # uses no vectors, so its score is never the model's own
    by_name_only: bool = False  # left out of `--all`
    geometry: bool = False  # its runs also measure how well one mean offset fits
    version: int = 1  # raised when its results change, so that earlier runs are not reused


def query_method(function: QueryFunction) -> Method:
    """A pairwise method from `function(a, a_star, b) -> queries`, called on blocks of questions."""
    return Method(QuerySolver(function), pairwise=True)


METHODS = {
    "3cosadd": Method(FormulaSolver(cos_add), pairwise=True),
    "3cosmul": Method(FormulaSolver(cos_mul), pairwise=True),
    "only-b": Method(FormulaSolver(only_b), pairwise=True),
    "ignore-a": Method(FormulaSolver(ignore_a), pairwise=True),
    "pair-direction": Method(FormulaSolver(pair_direction), pairwise=True),
    "3cosavg": Method(FormulaSolver(cos_avg), pairwise=False, geometry=True, version=2),
    "3cosavg-local": Method(FormulaSolver(cos_avg_local), pairwise=False, version=2),
    "lrcos": Method(FormulaSolver(lr_cos), pairwise=False, seeded=True, version=2),
    "lrcos-plus": Method(ShortlistSolver(lr_cos_plus), pairwise=False),
    "spelling": Method(ShortlistSolver(spelling), pairwise=False, baseline=True),
    "hybrid": Method(ShortlistSolver(hybrid), pairwise=False, by_name_only=True),
    "3cosavg-insample": Method(
        FormulaSolver(cos_avg_insample), pairwise=False, leaks=True, by_name_only=True
    ),
}
HONEST_METHODS = [name for name, method in METHODS.items() if not method.by_name_only]
PAPER_METHODS = ["3cosadd", "3cosavg"]
