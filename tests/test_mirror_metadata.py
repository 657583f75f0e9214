"""What models carry reaches MLflow, a group's steps are curves there, and both follow edits."""

import numpy as np
import pytest
import tiny
from mirrors import artifacts, mirrored

import tracker

pytestmark = pytest.mark.mirrored

WORDS = [f"w{i}" for i in range(24)]


def add_checkpoint(lab, step, seed=0):
    """Later steps have less noise. Gives the model's strict accuracy."""
    random = np.random.default_rng(seed)
    sources, offset, noise = (random.normal(size=size) for size in [(12, 8), 8, (12, 8)])
    matrix = np.stack([sources, sources + offset + noise / step], axis=1).reshape(24, 8)
    name, params = f"w2v-{seed}-{step}", {"window": 5, "seed": seed}
    lab.add_model(
        (WORDS, matrix), name, params=params, metrics={"loss": 6 / step}, group="w2v", step=step
    )
    return lab.run_analogies([name], methods=["3cosadd"], suites=["pairs"]).strict_accuracy.mean()


@pytest.fixture
def lab(cli):
    tiny.add_suite(cli, "pairs", zip(WORDS[::2], WORDS[1::2], strict=True))
    return tracker.Tracker()


def curves(cli, metric):
    client = cli.mlflow()
    return {
        run.info.run_name: sorted(
            (point.step, point.value)
            for point in client.get_metric_history(run.info.run_id, metric)
        )
        for run in mirrored(client, "curves")
    }


CURVE = "3cosadd · w2v · pairs"


def test_a_run_carries_what_its_model_does(cli, lab):
    add_checkpoint(lab, step=2, seed=7)
    cli("models", "edit", "w2v", "--tag", "good", "--tag", "small", "--note", "On news.")
    cli("runs", "edit", 1, "--tag", "paper", "--note", "Table 2.")
    (run,) = mirrored(cli.mlflow())
    params = {"model.window": "5", "model.seed": "7", "seed": "0", "model_dim": "8"}
    assert run.data.params.items() >= (params | {"model_group": "w2v", "model_step": "2"}).items()
    tags = {"model_tags": "good, small", "model_note": "On news."}
    assert run.data.tags.items() >= (tags | {"run_tags": "paper", "run_note": "Table 2."}).items()
    assert run.data.metrics["model.loss"] == 3


def test_a_renamed_and_edited_model_keeps_its_scores_and_what_the_user_added(cli, lab):
    accuracy = add_checkpoint(lab, step=1)
    (old,) = mirrored(client := cli.mlflow())
    client.set_tag(old.info.run_id, "verdict", "keep")
    client.log_text(old.info.run_id, "mine", "notes.txt")
    lab.edit_model(
        "w2v-0-1", name="best", params={"window": 2, "seed": None}, metrics={"loss": None}
    )
    (new,) = mirrored(client)
    assert (new.info.run_name, new.info.status) == ("3cosadd · best · pairs", "FINISHED")
    assert (new.data.params["model"], new.data.params["model.window"]) == ("best", "2")
    assert "model.seed" not in new.data.params and "model.loss" not in new.data.metrics
    assert new.data.metrics["strict_accuracy"] == accuracy
    assert new.data.tags["verdict"] == "keep" and "notes.txt" in artifacts(client, new)


def test_a_tag_that_is_taken_away_goes_from_mlflow(cli, lab):
    add_checkpoint(lab, step=1)
    lab.edit_run(1, tags=["paper"])
    assert "run_tags" in mirrored(cli.mlflow())[0].data.tags
    lab.edit_run(1, untag=["paper"])
    assert "run_tags" not in mirrored(cli.mlflow())[0].data.tags


@pytest.mark.parametrize("database", ["postgres"])  # the other curves are on SQLite
def test_a_curve_grows_by_a_point_for_each_step(cli, lab):
    first = add_checkpoint(lab, step=1)
    (started,) = mirrored(cli.mlflow(), "curves")
    third = add_checkpoint(lab, step=3)
    cli("sync")
    assert first != third
    assert curves(cli, "strict_accuracy") == {CURVE: [(1, first), (3, third)]}
    assert curves(cli, "model.loss") == {CURVE: [(1, 6), (3, 2)]}
    assert mirrored(cli.mlflow(), "curves")[0].info.run_id == started.info.run_id


def test_replicates_are_one_curve_of_their_mean(cli, lab):
    one, other = (add_checkpoint(lab, step=1, seed=seed) for seed in (0, 1))
    assert one != other
    assert curves(cli, "strict_accuracy") == {CURVE: [(1, pytest.approx((one + other) / 2))]}
    params = mirrored(cli.mlflow(), "curves")[0].data.params
    assert params["model.window"] == "5" and "model.seed" not in params


def test_curves_follow_a_change_of_group_and_a_removal(cli, lab):
    for step in (1, 2):
        add_checkpoint(lab, step)
    cli("models", "edit", "w2v-0-2", "--group", "other", "--step", 9)
    assert curves(cli, "model.loss") == {CURVE: [(1, 6)], "3cosadd · other · pairs": [(9, 3)]}
    cli("models", "remove", "w2v-0-2", "--yes")
    assert curves(cli, "model.loss") == {CURVE: [(1, 6)]}
