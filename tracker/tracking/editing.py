"""Changing what models and runs carry, and renaming a model with its runs."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, select, update

from tracker.errors import TrackerError
from tracker.storage.datasets import set_up
from tracker.storage.metadata import Metadata, check_note, retagged
from tracker.storage.model_listing import list_models
from tracker.storage.models import (
    BUILTIN,
    annotate,
    check_free_name,
    check_new_name,
    require_models,
)
from tracker.storage.postgres import advisory_lock
from tracker.storage.tables import Run, StoredModel
from tracker.storage.workspace import Workspace
from tracker.table import Results
from tracker.text.names import check_name, listed
from tracker.tracking.mirror.background import Mirror
from tracker.tracking.queue import name_columns, require_run


def edit_model(
    workspace: Workspace, /, model: str, *, name: str | None = None, **changes: Any
) -> Results:
    """Rename a model, or change the `params`, `tags`, `note`, `metrics`, `group` or `step` of it.

    A group's name changes all its models. A param of None is removed, as are the tags in `untag`.
    """
    metadata = Metadata(**changes)
    if workspace.db.exists():
        set_up(workspace)
    models = require_models(workspace, model)
    renamed = name if name != model else None
    if renamed is not None:
        check_new_name(renamed)
        if model == BUILTIN:
            raise TrackerError(f"{BUILTIN} is the built-in model, and keeps its name.")
        if models[0].name != model:
            raise TrackerError(f"{model} is a group: give it another name with --group.")
    with Mirror(workspace), workspace.db.write() as connection:
        advisory_lock(connection, "enqueue")
        advisory_lock(connection, "models")
        if renamed:
            _rename(workspace, connection, models[0], renamed)
        for each in models:
            annotate(connection, each.id, metadata)
    return list_models(workspace, [renamed] if renamed else [each.name for each in models])


def edit_run(
    workspace: Workspace,
    run_id: int,
    *,
    tags: Sequence[str] = (),
    untag: Sequence[str] = (),
    note: str | None = None,
) -> None:
    """Add or take away a run's tags, or replace its note."""
    for tag in listed(tags):
        check_name(tag)
    check_note(note)
    run = require_run(workspace, run_id)
    changes = {
        "tags": retagged(run, tags, untag),
        "note": run.note if note is None else note or None,
    }
    with Mirror(workspace), workspace.db.write() as connection:
        connection.execute(update(Run).filter_by(id=run_id).values(mirrored=None, **changes))


def _rename(workspace: Workspace, connection: Connection, model: Row[Any], name: str) -> None:
    check_free_name(connection, name)
    # Its own runs, and those that make other models from it.
    runs = select(Run).where((Run.model_id == model.id) | Run.dataset_id.is_(None))
    for run in connection.execute(runs).all():
        if run.model_id != model.id and run.kind not in workspace.tasks:
            continue
        task = workspace.task_of(run)
        if (renamed := task.renamed({model.name: name})).spec == task.spec:
            continue
        if run.status == "running":
            raise TrackerError(
                f"Run {run.id} is using {model.name}: rename it once that has ended."
            )
        columns = name_columns(renamed, run.version)
        connection.execute(update(Run).filter_by(id=run.id).values(mirrored=None, **columns))
    token = workspace.db.owner.token(name) if workspace.db.owner.made(model) else model.token
    connection.execute(update(StoredModel).filter_by(id=model.id).values(name=name, token=token))
