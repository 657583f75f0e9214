"""Intervals and tests: against textbook values, against other libraries, and by simulation."""

from collections import namedtuple
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.special import ndtri
from sklearn.metrics import f1_score

from tracker.analysis import statistics
from tracker.analysis.inference import holm

Questions = namedtuple("Questions", "target example")
Interval = namedtuple("Interval", "value low high")


def interval_of(scores, i):
    return Interval(*scores.intervals[i])


def difference_of(scores):
    """The first score minus the second, and its p-value."""
    *interval, p = scores.differences(np.array([0]), np.array([1]))[0]
    return Interval(*interval), p


def every_question(pairs):
    return Questions(*np.nonzero(~np.eye(pairs, dtype=bool)))


def grid(hits, asked):
    square = np.zeros([asked.target.max() + 1] * 2, bool)
    square[asked] = hits
    return square


def pairwise(hits, asked):
    return statistics.accuracy([grid(each, asked) for each in hits], grid(True, asked))


def by_set(*hits):
    return statistics.accuracy(np.array(hits, bool)[..., None], np.ones((len(hits[0]), 1), bool))


def two_equal_models(rng, asked, accuracy, noise):
    """Each pair is easy or hard as a target (half the variance) and as an example (a fifth).

    Half of each effect is the pair's own and half is how one model happens to hold it.
    """
    pairs = asked.target.max() + 1
    as_target, as_example = (
        (np.sqrt(share / 2) * (rng.normal(size=pairs) + rng.normal(size=(2, pairs)))).astype("f4")
        for share in (0.5, 0.2)
    )
    luck = [noise[start:][: len(asked.target)] for start in rng.integers(len(noise) // 2, size=2)]
    ease = as_target.take(asked.target, axis=1) + as_example.take(asked.example, axis=1)
    return ease + luck < ndtri(accuracy)


@pytest.fixture(scope="module")
def noise():
    """The rest of the variance, drawn once: drawing it anew would take most of the time."""
    return (np.sqrt(0.3) * np.random.default_rng(0).normal(size=2_000_000)).astype("f4")


def covers(interval, truth):
    return interval.low <= truth <= interval.high


@pytest.mark.parametrize("accuracy", [0.05, 0.5, 0.95])
@pytest.mark.parametrize(("pairs", "trials"), [(23, 1000), (100, 600), (400, 150)])
def test_pairwise_intervals_cover_and_equal_models_are_rarely_told_apart(
    pairs, trials, accuracy, noise
):
    rng, asked = np.random.default_rng(1), every_question(pairs)
    found = [pairwise(two_equal_models(rng, asked, accuracy, noise), asked) for _ in range(trials)]
    coverage = np.mean([covers(interval_of(each, i), accuracy) for each in found for i in (0, 1)])
    different = np.mean([difference_of(each)[1] < 0.05 for each in found])
    print(f"{pairs} pairs at {accuracy}: coverage {coverage:.3f}, told apart {different:.3f}")
    assert 0.93 <= coverage <= (0.99 if accuracy == 0.5 else 1)
    assert different <= 0.06


@pytest.mark.parametrize("accuracy", [0.05, 0.5, 0.95])
@pytest.mark.parametrize("pairs", [23, 100, 400])
def test_set_methods_get_wilsons_interval(pairs, accuracy):
    intervals = [interval_of(by_set(np.arange(pairs) < hits), 0) for hits in range(pairs + 1)]
    chances = stats.binom.pmf(range(pairs + 1), pairs, accuracy)
    assert 0.93 <= chances @ [covers(interval, accuracy) for interval in intervals] <= 0.99
    for hits in (0, round(pairs * accuracy), pairs):
        wilson = stats.binomtest(hits, pairs).proportion_ci(method="wilson")
        assert intervals[hits][1:] == pytest.approx(tuple(wilson), abs=1e-9)


def test_set_methods_get_mcnemars_exact_test():
    first, second = [1] * 9 + [0] * 2 + [1] * 5 + [0] * 4, [0] * 9 + [1] * 7 + [0] * 4
    interval, p = difference_of(by_set(first, second))
    assert p == pytest.approx(stats.binomtest(2, 11).pvalue)
    error = np.sqrt(12 - 7**2 / 22) / 22  # Agresti and Min's formula
    reach = stats.t.ppf(0.975, 19) * error
    assert interval == pytest.approx((7 / 20, 7 / 22 - reach, 7 / 22 + reach))


@pytest.mark.parametrize("pairs", [2, 3, 4, 23])
@pytest.mark.parametrize("hit", [False, True])
def test_no_interval_has_zero_width(pairs, hit):
    asked = every_question(pairs)
    category = pairwise(np.full((2, len(asked.target)), hit), asked)
    opposite = pairwise(np.full((2, len(asked.target)), not hit), asked)
    names = [np.arange(pairs), pairs + np.arange(pairs)]
    ranks = np.arange(pairs + 1.0)
    for scores in (
        category,
        by_set([hit] * pairs, [hit] * pairs),
        statistics.mean_over([category, opposite], names),
        weighted_f1(np.arange(pairs), np.tile((np.arange(pairs) + hit) % pairs, (2, 1))),
        spearman(ranks, np.array([ranks, ranks]) * (1 if hit else -1)),
    ):
        gap, p = difference_of(scores)
        assert gap.low < -0.01 and gap.value == 0 and gap.high > 0.01 and p == 1
        value, low, high = interval_of(scores, 0)
        assert scores.lowest <= low <= value <= high <= 1 and high - low > 0.01


def test_a_real_lead_is_found(noise):
    rng, asked = np.random.default_rng(2), every_question(100)
    better, worse = (two_equal_models(rng, asked, p, noise)[0] for p in (0.6, 0.4))
    interval, p = difference_of(pairwise([better, worse], asked))
    assert p < 0.001 and interval.low > 0 and covers(interval, 0.2)


def test_a_set_method_meets_a_pairwise_one_in_each_target():
    asked, right = every_question(100), np.arange(100) % 2 == 0
    every = grid(True, asked)
    same, opposite = (
        difference_of(statistics.accuracy([right[:, None], every & hits[:, None]], every))[0]
        for hits in (right, ~right)
    )
    assert same.value == opposite.value == 0
    assert same.high < 0.03 and opposite.high == pytest.approx(0.2, abs=0.01)


def test_the_mean_over_categories_covers(noise):
    rng, design = np.random.default_rng(3), [(12, 0.95), (23, 0.05), (30, 0.5), (60, 0.8)]
    questions = [every_question(pairs) for pairs, _ in design]
    names = [100 * i + np.arange(pairs) for i, (pairs, _) in enumerate(design)]
    means = [
        statistics.mean_over(
            [
                pairwise(two_equal_models(rng, asked, accuracy, noise), asked)
                for asked, (_, accuracy) in zip(questions, design, strict=True)
            ],
            names,
        )
        for _ in range(300)
    ]
    assert (
        0.93 <= np.mean([covers(interval_of(m, i), 0.575) for m in means for i in (0, 1)]) <= 0.99
    )
    assert np.mean([difference_of(mean)[1] < 0.05 for mean in means]) <= 0.06


@pytest.mark.parametrize("set_method", [False, True])
def test_equal_models_are_rarely_told_apart_when_one_category_holds_all_the_noise(
    set_method, noise
):
    rng, small, large = np.random.default_rng(6), every_question(12), every_question(40)
    if set_method:
        quiet = by_set(np.zeros(40), np.zeros(40))
        noisy = (by_set(*rng.random((2, 12)) < 0.5) for _ in range(2000))
    else:
        quiet = pairwise(np.zeros((2, len(large.target)), bool), large)
        noisy = (pairwise(two_equal_models(rng, small, 0.5, noise), small) for _ in range(2000))
    names = [np.arange(12), *(40 * i + np.arange(40) for i in range(1, 6))]
    means = [statistics.mean_over([each, *[quiet] * 5], names) for each in noisy]
    different = np.mean([difference_of(mean)[1] < 0.05 for mean in means])
    print(f"one noisy category of six: told apart {different:.3f}")
    assert different <= 0.055
    assert np.median([mean.freedom[0, 1] for mean in means]) == pytest.approx(11)


def test_degrees_of_freedom_are_welchs_for_two_categories():
    rng = np.random.default_rng(7)
    small, large = rng.random((2, 8)) < 0.5, rng.random((2, 30)) < 0.1
    mean = statistics.mean_over([by_set(*small), by_set(*large)], [np.arange(8), 8 + np.arange(30)])
    welch = stats.ttest_ind(*(1.0 * a - b for a, b in (small, large)), equal_var=False)
    assert mean.freedom[0, 1] == pytest.approx(welch.df)


def test_a_category_repeated_adds_no_certainty():
    category, words = by_set(np.arange(100) < 50), np.arange(100)
    again = interval_of(statistics.mean_over([category, category], [words, words]), 0)
    fresh = interval_of(statistics.mean_over([category, category], [words, words + 100]), 0)
    assert again == pytest.approx(interval_of(category, 0))
    assert fresh == pytest.approx(interval_of(by_set(np.arange(200) < 100), 0))


def check_by_simulation(draw, truth):
    found = [draw() for _ in range(500)]
    assert (
        0.93 <= np.mean([covers(interval_of(s, i), truth) for s in found for i in (0, 1)]) <= 0.98
    )
    assert np.mean([difference_of(scores)[1] < 0.05 for scores in found]) <= 0.06


def spearman(ratings, cosines):
    """Of pairs that share no word."""
    return statistics.spearman(ratings, cosines, np.arange(2 * len(ratings)).reshape(2, -1))


def weighted_f1(labels, predicted):
    """Of words that share no lemma."""
    return statistics.weighted_f1(labels, predicted, np.arange(len(labels))[None])


def test_equal_models_are_rarely_told_apart_when_tokens_share_sentences():
    """Each model misreads some lemmas, and some whole sentences."""
    rng, sentences, different = np.random.default_rng(11), np.repeat(np.arange(100), 6), []
    for _ in range(500):
        lemmas, labels = rng.integers(400, size=600), rng.integers(4, size=600)
        of_sentence, of_lemma, luck = rng.normal(size=(3, 2, 600))
        wrong = of_sentence[:, sentences] + of_lemma[:, lemmas] + luck > 1
        scores = statistics.weighted_f1(labels, (labels + wrong) % 4, np.array([lemmas, sentences]))
        different.append(difference_of(scores)[1] < 0.05)
    print(f"600 tokens in 100 sentences: told apart {np.mean(different):.3f}")
    assert 0.02 <= np.mean(different) <= 0.07  # two standard errors over 5%


@pytest.mark.parametrize("signal", [0, 0.5])
def test_equal_models_are_rarely_told_apart_by_cross_validation(signal):
    """A word gets the class whose mean in the other folds is nearer."""
    rng, folds, different = np.random.default_rng(13), np.arange(100) % 5, []
    for _ in range(500):
        signs = rng.choice([-1, 1], 100)
        vectors = rng.normal(size=(2, 100, 25)) + signal / 5 * signs[:, None]
        votes = (vectors @ vectors.mT * (folds[:, None] != folds)) @ signs
        scores = statistics.cross_validated(weighted_f1((signs > 0) * 1, (votes > 0) * 1))
        different.append(difference_of(scores)[1] < 0.05)
    print(f"cross-validated, signal {signal}: told apart {np.mean(different):.3f}")
    assert 0.02 <= np.mean(different) <= 0.07  # two standard errors over 5%


def test_weighted_f1():
    rng = np.random.default_rng(4)

    def words(n):
        labels = rng.choice(3, n, p=[0.7, 0.2, 0.1])
        slips = rng.random((2, n)) < 0.6 * rng.random(n)
        return labels, np.where(slips, rng.choice(3, (2, n), p=[0.5, 0.1, 0.4]), labels)

    labels, predicted = words(200_000)
    truth = f1_score(labels, predicted[0], average="weighted")
    assert interval_of(weighted_f1(labels, predicted), 0).value == pytest.approx(truth)
    check_by_simulation(lambda: weighted_f1(*words(300)), truth)


@pytest.mark.parametrize("n", [30, 300])
def test_spearman_with_tied_ratings(n):
    rng = np.random.default_rng(5)

    def pairs(n):
        meaning = rng.normal(size=n)
        return (meaning + 0.5 * rng.normal(size=n)).round(), meaning + rng.normal(size=(2, n))

    ratings, cosines = pairs(200_000)
    truth = stats.spearmanr(ratings, cosines[0])[0]
    assert interval_of(spearman(ratings, cosines), 0).value == pytest.approx(truth)
    check_by_simulation(lambda: spearman(*pairs(n)), truth)


@pytest.mark.parametrize("vocabulary", [40, 200])
def test_equal_models_are_rarely_told_apart_when_rated_pairs_share_words(vocabulary):
    """Some of each model's vectors are bad. That spoils all their pairs at once."""
    rng, different = np.random.default_rng(10), []
    for _ in range(1000):
        words, meanings = rng.integers(vocabulary, size=(2, 200)), rng.normal(size=(vocabulary, 10))
        faults = rng.exponential(0.7, (2, vocabulary, 1)) * rng.normal(size=(2, vocabulary, 10))
        vectors = (meanings + faults) / np.linalg.norm(meanings + faults, axis=2, keepdims=True)
        ratings = np.vecdot(*meanings[words]) + rng.normal(size=200)
        cosines = np.vecdot(vectors[:, words[0]], vectors[:, words[1]])
        different.append(difference_of(statistics.spearman(ratings, cosines, words))[1] < 0.05)
    print(f"200 pairs of {vocabulary} words: told apart {np.mean(different):.3f}")
    assert np.mean(different) <= 0.064  # two standard errors over 5%


def test_pairs_around_a_few_headwords_have_their_degrees_of_freedom():
    ratings, *cosines = np.random.default_rng(12).normal(size=(3, 400))
    words = np.array([np.repeat(np.arange(10), 40), 10 + np.arange(400)])
    assert statistics.spearman(ratings, np.array(cosines), words).freedom[0, 1] == 9


def replicated(rng, means, sd, items=400):
    """Groups of trainings, whose skill varies by `sd`, on items that vary in difficulty."""
    sds = np.broadcast_to(sd, len(means))
    skills = np.concatenate(
        [mean + own * rng.normal(size=size) for (mean, size), own in zip(means, sds, strict=True)]
    )
    ease = skills[:, None] + rng.normal(size=items) + 0.3 * rng.normal(size=(len(skills), items))
    members = np.split(np.arange(len(skills)), np.cumsum([size for _, size in means])[:-1])
    trained = np.ones(len(means), bool)
    return statistics.mean_of_replicates(by_set(*ease > 0), [list(m) for m in members], trained)


@pytest.mark.parametrize(
    ("sizes", "sd"),
    [
        *((sizes, sd) for sizes in [(3, 1), (3, 3)] for sd in [0, 0.05, 0.3]),
        *((sizes, sd) for sizes in [(2, 1), (2, 2)] for sd in [0.1, 0.5]),
        *((sizes, (0.5, 0.05)) for sizes in [(2, 2), (2, 3)]),
    ],
)
def test_intervals_of_replicates_cover_and_equal_groups_are_rarely_told_apart(sizes, sd):
    rng = np.random.default_rng(8)
    found = [replicated(rng, [(0, size) for size in sizes], sd) for _ in range(1000)]
    different = np.mean([difference_of(each)[1] < 0.05 for each in found])
    coverage = np.mean([covers(interval_of(each, 0), 0.5) for each in found])
    print(f"{sizes} replicates, SD {sd}: told apart {different:.3f}, coverage {coverage:.3f}")
    assert different <= 0.06 and coverage >= 0.935  # two standard errors under 95%


def test_a_clear_gap_between_groups_is_found():
    rng = np.random.default_rng(9)
    found = [difference_of(replicated(rng, [(0.3, 3), (0, 3)], 0.05)) for _ in range(200)]
    power = np.mean([p < 0.05 and gap.value > 0 for gap, p in found])
    print(f"a gap of six SD between trainings: found {power:.3f}")
    assert power >= 0.9


def groups_of(*groups):
    """Groups of scores on so many items that only the trainings vary."""
    means = np.concatenate(groups)
    runs = replace(statistics.mean(np.repeat(means[:, None], 2, axis=1)), units=1e9)
    members = np.split(np.arange(len(means)), np.cumsum(list(map(len, groups)))[:-1])
    runs = replace(runs, freedom=runs.freedom * 1e9)
    return statistics.mean_of_replicates(runs, list(map(list, members)), np.ones(len(groups), bool))


@pytest.mark.parametrize("second", [[0.4, 0.42, 0.47], [0.41]])
def test_groups_that_vary_alike_get_students_test(second):
    first = [0.5, 0.52, 0.57]
    groups = groups_of(first, second)
    assert difference_of(groups)[1] == pytest.approx(stats.ttest_ind(first, second)[1], rel=1e-3)
    assert groups.sd[0] == pytest.approx(np.std(first, ddof=1))


def test_a_group_that_holds_all_the_variance_gets_its_own_degrees_of_freedom():
    expected = stats.ttest_1samp([0.5, 0.52], 0.4).pvalue
    assert difference_of(groups_of([0.5, 0.52], [0.4] * 5))[1] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("sizes", [(2, 2), (2, 3), (2, 10), (3, 3), (3, 10)])
@pytest.mark.parametrize("ratio", [0.03, 0.3, 1, 3, 10, 30])
def test_the_level_holds_whatever_the_ratio_of_the_groups_spreads(sizes, ratio):
    """Exactly, by integrating over how the sum of two chi-squares falls to each (a beta)."""
    freedom, sds = np.array(sizes) - 1, 1e-4 * np.array([ratio, 1])
    share = stats.beta.ppf((np.arange(40) + 0.5) / 40, *freedom / 2)
    margins = []
    for seen in sds * np.sqrt(np.column_stack([share, 1 - share]) * freedom.sum() / freedom):
        spaced = (stats.zscore(np.arange(size), ddof=1) for size in sizes)
        groups = groups_of(*(0.5 + sd * each for sd, each in zip(seen, spaced, strict=True)))
        margins.append(difference_of(groups)[0].high)
    level = 2 * stats.t.sf(margins / np.sqrt(sum(sds**2 / sizes)), freedom.sum()).mean()
    assert level <= 0.053  # 40 points give the integral to about 0.002


def test_the_p_value_of_groups_is_five_percent_where_their_interval_ends():
    first, second = np.array([0.5, 0.52, 0.57]), np.array([0.41, 0.42])
    low = difference_of(groups_of(first, second))[0].low
    assert difference_of(groups_of(first - low, second))[1] == pytest.approx(0.05, rel=1e-3)


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
    assert holm([0.7, 0.6]).tolist() == [1, 1]
    assert holm([]).tolist() == []
