"""Stored models by name."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, Row, insert, select

from tracker.errors import TrackerError
from tracker.storage.postgres import advisory_lock
from tracker.storage.tables import StoredModel
from tracker.storage.workspace import Workspace
from tracker.table import Table
from tracker.text.names import check_name, unknown

if TYPE_CHECKING:
    from tracker.vectors.store import Summary

BUILTIN = "navec-news"


def list_models(workspace: Workspace) -> Table:
    """The stored models."""
    m = StoredModel
    columns = m.name, m.words, m.dim, m.tagged, m.has_subwords.label("subwords"), m.origin
    table = workspace.db.table(select(*columns).order_by(m.id))
    if BUILTIN in (row[0] for row in table.rows):
        return table
    return Table(
        table.columns, table.rows, notes=[f"{BUILTIN} is built in and stored on first use."]
    )


def model_names(workspace: Workspace) -> list[str]:
    """All that can be evaluated with no download."""
    return list(dict.fromkeys([BUILTIN, *_stored_names(workspace)]))


def stored_model(workspace: Workspace, name: str) -> Row[Any] | None:
    return next(iter(workspace.db.rows(select(StoredModel).where(StoredModel.name == name))), None)


def require_model(workspace: Workspace, name: str) -> Row[Any]:
    if model := stored_model(workspace, name):
        return model
    raise unknown("stored model", name, _stored_names(workspace))


def check_new_name(name: str) -> None:
    check_name(name)
    if name == BUILTIN:
        raise TrackerError(f"{BUILTIN} is the built-in model: choose another name.")


def name_taken(name: str) -> TrackerError:
    return TrackerError(
        f"A different model is already named {name!r}: choose another name, or remove that one "
        "with `tracker models remove`."
    )


def register(
    workspace: Workspace,
    connection: Connection,
    name: str,
    built: Path,
    summary: "Summary",
    origin: str,
    details: dict[str, Any],
) -> int:
    """Name a model written in the folder `built`. The same content again repairs its files."""
    advisory_lock(connection, "models")
    model = connection.execute(select(StoredModel).where(StoredModel.name == name)).first()
    if model is None:
        token = workspace.db.owner.token(name)
        values = asdict(summary) | {"token": token, "origin": origin, "details": details}
        added = insert(StoredModel).values(name=name, **values).returning(StoredModel)
        model = connection.execute(added).one()
    elif model.digest != summary.digest:
        raise name_taken(name)
    workspace.db.owner.hold(workspace.store.model(model.digest))
    workspace.store.put_model(built, model.digest)
    return int(model.id)


def _stored_names(workspace: Workspace) -> list[str]:
    query = select(StoredModel.name).order_by(StoredModel.id)
    return [name for (name,) in workspace.db.peek(query)]
