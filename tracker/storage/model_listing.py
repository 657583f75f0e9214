"""`tracker models list`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import Row, select

from tracker.storage.metadata import Param
from tracker.storage.models import BUILTIN, require_model, require_models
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
    basic = _basic_columns(found)
    carried: dict[str, list[Any]] = {
        "group": [model.model_group for model in found],
        "step": [model.step for model in found],
        "tags": [", ".join(model.tags) or None for model in found],
        "note": [model.note for model in found],
    }
    has_vectors = {"has_vectors": [model.has_vectors for model in found]}
    for_programs = has_vectors | {
        f"{kind}.{key}": [getattr(model, kind).get(key) for model in found]
        for kind in ("params", "metrics")
        for key in {key: None for model in found for key in getattr(model, kind)}
    }
    for_people: dict[str, list[Any]] = {
        **({} if all(model.has_vectors for model in found) else has_vectors),
        "params": [_as_text(params) for params in _params_without_repeats(found)],
        "metrics": [_as_text(model.metrics) for model in found],
    }
    in_use = {name: cells for name, cells in (carried | for_people).items() if set(cells) - {None}}
    grid = _table(basic | in_use, notes)
    if for_people["params"] != [_as_text(*_params_without_repeats([model])) for model in found]:
        grid = grid.noting("Params that a model shares with the first of its group are left out.")
    return Results(_table(basic | carried | for_programs, notes), [grid])


def describe_model(workspace: Workspace, name: str) -> Table:
    return _table(_basic_columns([require_model(workspace, name)]), [])


def _basic_columns(models: list[Row[Any]]) -> dict[str, list[Any]]:
    names = "name", "words", "dim", "tagged", "has_subwords", "origin"
    return {name.removeprefix("has_"): [getattr(m, name) for m in models] for name in names}


def _params_without_repeats(models: list[Row[Any]]) -> Iterator[dict[str, Param]]:
    """After the first model of a group or a sweep, only what differs from it."""
    firsts: dict[object, Row[Any]] = {}
    for model in models:
        first = firsts.setdefault(model.params.get("sweep", model.model_group) or model.name, model)
        shown = {"dim": model.dim} | ({} if first is model else first.params)
        yield {key: value for key, value in model.params.items() if shown.get(key) != value}


def _as_text(values: Mapping[str, Param]) -> str | None:
    return " ".join(f"{key}={value}" for key, value in values.items()) or None


def _table(columns: dict[str, list[Any]], notes: list[str]) -> Table:
    return Table(list(columns), list(zip(*columns.values(), strict=True)), notes=notes)
