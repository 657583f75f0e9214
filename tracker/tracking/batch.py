"""Enqueuing runs, working them off, and saying how they went."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlalchemy import func, select
from sqlalchemy.orm import aliased

from tracker.errors import TrackerError, Unanswerable
from tracker.storage.tables import Run
from tracker.storage.workspace import Workspace
from tracker.table import Results, Table
from tracker.task import Spec
from tracker.tasks import KINDS
from tracker.tracking import queue
from tracker.tracking.executors import LocalExecutor
from tracker.tracking.listing import runs_table
from tracker.tracking.mirror.background import Mirror
from tracker.tracking.worker import Worker


@dataclass(frozen=True)
class Batch(Results):
    """The results of some runs, and a line on each that did not finish."""

    failures: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, table: Table, failures: Sequence[str] = ()) -> "Batch":
        return cls(table, [table], list(failures))


def launch(workspace: Workspace, specs: Sequence[Spec], *, enqueue_only: bool) -> Batch:
    """Run specs of one kind. A finished run is reused, and a failed one stops no other."""
    run_ids = queue.enqueue(workspace, specs)
    if enqueue_only:
        return Batch.of(runs_table(workspace, Run.id.in_(run_ids)))
    reused = select(Run.id, Run.name).where(Run.id.in_(run_ids), Run.status == "finished")
    for run in workspace.db.rows(reused.order_by(Run.id)):
        workspace.observer.done(f"Run {run.id}: {run.name}, reused")
    work_off(workspace, run_ids)
    return results(workspace, specs[0].kind, run_ids)


def work_off(workspace: Workspace, run_ids: Sequence[int]) -> None:
    """Return once none of these runs is queued or running, here or with another worker."""
    with Mirror(workspace) as mirror:
        Worker(workspace, LocalExecutor(), mirror, only=run_ids).run(drain=True)


def results(workspace: Workspace, kind: str, run_ids: Sequence[int]) -> Batch:
    rows, notes = KINDS[kind].scores(workspace.db, run_ids), _superseded(workspace, run_ids)
    grids = KINDS[kind].grids(rows) if rows.rows else []
    if grids:
        grids[-1] = grids[-1].noting(*notes)
    return Batch(rows.noting(*notes), grids, failures(workspace, run_ids))


def _superseded(workspace: Workspace, run_ids: Sequence[int]) -> list[str]:
    later = aliased(Run)
    query = (
        select(Run.id, func.max(later.id))
        .join(later, (later.configuration == Run.configuration) & (later.id > Run.id))
        .where(Run.id.in_(run_ids), Run.status == "finished", later.status == "finished")
    )
    return [
        f"The views, compare, failures and the report show the later run {latest}, not run {own}."
        for own, latest in workspace.db.rows(query.group_by(Run.id).order_by(Run.id))
    ]


def failures(workspace: Workspace, run_ids: Sequence[int]) -> list[str]:
    ended = select(Run).where(Run.id.in_(run_ids), Run.status.in_(["failed", "cancelled"]))
    return [
        f"Run {run.id} ({run.name}) "
        + (f"failed: {run.error.rstrip('.')}." if run.status == "failed" else "was cancelled.")
        for run in workspace.db.rows(ended.order_by(Run.id))
    ]


def answerable(workspace: Workspace, specs: Sequence[Spec]) -> list[Spec]:
    """The specs with something to compute. Each model and dataset left out gets one line."""
    finished = {
        run.identity for run in workspace.db.rows(select(Run.identity).filter_by(status="finished"))
    }
    causes: dict[tuple[object, ...], str | None] = {}
    for spec in specs:
        if spec.identity not in finished and spec.checked not in causes:
            causes[spec.checked] = _why_unanswerable(workspace, spec)
    kept = [spec for spec in specs if not causes.get(spec.checked)]
    skipped = dict.fromkeys(filter(None, causes.values()))
    if not kept:
        raise Unanswerable(f"Nothing can be run. {next(iter(skipped))}")
    for line in skipped:
        workspace.observer.note(line)
    return kept


def _why_unanswerable(workspace: Workspace, spec: Spec) -> str | None:
    try:
        spec.check(workspace)
    except Unanswerable as cause:
        return f"Skipped {' on '.join(spec.configuration[:2])}: {str(cause).rstrip('.')}."
    except TrackerError:
        pass  # it fails as its own run, and the others finish
    return None
