"""The scores of several runs on the same items, with their variances.

Every score is taken apart into the *influence* of each unit (a pair, a word), whose products give
the variances of the scores and of their differences. Runs are the first axis.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tracker.analysis.inference import Scores, Variance
from tracker.arrays import Bools, Floats, Ints


def accuracy(hits: Sequence[Bools], asked: Bools) -> Scores:
    """One category's accuracies on the questions `asked`, (targets, examples).

    A pairwise method's hits have that shape, and a set method's are (targets, 1). The two kinds
    meet in the pairs' influence. Two questions are dependent if they share a pair in either role:
    the dyadic variance of Aronow, Samii and Assenova (2015), scaled to be unbiased when every pair
    is asked with every other.
    """
    targets, pairwise = (
        np.asarray(asked.any(axis=1)),
        np.array([each.shape[1] > 1 for each in hits]),
    )
    k, n = len(hits), int(targets.sum())
    shares, influence = np.zeros(k), np.zeros((k, len(targets)))
    independent, within, only = np.zeros((k, k)), np.zeros((k, k)), np.zeros((k, k), int)
    if len(by_set := np.flatnonzero(~pairwise)):
        right = np.array([hits[i][targets, 0] for i in by_set.tolist()], np.int64)
        shares[by_set] = right.mean(axis=1)
        influence[np.ix_(by_set, targets)] = (right - shares[by_set, None]) / n
        only[np.ix_(by_set, by_set)] = right @ (1 - right).T
    if len(dyadic := np.flatnonzero(pairwise)):
        scale, block = n * max(n - 1, 1) / (max(n - 2, 1) * max(n - 3, 1)), np.ix_(dyadic, dyadic)
        questions, by_pair = np.count_nonzero(asked), _by_pair(asked)
        forward, backward = [], []
        for i in dyadic.tolist():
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
    units = [np.array([numbers.setdefault(name, len(numbers)) for name in own]) for own in names]
    k = len(categories[0].shares)
    total, within = np.zeros((k, len(numbers))), np.zeros((k, k))
    for category, own in zip(categories, units, strict=True):
        named = _sums_by(own, category.influence)
        total[:, np.unique(own)] += named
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


def weighted_f1(labels: Ints, predicted: Ints, groups: Ints) -> Scores:
    """From class numbers, (words,) and (k, words). Influence is by the delta method.

    `groups` numbers the lemmas, (1, words), or the lemmas and sentences, (2, tokens). A lemma is
    one unit, and uneven ones count as fewer. Tokens of one sentence are dependent too.
    """
    classes, n = int(max(labels.max(), predicted.max())) + 1, len(labels)
    support = np.bincount(labels, minlength=classes)
    shares, influence = np.empty(len(predicted)), np.empty(predicted.shape)
    for i, guesses in enumerate(predicted):
        right = guesses == labels
        both = np.maximum(support + np.bincount(guesses, minlength=classes), 1)
        f1, weight = 2 * np.bincount(labels, right, classes) / both, support / both
        shares[i] = f1 @ support / n
        gain = (f1 * (1 - weight))[labels] - (f1 * weight)[guesses] + 2 * right * weight[labels]
        influence[i] = (gain - shares[i]) / n
    lemmas, *sentences = groups
    scores = _independent(shares, _sums_by(lemmas, influence), _effective_size(lemmas))
    if sentences:
        return _clustered_twice(scores, influence, np.array([lemmas, -1 - sentences[0]]))
    return scores


def cross_validated(scores: Scores) -> Scores:
    """For predictions by classifiers that learnt from the other scored words.

    A word helps to predict those that help to predict it, so their errors go together. At most
    that is all of a word's own variance again, and one cross-validation cannot tell how much.
    """
    return replace(scores, variances=2 * scores.variances, contrasts=2 * scores.contrasts)


def spearman(ratings: Floats, cosines: Floats, words: Ints) -> Scores:
    """From (pairs,) and (k, pairs), none of them constant. Ties share their mean rank.

    `words` numbers each pair's two words, (2, pairs): one bad vector spoils all its pairs.
    """
    n, ones = len(ratings), np.ones(len(ratings))
    shares, influence = np.empty(len(cosines)), np.empty(cosines.shape)
    for i, row in enumerate(cosines):
        x, y = _weight_above(ratings, ones), _weight_above(row, ones)
        u, v = (x - x.mean()) / x.std(), (y - y.mean()) / y.std()
        rho = float(np.clip(u @ v / n, -1, 1))
        # A pair acts through its own two ranks, and by shifting the ranks of all the others.
        own = u * v - rho * (u**2 + v**2) / 2
        shift = _weight_above(-ratings, v - rho * u) / x.std()
        shift += _weight_above(-row, u - rho * v) / y.std()
        shares[i], influence[i] = (1 + rho) / 2, (own + shift - shift.mean()) / (2 * max(n - 2, 1))
    return _clustered_twice(
        replace(_independent(shares, influence, n), lowest=-1), influence, words
    )


def _clustered_twice(scores: Scores, influence: Floats, clusters: Ints) -> Scores:
    """With no less variance than if items depend on all that they share a cluster with.

    From the items' influence, (k, items), and the two clusters of each, (2, items). For the
    degrees of freedom, an item counts for the larger of its two.
    """
    numbers = np.unique(clusters, return_inverse=True)[1].reshape(clusters.shape)
    first, second = np.sort(numbers, axis=0)
    n, sizes, differ = len(first), np.bincount(numbers.ravel()), first != second
    # With a last row of ones, the same sums count the pairs of items that are dependent.
    rows = np.vstack([influence, np.ones(n)])
    by_cluster = _sums_by(np.hstack([first, second]), np.hstack([rows, rows * differ]))
    counted_twice = _sums_by(first * len(sizes) + second, rows * differ)
    sums = by_cluster @ by_cluster.T - counted_twice @ counted_twice.T
    covariance = sums[:-1, :-1] * (n**2 - n) / max(n**2 - sums[-1, -1], n)
    larger = np.where(sizes[first] >= sizes[second], first, second)
    return replace(
        scores,
        variances=np.maximum(covariance.diagonal(), scores.variances),
        contrasts=np.maximum(_contrasts(covariance), scores.contrasts),
        freedom=scores.freedom.clip(max=max(_effective_size(larger) - 1, 1)),
    )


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


def _sums_by(clusters: Ints, rows: Floats) -> Floats:
    """From (items,) and (k, items): the sums of each cluster's items, (k, clusters), in order."""
    places = np.unique(clusters, return_inverse=True)[1]
    return np.array([np.bincount(places, row) for row in rows])


def _effective_size(clusters: Ints) -> float:
    """Kish's, from each item's cluster: how many equal ones would tell as much as these."""
    sizes = np.bincount(clusters)
    return float(sizes.sum() ** 2 / (sizes @ sizes))


def _weight_above(values: Floats, weights: Floats) -> Floats:
    """For each value, the weight of the greater ones and half that of its equals."""
    level = np.unique(-values, return_inverse=True)[1]
    at_level = np.bincount(level, weights)
    return np.asarray((at_level.cumsum() - at_level / 2)[level])
