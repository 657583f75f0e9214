"""Removing runs, models and datasets, with all that depends on them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Delete, Row, delete, insert, select

from tracker.errors import TrackerError
from tracker.storage.datasets import require_dataset
from tracker.storage.models import require_model
from tracker.storage.postgres import advisory_lock
from tracker.storage.tables import Dataset, RemovedRun, Run, StoredModel
from tracker.storage.workspace import Workspace
from tracker.table import Table
from tracker.tracking.listing import runs_table
from tracker.tracking.mirror.background import Mirror
from tracker.tracking.queue import require_run

# Callback that gets the runs to be removed. Raise to cancel.
Confirm = Callable[[Table], None]


def remove_run(workspace: Workspace, run_id: int, confirm: Confirm | None = None) -> None:
    """Remove a run with its predictions, its classifier and its copy in MLflow."""
    run = require_run(workspace, run_id)
    if run.model_id and not run.dataset_id:
        raise TrackerError(
            f"Run {run_id} is the record of how the model {run.name} was made: remove both "
            "with `tracker models remove`."
        )
    title = "This run goes, with its predictions and scores:"
    _remove(workspace, delete(Run).filter_by(id=run_id), Run.id == run_id, confirm, title)


def remove_model(workspace: Workspace, name: str, confirm: Confirm | None = None) -> None:
    """Remove a model with its files and its runs. Models derived from it stay."""
    model = require_model(workspace, name)
    making = select(Run).where(Run.dataset_id.is_(None), Run.status == "finished")
    derived = [run.name for run in workspace.db.rows(making) if run.spec.get("parent") == name]
    notes = [f"Derived from it, and kept: {', '.join(derived)}."] if derived else []
    title = f"The model {name} goes, with its files and these runs:"
    removal = delete(StoredModel).filter_by(id=model.id)
    _remove(workspace, removal, Run.model_id == model.id, confirm, title, *notes, files_of=model)


def remove_dataset(workspace: Workspace, name: str, confirm: Confirm | None = None) -> None:
    """Remove every revision of a dataset, with the runs on them."""
    require_dataset(workspace, name)
    on_it = Run.dataset_id.in_(select(Dataset.id).filter_by(name=name))
    title = f"The dataset {name} goes, with all its revisions and these runs:"
    _remove(workspace, delete(Dataset).filter_by(name=name), on_it, confirm, title)


def _remove(
    workspace: Workspace,
    removal: Delete,
    runs: ColumnElement[bool],
    confirm: Confirm | None,
    title: str,
    *notes: str,
    files_of: Row[Any] | None = None,
) -> None:
    if confirm:
        going = runs_table(workspace, runs)
        confirm(Table(going.columns, going.rows, title, notes))
    with Mirror(workspace):
        with workspace.db.write() as connection:
            advisory_lock(connection, "enqueue")
            removed = connection.execute(select(Run).where(runs).with_for_update()).all()
            if mirrored := [{"token": run.token} for run in removed if run.attempt]:
                connection.execute(insert(RemovedRun), mirrored)
            connection.execute(removal)  # the database cascades it to all that refers to the row
        # Files go last: a crash here leaves a spare file, never a row without its file.
        files = [workspace.store.classifier(run.token) for run in removed]
        if files_of:
            files.append(workspace.store.model(files_of.digest))
        release_files(workspace, files)


def release_files(workspace: Workspace, files: list[Path]) -> None:
    """Let go of models' folders and classifiers, once no row refers to them."""
    with workspace.db.write() as connection:
        advisory_lock(connection, "models")  # the same content may be being stored again
        kept = workspace.db.owner.release(connection, files)
    if kept:
        workspace.observer.note(
            "The files stay in the store, in case a copy of this database needs them: "
            "`tracker db compact` frees them."
        )
