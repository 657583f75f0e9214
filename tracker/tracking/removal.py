"""Removing runs, models and datasets, with all that depends on them."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Delete, Row, delete, func, insert, select, update

from tracker.errors import TrackerError
from tracker.storage.datasets import require_dataset
from tracker.storage.models import require_models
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


def remove_model(
    workspace: Workspace, name: str, confirm: Confirm | None = None, *, keep_results: bool = False
) -> None:
    """Remove a model, or a group's models, with their files and runs. Derived models stay.

    With `keep_results` only the vectors go.
    """
    models = require_models(workspace, name)
    ids, names = [model.id for model in models], [model.name for model in models]
    folders = [workspace.store.model(model.digest) for model in models]
    if keep_results:
        if confirm:
            confirm(Table(["model"], [[n] for n in names], "The vectors go, and the runs stay:"))
        with workspace.db.write() as connection:
            for model in models:
                words = model.vocabulary_digest or _vocabulary_digest(workspace, model)
                freed = update(StoredModel).filter_by(id=model.id)
                connection.execute(freed.values(has_vectors=False, vocabulary_digest=words))
        release_files(workspace, folders)
        return
    # A run that made several models stays as long as one of them does.
    heir = select(func.max(StoredModel.id)).where(
        StoredModel.made_by == Run.id, StoredModel.id.not_in(ids)
    )
    with workspace.db.write() as connection:
        shared = update(Run).where(Run.model_id.in_(ids), heir.scalar_subquery().is_not(None))
        connection.execute(shared.values(model_id=heir.scalar_subquery()))
    making = select(Run).where(Run.dataset_id.is_(None), Run.status == "finished")
    derived = [run.name for run in workspace.db.rows(making) if run.spec.get("parent") in names]
    notes = [f"Derived from it, and kept: {', '.join(derived)}."] if derived else []
    subject = (
        f"The model {name} goes"
        if names == [name]
        else f"The group {name} ({', '.join(names)}) goes"
    )
    title = f"{subject}, with its files and these runs:"
    removal = delete(StoredModel).where(StoredModel.id.in_(ids))
    _remove(workspace, removal, Run.model_id.in_(ids), confirm, title, *notes, folders=folders)


def _vocabulary_digest(workspace: Workspace, model: Row[Any]) -> str | None:
    """What lets `compare` test a model without its vectors. None if they are damaged."""
    from tracker.vectors.store import DamagedModel, open_model

    with suppress(DamagedModel):
        return open_model(workspace.store.model(model.digest)).vocabulary.digest()
    return None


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
    folders: Sequence[Path] = (),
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
        release_files(workspace, [*files, *folders])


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
