"""An MLflow that is also someone else's: a copy's, an older MLflow's, or another user's."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from uuid import uuid4

import postgres
import psycopg
import pytest
import tiny
from mirrors import PASSWORD, artifacts, mirrored, server_with_logins, snapshot

from tracker.tracking.mirror.target import file_uri

pytestmark = pytest.mark.mirrored

ONE_RUN = (*tiny.RUN, "--method", "3cosadd")
OLD_STORE = Path(__file__).with_name("data") / "mlflow-3.8.1.sql"


def client_of(uri):
    from mlflow import MlflowClient

    return MlflowClient(uri)


def switch_to_a_copy(cli, monkeypatch, *, sharing):
    """Copy the folder, and on Postgres clone the database."""
    original = cli.folder
    cli.folder = shutil.copytree(original, original.with_name("copy"))
    monkeypatch.chdir(cli.folder)
    if sharing:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", file_uri(original / "mlflow.db"))
    if url := os.getenv("TRACKER_DB"):
        server, _, name = url.rpartition("/")
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            others = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s"
            connection.execute(others, [name])
            connection.execute(f"CREATE DATABASE {name}_copy TEMPLATE {name}")
        monkeypatch.setenv("TRACKER_DB", f"{url}_copy")


@pytest.mark.both_databases
def test_a_copy_neither_deletes_nor_rewrites_the_runs_of_its_original(cli, monkeypatch):
    tiny.set_up(cli)
    cli(*tiny.RUN)
    before = snapshot(client := cli.mlflow())
    switch_to_a_copy(cli, monkeypatch, sharing=True)
    cli("sync")
    assert snapshot(client) == before
    tiny.add_suite(cli, pairs=tiny.PAIRS[:3])  # in the copy, the two runs are no longer current
    cli(*ONE_RUN)
    assert len(snapshot(client)) == 5
    cli("models", "remove", "tiny", "--yes")
    assert snapshot(client) == before


@pytest.mark.parametrize("in_a_copy", [False, True])
def test_runs_with_no_owner_are_removed_only_by_the_original(cli, monkeypatch, in_a_copy):
    """Version 0.1 named none."""
    tiny.set_up(cli)
    cli(*ONE_RUN)
    (run,) = mirrored(client := cli.mlflow())
    client.delete_tag(run.info.run_id, "tracker.owner")
    if in_a_copy:
        switch_to_a_copy(cli, monkeypatch, sharing=True)
    cli("runs", "remove", 1, "--yes")
    assert len(mirrored(client)) == (1 if in_a_copy else 0)


def test_a_copy_with_its_own_mlflow_leaves_the_artifacts_of_its_original(cli, monkeypatch):
    tiny.set_up(cli)
    cli(*tiny.RUN)
    before = snapshot(original := cli.mlflow())
    switch_to_a_copy(cli, monkeypatch, sharing=False)
    cli("runs", "remove", 1, "--yes")
    (left,) = mirrored(cli.mlflow())
    assert left.info.artifact_uri.startswith(cli.folder.as_uri())
    assert snapshot(original) == before


def old_store(*statements):
    Path("mlflow.db").unlink()
    with closing(sqlite3.connect("mlflow.db")) as database:
        database.executescript(";".join([OLD_STORE.read_text(), *statements]))
    return Path("mlflow.db").read_bytes()


RELEASED_EXPERIMENT = (
    "INSERT INTO experiments VALUES "
    "(1, 'tracker-analogies', 'file:///old/mlflow-artifacts/analogies', 'active', 0, 0)"
)


@pytest.mark.parametrize(
    "change, remedy",
    [
        ("", "mlflow db upgrade"),
        (RELEASED_EXPERIMENT, "mlflow db upgrade"),  # beside a run of the user's
        ("UPDATE alembic_version SET version_num = 'future'", "upgrade MLflow"),
        ("DROP TABLE alembic_version", "is not a store"),
    ],
)
def test_a_store_that_tracker_did_not_make_is_never_migrated(cli, change, remedy):
    before = old_store(change)
    tiny.set_up(cli)
    said = cli(*ONE_RUN).stderr
    assert remedy in said and "MLFLOW_TRACKING_URI" in said and "tracker sync" not in said
    assert remedy in cli.error("sync") and remedy in cli.error("ui", "--port", postgres.free_port())
    assert cli.json("runs", "list")[0]["status"] == "finished"
    assert Path("mlflow.db").read_bytes() == before


@pytest.mark.parametrize(
    "made_by_tracker",
    [
        "INSERT INTO experiment_tags VALUES ('tracker.created_store', 'true', 0)",
        f"{RELEASED_EXPERIMENT}; UPDATE runs SET experiment_id = 1",
    ],
)
def test_our_own_old_store_is_upgraded_after_a_backup(cli, made_by_tracker):
    old_store(made_by_tracker)
    tiny.set_up(cli)
    assert "behind" not in cli(*ONE_RUN).stderr
    assert len(mirrored(client := cli.mlflow())) == 1
    (backup,) = cli.folder.glob("mlflow.db.*")
    with closing(sqlite3.connect(backup)) as database:
        ((revision, run_id),) = database.execute(
            "SELECT version_num, run_uuid FROM alembic_version, runs"
        )
    assert backup.name == f"mlflow.db.{revision}.bak" and client.get_run(run_id)


def test_a_wrong_password_for_mlflows_database_is_reported(cli, monkeypatch, postgres_server):
    tiny.set_up(cli)
    url = postgres_server.url("postgres").replace(postgres.PASSWORD, "n0t-the-word")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", url)
    said = cli.error("sync")
    assert "password authentication failed" in said and "n0t-the-word" not in said
    # A command waits only some seconds, and would otherwise say that MLflow is slow.
    assert "password authentication failed" in cli(*ONE_RUN).stderr


@pytest.fixture(scope="module")
def logins(blank_mlflow, tmp_path_factory):
    shutil.copy(blank_mlflow, (folder := tmp_path_factory.mktemp("server")) / "mlflow.db")
    with server_with_logins(folder, ["anna@uni.example", "boris"]) as addresses:
        yield list(addresses.values())


def test_a_second_user_of_a_server_writes_under_a_prefix(cli, monkeypatch, logins):
    anna, boris = logins
    client_of(anna).create_experiment("tracker-analogies")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", boris)
    monkeypatch.setenv("TRACKER_MIRROR", "off")
    tiny.set_up(cli)
    cli(*ONE_RUN)
    assert "TRACKER_MLFLOW_PREFIX" in cli.error("sync")
    monkeypatch.setenv("TRACKER_MLFLOW_PREFIX", "boris-")
    cli("sync")
    (run,) = mirrored(client_of(anna), prefix="boris-")
    assert "scores.csv" in artifacts(client_of(boris), run)


def test_a_login_in_the_address_is_used_and_never_shown(cli, monkeypatch, logins):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", logins[0].replace("%20", " "))
    monkeypatch.setenv("TRACKER_MLFLOW_PREFIX", prefix := f"{uuid4().hex}-")
    tiny.set_up(cli)
    said = [cli(*ONE_RUN), cli("sync"), cli("ui")]
    assert len(runs := snapshot(client_of(logins[0]), prefix=prefix)) == 1
    assert "viewStateShareKey" in said[-1].stdout
    assert not any(word in str([said, runs]) for word in PASSWORD.split()[1:])
    cli("runs", "remove", 1, "--yes")
    cli("sync")
    assert mirrored(client_of(logins[0]), prefix=prefix) == []
