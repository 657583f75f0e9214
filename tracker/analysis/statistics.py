"""Intervals and paired tests for the scores of several runs on the same items.

Every score is taken apart into the *influence* of each independent unit (a pair, a word), whose
products give the variances of the scores and of their differences. Runs are the first axis.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, stdtr, stdtrit

from tracker.arrays import Bools, Floats, Ints

ALPHA = 0.05
# A sample with few failures understates how they cluster, and one with none shows no variance at
# all. So variances take in this much of one imagined unit that went wholly the other way.
PSEUDO_COUNT = 0.5


class Interval(NamedTuple):
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Scores:
    """Scores between `lowest` and 1, held as shares of that range."""

    shares: Floats  # (k,)
    influence: Floats  # (k, units) zero for a unit that was not asked
    variances: Floats  # (k,)
    contrasts: Floats  # (k, k) the variances of differences
    units: float
    freedom: Floats  # (k, k) degrees of freedom of `contrasts`, and on the diagonal of `variances`
    extremity: Floats  # (k,) 0 for a share of a half, 1 for none or all
    binomial: Bools  # (k,) one hit or miss for each unit
    only: Ints | None = None  # (k, k) units that i hit and j missed, where both are binomial
    lowest: float = 0
    sd: Floats | None = None  # (k,) of the scores of replicates; NaN for a single model

    def interval(self, i: int) -> Interval:
        """Wilson's, for as many independent trials as would give the same variance.

        The effective size and Student's quantile follow Korn and Graubard (1998). For a binomial
        share they change nothing.
        """
        p, n, imagined = self.shares[i], self.units, PSEUDO_COUNT * self.extremity[i]
        trials = n * (n * p * (1 - p) + imagined) / (n**2 * self.variances[i] + imagined + 1e-12)
        pull = _quantile(np.inf if self.binomial[i] else self.freedom[i, i]) ** 2 / trials
        reach = np.sqrt(pull * p * (1 - p) + pull**2 / 4)
        low, high = ((p + pull / 2 + side * reach) / (1 + pull) for side in (-1, 1))
        bounds = np.clip([p, min(p, low), max(p, high)], 0, 1)
        return Interval(*(self.lowest + (1 - self.lowest) * bounds).tolist())

    def difference(self, i: int, j: int) -> tuple[Interval, float]:
        """Score i minus score j, and the two-sided p-value of their being equal."""
        *interval, p = self.differences(np.array([i]), np.array([j]))[0].tolist()
        return Interval(*interval), p

    def differences(self, i: Ints, j: Ints) -> Floats:
        """(comparisons, 4): scores i minus scores j, their intervals' bounds, and p-values.

        The interval is that of Agresti and Min (2005): imagined units, of which half are ties and
        a quarter go each way, join the real ones. The test is Student's on the same terms, or
        McNemar's exact one for two binomial shares.
        """
        binomial = self.binomial[i] & self.binomial[j]
        d, n, freedom = self.shares[i] - self.shares[j], self.units, self.freedom[i, j]
        split = np.where(binomial, 1, PSEUDO_COUNT)
        total = n + 2 * split
        centre = d * n / total
        error = np.sqrt(n**2 * self.contrasts[i, j] + split + 2 * split * d * centre) / total
        reach = _quantile(freedom) * error
        p = 2 * stdtr(freedom, -abs(centre) / error)
        if self.only is not None:
            p = np.where(binomial, mcnemar(self.only[i, j], self.only[j, i]), p)
        bounds = (1 - self.lowest) * np.clip([d, centre - reach, centre + reach], -1, 1)
        return np.column_stack([*bounds, p])


class Questions(NamedTuple):
    """The questions of pairwise methods, as positions of pairs, by target and then example."""

    target: Ints
    example: Ints


def accuracy(hits: Sequence[Bools], pairwise: Bools, asked: Questions, targets: Bools) -> Scores:
    """One category's accuracies. `targets` marks which of its pairs were asked about.

    A pairwise method has a hit for each of `asked`, and a set method for each marked target. The
    two kinds meet in the pairs' influence. Two questions are dependent if they share a pair in
    either role: the dyadic variance of Aronow, Samii and Assenova (2015), scaled to be unbiased
    when every pair is asked with every other.
    """
    k, pairs, n = len(hits), len(targets), int(targets.sum())
    shares = np.array([each.mean() for each in hits])
    parts = [(each - share) / len(each) for each, share in zip(hits, shares, strict=True)]
    influence, within = np.zeros((k, pairs)), np.zeros((k, k))
    independent, only = np.zeros((k, k)), np.zeros((k, k), int)
    if len(whole := np.flatnonzero(~pairwise)):
        influence[np.ix_(whole, targets)] = [parts[i] for i in whole]
        right = np.stack([hits[i] for i in whole.tolist()]).astype(np.int64)
        only[np.ix_(whole, whole)] = right @ (1 - right).T
    if len(dyadic := np.flatnonzero(pairwise)):
        scale = n * max(n - 1, 1) / (max(n - 2, 1) * max(n - 3, 1))
        rows, block = np.array([parts[i] for i in dyadic]), np.ix_(dyadic, dyadic)
        for i, row in zip(dyadic, rows, strict=True):
            influence[i] = np.sqrt(scale) * sum(np.bincount(role, row, pairs) for role in asked)
        independent[block] = rows @ rows.T
        # A question and its reverse hold the same two pairs, so the influence counts them twice.
        reverse, has_reverse = _reversed(asked, pairs)
        within[block] = scale * (independent[block] + rows @ (rows[:, reverse] * has_reverse).T)
    covariance = influence @ influence.T - within
    return replace(
        _independent(shares, influence, n),
        variances=np.maximum(covariance.diagonal(), independent.diagonal()),
        contrasts=np.maximum(_contrasts(covariance), _contrasts(independent)),
        binomial=~pairwise,
        only=only,
    )


def mean_over(categories: Sequence[Scores], names: Sequence[Ints]) -> Scores:
    """The unweighted mean of a fixed set of categories.

    `names` numbers each category's units. Those with one number, such as a word that two
    categories ask about, rise and fall together, and their covariance is added.
    """
    if len(categories) == 1:
        return categories[0]
    count, size = len(categories), max(int(each.max()) for each in names) + 1
    named = [
        np.array([np.bincount(numbers, row, size) for row in category.influence])
        for category, numbers in zip(categories, names, strict=True)
    ]
    total = np.sum(named, axis=0)
    between = total @ total.T - sum(each @ each.T for each in named)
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
    """The mean of each list of runs, whose variance counts both the items and the trainings.

    The two variances are added, as in Clark's min F' (1973). Their degrees of freedom, Welch's for
    the trainings, are joined by a weighted harmonic mean: with three replicates Satterthwaite's
    would be too many. Against replicates, a single `trained` model is taken to vary as they do.
    """
    sizes, first = np.array(list(map(len, members))), [own[0] for own in members]
    weights = np.array([np.bincount(own, minlength=len(scores.shares)) for own in members])
    weights = weights / sizes[:, None]
    covariance = (scores.variances[:, None] + scores.variances - scores.contrasts) / 2
    covariance = weights @ covariance @ weights.T
    of_items = _contrasts(covariance) + np.diag(covariance.diagonal().clip(0))
    item_freedom = [[scores.freedom[np.ix_(a, b)].min() for b in members] for a in members]
    spread = np.array([scores.shares[own].var(ddof=min(len(own) - 1, 1)) for own in members])
    # (k, k): what the trainings of i add to the variance of i minus j, or on the diagonal of i.
    of_trainings = spread[:, None] * (1 / sizes[:, None] + ((sizes == 1) & trained))
    training_freedom = np.maximum(sizes - 1, 1)[:, None] + np.zeros_like(of_items)
    both = np.array([of_trainings, of_trainings.T - np.diag(of_trainings.diagonal())])
    welch = _satterthwaite(both, np.array([training_freedom, training_freedom.T]))
    total = of_items + both.sum(axis=0)
    share = both.sum(axis=0) / (total + 1e-30)
    return replace(
        scores,
        shares=weights @ scores.shares,
        influence=weights @ scores.influence,
        variances=total.diagonal(),
        contrasts=total - np.diag(total.diagonal()),
        freedom=1 / (share / welch + (1 - share) / np.array(item_freedom)),
        extremity=weights @ scores.extremity,
        binomial=scores.binomial[first] & (sizes == 1),
        only=None if scores.only is None else scores.only[np.ix_(first, first)],
        sd=np.where(sizes > 1, (1 - scores.lowest) * np.sqrt(spread), np.nan),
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


def holm(p_values: Sequence[float]) -> list[float]:
    """P-values adjusted so that the chance of any false claim among them is at most their level."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return list(adjusted.clip(0, 1).tolist())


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


def _reversed(asked: Questions, pairs: int) -> tuple[Ints, Bools]:
    """Where each question's reverse stands, and whether it was asked at all."""
    forward, backward = (one * pairs + other for one, other in (asked, asked[::-1]))
    place = np.searchsorted(forward, backward).clip(max=len(forward) - 1)
    return place, forward[place] == backward


def _weight_above(values: Floats, weights: Floats) -> Floats:
    """For each value, the weight of the greater ones and half that of its equals."""
    level = np.unique(-values, return_inverse=True)[1]
    at_level = np.bincount(level, weights)
    return np.asarray((at_level.cumsum() - at_level / 2)[level])


def _quantile(freedom: Floats | float) -> Floats:
    return np.asarray(stdtrit(freedom, 1 - ALPHA / 2))
