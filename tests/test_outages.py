"""Full disks, restarts, stalls and damaged files lose no other work."""

import resource
import sqlite3
import time
from contextlib import closing

import postgres
import psutil
import pytest
import tiny
from waiting import held_up, until

from tracker import TrackerError
from tracker.storage.workspace import Workspace
from tracker.tracking import queue


@pytest.mark.parametrize(("room", "full"), [(1_000_000, "The disk"), (3_000_000, "The database")])
def test_a_full_disk_fails_the_run_and_a_retry_finishes_it(cli, room, full):
    """No file may grow past `room`. The predictions wait in a file, then go into the database."""
    tiny.add_random(cli, "random", pairs=200)
    cli(
        "run", "analogies", "--model=random", "--suite=random", "--method=3cosadd", "--enqueue-only"
    )
    with closing(sqlite3.connect("tracker.db")) as other:
        other.execute("pragma wal_checkpoint(truncate)")
        other.execute(f"create table padding as select zeroblob({max(room - 500_000, 0)})")
        worker = cli.spawn(
            "worker",
            "--drain",
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        )
        said = worker.communicate(timeout=120)[1]
    assert "disk" in said and full in said and "Traceback" not in said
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


def test_a_damaged_model_fails_alone_and_is_named(cli):
    tiny.add_random(cli, "random")
    for file in cli.folder.glob("tracker-store/models/*/vectors.bin"):
        file.write_bytes(b"")
    tiny.set_up(cli)
    result = cli.attempt(*tiny.RUN[:4], "--all", "--model", "random", "--method", "3cosavg")
    assert result.status == 1 and "tiny on capitals" in result.stdout
    assert "random" in (last := result.stderr.splitlines()[-1]) and "vectors.bin is damaged" in last


ENDLESS = "with recursive n(i) as (select 1 union all select i + 1 from n) select max(i) from n"


@pytest.mark.parametrize("command", [("sql", ENDLESS), ("data", "remove", "ru-analogies", "-y")])
def test_a_signal_stops_a_long_query_or_a_wait_for_the_lock(cli, command):
    cli("db", "upgrade")
    with closing(sqlite3.connect("tracker.db")) as writer:
        writer.execute("BEGIN IMMEDIATE")
        process = cli.spawn(*command)
        files = psutil.Process(process.pid).open_files
        until(lambda: any(file.path.endswith("tracker.db-wal") for file in files()))
        time.sleep(0.5)
        process.terminate()
        assert (process.wait(20), process.stderr.read()) == (130, "")
