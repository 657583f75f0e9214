"""`tracker compare`, checked against the views."""

from statistics import fmean

import pytest
from results import filled  # noqa: F401
from scipy import stats
from sklearn.metrics import f1_score

import tracker

pytestmark = pytest.mark.both_databases
NATURE = ("--suite", "nature")


def scores(rows, category=None):
    own = [row for row in rows if row["category"] == category and not row["versus_model"]]
    return {(row["model"], row["method"]): row for row in own}


def gaps(rows, category=None):
    return [row for row in rows if row["category"] == category and row["versus_model"]]


def hits(cli, model, method, category, suite="nature"):
    rows = cli.sql(
        f"select a, b, outcome from analogy_predictions where model = '{model}' and suite = "
        f"'{suite}' and method = '{method}' and category = '{category}' and outcome <> 'oov'"
    )
    return {(row["a"], row["b"]): row["outcome"] == "correct" for row in rows}


def words(printed):
    assert max(map(len, printed.splitlines())) <= 80
    return " ".join(printed.split())


def test_models_that_know_every_word_get_their_runs_headlines(cli):
    rows = cli.json("compare", "sharp", "blunt", *NATURE)
    found = scores(rows)
    for run in cli.sql(
        "select * from analogy_summary where suite = 'nature' and model <> 'narrow'"
    ):
        row = found[run["model"], run["method"]]
        assert row["low"] < row["value"] == pytest.approx(run["accuracy"])
        assert (row["coverage"], row["vocabulary"], row["run_id"]) == (1, 110, run["run_id"])
    assert [(g["model"], g["versus_model"], g["significant"]) for g in gaps(rows)] == [
        ("sharp", "blunt", True)
    ] * 2
    first, second = sorted(gaps(rows), key=lambda gap: gap["p"])
    assert first["p_holm"] == pytest.approx(2 * first["p"], abs=0)
    assert second["p_holm"] == max(second["p"], first["p_holm"])


def test_scores_are_on_the_questions_that_all_can_answer(cli):
    rows = cli.json("compare", *NATURE)
    for method in ("3cosadd", "3cosavg"):
        shared, blunt = hits(cli, "narrow", method, "towns"), hits(cli, "blunt", method, "towns")
        row = scores(rows, "towns")["blunt", method]
        assert row["scored"] == len(shared) < len(blunt)
        assert scores(rows, "towns")["sharp", method]["value"] == fmean(shared.values())
        assert scores(rows)["blunt", method]["value"] == row["value"]  # no other category is left
    birds, tools = (scores(rows, name)["sharp", "3cosavg"] for name in ("birds", "tools"))
    assert (birds["scored"], birds["in_mean"], tools["value"]) == (9, False, None)
    printed = words(cli("compare", *NATURE).stdout)
    assert "mean over 1 of 3 categories" in printed
    assert "since narrow can answer nothing there: tools" in printed
    assert "pairs to score on: birds" in printed
    assert "narrow can answer nothing" in cli("compare", *NATURE, "--format", "csv").stderr


def test_a_set_method_is_tested_by_mcnemar(cli):
    sharp, blunt = (hits(cli, model, "3cosavg", "towns") for model in ("sharp", "blunt"))
    discordant = [sharp[question] for question in sharp if sharp[question] != blunt[question]]
    (gap,) = gaps(cli.json("compare", "sharp", "blunt", *NATURE, "--method", "3cosavg"), "towns")
    assert gap["p"] == pytest.approx(stats.binomtest(sum(discordant), len(discordant)).pvalue)


def test_own_questions_give_the_runs_headlines_and_no_tests(cli):
    rows = cli.json("compare", *NATURE, "--own")
    assert not any(row["versus_model"] for row in rows)
    for run in cli.sql("select * from analogy_summary where suite = 'nature'"):
        row = scores(rows)[run["model"], run["method"]]
        assert (row["value"], row["coverage"]) == pytest.approx((run["accuracy"], run["coverage"]))
    assert "over 1 or 3 of 3 categories, each on its own" in words(cli("compare", "--own").stdout)


def test_one_models_methods_are_compared_on_the_same_targets(cli):
    rows = cli.json("compare", "sharp", "--suite", "listed")
    asked = hits(cli, "sharp", "3cosadd", "towns", "listed")
    by_set = hits(cli, "sharp", "3cosavg", "towns", "listed")
    targets = {b for _, b in asked}
    assert len(targets) < len(by_set)
    added, averaged = (scores(rows)["sharp", method] for method in ("3cosadd", "3cosavg"))
    assert added["value"] == pytest.approx(fmean(asked.values()))
    assert averaged["value"] == pytest.approx(fmean(by_set[None, b] for b in targets))
    (gap,) = gaps(rows)
    assert {gap["method"], gap["versus_method"]} == {"3cosadd", "3cosavg"}
    assert gap["value"] == pytest.approx(abs(added["value"] - averaged["value"]))
    across = gaps(cli.json("compare", *NATURE, "--across", "methods"))
    assert [g["model"] for g in across] == [g["versus_model"] for g in across] != []


def test_a_baseline_and_a_category_narrow_the_tests(cli):
    only = "--method", "3cosadd", "--category", "towns"
    found = gaps(cli.json("compare", *NATURE, *only, "--baseline", "sharp"))
    assert [(g["model"], g["versus_model"]) for g in found] == [
        ("narrow", "sharp"),
        ("blunt", "sharp"),
    ]
    assert found[1]["high"] < 0 and [g["significant"] for g in found] == [False, True]


def test_revisions_of_a_suite_are_never_paired(cli):
    rows = cli.json("compare", "--suite", "revised")
    assert {(row["model"], row["revision"]) for row in rows} == {("sharp", 1), ("blunt", 2)}
    assert not gaps(rows)
    assert "revised is now at revision 2" in words(cli("compare", "--suite", "revised").stdout)


def test_classifiers_are_scored_on_shared_words(cli):
    rows = cli.json("compare", "--kind", "classify")
    shared = cli.sql("select label, predicted from word_predictions where model = 'narrow'")
    row = scores(rows)["sharp", "svm"]
    truth = f1_score(*zip(*(word.values() for word in shared), strict=True), average="weighted")
    assert (row["value"], row["scored"]) == (pytest.approx(truth), len(shared))
    assert scores(rows)["narrow", "svm"]["coverage"] == pytest.approx(len(shared) / 110)
    assert len([gap for gap in gaps(rows) if not gap["is_baseline"]]) == 3


def test_similarity_is_scored_on_shared_pairs(cli):
    rows = cli.json("compare", "--dataset", "ratings")
    shared = cli.sql(
        "select rating, cosine from similarity_predictions where model = 'blunt' and word1 in "
        "(select word1 from similarity_predictions where model = 'narrow' and cosine is not null)"
    )
    truth = stats.spearmanr(*zip(*(pair.values() for pair in shared), strict=True))[0]
    assert scores(rows)["blunt", None]["value"] == pytest.approx(truth)
    (same,) = [gap for gap in gaps(rows) if "blunt" not in (gap["model"], gap["versus_model"])]
    assert same["low"] < same["value"] == 0 < same["high"]


def test_every_format_and_the_api(cli):
    printed = words(cli("compare", "--detail").stdout)
    assert all(part in printed for part in ("weighted F1", "Spearman", "accuracy by category"))
    assert r"95\% interval" in cli("compare", "--format", "latex").stdout
    assert "| 1 | sharp |" in cli("compare", "--format", "markdown").stdout
    frame = tracker.Tracker().compare("sharp", datasets="nature", categories="towns")
    rows = cli.json("compare", "sharp", *NATURE, "--category", "towns")
    assert list(frame["value"]) == [row["value"] for row in rows]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["shrap"], "choose from sharp, blunt, narrow"),
        (["narrow", "--suite", "listed"], "'narrow' with such results: choose from sharp, blunt"),
        (["--category", "fish"], "'fish'"),
        (["--kind", "verbs"], "analogies, classify, similarity"),
        (["--across", "words"], "models, methods"),
        (["--baseline", "3cosadd"], "'3cosadd'"),
        (["--own", "--baseline", "sharp"], "drop one"),
    ],
)
def test_mistakes(cli, arguments, said):
    assert said in cli.error("compare", *arguments)
