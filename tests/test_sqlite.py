"""SQLite as clusters have it: old, or on a network file system."""

import sqlite3
from contextlib import closing
from types import SimpleNamespace

import psutil
import pytest
from databases import fill

pytestmark = pytest.mark.migrates


def test_an_old_sqlite_is_refused_before_anything_is_made(cli, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 26, 0))
    said = cli.error("run", "analogies", "--all")
    assert "3.35" in said and "conda" in said
    assert not list(cli.folder.iterdir())


def mount(monkeypatch, folder, kind):
    table = [*psutil.disk_partitions(all=True), SimpleNamespace(mountpoint=folder, fstype=kind)]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: table)


def journal_mode():
    with closing(sqlite3.connect("tracker.db")) as database:
        return database.execute("pragma journal_mode").fetchone()[0]


@pytest.mark.parametrize(
    ("kind", "mode"),
    [("ext4", "wal"), ("nfs4", "delete"), ("lustre", "delete"), ("fuse.sshfs", "delete")],
)
def test_wal_is_used_only_on_a_local_disk(cli, monkeypatch, kind, mode):
    mount(monkeypatch, cli.folder, kind)
    cli("db", "upgrade")
    assert journal_mode() == mode


@pytest.mark.mirrored
def test_a_database_moved_to_a_network_leaves_wal_and_works(cli, monkeypatch):
    cli.finish("db", "upgrade")
    assert journal_mode() == "wal"
    mount(monkeypatch, cli.folder, "nfs")
    fill(cli)
    cli("models", "derive", "few", "--from", "random", "--top", 50)
    cli("models", "remove", "random", "--yes")
    cli("db", "compact", "--yes")
    assert journal_mode() == "delete"
    assert [model["name"] for model in cli.json("models", "list")] == ["few"]
