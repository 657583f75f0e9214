"""A study file, read into tasks. Its tables and keys are the tasks' own kinds and options."""

import json
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, dataclass, fields
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from tracker.errors import TrackerError
from tracker.resources import SEEDS
from tracker.storage.workspace import Workspace
from tracker.task import Evaluation, ModelTask, Task
from tracker.text.names import unknown
from tracker.tracking.requests import grid

BUILTIN = {file.stem: file for file in sorted((SEEDS / "studies").glob("*.toml"))}
Names = Annotated[list[str], Field(min_length=1)]


@dataclass(frozen=True)
class Grid:
    """One `[[kind]]` table. Those of one kind and title are printed together."""

    title: str
    tasks: list[Evaluation]


@dataclass(frozen=True)
class Study:
    name: str
    description: str
    pull: list[str]
    models: list[ModelTask]
    grids: list[Grid]


def find_study(name: str | Path) -> Path:
    if Path(name).is_file():
        return Path(name)
    if str(name) in BUILTIN:
        return BUILTIN[str(name)]
    raise unknown("study file or built-in study", str(name), BUILTIN)


def read_study(workspace: Workspace, path: Path, corpus: Path | None, seed: int) -> Study:
    """`corpus` is for the steps that name none. `seed` is added to each step's own."""
    try:
        text = tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise TrackerError(str(error)) from None
    types: dict[str, Any] = {"description": str, "pull": list[str]}
    for kind, task in workspace.tasks.items():
        types[kind] = dict[str, dict[str, Any]] if issubclass(task, ModelTask) else list[Any]
    tables = _validated("", text, types)
    study = Study(path.stem, tables.get("description", ""), tables.get("pull", []), [], [])
    for kind, task in workspace.tasks.items():
        if issubclass(task, ModelTask):
            for name, entry in tables.get(kind, {}).items():
                options = _options(f"{kind}.{name}.", entry, task, {}, ["name"], seed)
                if "corpus" in options:
                    options["corpus"] = str(path.parent / options["corpus"])
                elif corpus and task.needs_corpus:
                    options["corpus"] = str(corpus)
                study.models.append(task(name=name, **options))
        elif issubclass(task, Evaluation):
            for number, entry in enumerate(tables.get(kind, []), 1):
                study.grids.append(_grid(workspace, f"{kind}.{number}.", entry, task, seed))
    return study


def _grid(workspace: Workspace, place: str, entry: Any, task: type[Evaluation], seed: int) -> Grid:
    axes = [axis for axis in (task.dataset_axis, task.method_axis) if axis]
    lists = {"title": str, "models": Names} | {
        axis.argument: Names if axis.default else list[str] for axis in axes
    }
    options = _options(place, entry, task, lists, ["model", *(axis.field for axis in axes)], seed)
    if "models" not in options:
        raise TrackerError(f"{place}models: this key is needed.")
    title, models = options.pop("title", ""), options.pop("models")
    datasets = options.pop(task.dataset_axis.argument, ())
    methods = options.pop(task.method_axis.argument, ()) if task.method_axis else ()
    return Grid(title, grid(workspace, task, models, datasets, methods, False, options))


def _options(
    place: str,
    entry: Any,
    task: type[Task],
    other_keys: Mapping[str, Any],
    given_otherwise: Sequence[str],
    seed: int,
) -> dict[str, Any]:
    """An entry's values by the names of the task's fields, with any `other_keys`."""
    by_key = {
        field.metadata.get("key", field.name): field
        for field in fields(task)
        if field.name in task.options() and field.name not in given_otherwise
    }
    values = _validated(place, entry, {key: f.type for key, f in by_key.items()} | {**other_keys})
    for key, field in by_key.items():
        if key in values:
            values[field.name] = values.pop(key)
        elif field.default is MISSING:
            raise TrackerError(f"{place}{key}: this key is needed.")
    if "seed" in by_key:
        values["seed"] = values.get("seed", 0) + seed
    return values


def _validated(place: str, table: Any, types: Mapping[str, Any]) -> dict[str, Any]:
    """A table whose keys, spelt with - or _, all have values of these types."""
    if not isinstance(table, dict):
        raise TrackerError(f"{place.rstrip('.')}: this must be a table.")
    values = {}
    for written, value in table.items():
        if (key := written.replace("-", "_")) not in types:
            raise TrackerError(f"{place}{written}: there is no such key.")
        try:
            text = json.dumps(value, default=str)
            values[key] = TypeAdapter(types[key]).validate_json(text, strict=True)
        except ValidationError as error:
            raise TrackerError(f"{place}{written}: {error.errors()[0]['msg'].lower()}.") from None
    return values
