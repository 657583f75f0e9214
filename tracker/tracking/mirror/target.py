"""Which MLflow is meant and what it lacks, worked out without the seconds it takes to import."""

from pathlib import Path
from urllib.parse import quote, unquote

from sqlalchemy import ColumnElement, exists, func, literal, select

from tracker.hashing import content_hash
from tracker.redaction import redact
from tracker.storage.tables import RemovedRun, Run
from tracker.storage.workspace import Workspace


def local_file(workspace: Workspace) -> Path | None:
    """MLflow's SQLite file, if that is where it keeps its runs."""
    _, found, path = workspace.mlflow_uri.partition("sqlite:///")
    return workspace.folder / unquote(path) if found else None


def file_uri(file: Path) -> str:
    return f"sqlite:///{quote(str(file))}"


def is_server(workspace: Workspace) -> bool:
    return workspace.mlflow_uri.startswith(("http://", "https://"))


def address(workspace: Workspace) -> str:
    return str(local_file(workspace) or redact(workspace.mlflow_uri))


def mark(workspace: Workspace) -> str:
    """Begins `runs.mirrored`. It changes when the folder moves, which puts every run behind."""
    return f"{content_hash(address(workspace))[:12]}:"


def is_mirrored(workspace: Workspace) -> ColumnElement[bool]:
    """The runs that MLflow should show."""
    live = [kind for kind, spec in workspace.tasks.items() if spec.live]
    return (Run.status == "finished") | (Run.kind.in_(live) & (Run.attempt > 0))


def is_behind(workspace: Workspace) -> ColumnElement[bool]:
    """The runs that MLflow lacks, or shows in an earlier status."""
    file = local_file(workspace)
    if file and not file.exists():
        return is_mirrored(workspace)
    return is_mirrored(workspace) & (
        func.coalesce(Run.mirrored, "") != literal(mark(workspace)) + Run.status
    )


def lags(workspace: Workspace) -> bool:
    query = select(exists().where(is_behind(workspace)) | exists(select(RemovedRun)))
    return bool(workspace.db.rows(query)[0][0])
