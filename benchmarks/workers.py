"""Workers: how two scale against one, Postgres against SQLite, and eight under SIGKILL.

Needs Postgres installed; it starts a server of its own on loopback, as the tests do. Linux only.
"""

import argparse
import os
import random
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import numpy as np
from harness import finish, seconds, start

from tracker import Tracker

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from postgres import Postgres

PREDICTIONS = "select * from analogy_predictions order by model, suite, method, b, a"


@contextmanager
def empty_folder(server):
    """With mlflow.db and the built-in model already there."""
    os.environ["TRACKER_DB"] = server.url(f"b{uuid4().hex}") if server else "sqlite:///tracker.db"
    with tempfile.TemporaryDirectory() as folder:
        seconds(folder, "solve", "navec-news", "париж", "франция", "рим")
        seconds(folder, "sync")
        yield Path(folder)


def scaling(server):
    """On SQLite: a server on this machine would take the core that one worker leaves free."""

    def drain(workers):
        with empty_folder(None) as folder:
            seconds(folder, "models", "derive", "twin", "--from", "navec-news", "--top", 249_000)
            seconds(folder, "run", "analogies", "--all", "--enqueue-only")
            began = time.perf_counter()
            pinned = [
                start(
                    folder,
                    "worker",
                    "--drain",
                    preexec_fn=lambda c=core: os.sched_setaffinity(0, [c]),
                )
                for core in sorted(os.sched_getaffinity(0))[:workers]
            ]
            for worker in pinned:
                finish(worker)
            return time.perf_counter() - began

    one, two = drain(1), drain(2)
    print(f"16 runs: one single-core worker {one:.1f} s, two {two:.1f} s: {one / two:.2f}x")


def databases(server):
    def main_job(server):
        with empty_folder(server) as folder:
            return seconds(folder, "run", "analogies", "--all")

    sqlite, postgres = main_job(None), main_job(server)
    print(f"main job: SQLite {sqlite:.1f} s, Postgres {postgres:.1f} s: {postgres / sqlite:.2f}x")


def enqueue_small_runs(folder):
    """5 models x 5 suites x 8 methods."""
    lab, rng = Tracker(folder), np.random.default_rng(0)
    names = [f"n{i}" for i in range(5)]
    for i, name in enumerate(names):
        rows = (
            f"w{row} {' '.join(map(str, rng.normal(size=20).round(3)))}\n" for row in range(2000)
        )
        (folder / "model.txt").write_text("".join(rows))
        (folder / "suite.csv").write_text("".join(f"w{j},w{j + 100 + i}\n" for j in range(20)))
        lab.add_model(folder / "model.txt", name)
        lab.import_dataset("analogies", folder / "suite.csv", name)
    lab.run_analogies(names, suites=names, all=True, enqueue_only=True)
    return lab


def killing(server):
    with empty_folder(None) as folder:
        lab = enqueue_small_runs(folder)
        lab.work(drain=True)
        serial = lab.sql(PREDICTIONS)
    os.environ["TRACKER_LEASE_SECONDS"] = "5"
    for name, each in (("SQLite", None), ("Postgres", server)):
        with empty_folder(each) as folder:
            lab, kills, began = enqueue_small_runs(folder), 0, time.perf_counter()
            workers = [start(folder, "worker", "--drain") for _ in range(8)]
            while lab.runs().status.isin(["queued", "running"]).any():
                time.sleep(1)
                workers.pop(random.randrange(8)).kill()
                workers.append(start(folder, "worker", "--drain"))
                kills += 1
            for worker in workers:
                finish(worker)
            runs, same = lab.runs(), lab.sql(PREDICTIONS).equals(serial)
            print(
                f"{name}: {kills} kills in {time.perf_counter() - began:.0f} s, "
                f"{runs.attempt.sum()} attempts, {runs.status.value_counts().to_dict()}, "
                f"predictions equal to a serial run's: {same}"
            )
            for run in runs[runs.status == "failed"].itertuples():
                print(f"  failed on attempt {run.attempt}: {run.error}")


def main():
    parts = {part.__name__: part for part in (scaling, databases, killing)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    chosen = parser.parse_args().parts
    server = Postgres(durable=True)
    try:
        for name in chosen:
            parts[name](server)
    finally:
        server.close()


if __name__ == "__main__":
    main()
