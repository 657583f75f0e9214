"""A suite that lists just some questions of its pairs, read back by `compare` and `failures`."""

from collections import Counter

import numpy as np
import pytest
import tiny


@pytest.fixture
def listed(cli, monkeypatch):
    """The predictions of a model that gets about half of them right."""
    monkeypatch.setenv("TRACKER_MIRROR", "off")
    rng = np.random.default_rng(0)
    sources = rng.normal(size=(12, 6))
    vectors = {f"s{i}": v for i, v in enumerate(sources)}
    vectors |= {f"t{i}": v + 1 + 0.6 * rng.normal(size=6) for i, v in enumerate(sources)}
    tiny.add_model(cli, "model", vectors)
    chosen = rng.permutation([(i, j) for i in range(12) for j in range(12) if i != j])[:50]
    lines = [": steps", *(f"s{i} t{i} s{j} t{j}" for i, j in chosen)]
    (cli.folder / "questions.txt").write_text("\n".join(lines))
    cli("data", "import", "analogies", "questions.txt", "--name", "listed")
    cli("run", "analogies", "--model", "model", "--suite", "listed", "--method", "3cosadd")
    return cli.sql("select * from analogy_predictions")


def test_the_score_is_of_the_listed_questions(cli, listed):
    row = cli.json("compare")[0]
    correct = sum(question["outcome"] == "correct" for question in listed)
    assert 0 < correct < 50 and (row["scored"], row["value"]) == (50, correct / 50)


def test_failures_are_counted_against_the_right_pairs(cli, listed):
    failed = Counter(question["a"] for question in listed if question["outcome"] != "correct")
    assert {p["source"]: p["failed"] for p in cli.json("failures", "--by", "example")} == failed


def test_all_failures_are_streamed(cli, listed):
    failed = [question for question in listed if question["outcome"] != "correct"]
    assert sorted(cli.json("failures", "--limit", 0), key=str) == sorted(failed, key=str)
