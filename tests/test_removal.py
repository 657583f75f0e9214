"""Removing runs, models and datasets takes all of them, and nothing of a copy or an original."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing

import postgres
import pytest
import sqlalchemy as sa
import tiny
from databases import SOLVE, classify, contents, fill, stored_files

from tracker.hashing import content_hash
from tracker.storage.workspace import Workspace
from tracker.tracking.removal import free_checkpoint


@pytest.mark.both_databases
@pytest.mark.mirrored
def test_removal_asks_first_and_leaves_nothing_behind(cli, database):
    cli("db", "upgrade")
    seeded = contents(Workspace.locate().db)
    fill(cli)
    cli("models", "derive", "few", "--from", "random", "--top", 50)
    refused = cli.attempt("models", "remove", "random", stdin="n\n")
    assert refused.status == 1 and "3cosadd" in refused.stdout and "kept: few" in refused.stdout
    assert len(cli.json("runs", "list")) == 5
    assert "models remove" in cli.error("runs", "remove", 5)

    cli("runs", "remove", 1, stdin="y\n")
    assert {row["method"] for row in cli.sql("select method from analogy_predictions")} == {
        "3cosavg"
    }
    for name in ("random", "few"):
        cli("models", "remove", name, "--yes")
    for name in ("random", "labels", "ratings"):
        cli("data", "remove", name, "--yes")
    assert contents(Workspace.locate().db) == seeded
    if database == "postgres":  # where a copy may be on any server
        cli("db", "compact", "--yes")
    kept = [
        *cli.folder.glob("tracker-store/models/*"),
        *cli.folder.glob("tracker-store/classifiers/*"),
    ]
    assert (
        kept + [file for file in cli.folder.glob("mlflow-artifacts/**/*") if file.is_file()] == []
    )
    mlflow = cli.mlflow()
    assert mlflow.search_runs([found.experiment_id for found in mlflow.search_experiments()]) == []


def test_a_model_that_another_name_or_database_shares_is_kept(cli, monkeypatch):
    tiny.add_model(cli)
    tiny.add_model(cli, "twin")
    cli("models", "remove", "twin", "--yes")
    with monkeypatch.context() as other:
        other.setenv("TRACKER_DB", "sqlite:///other.db")
        tiny.add_model(cli)
        cli("models", "remove", "tiny", "--yes")
    assert cli.json("solve", "tiny", "париж", "франция", "рим")[0]["word"] == "италия"


class Pair:
    """A database with a classifier and its model, and a copy of it that shares the store."""

    def __init__(self, cli, monkeypatch, server):
        self.cli, self.monkeypatch, self.server = cli, monkeypatch, server
        self.store = cli.folder.parent / "store"
        monkeypatch.setenv("TRACKER_STORE", str(self.store))
        self.urls = {"original": os.getenv("TRACKER_DB", f"sqlite:///{cli.folder}/tracker.db")}
        tiny.add_random(cli, "random")
        classify(cli)

    def copy(self):
        if self.server:
            name = self.urls["original"].rpartition("/")[2]
            sessions = f"pg_stat_activity where datname = '{name}'"
            self.server.execute(f"select pg_terminate_backend(pid, 5000) from {sessions}")
            self.server.execute(f"create database {name}_copy template {name}")
            self.urls["copy"] = self.server.url(f"{name}_copy")
        else:
            folder = shutil.copytree(self.cli.folder, self.cli.folder.with_name("copy"))
            self.urls["copy"] = f"sqlite:///{folder}/tracker.db"

    def at(self, which):
        self.monkeypatch.setenv("TRACKER_DB", self.urls[which])
        return self.cli

    def as_marked_by_version_0_1(self):
        """That version kept a hash in each model's folder, and nothing for classifiers."""
        workspace = Workspace.locate()
        ((token, digest),) = workspace.db.rows(sa.text("select token, digest from models"))
        place = workspace.db.file and os.path.relpath(workspace.db.file, self.store)
        (holders := self.store / "models" / digest / "holders").mkdir()
        (holders / content_hash([token, place])[:32]).touch()
        shutil.rmtree(self.store / "owners")


@pytest.fixture
def pair(cli, database, monkeypatch, request):
    server = request.getfixturevalue("postgres_server") if database == "postgres" else None
    return Pair(cli, monkeypatch, server)


@pytest.mark.both_databases
@pytest.mark.parametrize(("remover", "keeper"), [("copy", "original"), ("original", "copy")])
def test_a_removal_leaves_what_the_other_needs_though_it_was_never_opened(pair, remover, keeper):
    pair.copy()
    pair.at(remover)("runs", "remove", 1, "--yes")
    pair.at(remover)("models", "remove", "random", "--yes")
    assert pair.at(keeper).json("label", 1, "w1")[0]["word"] == "w1"


@pytest.mark.parametrize("database", ["postgres"])
def test_a_removal_leaves_what_a_dump_on_another_server_needs(cli, monkeypatch):
    tiny.add_model(cli)
    with closing(postgres.Postgres()) as other:
        dump = subprocess.check_output([postgres.programs() / "pg_dump", os.environ["TRACKER_DB"]])
        restore = [postgres.programs() / "psql", other.url("postgres")]
        subprocess.run(restore, input=dump, check=True, capture_output=True)
        assert "tracker db compact" in cli("models", "remove", "tiny", "--yes").stderr
        monkeypatch.setenv("TRACKER_DB", other.url("postgres"))
        assert cli.json(*SOLVE)[0]["word"] == "италия"


def test_an_epochs_vectors_are_freed_at_once_in_a_shared_store(cli, monkeypatch):
    monkeypatch.setenv("TRACKER_STORE", str(store := cli.folder.parent / "store"))
    tiny.add_model(cli)
    free_checkpoint(Workspace.locate(), "tiny")
    assert stored_files(store) == []


@pytest.mark.both_databases
def test_a_copy_leaves_what_version_0_1_stored_for_the_original(pair):
    pair.as_marked_by_version_0_1()
    pair.copy()
    pair.at("copy")("models", "remove", "random", "--yes")
    pair.at("copy")("db", "compact", "--yes")
    assert pair.at("original").json("label", 1, "w1")[0]["word"] == "w1"


@pytest.mark.both_databases
def test_what_version_0_1_stored_can_be_freed_by_its_owner(cli, pair):
    pair.as_marked_by_version_0_1()
    cli("models", "remove", "random", "--yes")
    cli("db", "compact", "--yes")
    assert stored_files(pair.store) == []


@pytest.mark.both_databases
def test_files_are_freed_once_neither_database_needs_them(pair):
    pair.copy()
    pair.at("copy")("runs", "list")
    pair.at("original")("models", "remove", "random", "--yes")
    pair.at("original")("db", "compact", "--yes")
    assert len(stored_files(pair.store)) == 2
    pair.at("copy")("models", "remove", "random", "--yes")
    pair.at("copy")("db", "compact", "--yes")
    assert stored_files(pair.store) == []


def test_a_copy_beside_the_database_keeps_its_models(cli, monkeypatch):
    tiny.add_model(cli)
    with closing(sqlite3.connect("tracker.db")) as original:
        original.execute("vacuum into 'copy.db'")
    assert "tracker db compact" in cli("models", "remove", "tiny", "--yes").stderr
    monkeypatch.setenv("TRACKER_DB", "sqlite:///copy.db")
    assert cli.json(*SOLVE)[0]["word"] == "италия"


def test_a_folder_copied_with_its_store_frees_its_own_files(cli, monkeypatch):
    tiny.add_model(cli)
    monkeypatch.chdir(shutil.copytree(cli.folder, cli.folder.with_name("copy")))
    cli("models", "remove", "tiny", "--yes")
    assert stored_files() == []
    assert len(stored_files(cli.folder / "tracker-store")) == 1


def test_databases_of_one_name_above_a_store_are_told_apart(cli, monkeypatch):
    monkeypatch.setenv("TRACKER_STORE", "project/store")
    monkeypatch.setenv("TRACKER_DB", "sqlite:///project/tracker.db")
    tiny.add_model(cli)
    with monkeypatch.context() as other:
        other.delenv("TRACKER_DB")
        tiny.add_model(cli)
        cli("models", "remove", "tiny", "--yes")
    assert cli.json(*SOLVE)[0]["word"] == "италия"


def test_the_parts_of_a_suite_go_with_it(cli):
    tiny.add_model(cli)
    rows = [f"{category},{a},{b}" for category in ("one", "two") for a, b in tiny.PAIRS]
    (cli.folder / "pairs.csv").write_text("\n".join(["category,source,target", *rows]))
    cli("data", "import", "analogies", "pairs.csv", "--name", "mine")
    said = cli("run", "analogies", "--all", "--model=tiny", "--method=3cosadd", "--category=one")
    assert "tiny on mine:one" in said.stdout and "Skipped tiny on ru-analogies" in said.stderr
    cli("data", "remove", "mine", "--yes")
    assert [each["name"] for each in cli.json("data", "list")] == ["ru-analogies"]
