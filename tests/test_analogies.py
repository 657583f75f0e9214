"""`tracker run analogies`, from the command to the views."""

import csv
import io

import pytest
import tiny

from tracker.tasks.analogies.questions import PAIRS_AT_ONCE

pytestmark = pytest.mark.both_databases


def test_views_explain_every_question(cli):
    tiny.set_up(cli)
    printed = cli(*tiny.RUN).stdout
    assert "3cosadd" in printed and "coverage" in printed
    assert max(map(len, printed.splitlines())) <= 80

    rows = cli.sql("select * from analogy_predictions where method = '3cosadd'")
    asked = {(row["a"], row["b"]): row for row in rows}
    assert len(rows) == len(asked) == 4 * 3
    right = asked["париж", "рим"]
    assert (right["a_star"], right["predicted"], right["outcome"]) == (
        "франция",
        "италия",
        "correct",
    )
    assert right["score"] == right["expected_score"] == pytest.approx(0.9589, abs=1e-3)
    wrong = asked["рим", "берлин"]
    assert (wrong["expected"], wrong["predicted"]) == ("германия", "германии")
    assert (wrong["expected_rank"], wrong["outcome"]) == (2, "form_of_expected")
    assert (wrong["b_frequency_rank"], wrong["expected_frequency_rank"]) == (5, 7)
    unknown = asked["осло", "рим"]
    assert (unknown["outcome"], unknown["predicted"]) == ("oov", None)
    assert unknown["missing"] == "осло, норвегия"

    failed = cli.sql("select method, a, b from failed_analogies order by method, a")
    assert [tuple(row.values()) for row in failed] == [
        ("3cosadd", "париж", "берлин"),
        ("3cosadd", "рим", "берлин"),
        ("3cosavg", None, "берлин"),
    ]
    (score,) = cli.sql("select * from analogy_scores where method = '3cosadd'")
    assert (score["questions"], score["answerable"], score["correct"]) == (12, 6, 4)
    assert (score["accuracy"], score["mrr"], score["coverage"]) == pytest.approx(
        (4 / 6, 5 / 6, 0.5)
    )


def test_a_category_enters_the_mean_with_ten_or_all_of_its_pairs(cli):
    tiny.set_up(cli)
    tiny.add_suite(cli, "known", tiny.PAIRS[:3])
    cli(*tiny.RUN, "--suite", "known", "--method", "3cosadd")
    summary = cli.sql("select suite, categories, accuracy from analogy_summary order by suite")
    assert [tuple(row.values()) for row in summary] == [("capitals", 0, None), ("known", 1, 4 / 6)]


def test_asking_again_reuses_the_run_and_a_change_supersedes_it(cli):
    tiny.set_up(cli)
    run = (*tiny.RUN, "--method", "3cosadd", "--method", "lrcos")
    first = cli(*run)
    again = cli(*run)
    assert again.stdout == first.stdout
    assert again.stderr.splitlines() == [
        "Run 1: 3cosadd · tiny · capitals, reused",
        "Run 2: lrcos · tiny · capitals, reused",
    ]

    cli(*run, "--seed", 1)  # only lrcos draws anything
    assert [row["run_id"] for row in cli.sql("select run_id from analogy_scores order by 1")] == [
        1,
        3,
    ]

    assert cli.json("runs", "list")[2]["name"] == "lrcos · tiny · capitals · seed 1"
    cli(*run)
    assert cli.sql("select run_id from analogy_summary where method = 'lrcos'") == [{"run_id": 2}]

    tiny.add_suite(cli, pairs=tiny.PAIRS[:2])
    for command in ("compare", "failures"):
        assert "capitals is now at revision 2" in cli(command).stdout
    assert cli.sql("select distinct revision from analogy_summary") == [{"revision": 1}]
    cli(*run)
    assert cli.sql("select count(*) as n from analogy_predictions") == [{"n": 2 + 2}]
    assert "0.667" in cli("runs", "show", 1).stdout

    tiny.add_model(cli, "twin")
    cli("run", "analogies", "--model", "twin", "--suite", "capitals", "--method", "3cosadd")
    assert [run["attempt"] for run in cli.json("runs", "list")] == [1] * 6


def test_all_skips_what_is_unanswerable_and_a_name_fails(cli):
    tiny.add_random(cli, "random")
    tiny.add_suite(cli, "english", [("paris", "france"), ("rome", "italy")])
    result = cli("run", "analogies", "--all", "--model", "random", "--format", "csv")
    (skipped,) = [line for line in result.stderr.splitlines() if "english" in line]
    assert skipped.startswith("Skipped random on english")
    methods = {row["method"] for row in csv.DictReader(io.StringIO(result.stdout))}
    assert len(methods) == 10 and methods.isdisjoint(["3cosavg-insample", "hybrid"])

    result = cli.attempt(
        "run",
        "analogies",
        "--model",
        "random",
        "--suite",
        "random",
        "--suite",
        "english",
        "--method",
        "3cosavg-insample",
    )
    assert result.status == 1
    assert "no question is answerable" in result.stderr.splitlines()[-1]
    assert "leaks" in result.stdout


def test_the_spelling_baseline_is_shown_but_never_as_the_models_score(cli):
    tiny.add_random(cli, "random")
    run = ("run", "analogies", "--model", "random", "--suite", "random")
    printed = cli(*run, "--method", "spelling", "--method", "3cosavg").stdout
    assert "spelling is a baseline that uses no vectors" in printed
    for view in ("analogy_summary", "analogy_scores"):
        assert cli.sql(f"select method from {view}") == [{"method": "3cosavg"}]
    assert cli.sql("select method from analogy_baselines") == [{"method": "spelling"}]
    ranked = cli.sql("select run_id from run_metrics where metric = 'strict_accuracy'")
    assert ranked == [{"run_id": 2}]
    assert {row["method"] for row in cli.json("failures")} == {"3cosavg"}
    assert "spelling baseline" in cli("compare").stdout


def test_a_run_of_several_blocks_is_stored_whole(cli):
    tiny.add_random(cli, "random")
    run = "run", "analogies", "--model", "random", "--method", "3cosadd", "--suite"
    pairs = [f"{c}\tw{i}\tw{i + 1}" for c in "abc" for i in range(3)]
    filler = [f"filler{i // 10}\tx{i}\ty{i}" for i in range(PAIRS_AT_ONCE)]
    lines = ["category\tsource\ttarget", *pairs[:3], *filler, *pairs[3:]]
    (cli.folder / "wide.tsv").write_text("\n".join(lines))
    cli("data", "import", "analogies", "wide.tsv", "--name", "wide")
    cli(*run, "wide")
    failed = cli.json("failures")
    stored = cli.sql("select * from failed_analogies order by category, b, a")
    assert [(r["category"], r["outcome"]) for r in failed] == [
        (r["category"], r["outcome"]) for r in stored
    ]
    assert {row["category"] for row in stored} == {"a", "b", "c"}


def test_a_set_methods_failed_pairs_are_ordered_by_rank(cli):
    tiny.add_random(cli, "random")
    cli("run", "analogies", "--model", "random", "--suite", "random", "--method", "3cosavg")
    worst = cli.sql("select b, expected_rank from failed_analogies order by expected_rank desc")
    listed = cli.json("failures", "--by", "target")
    assert [row["best_rank"] for row in listed] == [row["expected_rank"] for row in worst]
    assert listed[0]["source"] == worst[0]["b"]


def test_similarity(cli):
    tiny.add_model(cli)
    ratings = "word1,word2,score\nпариж,франция,9\nрим,стол,1\nрим,берлин,4\nрим,осло,5\n"
    (cli.folder / "ratings.csv").write_text(ratings)
    cli("data", "import", "similarity", "ratings.csv", "--name", "ratings")
    cli("run", "similarity", "--model", "tiny")
    (score,) = cli.sql("select * from similarity_scores")
    assert (score["pairs"], score["covered"], score["spearman"]) == (4, 3, 1)
    assert score["pearson"] == pytest.approx(0.9964, abs=1e-4)
    cosines = [
        row["cosine"]
        for row in cli.sql("select cosine from similarity_predictions order by rating")
    ]
    assert cosines == [pytest.approx(-(3**-0.5)), 0, None, pytest.approx(0.5**0.5)]
