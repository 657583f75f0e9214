"""Runs that are computed together still fail alone, and a worker takes only what it can serve."""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from sqlalchemy import func, select
from toy_task import Length

from tracker import Tracker
from tracker.storage.tables import Run

BATCHES, HELD = [], []  # as the worker saw them


@dataclass(frozen=True, kw_only=True)
class Batched(Length):
    """A threshold of 0 takes too much memory. Saving is slower than computing."""

    batch_key = "all alike"

    @classmethod
    def prepare_batch(cls, workspace, tasks):
        BATCHES.append(thresholds := [task.threshold for task in tasks])

        def compute(context):
            if 0 in thresholds:
                raise MemoryError
            return [np.ones(1, bool) for _ in thresholds]

        return compute

    def save(self, workspace, connection, run, result):
        time.sleep(0.02)
        HELD.append(connection.scalar(select(func.count()).where(Run.status == "running")))
        return super().save(workspace, connection, run, result)


@pytest.fixture
def lab(cli):
    BATCHES.clear()
    HELD.clear()
    lab = Tracker(tasks=[Batched])
    Path("words.txt").write_text("w")
    lab.import_dataset("words", "words.txt", "one")
    return lab


def enqueue(lab, models, thresholds):
    for model in models:
        lab.add_model({"w": [1.0]}, model)
        for threshold in thresholds:
            lab.evaluate(Batched, [model], threshold=threshold, enqueue_only=True)


def test_an_error_in_a_batch_fails_only_the_run_that_causes_it(lab):
    enqueue(lab, "a", [1, 0, 2])
    lab.work(drain=True)
    runs = lab.runs().fillna("")
    assert runs.status.tolist() == ["finished", "failed", "finished"]
    assert runs.error.tolist() == ["", "MemoryError", ""]


def test_a_worker_that_is_behind_with_saving_leaves_the_queue_to_others(lab):
    enqueue(lab, "abcdefgh", [1, 2, 3])
    lab.work(drain=True)
    assert len(HELD) == 24 and max(HELD) < 12  # three batches to be saved, and one being computed


def test_a_batch_leaves_work_for_the_other_jobs(lab):
    enqueue(lab, "a", [1, 2, 3, 4, 5])
    lab.work(jobs=2, drain=True)
    assert BATCHES == [[1, 2, 3], [4, 5]]
