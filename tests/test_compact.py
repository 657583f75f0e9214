"""`tracker db compact` frees what nobody needs, and asks before it touches the store."""

import shutil
from pathlib import Path
from uuid import uuid4

import pytest
import tiny
from databases import stored_files

from tracker import Tracker
from tracker.storage.workspace import Workspace


@pytest.fixture
def store(cli, monkeypatch):
    """A shared store, with the model `tiny` of the database in the folder `other`."""
    monkeypatch.setenv("TRACKER_STORE", str(store := cli.folder.parent / "store"))
    with monkeypatch.context() as other:
        other.setenv("TRACKER_DB", "sqlite:///other/tracker.db")
        tiny.add_model(cli)
    cli("db", "upgrade")
    return store


@pytest.mark.both_databases
def test_the_database_shrinks_after_a_removal(cli):
    def size():
        if Path("tracker.db").exists():
            return sum(file.stat().st_size for file in cli.folder.glob("tracker.db*"))
        return cli.sql("select pg_database_size(current_database()) as size")[0]["size"]

    tiny.add_random(cli, "random", pairs=200)
    empty = size()
    cli("run", "analogies", "--model=random", "--suite=random", "--method=3cosadd")
    cli("runs", "remove", 1, "--yes")
    grown = size() - empty
    cli("db", "compact")
    assert size() - empty < grown / 3
    assert len(stored_files()) == 1


def test_another_databases_files_stay(cli, store):
    assert "--forget-others" in cli("db", "compact", "--yes").stdout
    assert len(stored_files(store)) == 1


def test_another_databases_files_go_when_asked_for(cli, store):
    cli("db", "compact", "--forget-others", "--yes")
    assert stored_files(store) == []


def test_a_deleted_databases_files_go(cli, store):
    shutil.rmtree("other")
    assert "models that no database holds" in cli("db", "compact", stdin="y\n").stdout
    assert stored_files(store) == []


@pytest.mark.parametrize(("options", "status"), [((), 1), (("--dry-run",), 0)])
def test_nothing_goes_without_a_yes(cli, store, options, status):
    shutil.rmtree("other")
    result = cli.attempt("db", "compact", *options)
    assert result.status == status and "models that no database holds" in result.stdout
    assert len(stored_files(store)) == 1


def test_a_moved_database_keeps_its_files(cli, store, monkeypatch):
    Path("other").rename("moved")
    with monkeypatch.context() as moved:
        moved.setenv("TRACKER_DB", "sqlite:///moved/tracker.db")
        cli("runs", "list")
    cli("db", "compact", "--yes")
    assert len(stored_files(store)) == 1


@pytest.mark.parametrize("database", ["postgres"])
def test_a_dropped_postgres_databases_files_go(cli, postgres_server, monkeypatch):
    with monkeypatch.context() as other:
        other.setenv("TRACKER_DB", postgres_server.url(name := f"test_{uuid4().hex}"))
        tiny.add_model(cli)
    cli("db", "upgrade")
    cli("db", "compact", "--yes")
    assert len(stored_files()) == 1
    postgres_server.execute(f"drop database {name} with (force)")
    cli("db", "compact", "--yes")
    assert stored_files() == []


def test_a_store_without_its_database_is_freed_and_no_database_is_made(cli):
    tiny.add_model(cli)
    Workspace.locate().store.write_cache("corpora", "prepared.txt", b"x" * 2_000_000)
    for file in cli.folder.glob("tracker.db*"):
        file.unlink()
    freed = Tracker().compact().set_index("what")
    assert freed.megabytes["caches"] == 2
    assert stored_files() == [] and not list(cli.folder.glob("tracker-store/cache/*/*"))
    assert not Path("tracker.db").exists()


def test_caches_stay_while_the_store_is_in_use(cli):
    cli("db", "upgrade")
    store = Workspace.locate().store
    store.write_cache("corpora", "prepared.txt", b"words")
    with store.scratch() as scratch:
        cli("db", "compact", "--yes")
        assert scratch.exists()
    assert (store.cache_dir("corpora") / "prepared.txt").exists()


def test_a_file_whose_row_is_about_to_be_committed_stays(cli):
    cli("db", "upgrade")
    workspace = Workspace.locate()
    with workspace.store.scratch() as scratch:
        (scratch / "fitted").touch()
        workspace.db.owner.put_classifier(scratch / "fitted", "a1")
        cli("db", "compact", "--yes")
    assert len(stored_files()) == 1
