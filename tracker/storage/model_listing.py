"""`tracker models list`."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Row, select

from tracker.storage.metadata import Param
from tracker.storage.models import BUILTIN, require_models
from tracker.storage.tables import StoredModel
from tracker.storage.workspace import Workspace
from tracker.table import Results, Table
from tracker.text.names import listed


def list_models(
    workspace: Workspace,
    models: Sequence[str] = (),
    *,
    tags: Sequence[str] = (),
    params: Mapping[str, Param | None] | None = None,
) -> Results:
    """The stored models: all, or those named or in a named group, with these tags and params.

    Each param and metric has a column, such as `params.window` and `metrics.loss`.
    """
    notes = []
    if models:
        found = [model for name in listed(models) for model in require_models(workspace, name)]
    else:
        found = workspace.db.rows(select(StoredModel).order_by(StoredModel.id))
        if all(model.name != BUILTIN for model in found):
            notes.append(f"{BUILTIN} is built in and stored on first use.")
    found = [
        model
        for model in found
        if {*listed(tags)} <= {*model.tags}
        and all(model.params.get(key) == value for key, value in (params or {}).items())
    ]
    basics, carried = _basic_columns(found), _carried_columns(found)
    flat = {
        f"{kind}.{key}": [getattr(model, kind).get(key) for model in found]
        for kind in ("params", "metrics")
        for key in {key: None for model in found for key in getattr(model, kind)}
    }
    carried_text = carried | {
        "has_vectors": [None if model.has_vectors else False for model in found],
        "params": [_as_text(model.params, "dim") for model in found],
        "metrics": [_as_text(model.metrics) for model in found],
    }
    in_use = {name: cells for name, cells in carried_text.items() if set(cells) - {None}}
    return Results(_table(basics | carried | flat, notes), [_table(basics | in_use, notes)])


def _basic_columns(models: list[Row[Any]]) -> dict[str, list[Any]]:
    names = {name: name for name in ("name", "words", "dim", "tagged")}
    names |= {"subwords": "has_subwords", "origin": "origin"}
    return {shown: [getattr(model, name) for model in models] for shown, name in names.items()}


def _carried_columns(models: list[Row[Any]]) -> dict[str, list[Any]]:
    return {
        "group": [model.model_group for model in models],
        "step": [model.step for model in models],
        "tags": [", ".join(model.tags) or None for model in models],
        "note": [model.note for model in models],
        "has_vectors": [model.has_vectors for model in models],
    }


def _as_text(values: Mapping[str, Param], *left_out: str) -> str | None:
    return " ".join(f"{key}={v}" for key, v in values.items() if key not in left_out) or None


def _table(columns: dict[str, list[Any]], notes: list[str]) -> Table:
    return Table(list(columns), list(zip(*columns.values(), strict=True)), notes=notes)
