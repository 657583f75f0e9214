"""`tracker failures`, checked against the views."""

from collections import Counter

import numpy as np
import pytest
from results import HOSTILE, filled  # noqa: F401

import tracker
from tracker.analysis.failures import quotas, sample

pytestmark = pytest.mark.both_databases
NATURE = ("failures", "--suite", "nature")


def same(found, expected):
    """SQLite's views give 0 and 1 for truth values, which equal False and True."""
    return Counter(frozenset(r.items()) for r in found) == Counter(
        frozenset(r.items()) for r in expected
    )


def failed(cli, condition="suite = 'nature'"):
    return cli.sql(f"select * from failed_analogies where {condition}")


def test_the_list_is_the_view(cli):
    assert same(cli.json("failures"), failed(cli, "true"))
    unknown = cli.sql("select * from analogy_predictions where outcome = 'oov'")
    assert unknown and same(cli.json("failures", "--outcome", "oov"), unknown)


def test_filters(cli):
    filters = "--model", "blunt", "--method", "3cosadd", "--category", "birds"
    found = cli.json("failures", *filters, "--outcome", "near_miss")
    expected = failed(
        cli,
        "model = 'blunt' and method = '3cosadd' and category = 'birds' and outcome = 'near_miss'",
    )
    assert found and same(found, expected)


@pytest.mark.parametrize(
    ("typed", "word"), [("ЕЛКИ", "ёлки"), ("ё́лка_NOUN", "ёлка"), (HOSTILE, HOSTILE)]
)
def test_a_word_is_found_by_its_key_in_any_role(cli, typed, word):
    roles = "a", "a_star", "b", "expected", "predicted"
    expected = [row for row in failed(cli) if word in map(row.get, roles)]
    assert any(row["predicted"] == word for row in expected)
    assert same(cli.json(*NATURE, "--word", typed), expected)


def test_what_another_model_gets_right(cli):
    right = {
        tuple(row.values())
        for row in cli.sql(
            "select method, a, b from analogy_predictions "
            "where model = 'narrow' and outcome = 'correct'"
        )
    }
    expected = [r for r in failed(cli) if (r["method"], r["a"], r["b"]) in right]
    assert expected and same(cli.json("failures", "--solved-by", "narrow"), expected)


def test_summaries(cli):
    rows = failed(cli)
    counted = Counter((r["run_id"], r["category"], r["outcome"]) for r in rows)
    for row in cli.json(*NATURE, "--by", "outcome"):
        for outcome in ("near_miss", "wrong", "form_of_input"):
            assert row[outcome] == counted[row["run_id"], row["category"], outcome]
    answerable = cli.sql(
        "select a, b from analogy_predictions where suite = 'nature' and outcome <> 'oov'"
    )
    for role, column in (("target", "b"), ("example", "a")):
        pairs = cli.json(*NATURE, "--by", role)
        assert {p["source"]: p["failed"] for p in pairs} == Counter(
            row[column] for row in rows if row[column]
        )
        asked = Counter(row[column] for row in answerable)
        assert all(p["share"] == p["failed"] / asked[p["source"]] for p in pairs)
        assert pairs == sorted(pairs, key=lambda pair: -pair["share"])
    answers = Counter((row["model"], row["predicted"]) for row in rows)
    top = cli.json(*NATURE, "--by", "answer", "--limit", 5)
    assert [row["failed"] for row in top] == [n for _, n in answers.most_common(5)]
    assert all(answers[row["model"], row["predicted"]] == row["failed"] for row in top)


def test_a_limit_samples_every_category_and_says_so(cli):
    options = "--model", "blunt", "--method", "3cosadd", "--limit", 6
    found = cli.json(*NATURE, *options)
    assert Counter(row["category"] for row in found) == {"towns": 2, "birds": 2, "tools": 2}
    assert "--limit 0 lists all" in cli(*NATURE, *options, "--format", "csv").stderr


def test_words_stay_text_in_every_format(cli):
    def printed(as_format):
        return cli("failures", "--word", HOSTILE, "--format", as_format).stdout

    assert HOSTILE in printed("table")
    assert f",'{HOSTILE}," in printed("csv") and f",{HOSTILE}" not in printed("csv")
    assert r"=1+\textless{}b\textgreater{}\&'\%;\$" in printed("latex")
    assert "<b>" not in printed("markdown")


def test_the_overview_fits_a_terminal(cli):
    printed = cli("failures").stdout
    assert max(map(len, printed.splitlines())) <= 80
    parts = "by category", "as the target", "as the example", "wrong answers", "confusions"
    assert all(part in printed for part in parts)
    absent = cli("failures", "--word", "absent").stdout
    assert "Failed questions" not in absent and "neither scored the word absent" in absent
    (towns, *_) = cli.json("failures", "--word", "ЕЛКА", "--by", "outcome", "--suite", "nature")
    assert 2 * 29 <= towns["questions"] < 30 * 29 / 4
    assert cli.json("failures", "--word", "absent") == []


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--outcome", "correct"], "near_miss"),
        (["--task", "sides", "--outcome", "wrong"], "drop --outcome"),
        (["--task", "sides", "--by", "target"], "outcome, answer, word"),
        (["--kind", "similarity"], "analogies, classify"),
        (["--limit", "-1"], "0 (for all) or more"),
        (["--word", " "], "takes a word"),
        (["--suite", "revised", "--solved-by", "sharp"], "same revision"),
    ],
)
def test_mistakes(cli, arguments, said):
    assert said in cli.error("failures", *arguments)


def test_misclassified_words(cli):
    task, rows = ("failures", "--task", "sides"), cli.sql("select * from misclassified_words")
    assert rows and same(cli.json(*task), rows)
    word = rows[0]["word"]
    assert same(cli.json(*task, "--word", word.upper()), [r for r in rows if r["word"] == word])
    missed = {row["word"] for row in rows if row["model"] == "sharp"}
    assert same(
        cli.json(*task, "--solved-by", "sharp"), [r for r in rows if r["word"] not in missed]
    )
    for by, columns in {
        "word": ["word"],
        "answer": ["label", "predicted"],
        "outcome": ["model"],
    }.items():
        frame = tracker.Tracker().failures(kind="classify", by=by)
        found = {tuple(row[c] for c in columns): row["failed"] for _, row in frame.iterrows()}
        assert found == Counter(tuple(row[c] for c in columns) for row in rows)


def test_a_sample_has_the_size_asked_for():
    rng = np.random.default_rng(0)
    for _ in range(100):
        masks = [rng.random(rng.integers(30)) < rng.random() for _ in range(rng.integers(1, 9))]
        limit, total = rng.integers(40), sum(map(sum, masks))
        picked = list(
            map(sample, masks, quotas(np.array(list(map(np.count_nonzero, masks))), limit))
        )
        assert sum(len(set(each)) for each in picked) == min(limit or total, total)
        assert all(mask[each].all() for mask, each in zip(masks, picked, strict=True))
