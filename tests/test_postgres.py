"""Postgres as institutions run it: behind PgBouncer, and with a schema for each role."""

import os
from contextlib import closing
from uuid import uuid4

import postgres
import pytest
import tiny
from databases import SOLVE, execute, fill

from tracker.storage.workspace import Workspace

pytestmark = pytest.mark.parametrize("database", ["postgres"])


def test_runs_finish_behind_pgbouncer(cli, postgres_server, monkeypatch):
    if not postgres.PGBOUNCER and not os.getenv("CI"):
        pytest.skip("PgBouncer is not installed")
    with closing(postgres.PgBouncer(postgres_server)) as bouncer:
        name = f"test_{uuid4().hex}"
        postgres_server.execute(f"create database {name}")
        monkeypatch.setenv("TRACKER_DB", bouncer.url(name))
        fill(cli)
        # The driver would prepare a statement on its sixth use, under a name that clashes once two
        # of these clients meet in one of the two sessions.
        for db in [Workspace.locate().db for _ in range(3)] * 8:
            with db.write() as connection:
                connection.exec_driver_sql("update runs set note = 'again'")
        assert cli.sql("select distinct status from runs") == [{"status": "finished"}]
        cli("db", "compact", "--yes")


@pytest.fixture
def become_role(cli, postgres_server, monkeypatch):
    """Switches to a new role, which owns a schema of its name and has no other rights."""

    def become():
        role, name = f"role_{uuid4().hex}", os.environ["TRACKER_DB"].rpartition("/")[2]
        postgres_server.execute(f"create role {role} login password '{postgres.PASSWORD}'")
        postgres_server.execute(f"create schema authorization {role}", name)
        monkeypatch.setenv("TRACKER_DB", postgres_server.url(name).replace("lab:", f"{role}:"))

    Workspace.locate().db.create_empty()
    return become


@pytest.mark.parametrize(
    "others",
    [
        "create table notes (text text)",
        "create table runs (id text); create table alembic_version as select '1a2b' as version_num;"
        "grant select on alembic_version to public",
    ],
    ids=["a table", "another program's migrations"],
)
def test_a_role_uses_its_own_schema_whatever_public_holds(cli, become_role, others):
    execute(others)
    become_role()
    tiny.set_up(cli)
    cli(*tiny.RUN, "--method", "3cosadd")
    assert cli.sql("select status from runs") == [{"status": "finished"}]
    cli("db", "compact", "--yes")


def test_a_role_leaves_the_tracker_in_public_alone(cli, become_role, monkeypatch):
    tiny.add_model(cli)
    public = os.environ["TRACKER_DB"]
    become_role()
    tiny.add_model(cli)
    cli("models", "remove", "tiny", "--yes")
    monkeypatch.setenv("TRACKER_DB", public)
    assert cli.json(*SOLVE)[0]["word"] == "италия"


def test_a_role_that_may_read_the_tracker_in_public_finds_it(cli, become_role):
    tiny.add_model(cli)
    execute("grant select on all tables in schema public to public")
    become_role()
    assert [model["name"] for model in cli.json("models", "list")] == ["tiny"]
