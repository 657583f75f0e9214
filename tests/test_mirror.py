"""MLflow follows the database, and nothing that happens to it touches a result."""

import csv
import json
import shutil
import socket
import sqlite3
from contextlib import closing
from math import isnan
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
import tiny
from mirrors import artifacts, mirrored

pytestmark = pytest.mark.mirrored

ONE_RUN = (*tiny.RUN, "--method", "3cosavg")
FILES = ["failures_sample.csv", "geometry.csv", "scores.csv"]


def set_up(cli):
    tiny.add_model(cli)
    tiny.add_suite(cli, pairs=tiny.PAIRS[:3])


def folder_of(run):
    return Path(unquote(urlsplit(run.info.artifact_uri).path))


def edit_database(statement):
    with closing(sqlite3.connect("tracker.db")) as database, database:
        database.execute(statement)


def current(cli):
    runs = mirrored(cli.mlflow())
    return sorted(
        int(r.data.tags["tracker.run_id"]) for r in runs if r.data.tags["current"] == "true"
    )


def test_runs_have_names_params_metrics_and_artifacts(cli):
    tiny.add_model(cli)
    tiny.add_suite(cli, pairs=tiny.PAIRS[:3], category="город → [страна]/..")
    cli(*tiny.RUN)
    add, avg = mirrored(cli.mlflow())
    assert (add.info.run_name, add.info.status) == ("3cosadd · tiny · capitals", "FINISHED")
    assert (
        add.data.params.items() >= {"model": "tiny", "method": "3cosadd", "model_dim": "5"}.items()
    )
    assert add.data.metrics.items() >= {"accuracy": 4 / 6, "coverage": 1, "categories": 1}.items()
    assert [v for key, v in add.data.metrics.items() if key.startswith("accuracy/город")] == [4 / 6]
    assert artifacts(cli.mlflow(), avg) == FILES


def test_the_sample_of_failures_opens_on_the_words(cli):
    set_up(cli)
    cli(*tiny.RUN, "--method", "3cosadd")
    (run,) = mirrored(cli.mlflow())
    text = (folder_of(run) / "failures_sample.csv").read_text("utf-8-sig")
    _, *rows = csv.reader(text.splitlines())
    assert len(rows) == text.count("form_of_expected") == 2
    assert all(set(row[:4]) <= tiny.VECTORS.keys() for row in rows)


def test_a_category_with_no_answers_is_logged_so_that_no_plot_invents_a_score(cli):
    tiny.add_model(cli)
    pairs = [*(f"known\t{a}\t{b}" for a, b in tiny.PAIRS), "unknown\tа\tб", "unknown\tв\tг"]
    Path("suite.tsv").write_text("\n".join(["category\tsource\ttarget", *pairs]))
    cli("data", "import", "analogies", "suite.tsv", "--name", "capitals")
    cli(*ONE_RUN)
    metrics = mirrored(cli.mlflow())[0].data.metrics
    assert isnan(metrics["accuracy/unknown"]) and metrics["strict_accuracy/unknown"] == 0
    known = {key.replace("/known", "/unknown") for key in metrics if key.endswith("/known")}
    assert known <= metrics.keys()


def test_a_leaking_method_and_a_baseline_are_sorted_after_honest_ones(cli):
    set_up(cli)
    cli(*tiny.RUN, *(f"--method={name}" for name in ("3cosavg-insample", "only-b", "spelling")))
    experiment = (client := cli.mlflow()).get_experiment_by_name("tracker-analogies")
    order = json.loads(experiment.tags["mlflow.sharedViewState.main"])["orderByKey"]
    runs = client.search_runs([experiment.experiment_id], order_by=[f"{order} DESC"])
    honest, *others = runs
    assert honest.data.params["method"] == "only-b"
    assert [isnan(run.data.metrics["strict_accuracy"]) for run in others] == [True, True]
    (leaking,) = (run.data.metrics for run in others if "leaks" in run.data.tags)
    assert leaking["unranked_strict_accuracy"] == leaking["accuracy"]
    assert leaking["accuracy"] >= honest.data.metrics["accuracy"]


def test_with_the_mirror_off_only_sync_writes_to_it(cli, monkeypatch):
    monkeypatch.setenv("TRACKER_MIRROR", "off")
    set_up(cli)
    cli(*tiny.RUN)
    assert cli.mlflow().get_experiment_by_name("tracker-analogies") is None
    cli("sync")
    assert len(mirrored(cli.mlflow())) == 2


@pytest.mark.parametrize("database", ["postgres"])  # the next test is on SQLite
def test_the_current_tag_follows_the_run_last_asked_for(cli):
    tiny.add_random(cli, "random")
    command = ("run", "analogies", "--model", "random", "--suite", "random", "--method", "lrcos")
    for seed, run_id in [(0, 1), (1, 2), (0, 1)]:
        cli(*command, "--seed", seed)
        assert current(cli) == [run_id]
    cli("runs", "remove", 1, "--yes")
    assert current(cli) == [2]


def test_runs_on_an_earlier_revision_are_not_current(cli):
    set_up(cli)
    cli(*tiny.RUN)
    tiny.add_suite(cli)
    assert current(cli) == []
    cli(*ONE_RUN)
    assert current(cli) == [3]


def test_a_param_that_is_not_ours_stays_with_the_run(cli):
    set_up(cli)
    cli(*ONE_RUN)
    (old,) = mirrored(client := cli.mlflow())
    client.log_param(old.info.run_id, "mine", "1")
    cli("sync")
    (new,) = mirrored(client)
    assert (new.info.run_id, new.data.params["mine"]) == (old.info.run_id, "1")


def test_a_run_of_an_unknown_task_is_mirrored_from_what_is_stored(cli, monkeypatch):
    monkeypatch.setenv("TRACKER_MIRROR", "off")
    set_up(cli)
    cli(*tiny.RUN)
    edit_database("UPDATE runs SET kind = 'riddles' WHERE id = 1")
    cli("sync")
    (unknown,), (known,) = mirrored(cli.mlflow(), "riddles"), mirrored(cli.mlflow())
    assert (unknown.data.params["method"], unknown.data.metrics["accuracy"]) == ("3cosadd", 4 / 6)
    assert artifacts(cli.mlflow(), known) == FILES


def test_sync_undoes_deletions_with_no_duplicates(cli):
    set_up(cli)
    cli(*ONE_RUN)
    (first,) = mirrored(client := cli.mlflow())
    client.delete_experiment(first.info.experiment_id)
    cli(*tiny.RUN)
    client.delete_run(first.info.run_id)
    shutil.rmtree("mlflow-artifacts")
    for _ in range(2):
        cli("sync")
        add, avg = mirrored(client)
        assert avg.info.run_id == first.info.run_id
        assert "scores.csv" in artifacts(client, add) and artifacts(client, avg) == FILES


@pytest.mark.parametrize("damage", [Path.unlink, lambda file: file.write_text("cut")])
def test_sync_rewrites_one_damaged_artifact(cli, damage):
    set_up(cli)
    cli(*ONE_RUN)
    file = folder_of(mirrored(cli.mlflow())[0]) / "scores.csv"
    whole = file.read_bytes()
    damage(file)
    cli("sync")
    assert file.read_bytes() == whole


@pytest.mark.parametrize("removed_first", [True, False])
def test_restoring_an_experiment_revives_no_removed_run(cli, removed_first):
    set_up(cli)
    cli(*tiny.RUN)
    experiment_id = mirrored(cli.mlflow())[0].info.experiment_id
    steps = [
        lambda: cli("runs", "remove", 1, "--yes"),
        lambda: cli.mlflow().delete_experiment(experiment_id),
    ]
    for step in steps if removed_first else reversed(steps):
        step()
    cli("sync")
    assert [run.data.tags["tracker.run_id"] for run in mirrored(cli.mlflow())] == ["2"]


def test_artifacts_that_cannot_be_written_cost_no_metric(cli):
    set_up(cli)
    Path("mlflow-artifacts").write_text("in the way")
    assert "could not be uploaded" in cli(*tiny.RUN).stderr
    runs = mirrored(cli.mlflow())
    assert [(r.info.status, r.data.metrics["coverage"] > 0) for r in runs] == [
        ("FINISHED", True)
    ] * 2
    assert "not level" in cli.error("sync")
    Path("mlflow-artifacts").unlink()
    cli("sync")
    assert all("scores.csv" in artifacts(cli.mlflow(), run) for run in runs)


def test_a_lost_mirror_is_rebuilt(cli):
    set_up(cli)
    cli(*tiny.RUN)
    Path("mlflow.db").unlink()
    shutil.rmtree("mlflow-artifacts")
    cli("sync")
    assert len(mirrored(client := cli.mlflow())) == 2
    assert "tracker.created_store" in client.get_experiment("0").tags


def test_artifacts_and_named_reports_follow_a_moved_folder(cli, monkeypatch):
    set_up(cli)
    cli(*ONE_RUN)
    cli("report")
    cli.folder = cli.folder.rename(cli.folder.with_name("папка a%20b?"))
    monkeypatch.chdir(cli.folder)
    assert "behind" not in cli(*tiny.RUN, "--method", "only-b").stderr
    client = cli.mlflow()
    assert ["scores.csv" in artifacts(client, run) for run in mirrored(client)] == [True] * 2
    (report,) = mirrored(client, "reports")
    assert "report.html" in artifacts(client, report)
    assert "tiny" in report.info.run_name and "capitals" in report.info.run_name
    assert report.data.params.items() >= {"models": "tiny", "datasets": "capitals"}.items()
    names = {experiment.name for experiment in client.search_experiments()}
    assert names == {"Default", "tracker-analogies", "tracker-reports"}
    assert [each.name for each in cli.folder.parent.iterdir() if each.is_dir()] == [cli.folder.name]


def test_what_a_user_adds_to_the_description_stays(cli):
    set_up(cli)
    cli(*ONE_RUN)
    before = (client := cli.mlflow()).get_experiment_by_name("tracker-analogies")
    note = before.tags["mlflow.note.content"] + "\nMy own notes."
    client.set_experiment_tag(before.experiment_id, "mlflow.note.content", note)
    tiny.add_suite(cli, "cities")
    cli("data", "remove", "capitals", "--yes")
    cli("run", "analogies", "--model", "tiny", "--suite", "cities", "--method", "3cosadd")
    after = client.get_experiment(before.experiment_id).tags["mlflow.note.content"]
    assert "[cities]" in after and "[capitals]" not in after and after.endswith("My own notes.")


def test_a_bad_prefix_is_refused_before_any_run(cli, monkeypatch):
    set_up(cli)
    monkeypatch.setenv("TRACKER_MLFLOW_PREFIX", "anna's")
    assert "TRACKER_MLFLOW_PREFIX" in cli.error(*ONE_RUN)


@pytest.mark.parametrize("trouble", ["down", "silent", "locked"])
def test_mlflow_in_trouble_fails_no_run(cli, monkeypatch, trouble):
    set_up(cli)
    with (
        socket.socket() as server,
        closing(sqlite3.connect("mlflow.db")) as file,
        monkeypatch.context() as away,
    ):
        server.bind(("127.0.0.1", 0))
        if trouble == "locked":
            file.execute("BEGIN EXCLUSIVE")
        else:
            address = f"http://me@uni.example:s3cret w0rd@127.0.0.1:{server.getsockname()[1]}"
            away.setenv("MLFLOW_TRACKING_URI", address)
        if trouble == "silent":
            server.listen()
            away.setattr("tracker.tracking.mirror.background.SERVER_SECONDS", 1)
        said = cli(*tiny.RUN).stderr
    assert "mirror is behind" in said and "s3cret" not in said and "w0rd" not in said
    assert [run["status"] for run in cli.json("runs", "list")] == ["finished"] * 2
    cli("sync")
    assert len(mirrored(cli.mlflow())) == 2
