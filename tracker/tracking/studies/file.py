"""A study file, read into tasks. Its tables and keys are the tasks' own kinds and options."""

import json
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import MISSING, dataclass, fields
from itertools import product
from math import prod
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

from pydantic import Field, TypeAdapter, ValidationError

from tracker.errors import TrackerError
from tracker.resources import SEEDS
from tracker.storage.workspace import Workspace
from tracker.task import Evaluation, ModelTask, Task
from tracker.text.names import unknown
from tracker.tracking.requests import grid

BUILTIN = {file.stem: file for file in sorted((SEEDS / "studies").glob("*.toml"))}
MAX_SWEEP = 1000  # models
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
    stages: list[list[ModelTask]]  # once planned, each after those whose models it reads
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
    study = Study(path.stem, tables.get("description", ""), tables.get("pull", []), [[]], [])
    for kind, task in workspace.tasks.items():
        if issubclass(task, ModelTask):
            for name, entry in tables.get(kind, {}).items():
                for point, names in _sweep(f"{kind}.{name}.", name, entry, task):
                    options = _options(f"{kind}.{name}.", point, task, {}, ["name"], seed) | names
                    # A folder, even a mistyped one, must not pass for a name on the hub.
                    encoder = options.get("encoder")
                    if encoder and (path.parent / encoder.split("/")[0]).is_dir():
                        options["encoder"] = str(path.absolute().parent / encoder)
                    if "corpus" in options:
                        options["corpus"] = str(path.parent / options["corpus"])
                    elif corpus and task.needs_corpus:
                        options["corpus"] = str(corpus)
                    study.stages[0].append(task(**options))
        elif issubclass(task, Evaluation):
            for number, entry in enumerate(tables.get(kind, []), 1):
                study.grids.append(_grid(workspace, f"{kind}.{number}.", entry, task, seed))
    return study


def _sweep(
    place: str, name: str, entry: dict[str, Any], task: type[ModelTask]
) -> Iterator[tuple[dict[str, Any], dict[str, str]]]:
    """The entry for each combination of its lists, with the names of that model and its group.

    Models that differ only by their seed are replicates, and share a group.
    """
    entry = {key.replace("-", "_"): value for key, value in entry.items()}
    if "seeds" in entry and "seed" in task.options():
        if "seed" in entry:
            raise TrackerError(f"{place}seeds: give either seed or seeds.")
        seeds = _validated(place, {"seeds": entry.pop("seeds")}, {"seeds": list[int]})
        entry["seed"] = seeds["seeds"]
    holds_list = {
        f.name
        for f in fields(task)
        if any(get_origin(each) in (list, Sequence) for each in (f.type, *get_args(f.type)))
    }
    swept = {
        key: values
        for key, values in entry.items()
        if isinstance(values, list)
        and (key not in holds_list or any(isinstance(value, list) for value in values))
    }
    if not 0 < (size := prod(map(len, swept.values()))) <= MAX_SWEEP:
        raise TrackerError(f"{place[:-1]}: its lists make {size:,} models, not 1 to {MAX_SWEEP:,}.")
    for values in product(*swept.values()):
        point = dict(zip(swept, values, strict=True))
        recipe = "".join(_suffix(key, value) for key, value in point.items() if key != "seed")
        names = {"name": name + recipe, **({"sweep": name} if recipe else {})}
        if "seed" in point or "group" in entry:
            names["group"] = f"{entry.get('group', name)}{recipe}"
        if "seed" in point:
            names["name"] += _suffix("seed", point["seed"])
        yield entry | point, names


def _suffix(key: str, value: object) -> str:
    """`-dim100`, `-window2+0`, `-algorithm-cbow`"""
    text = "+".join(map(str, value)) if isinstance(value, list) else str(value)
    text = text.lower() if isinstance(value, bool) else Path(text).name
    return f"-{key}{text}" if text[:1].isdecimal() else f"-{key}-{text}"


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
