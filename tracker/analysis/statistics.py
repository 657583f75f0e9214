"""Intervals and paired tests for the scores of several runs on the same items.

Every score is taken apart into the *influence* of each independent unit (a pair, a word), whose
products give the variances of the scores and of their differences. Runs are the first axis.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtr, stdtr, stdtrit

from tracker.arrays import Bools, Floats, Ints

ALPHA = 0.05
# A sample with few failures understates how they cluster, and one with none shows no variance at
# all. So variances take in this much of one imagined unit that went wholly the other way.
PSEUDO_COUNT = 0.5
SMALLEST_P, BISECTIONS = 1e-20, 20  # these give a p-value to four digits


class Variance(NamedTuple):
    """An estimate of a variance."""

    value: Floats
    freedom: Floats  # its degrees of freedom


@dataclass(frozen=True)
class Scores:
    """Scores between `lowest` and 1, held as shares of that range."""

    shares: Floats  # (k,)
    influence: Floats  # (k, units) zero for a unit that was not asked
    variances: Floats  # (k,) over units
    contrasts: Floats  # (k, k) the same for differences
    units: float
    freedom: Floats  # (k, k) degrees of freedom of `contrasts`, and on the diagonal of `variances`
    extremity: Floats  # (k,) 0 for a share of a half, 1 for none or all
    binomial: Bools  # (k,) one hit or miss for each unit
    only: Ints | None = None  # (k, k) units that i hit and j missed, where both are binomial
    lowest: float = 0
    sd: Floats | None = None  # (k,) of the scores of replicates; NaN for a single model
    # Each (k, k): what retraining adds to `contrasts`, and on the diagonal to `variances`.
    retraining: Sequence[Variance] = ()

    @cached_property
    def intervals(self) -> Floats:
        """(k, 3): each score, and the bounds of its interval.

        It is Wilson's, for as many independent trials as would give the same variance. That size
        and Student's quantile follow Korn and Graubard (1998). For a binomial share they change
        nothing.
        """
        p, n, pseudo = self.shares, self.units, PSEUDO_COUNT * self.extremity
        freedom = np.where(self.binomial, np.inf, self.freedom.diagonal())
        parts = [Variance(self.variances + (pseudo + 1e-12) / n**2, freedom)]
        parts += [Variance(v.value.diagonal(), v.freedom.diagonal()) for v in self.retraining]
        pull = _margin(parts) ** 2 / (p * (1 - p) + pseudo / n)
        margin = np.sqrt(pull * p * (1 - p) + pull**2 / 4)
        low, high = ((p + pull / 2 + side * margin) / (1 + pull) for side in (-1, 1))
        bounds = np.column_stack([p, np.minimum(p, low), np.maximum(p, high)]).clip(0, 1)
        return np.asarray(self.lowest + (1 - self.lowest) * bounds)

    def differences(self, i: Ints, j: Ints) -> Floats:
        """(comparisons, 4): scores i minus scores j, their intervals' bounds, and p-values.

        The interval is that of Agresti and Min (2005): imagined units, of which half are ties and
        a quarter go each way, join the real ones. The two-sided test is Student's on the same
        terms, or McNemar's exact one for two binomial shares.
        """
        binomial = self.binomial[i] & self.binomial[j]
        d, n = self.shares[i] - self.shares[j], self.units
        split = np.where(binomial, 1, PSEUDO_COUNT)
        shrinkage = n / (n + 2 * split)
        of_units = self.contrasts[i, j] + split * (1 + 2 * shrinkage * d**2) / n**2
        parts = [Variance(of_units, self.freedom[i, j])]
        parts += [Variance(v.value[i, j], v.freedom[i, j]) for v in self.retraining]
        margin, p = _margin(parts), _p_values(d, parts)
        if self.only is not None:
            p = np.where(binomial, mcnemar(self.only[i, j], self.only[j, i]), p)
        bounds = np.clip([d, shrinkage * (d - margin), shrinkage * (d + margin)], -1, 1)
        return np.column_stack([*(1 - self.lowest) * bounds, p])


def accuracy(hits: Sequence[Bools], asked: Bools) -> Scores:
    """One category's accuracies on the questions `asked`, (targets, examples).

    A pairwise method's hits have that shape, and a set method's are (targets, 1). The two kinds
    meet in the pairs' influence. Two questions are dependent if they share a pair in either role:
    the dyadic variance of Aronow, Samii and Assenova (2015), scaled to be unbiased when every pair
    is asked with every other.
    """
    targets, pairwise = asked.any(axis=1), np.array([each.shape[1] > 1 for each in hits])
    k, n = len(hits), int(targets.sum())
    shares, influence = np.zeros(k), np.zeros((k, len(targets)))
    independent, within, only = np.zeros((k, k)), np.zeros((k, k)), np.zeros((k, k), int)
    if len(by_set := np.flatnonzero(~pairwise)):
        right = np.array([hits[i][targets, 0] for i in by_set], int)
        shares[by_set] = right.mean(axis=1)
        influence[np.ix_(by_set, targets)] = (right - shares[by_set, None]) / n
        only[np.ix_(by_set, by_set)] = right @ (1 - right).T
    if len(dyadic := np.flatnonzero(pairwise)):
        scale, block = n * max(n - 1, 1) / (max(n - 2, 1) * max(n - 3, 1)), np.ix_(dyadic, dyadic)
        questions, by_pair = np.count_nonzero(asked), _by_pair(asked)
        forward, backward = [], []
        for i in dyadic:
            own = hits[i] & asked
            shares[i] = np.count_nonzero(own) / questions
            influence[i] = np.sqrt(scale) * (_by_pair(own) - shares[i] * by_pair) / questions
            forward.append(np.packbits(own))
            backward.append(np.packbits(own.T))
        # With `asked` as a last row, this turns the products of hits into those of their residuals.
        centring = np.column_stack([np.eye(len(dyadic)), -shares[dyadic]]) / questions
        bits = np.array([*forward, np.packbits(asked)])
        same, reverse = (
            centring @ _bits_in_common(bits, others) @ centring.T
            for others in (bits, np.array([*backward, np.packbits(asked.T)]))
        )
        # A question and its reverse hold the same two pairs, so the influence counts them twice.
        independent[block], within[block] = same, scale * (same + reverse)
    covariance = influence @ influence.T - within
    return replace(
        _independent(shares, influence, n),
        variances=np.maximum(covariance.diagonal(), independent.diagonal().clip(0)),
        contrasts=np.maximum(_contrasts(covariance), _contrasts(independent)),
        binomial=~pairwise,
        only=only,
    )


def mean_over(categories: Sequence[Scores], names: Sequence[Sequence[str]]) -> Scores:
    """The unweighted mean of a fixed set of categories.

    `names` names each category's units. Those with one name, such as a word that two categories
    ask about, rise and fall together, and their covariance is added.
    """
    if len(categories) == 1:
        return categories[0]
    count, numbers = len(categories), dict[str, int]()
    units = [[numbers.setdefault(name, len(numbers)) for name in own] for own in names]
    total, within = np.zeros((len(categories[0].shares), len(numbers))), 0.0
    for category, own in zip(categories, units, strict=True):
        distinct, places = np.unique(own, return_inverse=True)
        named = np.array([np.bincount(places, row) for row in category.influence])
        total[:, distinct] += named
        within += named @ named.T
    between = total @ total.T - within
    parts = [_unbiased_contrasts(c) + np.diag(c.variances) for c in categories]
    return Scores(
        np.mean([c.shares for c in categories], axis=0),
        total / count,
        (sum(c.variances for c in categories) + between.diagonal().clip(0)) / count**2,
        (sum(map(_unbiased_contrasts, categories)) + _contrasts(between)) / count**2,
        units=count**2 / sum(1 / c.units for c in categories),
        freedom=_satterthwaite(np.array(parts), np.array([c.freedom for c in categories])),
        extremity=np.mean([c.extremity for c in categories], axis=0),
        binomial=categories[0].binomial,
    )


def mean_of_replicates(scores: Scores, members: Sequence[list[int]], trained: Bools) -> Scores:
    """The mean of each list of runs, whose variance counts both the units and the trainings.

    Welch's test is too bold for two or three replicates. Here the variance that two groups have in
    common gets twice the degrees of freedom of the smaller group, as in Student's test. What one
    has beyond the other gets just the smaller group's, which Mickey and Brown (1966) show to be
    safe. Against replicates, a single `trained` model is taken to vary as they do.
    """
    sizes, first = np.array(list(map(len, members))), [own[0] for own in members]
    weights = np.array([np.bincount(own, minlength=len(scores.shares)) for own in members])
    weights = weights / sizes[:, None]
    covariance = (scores.variances[:, None] + scores.variances - scores.contrasts) / 2
    covariance = weights @ covariance @ weights.T
    spread = np.array([scores.shares[own].var(ddof=min(len(own) - 1, 1)) for own in members])
    # (k, k): what the trainings of i add to the variance of i minus j, and what those of j add.
    of_first = spread[:, None] * (1 / sizes[:, None] + ((sizes == 1) & trained))
    of_second = of_first.T - np.diag(of_first.diagonal())
    freedom = np.where(sizes > 1, sizes - 1, np.inf)
    fewest = np.minimum.outer(freedom, freedom)
    return replace(
        scores,
        shares=weights @ scores.shares,
        influence=weights @ scores.influence,
        variances=covariance.diagonal().clip(0),
        contrasts=_contrasts(covariance),
        freedom=np.array([[scores.freedom[a][:, b].min() for b in members] for a in members]),
        extremity=weights @ scores.extremity,
        binomial=scores.binomial[first] & (sizes == 1),
        only=None if scores.only is None else scores.only[np.ix_(first, first)],
        sd=np.where(sizes > 1, (1 - scores.lowest) * np.sqrt(spread), np.nan),
        retraining=[
            Variance(2 * np.minimum(of_first, of_second), 2 * fewest),
            Variance(abs(of_first - of_second), fewest),
        ],
    )


def mean(values: Floats) -> Scores:
    """From (k, items): a score between 0 and 1 for each independent item."""
    shares, n = values.mean(axis=1), values.shape[1]
    return _independent(shares, (values - shares[:, None]) / n, n)


def weighted_f1(labels: Ints, predicted: Ints, clusters: Ints | None = None) -> Scores:
    """From class numbers, (words,) and (k, words). Influence is by the delta method.

    Words with one number in `clusters`, such as the forms of a lemma, are one unit. Uneven
    clusters count as fewer units, by Kish's effective sample size.
    """
    classes, n = int(max(labels.max(), predicted.max())) + 1, len(labels)
    support = np.bincount(labels, minlength=classes)
    _, units, sizes = np.unique(
        np.arange(n) if clusters is None else clusters, return_inverse=True, return_counts=True
    )
    shares, influence = [], []
    for guesses in predicted:
        right = guesses == labels
        both = np.maximum(support + np.bincount(guesses, minlength=classes), 1)
        f1, weight = 2 * np.bincount(labels, right, classes) / both, support / both
        shares.append(f1 @ support / n)
        gain = (f1 * (1 - weight))[labels] - (f1 * weight)[guesses] + 2 * right * weight[labels]
        influence.append(np.bincount(units, gain - shares[-1]) / n)
    return _independent(np.array(shares), np.array(influence), n**2 / float(sizes @ sizes))


def spearman(ratings: Floats, cosines: Floats) -> Scores:
    """From (pairs,) and (k, pairs), none of them constant. Ties share their mean rank."""
    n, ones = len(ratings), np.ones(len(ratings))
    shares, influence = [], []
    for row in cosines:
        x, y = _weight_above(ratings, ones), _weight_above(row, ones)
        u, v = (x - x.mean()) / x.std(), (y - y.mean()) / y.std()
        rho = float(np.clip(u @ v / n, -1, 1))
        # A pair acts through its own two ranks, and by shifting the ranks of all the others.
        own = u * v - rho * (u**2 + v**2) / 2
        shift = _weight_above(-ratings, v - rho * u) / x.std()
        shift += _weight_above(-row, u - rho * v) / y.std()
        shares.append((1 + rho) / 2)
        influence.append((own + shift - shift.mean()) / (2 * max(n - 2, 1)))
    return replace(_independent(np.array(shares), np.array(influence), n), lowest=-1)


def mcnemar(only_first: Ints, only_second: Ints) -> Floats:
    """The exact two-sided p-value, from the units that just one of two runs got right."""
    tail = bdtr(np.minimum(only_first, only_second), only_first + only_second, 0.5)
    return np.asarray(np.minimum(1, 2 * tail))


def holm(p_values: ArrayLike) -> Floats:
    """P-values adjusted so that the chance of any false claim among them is at most their level."""
    order = np.argsort(np.asarray(p_values))
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return adjusted.clip(0, 1)


def _independent(shares: Floats, influence: Floats, units: float) -> Scores:
    covariance = influence @ influence.T
    return Scores(
        shares,
        influence,
        covariance.diagonal(),
        _contrasts(covariance),
        units,
        freedom=np.full(covariance.shape, max(units - 1.0, 1)),
        extremity=(2 * shares - 1) ** 2,
        binomial=np.zeros(len(shares), bool),
    )


def _unbiased_contrasts(category: Scores) -> Floats:
    """With n - 1 for n, as Student's test needs. Those of two pairwise methods are so already."""
    biased = category.binomial[:, None] | category.binomial
    return category.contrasts * np.where(biased, category.units / max(category.units - 1, 1), 1)


def _satterthwaite(variances: Floats, freedom: Floats) -> Floats:
    """The degrees of freedom of sums of variances along the first axis (Satterthwaite 1946)."""
    weights = np.where(variances.any(axis=0), variances, freedom)  # with no variance, they add up
    return np.asarray(weights.sum(axis=0) ** 2 / (weights**2 / freedom).sum(axis=0))


def _contrasts(covariance: Floats) -> Floats:
    own = covariance.diagonal()
    return np.asarray(own[:, None] + own - 2 * covariance).clip(0)


def _by_pair(questions: Bools) -> Ints:
    """How many of these questions each pair is in, as the target or as the example."""
    return np.asarray(questions.sum(axis=0, dtype=np.int32) + questions.sum(axis=1, dtype=np.int32))


def _bits_in_common(rows: Ints, others: Ints) -> Ints:
    return np.array([np.bitwise_count(row & others).sum(axis=1, dtype=int) for row in rows])


def _weight_above(values: Floats, weights: Floats) -> Floats:
    """For each value, the weight of the greater ones and half that of its equals."""
    level = np.unique(-values, return_inverse=True)[1]
    at_level = np.bincount(level, weights)
    return np.asarray((at_level.cumsum() - at_level / 2)[level])


def _margin(parts: Sequence[Variance], level: Floats | float = ALPHA) -> Floats:
    """Half an interval's width, by Banerjee (1961): each part of the variance has its own quantile.

    Satterthwaite's degrees of freedom would trust a part that came out small by chance, as the
    spread of two replicates often does.
    """
    return np.sqrt(sum(part.value * stdtrit(part.freedom, level / 2) ** 2 for part in parts))


def _p_values(differences: Floats, parts: Sequence[Variance]) -> Floats:
    """The levels at which the intervals of these differences just reach zero."""
    t = abs(differences) / np.sqrt(sum(part.value for part in parts))
    alone = [2 * stdtr(np.where(v.value > 0, v.freedom, parts[0].freedom), -t) for v in parts]
    low, high = np.min(alone, axis=0).clip(SMALLEST_P), np.max(alone, axis=0)
    # It lies between the p-values by each part's degrees of freedom: bisect on a log scale.
    unsettled = np.flatnonzero(low < high)
    parts = [Variance(part.value[unsettled], part.freedom[unsettled]) for part in parts]
    for _ in range(BISECTIONS if len(unsettled) else 0):
        middle = np.sqrt(low * high)[unsettled]
        holds_zero = _margin(parts, middle) > abs(differences[unsettled])
        low[unsettled[holds_zero]] = middle[holds_zero]
        high[unsettled[~holds_zero]] = middle[~holds_zero]
    return np.asarray(high)
