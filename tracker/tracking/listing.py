"""What has been run."""

from datetime import UTC, datetime

from sqlalchemy import ColumnElement, select

from tracker.storage.tables import Run, StudyRun
from tracker.storage.workspace import Workspace
from tracker.table import Table
from tracker.text.names import validate_choices
from tracker.tracking.queue import require_run

STATUSES = ("queued", "running", "finished", "failed", "cancelled")


def list_runs(workspace: Workspace, *, status: str | None = None, kind: str | None = None) -> Table:
    """All runs, oldest first, or those of one status or kind."""
    filters = []
    if kind:
        filters.append(Run.kind.in_(validate_choices("kind of run", kind, workspace.tasks)))
    if status:
        filters.append(Run.status.in_(validate_choices("status", status, STATUSES)))
    return runs_table(workspace, *filters)


def runs_table(workspace: Workspace, *filters: ColumnElement[bool]) -> Table:
    columns = Run.id, Run.kind, Run.name, Run.status, Run.attempt, Run.error
    return workspace.db.table(select(*columns).where(*filters).order_by(Run.id))


def describe_run(workspace: Workspace, run_id: int) -> dict[str, object]:
    """All that is recorded of a run."""
    run = require_run(workspace, run_id)._asdict()
    facts = {
        name: run[name]
        for name in ("id", "kind", "name", "status", "attempt", "error", "worker", "note")
    }
    facts["tags"] = ", ".join(run["tags"]) or None
    studies = workspace.db.rows(select(StudyRun.study).filter_by(run_id=run_id).order_by("study"))
    facts["studies"] = ", ".join(name for (name,) in studies) or None
    facts |= {name: _in_utc(run[name]) for name in ("created_at", "started_at", "finished_at")}
    facts |= {name: value for name, value in run["spec"].items() if value not in ([], None, "")}
    facts |= {f"{step}_seconds": seconds for step, seconds in (run["timings"] or {}).items()}
    return facts | {f"{name}_version": version for name, version in (run["versions"] or {}).items()}


def _in_utc(moment: datetime | None) -> str | None:
    if moment is None:
        return None
    return f"{moment.astimezone(UTC) if moment.tzinfo else moment:%Y-%m-%d %H:%M:%S} UTC"
