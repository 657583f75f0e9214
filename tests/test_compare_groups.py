"""Groups of models in `compare` and `failures`: replicates, steps and freed vectors."""

from statistics import fmean, stdev

import numpy as np
import pytest
import results
import tiny

import tracker
from tracker.analysis.comparison import frames

_FILLED = []


@pytest.fixture(name="cli")
def filled(request, monkeypatch):
    """Replicates `good` and `poor`, far apart within each, and `curve`, whose vectors are freed."""
    monkeypatch.setenv("TRACKER_MIRROR", "off")
    if not _FILLED:
        cli, lab = request.getfixturevalue("cli"), tracker.Tracker()
        tiny.add_suite(cli, "towns", results.CATEGORIES["towns"])
        for group, noises in {
            "good": (0.2, 0.3, 0.4),
            "poor": (1.2, 1.5, 2),
            "wild": (0.2, 2),
        }.items():
            for seed, noise in enumerate(noises):
                lab.add_model(results.vectors(noise), f"{group}{seed}", group=group)
        for step, noise in [(2, 0.5), (10, 0.7), (1, 1.5)]:
            lab.add_model(results.vectors(noise), f"epoch{step}", group="curve", step=step)
        lab.add_model(results.vectors(0.5) | {"other": np.ones(12)}, "larger")
        lab.run_analogies(["good", "poor", "wild", "curve", "larger"], suites="towns")
        lab.remove_model("curve", keep_results=True)
        _FILLED.append(cli)
    monkeypatch.chdir(_FILLED[0].folder)
    return _FILLED[0]


def compared(cli, *options):
    """Headline scores by model, and the differences."""
    rows = [r for r in cli.json("compare", "--method", "3cosadd", *options) if not r["category"]]
    return {r["model"]: r for r in rows if not r["versus_model"]}, [
        r for r in rows if r["versus_model"]
    ]


def printed(cli, *options):
    return " ".join(cli("compare", "--method", "3cosadd", *options).stdout.split())


def test_replicates_are_one_row_with_their_mean_and_sd(cli):
    scores, (gap,) = compared(cli, "good", "poor")
    for group in ("good", "poor"):
        own = [row["value"] for row in compared(cli, group, "--own")[0].values()]
        row = scores[group]
        assert (row["value"], row["sd"], row["replicates"]) == pytest.approx(
            (fmean(own), stdev(own), 3)
        )
        assert f"{row['sd']:.3f} 3 " in printed(cli, "good", "poor")
    assert (gap["model"], gap["versus_model"], gap["significant"]) == ("good", "poor", True)
    wide = cli.json("compare", "good", "poor", "--method", "3cosadd", "--wide")
    assert [row["mean SD"] for row in wide] == [scores[name]["sd"] for name in ("good", "poor")]


def test_two_replicates_are_never_called_different(cli):
    assert compared(cli, "good0", "poor2")[1][0]["significant"]  # the same vectors as these two
    scores, gaps = compared(cli, "wild0", "wild1", "--across", "models")
    assert list(scores) == ["wild"] and not gaps


def test_a_test_between_groups_counts_the_variance_between_trainings(cli):
    (gap,) = compared(cli, "good", "wild")[1]
    assert gap["value"] > 0.3 and not gap["significant"]


def test_only_a_verdict_between_single_models_warns_of_retraining(cli):
    assert "does not cover retraining" in printed(cli, "good0", "poor0")
    assert "does not cover retraining" not in printed(cli, "good", "poor0")


def test_one_group_compares_its_methods(cli):
    (gap,) = [
        row for row in cli.json("compare", "good") if row["versus_model"] and not row["category"]
    ]
    assert (gap["model"], gap["versus_model"], gap["replicates"]) == ("good", "good", 3)


def test_steps_are_tested_without_their_vectors_and_read_in_order(cli):
    scores, gaps = compared(cli, "curve")
    assert [row["step"] for row in scores.values()] == [2, 10, 1] and len(gaps) == 3
    assert "3 epoch1 1 " in printed(cli, "curve").split("1 epoch2 2 ")[0]
    wide = cli.json("compare", "curve", "--method", "3cosadd", "--wide")
    assert [row["model"] for row in wide] == ["epoch1", "epoch2", "epoch10"]


def test_freed_vectors_cannot_be_tested_against_another_vocabulary(cli):
    assert not compared(cli, "curve", "larger")[1]
    assert "The vectors of epoch" in printed(cli, "curve", "larger")


@pytest.mark.parametrize("name", ["poor", "poor1"])
def test_a_group_is_a_baseline(cli, name):
    gaps = compared(cli, "good", "poor", "wild", "--baseline", name)[1]
    assert [(g["model"], g["versus_model"]) for g in gaps] == [("good", "poor"), ("wild", "poor")]


def test_failures_take_a_group(cli):
    rows = cli.json("failures", "--model", "poor", "--by", "outcome")
    assert {row["model"] for row in rows} == {"poor0", "poor1", "poor2"}
    assert "good is a group" in cli.error("failures", "--solved-by", "good")


def test_too_many_runs_are_refused(cli, monkeypatch):
    monkeypatch.setattr(frames, "MOST_RUNS", 5)
    assert "name the models or groups" in cli.error("compare")
