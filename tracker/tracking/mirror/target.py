"""Which MLflow is meant and which runs it lacks, worked out without importing it."""

from pathlib import Path
from urllib.parse import quote, unquote

from sqlalchemy import ColumnElement, case, column, exists, func, literal, select, table
from sqlalchemy.orm import aliased

from tracker.errors import TrackerError
from tracker.hashing import content_hash
from tracker.redaction import public_address
from tracker.storage.tables import Dataset, RemovedRun, Run
from tracker.storage.workspace import Workspace
from tracker.variables import mlflow_prefix

ARTIFACTS = "mlflow-artifacts"
CURVES, REPORTS = "curves", "reports"  # the experiments that are not a kind of run


class MirrorRefused(TrackerError):
    """Trying again will not help. The message has the remedy."""


def local_file(workspace: Workspace) -> Path | None:
    """MLflow's SQLite file, if that is where it keeps its runs."""
    _, found, path = workspace.mlflow_uri.partition("sqlite:///")
    return (workspace.folder / unquote(path)).resolve() if found else None


def file_uri(file: Path) -> str:
    return f"sqlite:///{quote(str(file))}"


def uri(workspace: Workspace) -> str:
    """With a SQLite path made absolute."""
    return file_uri(file) if (file := local_file(workspace)) else workspace.mlflow_uri


def is_database(workspace: Workspace) -> bool:
    return workspace.mlflow_uri.startswith(("sqlite", "postgresql", "mysql", "mssql"))


def is_server(workspace: Workspace) -> bool:
    return workspace.mlflow_uri.startswith(("http://", "https://"))


def address(workspace: Workspace) -> str:
    return str(local_file(workspace) or public_address(workspace.mlflow_uri))


def mark(workspace: Workspace) -> str:
    """Begins `runs.mirrored`. A move, a copy or another MLflow changes it, so all runs lag."""
    place = [address(workspace), mlflow_prefix(), workspace.db.owner.id_at(None)]
    return f"{content_hash(place)[:12]}:"


def state(workspace: Workspace) -> ColumnElement[str]:
    """What `runs.mirrored` holds when MLflow shows the run as it now is."""
    return literal(mark(workspace)) + Run.status + case((is_current(), ":current"), else_="")


def is_current() -> ColumnElement[bool]:
    """The runs that the views show, and that are on their dataset's newest revision."""
    other = aliased(Dataset)
    newer = exists().where(other.name == Dataset.name, other.revision > Dataset.revision)
    newest = select(Dataset.id).where(~newer).correlate(None)
    shown = table("current_runs", column("run_id"))
    return exists().where(shown.c.run_id == Run.id) & Run.dataset_id.in_(newest)


def is_mirrored(workspace: Workspace) -> ColumnElement[bool]:
    """The runs that MLflow should show: finished ones, and long ones once they have started."""
    started = (Run.status != "finished") & (Run.attempt > 0)
    kinds = [kind for (kind,) in workspace.db.rows(select(Run.kind).where(started).distinct())]
    live = [kind for kind in kinds if kind in workspace.tasks and workspace.tasks[kind].live]
    return (Run.status == "finished") | (started & Run.kind.in_(live))


def is_behind(workspace: Workspace) -> ColumnElement[bool]:
    """The runs that MLflow lacks, or shows as they were earlier."""
    file = local_file(workspace)
    if file and not file.exists():
        return is_mirrored(workspace)
    return is_mirrored(workspace) & (func.coalesce(Run.mirrored, "") != state(workspace))


def lags(workspace: Workspace) -> bool:
    query = select(exists().where(is_behind(workspace)) | exists(select(RemovedRun)))
    return bool(workspace.db.rows(query)[0][0])
