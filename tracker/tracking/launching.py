"""Enqueuing runs, working them off, and saying how they went."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sqlalchemy import select

from tracker.errors import TrackerError
from tracker.storage.tables import IN_MEMORY, Run
from tracker.storage.workspace import Workspace
from tracker.table import Results, Table
from tracker.task import Task
from tracker.tracking import queue
from tracker.tracking.executors import LocalExecutor
from tracker.tracking.listing import runs_table
from tracker.tracking.mirror.background import Mirror
from tracker.tracking.worker import Worker


def launch(workspace: Workspace, tasks: Sequence[Task], *, enqueue_only: bool) -> Results:
    """Run tasks of one kind. A finished run is reused, and a failed one stops no other."""
    if enqueue_only and any(IN_MEMORY in task.traits for task in tasks):
        raise TrackerError(
            "Workers cannot run code that is given from Python: drop --enqueue-only, or install "
            "it as an entry point."
        )
    run_ids = queue.enqueue(workspace, tasks)
    if enqueue_only:
        return Results(queued := runs_table(workspace, Run.id.in_(run_ids)), [queued])
    reused = select(Run.id, Run.name).where(Run.id.in_(run_ids), Run.status == "finished")
    for run in workspace.db.rows(reused.order_by(Run.id)):
        workspace.observer.done(f"Run {run.id}: {run.name}, reused")
    work_off(workspace, run_ids)
    later = follow_up(workspace, dict(zip(run_ids, tasks, strict=True)))
    found = results(workspace, type(tasks[0]), run_ids)
    finished = {row[0] for row in found.rows.rows}
    missing = [run_id for run_id in run_ids if run_id not in finished]
    return replace(found, failures=failures(workspace, missing) + later)


def work_off(workspace: Workspace, run_ids: Sequence[int]) -> None:
    """Return once none of these runs is queued or running, here or with another worker."""
    with Mirror(workspace) as mirror:
        Worker(workspace, LocalExecutor(), mirror, only=run_ids).run(drain=True)
        import pandas  # noqa: F401 - the results need it, and MLflow catches up meanwhile


def follow_up(workspace: Workspace, tasks: Mapping[int, Task]) -> list[str]:
    """Follow up the finished ones among these runs. Gives a line on each thing that failed."""
    finished = workspace.db.rows(select(Run.id).where(Run.id.in_(tasks), Run.status == "finished"))
    return [line for run in finished for line in tasks[run.id].follow_up(workspace)]


def results(workspace: Workspace, task: type[Task], run_ids: Sequence[int]) -> Results:
    """Those of the runs that have finished, in the order given."""
    place = {run_id: i for i, run_id in enumerate(run_ids)}
    rows = task.results(workspace.db, run_ids)
    rows = rows.sort_values("run_id", key=lambda ids: ids.map(place), kind="stable")
    return Results(Table.of(rows), task.tables(workspace.db, rows) if len(rows) else [])


def failures(workspace: Workspace, run_ids: Sequence[int]) -> list[str]:
    """A line on each of these runs that has no result."""
    runs = {run.id: run for run in workspace.db.rows(select(Run).where(Run.id.in_(run_ids)))}
    lines = []
    for run_id in sorted(set(run_ids)):
        if (run := runs.get(run_id)) is None:
            lines.append(f"Run {run_id} was removed before its result could be shown.")
        elif run.status == "failed":
            lines.append(f"Run {run_id} ({run.name}) failed: {run.error.rstrip('.')}.")
        elif run.status == "cancelled":
            lines.append(f"Run {run_id} ({run.name}) was cancelled.")
        elif run.status != "finished":
            lines.append(f"Run {run_id} ({run.name}) was stopped, and is now {run.status} again.")
    return lines
