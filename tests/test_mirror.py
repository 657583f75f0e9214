"""MLflow follows the database, and nothing that happens to it touches a result."""

import shutil
import socket
import sqlite3
from contextlib import closing
from urllib.request import urlopen

import pytest
import tiny
from postgres import free_port

pytestmark = pytest.mark.mirrored


def mirrored(cli, kind="analogies"):
    client = cli.mlflow()
    runs = client.search_runs([client.get_experiment_by_name(f"tracker-{kind}").experiment_id])
    return sorted(runs, key=lambda run: run.info.run_name)


def artifacts(cli, run):
    return [file.path for file in cli.mlflow().list_artifacts(run.info.run_id)]


def test_runs_have_names_params_metrics_and_artifacts(cli):
    tiny.add_model(cli)
    tiny.add_suite(cli, pairs=tiny.PAIRS[:3], category="город → [страна]/..")
    cli(*tiny.RUN)
    add, avg = mirrored(cli)
    assert (add.info.run_name, add.info.status) == ("3cosadd · tiny · capitals", "FINISHED")
    assert (
        add.data.params.items() >= {"model": "tiny", "method": "3cosadd", "model_dim": "5"}.items()
    )
    assert add.data.metrics.items() >= {"accuracy": 4 / 6, "coverage": 1, "categories": 1}.items()
    assert [v for key, v in add.data.metrics.items() if key.startswith("accuracy/город")] == [4 / 6]
    assert artifacts(cli, avg) == ["failures.csv", "geometry.csv", "scores.csv"]
    failures = cli.mlflow().download_artifacts(add.info.run_id, "failures.csv", str(cli.folder))
    assert (cli.folder / failures).read_text().count("form_of_expected") == 2


def test_with_the_mirror_off_only_sync_writes_to_it(cli, monkeypatch):
    monkeypatch.setenv("TRACKER_MIRROR", "off")
    tiny.set_up(cli)
    cli(*tiny.RUN)
    assert cli.mlflow().get_experiment_by_name("tracker-analogies") is None
    cli("sync")
    assert len(mirrored(cli)) == 2


def test_sync_undoes_deletions_with_no_duplicates(cli):
    tiny.set_up(cli)
    cli(*tiny.RUN, "--method", "3cosadd")
    (first,) = mirrored(cli)
    cli.mlflow().delete_experiment(first.info.experiment_id)
    cli(*tiny.RUN)
    cli.mlflow().delete_run(first.info.run_id)
    shutil.rmtree("mlflow-artifacts")
    for _ in range(2):
        cli("sync")
        add, avg = mirrored(cli)
        assert add.info.run_id == first.info.run_id
        assert "scores.csv" in artifacts(cli, add) and "scores.csv" in artifacts(cli, avg)


def test_a_lost_mirror_is_rebuilt_and_a_moved_one_follows(cli, monkeypatch):
    tiny.set_up(cli)
    cli(*tiny.RUN)
    (cli.folder / "mlflow.db").unlink()
    shutil.rmtree("mlflow-artifacts")
    cli("sync")
    assert len(mirrored(cli)) == 2

    cli.folder = cli.folder.rename(cli.folder.with_name("папка a%20b?"))
    monkeypatch.chdir(cli.folder)
    assert "behind" not in cli(*tiny.RUN, "--method", "only-b").stderr
    assert ["scores.csv" in artifacts(cli, run) for run in mirrored(cli)] == [True] * 3
    assert [each.name for each in cli.folder.parent.iterdir() if each.is_dir()] == [cli.folder.name]


@pytest.mark.parametrize("trouble", ["down", "silent", "locked"])
def test_mlflow_in_trouble_fails_no_run(cli, monkeypatch, trouble):
    tiny.set_up(cli)
    with (
        socket.socket() as server,
        closing(sqlite3.connect("mlflow.db")) as file,
        monkeypatch.context() as away,
    ):
        server.bind(("127.0.0.1", 0))
        if trouble == "locked":
            file.execute("BEGIN EXCLUSIVE")
        else:
            away.setenv(
                "MLFLOW_TRACKING_URI", f"http://me:s3cret@127.0.0.1:{server.getsockname()[1]}"
            )
        if trouble == "silent":
            server.listen()
        said = cli(*tiny.RUN).stderr
    assert "mirror is behind" in said and "s3cret" not in said
    assert [run["status"] for run in cli.json("runs", "list")] == ["finished"] * 2
    cli("sync")
    assert len(mirrored(cli)) == 2


def test_ui_serves_the_runs_and_takes_new_ones(cli, monkeypatch):
    tiny.set_up(cli)
    cli(*tiny.RUN, "--method", "3cosadd")
    port = free_port()
    ui = cli.spawn("ui", "--port", port)
    try:
        link = ui.stdout.readline().split()[-1]
        assert (
            link.startswith(f"http://127.0.0.1:{port}/#/experiments/")
            and "viewStateShareKey" in link
        )
        assert urlopen(link).status == 200
        assert "in use" in cli.error("ui", "--port", port)
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port}")
        cli(*tiny.RUN)
        cli("sync")
        assert len(mirrored(cli)) == 2
    finally:
        ui.terminate()
        ui.wait(30)
