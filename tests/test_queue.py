"""Workers, crashes and signals, with real processes: every run is stored exactly once."""

import os
import signal
from dataclasses import replace

import psutil
import pytest
import tiny
from waiting import held_up, until

from tracker.storage.workspace import Workspace
from tracker.tracking import queue

both_databases = pytest.mark.both_databases

PREDICTIONS = "select * from analogy_predictions order by suite, method, b, a"
ENDLESS = ("--epochs", 1000, "--dim", 2000, "--no-lemmas", "--sample", 0)
PAIRWISE = [f"--method={name}" for name in ("3cosadd", "only-b", "ignore-a")]


@pytest.fixture
def short_lease(monkeypatch):
    monkeypatch.setenv("TRACKER_LEASE_SECONDS", "1")


def run(cli, run_id=1):
    return cli.sql(f"select * from runs where id = {run_id}")[0]


def start_worker(cli, *options):
    """A worker that has claimed run 1."""
    attempt = run(cli)["attempt"]
    worker = cli.spawn("worker", *options)
    until(lambda: run(cli)["attempt"] > attempt)
    return worker


def enqueue_endless(cli):
    (cli.folder / "text.txt").write_text("Мама мыла раму и пела песню дома.\n" * 20_000)
    cli("run", "train", "endless", "--corpus", "text.txt", *ENDLESS, "--enqueue-only")


@both_databases
def test_workers_that_are_killed_store_what_one_quiet_process_does(cli, short_lease, monkeypatch):
    for seed in range(3):
        tiny.add_random(cli, f"r{seed}", seed=seed, pairs=10 + seed)
    models = [f"--{axis}=r{seed}" for seed in range(3) for axis in ("model", "suite")]
    cli("run", "analogies", *models, *PAIRWISE, "--enqueue-only")
    with held_up():
        workers = [cli.spawn("worker", "--drain") for _ in range(3)]
        until(lambda: len(cli.sql("select distinct worker from runs where attempt > 0")) == 3)
        workers[0].kill()
    until(lambda: len(cli.sql("select id from runs where status = 'finished'")) > 5)
    workers[1].kill()
    assert workers[2].wait(120) == 0
    runs = cli.json("runs", "list")
    assert [each["status"] for each in runs] == ["finished"] * 27
    assert max(each["attempt"] for each in runs) > 1
    order = "select * from analogy_predictions order by run_id, b, a"
    stored = cli.sql(order)

    monkeypatch.setenv("TRACKER_DB", "sqlite:///quiet.db")
    monkeypatch.setenv("TRACKER_LEASE_SECONDS", "60")
    for seed in range(3):
        tiny.add_random(cli, f"r{seed}", seed=seed, pairs=10 + seed)
    cli("run", "analogies", *models, *PAIRWISE)
    assert stored == cli.sql(order)
    assert not list(cli.folder.glob("tracker-store/scratch/*"))


@both_databases
def test_a_paused_workers_late_result_is_refused(cli, short_lease):
    tiny.set_up(cli)
    cli(*tiny.RUN, "--method", "3cosadd", "--enqueue-only")
    with held_up():
        paused = start_worker(cli, "--drain")
        with Workspace.locate().db.write():  # so that it is not paused holding SQLite's lock
            paused.send_signal(signal.SIGSTOP)
    cli("worker", "--drain")
    finished = run(cli)
    paused.send_signal(signal.SIGCONT)
    assert "refused" in paused.communicate(timeout=60)[1]
    assert (finished["status"], finished["attempt"]) == ("finished", 2)
    assert run(cli) == finished
    assert len(cli.sql(PREDICTIONS)) == 12


@pytest.mark.parametrize(
    ("database", "stop"), [("sqlite", signal.SIGINT), ("postgres", signal.SIGTERM)]
)
def test_a_signal_hands_the_run_back(cli, stop):
    enqueue_endless(cli)
    worker = start_worker(cli)
    os.killpg(worker.pid, stop)
    assert "Traceback" not in worker.communicate(timeout=30)[1]
    assert (run(cli)["status"], run(cli)["losses"]) == ("queued", 0)
    assert cli.json("models", "list") == []


def test_an_interrupted_command_says_what_is_left(cli):
    enqueue_endless(cli)
    command = cli.spawn("run", "train", "endless", "--corpus", "text.txt", *ENDLESS)
    until(lambda: run(cli)["status"] == "running")
    command.send_signal(signal.SIGINT)
    assert "Stopped with 1 run queued" in command.communicate(timeout=30)[1]


@pytest.mark.parametrize("database", ["postgres"])  # on SQLite, see the runs taken from a command
def test_cancel_stops_a_running_run_and_retry_queues_it(cli):
    enqueue_endless(cli)
    worker = start_worker(cli, "--drain")
    cli("runs", "cancel", 1)
    assert worker.wait(60) == 0
    assert run(cli)["status"] == "cancelled"
    assert "is cancelled" in cli.error("runs", "cancel", 1)
    assert cli.json("models", "list") == []
    assert not list(cli.folder.glob("tracker-store/[ms]*/*"))
    cli("runs", "retry", 1)
    assert run(cli)["status"] == "queued"


def test_a_run_that_kills_its_process_fails_after_three_attempts(cli):
    enqueue_endless(cli)
    tiny.set_up(cli)
    worker = start_worker(cli, "--drain")
    cli(*tiny.RUN, "--method", "3cosadd", "--enqueue-only")

    def kill_helpers_until_it_fails():
        if run(cli)["status"] == "failed":
            return True
        for child in psutil.Process(worker.pid).children():
            if child.status() != psutil.STATUS_ZOMBIE:
                child.kill()

    until(kill_helpers_until_it_fails, pause=0.2)
    assert worker.wait(60) == 0
    assert run(cli)["attempt"] == 3
    assert "3 attempts" in run(cli)["error"] and "memory" in run(cli)["error"]
    assert run(cli, 2)["status"] == "finished"


def test_cancelling_one_run_of_a_batch_spares_the_others(cli):
    tiny.set_up(cli)
    with held_up():
        command = cli.spawn(*tiny.RUN, *PAIRWISE)
        until(lambda: len(cli.json("runs", "list", "--status", "running")) == 3)
        cli("runs", "cancel", 1)
    command.communicate()
    statuses = [each["status"] for each in cli.sql("select status from runs order by id")]
    assert statuses == ["cancelled", "finished", "finished"]
    assert {row["method"] for row in cli.sql(PREDICTIONS)} == {"only-b", "ignore-a"}


def test_a_run_that_was_lost_is_computed_alone(cli):
    tiny.set_up(cli)
    cli(*tiny.RUN, *PAIRWISE, "--enqueue-only")
    workspace = Workspace.locate()
    queue.lose(workspace, queue.claim(workspace, "crashed", [2], ()), "its process crashed")
    with held_up():
        worker = cli.spawn("worker", "--drain")
        until(lambda: run(cli, 3)["status"] == "running")
        assert [run(cli, i)["status"] for i in (1, 2)] == ["running", "queued"]
    assert worker.wait(60) == 0
    assert len(cli.sql(PREDICTIONS)) == 36


@pytest.mark.parametrize(("deaths", "status"), [(9, "finished"), (10, "failed")])
def test_a_run_outlasts_all_but_a_long_series_of_dead_workers(cli, deaths, status):
    tiny.set_up(cli)
    cli(*tiny.RUN, "--method", "3cosadd", "--enqueue-only")
    for _ in range(deaths):
        assert queue.claim(replace(Workspace.locate(), lease_seconds=-1), "dead", None, ())
    cli("worker", "--drain")
    assert run(cli)["status"] == status


def test_dask_gives_the_same_predictions_though_a_worker_dies(cli):
    from distributed import Client, LocalCluster

    tiny.add_random(cli, "local")
    tiny.add_random(cli, "remote")
    cli("run", "analogies", "--model=local", "--suite=local", *PAIRWISE)
    cli("run", "analogies", "--model=remote", "--suite=remote", *PAIRWISE, "--enqueue-only")
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=1, threads_per_worker=1, worker_dashboard_address="127.0.0.1:0", **loopback
        ) as cluster,
        Client(cluster) as client,
    ):
        (pid,) = client.run(os.getpid).values()
        worker = cli.spawn("worker", "--drain", "--jobs", 2, "--dask", cluster.scheduler_address)
        until(lambda: any(client.processing().values()))
        os.kill(pid, signal.SIGKILL)
        assert worker.wait(120) == 0, worker.stderr.read()
    rows = [list(row.values())[3:] for row in cli.sql(PREDICTIONS)]
    assert rows[:396] == rows[396:] != []


@pytest.mark.parametrize(
    ("action", "said"), [(["cancel"], "was cancelled"), (["remove", "--yes"], "was removed")]
)
def test_a_command_fails_if_its_run_is_taken_from_under_it(cli, action, said):
    tiny.set_up(cli)
    with held_up():
        command = cli.spawn(*tiny.RUN, "--method", "3cosadd")
        until(lambda: cli.json("runs", "list", "--status", "running"))
        cli("runs", action[0], 1, *action[1:])
    _, errors = command.communicate()
    assert command.returncode == 1 and said in errors.splitlines()[-1]


def test_a_run_that_is_queued_again_under_a_command_is_not_called_cancelled(cli):
    tiny.set_up(cli)
    with held_up():
        command = cli.spawn(*tiny.RUN, "--method", "3cosadd")
        until(lambda: cli.json("runs", "list", "--status", "running"))
        cli("runs", "cancel", 1)
        cli("runs", "retry", 1)
    output, errors = command.communicate()
    assert command.returncode == 0 and "0.667" in output and "cancelled" not in errors


INTERRUPTED = """
import threading
from tracker.tracking.processes import Helper

def start(thread, start=threading.Thread.start):
    start(thread)
    raise KeyboardInterrupt

threading.Thread.start = start
helper = Helper("compute")
helper.submit(int)
"""


def test_ctrl_c_while_a_step_is_handed_over_leaves_nothing_to_wait_for(cli):
    assert "KeyboardInterrupt" in cli.python("-c", INTERRUPTED).communicate(timeout=20)[1]
