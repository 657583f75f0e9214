"""Creating, upgrading, querying and removing, without losing or leaking anything."""

import os
import resource
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import postgres
import psutil
import pytest
import sqlalchemy as sa
import tiny
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from waiting import held_up, until

from tracker import Tracker, TrackerError
from tracker.storage import schema
from tracker.storage.tables import Base
from tracker.storage.workspace import Workspace
from tracker.tracking import queue

both_databases = pytest.mark.both_databases
TWO_WORDS = b"2 1\ncat \0\0\x80?dog \0\0\x80?"  # binary, which needs no compiled loop
ROOT = Path(__file__).parent.parent


def contents(db):
    """Every row of every table, whatever the revision."""
    with db.engine.connect() as connection:
        tables = sa.MetaData()
        tables.reflect(connection)
        return {
            table.name: [
                row._asdict()
                for row in connection.execute(table.select().order_by(*table.primary_key))
            ]
            for table in tables.sorted_tables
            if table.name != "alembic_version"
        }


def execute(statement):
    with Workspace.locate().db.engine.begin() as connection:
        connection.exec_driver_sql(statement)


def fill(cli):
    tiny.add_random(cli, "random")
    cli("run", "analogies", "--model", "random", "--suite", "random")
    (cli.folder / "labels.csv").write_text(
        "word,label\n" + "".join(f"w{i},{'ab'[i % 2]}\n" for i in range(60))
    )
    (cli.folder / "ratings.csv").write_text("word1,word2,score\nw1,w2,1\nw3,w4,2\nw5,w6,4\n")
    cli("data", "import", "labels", "labels.csv", "--name", "labels")
    cli("data", "import", "similarity", "ratings.csv", "--name", "ratings")
    cli("run", "similarity", "--model", "random")
    cli("run", "classify", "--model", "random", "--task", "labels", "--classifier", "svm")


@pytest.mark.parametrize(
    "command",
    [
        "runs list",
        "runs show 1",
        "runs cancel 1",
        "models list",
        "data list",
        "data export ru-analogies a.csv",
        "sql select",
        "compare",
        "failures",
        "report",
        "sync",
        "label 1 кот",
    ],
)
def test_a_reading_command_creates_nothing(cli, command, monkeypatch):
    monkeypatch.delenv("TRACKER_MIRROR")
    assert "no database" in cli.error(*command.split())
    assert not list(cli.folder.iterdir())


@both_databases
def test_a_filled_database_upgrades_whole_from_every_revision(cli, database, monkeypatch):
    fill(cli)
    filled, url = contents(Workspace.locate().db), os.getenv("TRACKER_DB", "sqlite:///old.db")
    compared = cli.json("compare", "--kind", "analogies")
    for revision in schema.REVISIONS[:-1]:
        monkeypatch.setenv("TRACKER_DB", url + revision)
        db = Workspace.locate().db
        db.create_empty()
        with db.engine.begin() as connection:
            schema.upgrade(connection, revision)
            for name in contents_order(connection):
                if filled[name]:
                    connection.execute(Base.metadata.tables[name].insert(), filled[name])
        before = contents(db)
        assert "tracker db upgrade" in cli.error("runs", "list")
        cli("db", "upgrade")
        assert {name: rows for name, rows in contents(db).items() if name in before} == before
        assert cli.json("compare", "--kind", "analogies") == compared
        if database == "sqlite":
            with closing(sqlite3.connect(f"{db.file}.{revision}.bak")) as backup:
                assert backup.execute("select * from alembic_version").fetchall() == [(revision,)]


def contents_order(connection):
    present = sa.inspect(connection).get_table_names()
    return [table.name for table in Base.metadata.sorted_tables if table.name in present]


@both_databases
def test_a_failed_upgrade_changes_nothing(cli, database):
    db = Workspace.locate().db
    db.create_empty()
    with db.engine.begin() as connection:
        schema.upgrade(connection, schema.REVISIONS[0])
    execute("create table study_runs (in_the_way integer)")
    before = contents(db)
    assert "study_runs" in cli.error("db", "upgrade")
    assert contents(db) == before


@both_databases
def test_plain_alembic_makes_the_declared_tables(cli, database):
    subprocess.run(
        [sys.executable, "-m", "alembic", "-c", ROOT / "alembic.ini", "upgrade", "head"], check=True
    )
    with Workspace.locate().db.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []
    tiny.add_model(cli)
    assert [row["name"] for row in cli.sql("select name from suites")] == ["ru-analogies"]


@both_databases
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


@both_databases
def test_four_first_commands_at_once_all_succeed(cli):
    (cli.folder / "model.bin").write_bytes(TWO_WORDS)
    commands = [cli.spawn("models", "add", "model.bin", "--name", f"m{i // 2}") for i in range(4)]
    assert [command.wait(120) for command in commands] == [0] * 4, [
        c.stderr.read() for c in commands
    ]
    assert len(cli.json("models", "list")) == 2
    assert len(cli.sql("select * from suites")) == 1


@pytest.mark.parametrize(
    "moment", ["tracker-store/locks", "tracker.db-wal", "tracker-store/scratch/*"]
)
def test_a_first_command_can_be_killed(cli, moment):
    (cli.folder / "model.bin").write_bytes(TWO_WORDS)
    first = cli.spawn("models", "add", "model.bin", "--name", "m")
    until(lambda: any(cli.folder.glob(moment)) or first.poll() is not None, pause=0.001)
    first.kill()
    first.wait()
    cli("models", "add", "model.bin", "--name", "m")
    assert [model["words"] for model in cli.json("models", "list")] == [2]
    assert not list(cli.folder.glob("tracker-store/scratch/*"))


@both_databases
def test_sql_cannot_write(cli):
    tiny.add_model(cli)
    before = contents(Workspace.locate().db)
    for query in (
        "delete from models",
        "select 1; delete from models",
        "commit; drop view failed_analogies",
        "with gone as (delete from models returning id) select * from gone",
        "select * into copied from models",
        "create table t (x integer)",
        "pragma user_version = 3",
        "attach 'other.db' as other",
        "vacuum into 'copy.db'",
    ):
        cli.error("sql", query)
    assert contents(Workspace.locate().db) == before
    assert not {"other.db", "copy.db"} & {file.name for file in cli.folder.iterdir()}
    query = "select avg(words) as mean, ':a %s' as text from models where name like 't%';"
    assert cli.sql(query) == [{"mean": 8, "text": ":a %s"}]


@both_databases
@pytest.mark.mirrored
def test_removal_asks_first_and_leaves_nothing_behind(cli):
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


def test_a_full_disk_fails_the_run_and_a_retry_finishes_it(cli):
    tiny.add_random(cli, "random", pairs=200)
    cli(
        "run", "analogies", "--model=random", "--suite=random", "--method=3cosadd", "--enqueue-only"
    )
    room = 1_000_000  # no file may grow past this, and the predictions take more
    worker = cli.spawn(
        "worker",
        "--drain",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    said = worker.communicate(timeout=120)[1]
    assert "disk" in said and "Traceback" not in said
    assert cli.sql("select * from predictions") == []
    cli("runs", "retry", 1)
    cli("worker", "--drain")
    assert cli.sql("select count(*) as n from predictions") == [{"n": 200 * 199}]


@pytest.mark.parametrize("database", ["postgres"])
def test_a_worker_outlasts_a_postgres_restart(cli, postgres_server):
    tiny.set_up(cli)
    cli(*tiny.RUN, "--enqueue-only")
    with held_up():
        worker = cli.spawn("worker", "--drain")
        until(lambda: cli.sql("select id from runs where attempt > 0"))
        postgres_server.control("stop", "immediate")
    try:
        said = worker.stderr.readline()
    finally:
        postgres_server.control("start")
    assert "waiting for it to come back" in said and postgres.PASSWORD not in said
    assert worker.wait(60) == 0
    assert cli.sql("select count(*) as n from analogy_predictions") == [{"n": 12 + 4}]


@pytest.mark.parametrize("database", ["postgres"])
def test_no_password_is_shown_or_mirrored(cli, monkeypatch):
    tiny.set_up(cli)
    said = [cli(*tiny.RUN), cli("db", "upgrade"), cli("runs", "show", 1)]
    for wrong in (
        "postgresql://lab:{}x@127.0.0.1:1/db",
        "postgresql://127.0.0.1:1/db?password={}",
        "postgresql://lab:a@{}@127.0.0.1/db",
        "postgresql://lab:a@127.0.0.1:1/{}@127.0.0.1/db",
        "oracle://lab:{}@127.0.0.1/db",
    ):
        monkeypatch.setenv("TRACKER_DB", wrong.format(postgres.PASSWORD))
        said.append(cli.error("runs", "list"))
    assert postgres.PASSWORD not in str(said)
    files = [file for file in cli.folder.rglob("*") if file.is_file()]
    assert not any(postgres.PASSWORD.encode() in file.read_bytes() for file in files)


@both_databases
def test_a_run_creates_or_migrates_what_a_reader_only_names(cli):
    assert "no database" in cli.error("runs", "list")
    assert "no model 'tiny'" in cli.error(*tiny.RUN[:4])
    (db := Workspace.locate().db).create_empty()
    with db.engine.begin() as connection:
        schema.upgrade(connection, schema.REVISIONS[0])
    (cli.folder / "mine.toml").write_text("[[analogies]]\nmodels = ['navec-news']")
    cli("run", "study", "mine.toml", "--dry-run")
    cli("run", "analogies", "--model", "navec-news", "--enqueue-only")
    assert len(cli.json("runs", "list")) == 2


@pytest.mark.parametrize("database", ["postgres"])
def test_a_worker_stalled_in_mid_transaction_loses_its_run(cli, monkeypatch):
    monkeypatch.setenv("TRACKER_LEASE_SECONDS", "0.5")
    monkeypatch.setattr(queue, "GRACE_SECONDS", 0.5)
    tiny.set_up(cli)
    cli(*tiny.RUN, "--method", "3cosadd", "--enqueue-only")
    workspace = Workspace.locate()
    stalled = queue.finishing(workspace, queue.claim(workspace, "stalled", None, ()))
    with pytest.raises(TrackerError), stalled:
        cli("worker", "--drain")
    assert cli.sql("select status, attempt from runs") == [{"status": "finished", "attempt": 2}]


def test_a_signal_stops_a_long_query_and_a_wait_for_the_lock(cli):
    cli("db", "upgrade")
    endless = "with recursive n(i) as (select 1 union all select i + 1 from n) select max(i) from n"
    with closing(sqlite3.connect("tracker.db")) as writer:
        writer.execute("BEGIN IMMEDIATE")
        for command in (
            cli.spawn("sql", endless),
            cli.spawn("data", "remove", "ru-analogies", "-y"),
        ):
            files = psutil.Process(command.pid).open_files
            until(lambda files=files: any(file.path.endswith("tracker.db-wal") for file in files()))
            time.sleep(0.5)
            command.terminate()
            assert (command.wait(20), command.stderr.read()) == (130, "")


def test_a_copy_that_shares_the_store_keeps_the_models_it_uses(cli, monkeypatch):
    tiny.add_model(cli)
    with closing(sqlite3.connect("tracker.db")) as original:
        original.execute("vacuum into 'copy.db'")
    solve = ("solve", "tiny", "париж", "франция", "рим")
    monkeypatch.setenv("TRACKER_DB", "sqlite:///copy.db")
    cli(*solve)
    with monkeypatch.context() as original:
        original.delenv("TRACKER_DB")
        cli("models", "remove", "tiny", "--yes")
    assert cli.json(*solve)[0]["word"] == "италия"


def test_a_damaged_model_fails_alone_and_is_named(cli):
    tiny.add_random(cli, "random")
    for file in cli.folder.glob("tracker-store/models/*/vectors.bin"):
        file.write_bytes(b"")
    tiny.set_up(cli)
    result = cli.attempt(*tiny.RUN[:4], "--all", "--model", "random", "--method", "3cosavg")
    assert result.status == 1 and "tiny on capitals" in result.stdout
    assert "random" in (last := result.stderr.splitlines()[-1]) and "vectors.bin is damaged" in last


@both_databases
def test_slips_get_one_line(cli):
    (legacy := cli.folder / os.fsdecode("модель.txt".encode("cp1251"))).write_text(
        "кот 1 0\nпёс 0 1\n"
    )
    assert cli.json("models", "add", legacy, "--name", "m")[0]["words"] == 2
    assert "SELECT" in cli.error("sql", "")
    assert "choose from analogies" in cli.error("runs", "list", "--kind", "analogy")
    with pytest.raises(TrackerError, match="nowhere"):
        Tracker().add_model("nowhere", "n")
