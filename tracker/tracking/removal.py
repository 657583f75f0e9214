"""Removing runs, models and datasets, with all that depends on them."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Executable, Row, delete, func, insert, select, update

from tracker.errors import TrackerError
from tracker.storage.datasets import PART_OF, require_dataset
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
    going = Run.id == run_id
    title = "This run goes, with its predictions and scores:"
    _remove(workspace, confirm, title, going, [delete(Run).where(going)])


def remove_model(
    workspace: Workspace, name: str, confirm: Confirm | None = None, *, keep_results: bool = False
) -> None:
    """Remove a model, or a group's models, with their files and runs. Derived models stay.

    With `keep_results` only the vectors go.
    """
    models = require_models(workspace, name)
    ids, names = [model.id for model in models], [model.name for model in models]
    if keep_results:
        if confirm:
            confirm(Table(["model"], [[n] for n in names], "The vectors go, and the runs stay:"))
        _free_vectors(workspace, models, temporary=False)
        return
    # A run that made several models stays as long as one of them does, and passes to that one.
    others = StoredModel.made_by == Run.id, StoredModel.id.not_in(ids)
    heir = select(func.max(StoredModel.id)).where(*others).scalar_subquery()
    passing = update(Run).where(Run.model_id.in_(ids), heir.is_not(None)).values(model_id=heir)
    going = Run.model_id.in_(ids) & heir.is_(None)

    making = select(Run).where(Run.dataset_id.is_(None), Run.status == "finished")
    derived = [run.name for run in workspace.db.rows(making) if run.spec.get("parent") in names]
    notes = [f"Derived from it, and kept: {', '.join(derived)}."] if derived else []
    subject = f"model {name}" if names == [name] else f"group {name} ({', '.join(names)})"
    title = f"The {subject} goes, with these runs:"
    statements = passing, delete(StoredModel).where(StoredModel.id.in_(ids))
    _remove(workspace, confirm, title, going, statements, models, notes)


def free_checkpoint(workspace: Workspace, name: str) -> None:
    """Delete the vectors of an epoch that was stored only to be scored."""
    _free_vectors(workspace, require_models(workspace, name), temporary=True)


def _free_vectors(workspace: Workspace, models: list[Row[Any]], *, temporary: bool) -> None:
    from tracker.vectors.store import DamagedModel, open_model

    folders = [workspace.store.model(model.digest) for model in models]
    with workspace.db.write() as connection:
        for model, folder in zip(models, folders, strict=True):
            # The digest lets `compare` test a model without its vectors.
            words = model.vocabulary_digest
            with suppress(DamagedModel):
                words = words or open_model(folder).vocabulary.digest()
            freed = update(StoredModel).filter_by(id=model.id)
            connection.execute(freed.values(has_vectors=False, vocabulary_digest=words))
    _release_files(workspace, folders, temporary=temporary)


def remove_dataset(workspace: Workspace, name: str, confirm: Confirm | None = None) -> None:
    """Remove every revision of a dataset, the parts cut from it, and the runs on them."""
    require_dataset(workspace, name)
    datasets = (Dataset.name == name) | (Dataset.origin == PART_OF + name)
    going = Run.dataset_id.in_(select(Dataset.id).where(datasets))
    title = f"The dataset {name} goes, with all its revisions and these runs:"
    _remove(workspace, confirm, title, going, [delete(Dataset).where(datasets)])


def _remove(
    workspace: Workspace,
    confirm: Confirm | None,
    title: str,
    runs: ColumnElement[bool],
    statements: Sequence[Executable],
    models: Sequence[Row[Any]] = (),
    notes: Sequence[str] = (),
) -> None:
    """Ask, then execute statements that delete these runs, if only by the database's cascade."""
    if confirm:
        confirm(replace(runs_table(workspace, runs), title=title, notes=notes))
    with Mirror(workspace):
        with workspace.db.write() as connection:
            advisory_lock(connection, "enqueue")
            removed = connection.execute(select(Run).where(runs).with_for_update()).all()
            if mirrored := [{"token": run.token} for run in removed if run.attempt]:
                connection.execute(insert(RemovedRun), mirrored)
            for statement in statements:
                connection.execute(statement)
        # Files go last: a crash here leaves a spare file, never a row without its file.
        files = [workspace.store.classifier(run.token) for run in removed]
        _release_files(workspace, files + [workspace.store.model(each.digest) for each in models])


def _release_files(workspace: Workspace, files: list[Path], *, temporary: bool = False) -> None:
    """Let go of models' folders and classifiers, once no row refers to them."""
    with workspace.db.write() as connection:
        advisory_lock(connection, "models")  # the same content may be being stored again
        kept = workspace.db.owner.release(connection, files, temporary=temporary)
    if kept:
        workspace.observer.note(
            "The files stay in the store, in case a copy of this database needs them: "
            "`tracker db compact` frees them."
        )
