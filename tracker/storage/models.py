"""Stored models by name, and their groups."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, Row, insert, select, update

from tracker.errors import TrackerError
from tracker.storage.metadata import Metadata
from tracker.storage.postgres import advisory_lock
from tracker.storage.tables import Run, StoredModel
from tracker.storage.workspace import Workspace
from tracker.text.names import check_name, listed, unknown

if TYPE_CHECKING:
    from tracker.vectors.store import Summary

BUILTIN = "navec-news"


class Groups(dict[str, list[str]]):
    """The models that the name of a group, or of a study's sweep, stands for."""

    def __init__(self) -> None:
        self.group_of: dict[str, str | None] = {}  # for each model

    def add(self, model: str, group: str | None, sweep: str | None) -> None:
        self.group_of[model] = group
        for name in filter(None, [group, sweep]):
            if model not in self.setdefault(name, []):
                self[name].append(model)

    def leave_out(self, models: Collection[str]) -> None:
        """Take out models that have no vectors, except from a group that has no others."""
        for name, members in self.items():
            self[name] = [model for model in members if model not in models] or members


def model_groups(workspace: Workspace, *, with_vectors: bool = False) -> Groups:
    m, groups = StoredModel, Groups()
    query = select(m.name, m.has_vectors, m.model_group, m.params["sweep"].as_string())
    models = workspace.db.peek(query.order_by(m.step, m.id))
    for name, _, group, sweep in models:
        groups.add(name, group, sweep)
    for model in models:  # `sweep` is a param, which a user may set to anything
        groups.pop(model.name, None)
    if with_vectors:
        groups.leave_out({model.name for model in models if not model.has_vectors})
    return groups


def expand_groups(names: Sequence[str], groups: Mapping[str, Sequence[str]]) -> list[str]:
    """The names, with each group's replaced by those of its models."""
    return list({model: None for name in listed(names) for model in groups.get(name, [name])})


def stored_model(workspace: Workspace, name: str) -> Row[Any] | None:
    return next(iter(workspace.db.rows(select(StoredModel).where(StoredModel.name == name))), None)


def require_model(workspace: Workspace, name: str) -> Row[Any]:
    if model := stored_model(workspace, name):
        return model
    if members := model_groups(workspace).get(name):
        raise TrackerError(f"{name} is a group: name one of its models, such as {members[-1]}.")
    stored = workspace.db.rows(select(StoredModel.name).order_by(StoredModel.id))
    raise unknown("stored model", name, [model.name for model in stored])


def require_models(workspace: Workspace, name: str) -> list[Row[Any]]:
    """The model of that name, or all in that group."""
    if stored_model(workspace, name) or not (members := model_groups(workspace).get(name)):
        return [require_model(workspace, name)]
    query = select(StoredModel).where(StoredModel.name.in_(members))
    return workspace.db.rows(query.order_by(StoredModel.step, StoredModel.id))


def check_new_name(name: str) -> None:
    check_name(name)
    if name == BUILTIN:
        raise TrackerError(f"{BUILTIN} is the built-in model: choose another name.")


def check_free_name(connection: Connection, name: str) -> None:
    """Models and groups share one set of names, since either is accepted for the other."""
    if connection.scalar(select(StoredModel.id).filter_by(name=name)):
        raise name_taken(name)
    if connection.scalar(select(StoredModel.id).filter_by(model_group=name).limit(1)):
        raise named_like_group(name)


def named_like_group(model: str) -> TrackerError:
    return TrackerError(f"A group is already named {model!r}: choose another name.")


def named_like_model(group: str) -> TrackerError:
    return TrackerError(f"A model is already named {group!r}: give the group another name.")


def name_taken(name: str) -> TrackerError:
    return TrackerError(
        f"A different model is already named {name!r}: choose another name, or remove that one "
        "with `tracker models remove`."
    )


def register(
    workspace: Workspace,
    connection: Connection,
    name: str,
    built: Path | None,
    summary: "Summary",
    origin: str,
    metadata: Metadata,
    **columns: object,
) -> int:
    """Name a model written in the folder `built`, or with None one whose vectors are not kept.

    The same content again repairs its files.
    """
    advisory_lock(connection, "models")
    model = connection.execute(select(StoredModel).where(StoredModel.name == name)).first()
    if model is None:
        check_free_name(connection, name)
        token = workspace.db.owner.token(name)
        values = {"token": token, "origin": origin, "details": {}, "has_vectors": False} | columns
        added = insert(StoredModel).values(name=name, **asdict(summary), **values)
        model = connection.execute(added.returning(StoredModel)).one()
    elif model.digest != summary.digest:
        raise name_taken(name)
    annotate(connection, model.id, metadata.over({"dim": summary.dim, **model.params}))
    if built:
        connection.execute(update(StoredModel).filter_by(id=model.id).values(has_vectors=True))
        workspace.db.owner.hold(workspace.store.model(model.digest))
        workspace.store.put_model(built, model.digest)
    return int(model.id)


def annotate(connection: Connection, model_id: int, metadata: Metadata) -> None:
    """Change what a model carries, and have its runs mirrored again."""
    named = select(StoredModel.id).filter_by(name=metadata.group)
    if metadata.group == BUILTIN or (metadata.group and connection.scalar(named)):
        raise named_like_model(metadata.group)
    model = connection.execute(select(StoredModel).filter_by(id=model_id)).one()
    connection.execute(update(StoredModel).filter_by(id=model_id).values(metadata.columns(model)))
    connection.execute(update(Run).filter_by(model_id=model_id).values(mirrored=None))
