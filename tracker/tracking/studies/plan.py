"""Checking a whole study before any work starts, and laying out its steps."""

from dataclasses import asdict, dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import select

from tracker.errors import TrackerError
from tracker.storage.datasets import dataset_names
from tracker.storage.models import BUILTIN, check_new_name, model_names, name_taken
from tracker.storage.tables import StoredModel
from tracker.storage.workspace import Workspace
from tracker.table import Table
from tracker.tasks.analogies.methods import METHODS
from tracker.tasks.probing.settings import Settings
from tracker.tasks.requests import no_subwords, similarity_sets
from tracker.text.names import validate_choices
from tracker.tracking.studies.file import (
    Analogies,
    Classify,
    Similarity,
    Study,
    find_study,
    read_study,
)
from tracker.vectors.catalogue import read_catalogue
from tracker.vectors.limits import MAX_WORDS
from tracker.vectors.training.corpus import check_corpus


@dataclass(frozen=True)
class Plan:
    name: str
    study: Study
    corpora: dict[str, Path]  # by the model trained on it
    stages: list[list[str]]  # models to train or derive, each after those it needs

    def table(self) -> Table:
        study = self.study
        rows: list[tuple[str, str, str, int | None]] = [
            ("pull", name, "", None) for name in study.pull
        ]
        for name in (name for stage in self.stages for name in stage):
            if name in study.train:
                rows.append(("train", name, f"on {self.corpora[name].name}", 1))
            else:
                rows.append(("derive", name, f"from {study.derive[name].parent}", 1))
        for grid in study.grids:
            datasets, variants = axes(grid)
            what = " x ".join(", ".join(axis) for axis in (datasets, variants) if axis)
            what += ", unseen" * (isinstance(grid, Classify) and grid.unseen)
            runs = len(datasets) * max(1, len(variants))
            rows += [(kind_of(grid), model, what, runs) for model in grid.models]
        rows = list(dict.fromkeys(rows))
        total = f"{sum(row[3] or 0 for row in rows)} runs. Those that have finished are reused."
        return Table(["step", "model", "what", "runs"], rows, study.description, [total])


def kind_of(grid: Analogies | Classify | Similarity) -> str:
    return type(grid).__name__.lower()


def axes(grid: Analogies | Classify | Similarity) -> tuple[list[str], list[str]]:
    """A grid's datasets, and its methods or classifiers."""
    if isinstance(grid, Analogies):
        return grid.suites, grid.methods
    return (grid.tasks, grid.classifiers) if isinstance(grid, Classify) else (grid.datasets, [])


def make_plan(workspace: Workspace, name: str | Path, corpus: Path | None) -> Plan:
    """Read a study and check all that can be checked. Nothing is written."""
    path = find_study(name)
    study = read_study(path)
    try:
        named = [
            grid.model_copy(update={"datasets": similarity_sets(workspace, grid.datasets)})
            for grid in study.similarity
        ]
        study = study.model_copy(update={"similarity": named})
        _check_names(workspace, study)
        stages = _stages(study)
        _check_abilities(workspace, study)
        corpora = {model: _corpus(path, step.corpus, corpus) for model, step in study.train.items()}
    except TrackerError as error:
        raise TrackerError(f"{path.name}: {error}") from None
    for each in set(corpora.values()):
        check_corpus(each)
    return Plan(path.stem, study, corpora, stages)


def _corpus(study: Path, own: str | None, default: Path | None) -> Path:
    if own:
        return study.parent / own
    if default is None:
        raise TrackerError("It trains models: give their corpus with --corpus PATH.")
    return default


def _check_names(workspace: Workspace, study: Study) -> None:
    made = [
        *validate_choices("catalogue model", study.pull, read_catalogue()),
        *study.train,
        *study.derive,
    ]
    if not (made or study.grids):
        raise TrackerError("It has no steps.")
    for name in made:
        check_new_name(name)
        if made.count(name) > 1:
            raise TrackerError(f"Two steps make the model {name!r}.")
    models = [*model_names(workspace), *made]
    for step in study.derive.values():
        validate_choices("model", [step.parent, *step.vocab_of], models)
    for grid in study.grids:
        validate_choices("model", grid.models, models)
        kind = "labels" if isinstance(grid, Classify) else kind_of(grid)
        validate_choices(f"dataset of {kind}", axes(grid)[0], dataset_names(workspace, kind))
    for grid in study.analogies:
        validate_choices("method", grid.methods, METHODS)
    for grid in study.classify:
        for classifier in grid.classifiers:
            Settings(classifier, grid.features)


def _stages(study: Study) -> list[list[str]]:
    needs = {name: set[str]() for name in study.train}
    needs |= {name: {step.parent, *step.vocab_of} for name, step in study.derive.items()}
    order = TopologicalSorter({name: others & set(needs) for name, others in needs.items()})
    try:
        order.prepare()
    except CycleError as error:
        raise TrackerError(
            f"These models derive from one another: {', '.join(error.args[1][1:])}."
        ) from None
    stages = []
    while ready := order.get_ready():
        stages.append([name for name in needs if name in ready])
        order.done(*ready)
    return stages


class _Abilities(NamedTuple):
    words: int  # at most
    dim: int
    has_output: bool
    has_subwords: bool


def _check_abilities(workspace: Workspace, study: Study) -> None:
    """Refuse taken names, and what a stored or trained model will not have."""

    def foreseen(name: str) -> _Abilities | None:
        if new := study.train.get(name):
            return _Abilities(MAX_WORDS, new.options.dim, True, new.options.subwords)
        if name == BUILTIN:
            return _Abilities(MAX_WORDS, 300, has_output=False, has_subwords=False)
        if model := stored.get(name):
            return _Abilities(model.words, model.dim, model.has_output, model.has_subwords)
        return None

    stored = {model.name: model for model in workspace.db.peek(select(StoredModel))}
    for name in stored.keys() & {*study.train, *study.derive}:
        step = study.train.get(name) or study.derive[name]
        recipe = stored[name].details.get("recipe", {})
        made_by = recipe.get("training") or recipe.get("recipe") or {}
        if made_by | {"seed": None} != asdict(step.options) | {"seed": None}:
            raise name_taken(name)

    for derived in study.derive.values():
        if parent := foreseen(derived.parent):
            derived.options.check(parent.words, parent.dim, parent.has_output)
    for name in (name for grid in study.classify if grid.unseen for name in grid.models):
        if (model := foreseen(name)) and not model.has_subwords:
            raise no_subwords([name])
