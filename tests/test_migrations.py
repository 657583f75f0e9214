"""Migrating older databases, and leaving alone those that are not ours."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tiny
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from databases import contents, execute

from tracker.storage import schema
from tracker.storage.tables import Base
from tracker.storage.workspace import Workspace
from tracker.tasks import all_tasks

ROOT = Path(__file__).parent.parent

pytestmark = pytest.mark.migrates


@pytest.mark.both_databases
def test_a_failed_upgrade_changes_nothing(cli, database):
    db = Workspace.locate().db
    db.create_empty()
    with db.engine.begin() as connection:
        schema.upgrade(connection, schema.REVISIONS[0])
    execute("create table study_runs (in_the_way integer)")
    before = contents(db)
    assert "study_runs" in cli.error("db", "upgrade")
    assert contents(db) == before


def is_built_in(_, name, *others):
    return not str(name).startswith("toy_")  # declared by the tests' own task


@pytest.mark.both_databases
def test_plain_alembic_makes_the_declared_tables(cli, database):
    subprocess.run(
        [sys.executable, "-m", "alembic", "-c", ROOT / "alembic.ini", "upgrade", "head"], check=True
    )
    all_tasks()  # declares their tables
    with Workspace.locate().db.read() as connection:
        context = MigrationContext.configure(connection, opts={"include_object": is_built_in})
        assert compare_metadata(context, Base.metadata) == []
    tiny.add_model(cli)
    assert [row["name"] for row in cli.sql("select name from suites")] == ["ru-analogies"]


@pytest.mark.both_databases
@pytest.mark.parametrize(
    ("revision", "cause"), [("tracker_9999", "newer tracker"), ("1a2b", "another program")]
)
def test_a_database_that_is_not_ours_is_refused_untouched(cli, revision, cause):
    cli("db", "upgrade")
    execute(f"update alembic_version set version_num = '{revision}'")
    before = contents(Workspace.locate().db)
    for command in (["db", "upgrade"], ["runs", "list"], ["worker", "--drain"]):
        assert cause in cli.error(*command)
    assert contents(Workspace.locate().db) == before


@pytest.mark.mirrored
@pytest.mark.parametrize("other", ["mlflow.db", "notes.txt"])
def test_another_programs_file_is_left_as_it_is(cli, other):
    (cli.folder / "notes.txt").write_text("Not a database. " * 100)
    shutil.copy(other, "tracker.db")
    cli.error("db", "upgrade")
    assert (cli.folder / "tracker.db").read_bytes() == (cli.folder / other).read_bytes()
    assert not (cli.folder / "tracker-store").exists()


@pytest.mark.both_databases
def test_a_run_creates_or_migrates_what_a_reader_only_names(cli):
    assert "no database" in cli.error("runs", "list")
    assert "no model 'tiny'" in cli.error(*tiny.RUN[:4])
    (db := Workspace.locate().db).create_empty()
    with db.engine.begin() as connection:
        schema.upgrade(connection, schema.REVISIONS[0])
    (cli.folder / "mine.toml").write_text("[[analogies]]\nmodels = ['navec-news']")
    assert "db upgrade" in cli.error("run", "study", "mine.toml", "--dry-run")
    cli("run", "analogies", "--model", "navec-news", "--enqueue-only")
    assert len(cli.json("runs", "list")) == 2


def test_a_backup_is_as_private_as_its_database(cli):
    db = Workspace.locate().db
    with db.engine.begin() as connection:
        schema.upgrade(connection, schema.REVISIONS[0])
    db.file.chmod(0o600)
    cli("db", "upgrade")
    assert Path(f"{db.file}.{schema.REVISIONS[0]}.bak").stat().st_mode & 0o777 == 0o600
