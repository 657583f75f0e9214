"""From what a user asks for to the specs of the runs that answer it."""

from collections.abc import Collection, Sequence
from dataclasses import asdict
from itertools import product
from pathlib import Path
from typing import Any

from sqlalchemy import Row

from tracker.errors import TrackerError
from tracker.storage.datasets import BUILTIN_SUITE, dataset_names, ready_datasets, set_up
from tracker.storage.model_files import ready_model
from tracker.storage.models import check_new_name, model_names
from tracker.storage.workspace import Workspace
from tracker.task import Spec, on
from tracker.tasks.analogies.methods import HONEST_METHODS, METHODS, PAPER_METHODS
from tracker.tasks.analogies.task import AnalogySpec
from tracker.tasks.making.task import DeriveSpec, TrainSpec
from tracker.tasks.probing.settings import CLASSIFIERS, DEFAULT_CLASSIFIERS, Settings
from tracker.tasks.probing.task import ClassifySpec
from tracker.tasks.similarity.task import SimilaritySpec
from tracker.text.names import validate_choices
from tracker.vectors.recipe import Recipe
from tracker.vectors.training.settings import Training

PAPER_TASKS = ["animacy", "transitivity"]


def analogy_specs(
    workspace: Workspace,
    models: Sequence[str],
    methods: Sequence[str],
    suites: Sequence[str],
    seed: int,
    everything: bool = False,
) -> list[Spec]:
    check_seed(seed)
    methods = validate_choices(
        "method", methods or (HONEST_METHODS if everything else PAPER_METHODS), METHODS
    )
    known = dataset_names(workspace, "analogies")
    suites = validate_choices(
        "analogy suite", suites or (known if everything else [BUILTIN_SUITE]), known
    )
    stored = _models(workspace, models, everything)
    return [
        AnalogySpec(*on(model, suite), method, seed if METHODS[method].seeded else 0)
        for model, suite, method in product(stored, ready_datasets(workspace, suites), methods)
    ]


def classify_specs(
    workspace: Workspace,
    models: Sequence[str],
    tasks: Sequence[str],
    classifiers: Sequence[str],
    everything: bool = False,
    **options: Any,
) -> list[Spec]:
    """`options` are those of `Settings`."""
    names = validate_choices("classifier", classifiers or DEFAULT_CLASSIFIERS, CLASSIFIERS)
    grid = [Settings(name, **options) for name in names]
    check_seed(grid[0].seed)
    known = dataset_names(workspace, "labels")
    tasks = validate_choices("task", tasks or (known if everything else PAPER_TASKS), known)
    stored = _models(workspace, models, everything)
    if grid[0].unseen:
        lacking = [model.name for model in stored if not model.has_subwords]
        stored = [model for model in stored if model.has_subwords]
        if lacking and (models or not stored):
            raise no_subwords(lacking)
        if lacking:
            workspace.observer.note(f"Skipped {', '.join(lacking)}: --unseen needs subwords.")
    return [
        ClassifySpec(*on(model, task), **asdict(settings))
        for model, task, settings in product(stored, ready_datasets(workspace, tasks), grid)
    ]


def similarity_specs(
    workspace: Workspace, models: Sequence[str], datasets: Sequence[str], everything: bool = False
) -> list[Spec]:
    datasets = similarity_sets(workspace, datasets)
    stored = _models(workspace, models, everything)
    return [
        SimilaritySpec(*on(*pair)) for pair in product(stored, ready_datasets(workspace, datasets))
    ]


def similarity_sets(workspace: Workspace, names: Sequence[str]) -> list[str]:
    """Those named, or else all."""
    known = dataset_names(workspace, "similarity")
    if not (names or known):
        raise TrackerError(
            "No similarity set is stored: add one with `tracker data import similarity`."
        )
    return validate_choices("similarity set", names or known, known)


def train_spec(workspace: Workspace, name: str, corpus: Path, training: Training) -> TrainSpec:
    from tracker.vectors.training.corpus import check_corpus, corpus_digest

    check_new_name(name)
    digest = corpus_digest(corpus)
    check_corpus(corpus)
    set_up(workspace)
    spec = TrainSpec(name, str(corpus.resolve()), digest, asdict(training))
    spec.prepare(workspace)
    return spec


def derive_spec(
    workspace: Workspace, name: str, parent: str, recipe: Recipe, vocab_of: Sequence[str]
) -> DeriveSpec:
    check_new_name(name)
    others = sorted(validate_choices("model", vocab_of, model_names(workspace)))
    models = [*_models(workspace, [parent]), *(ready_model(workspace, other) for other in others)]
    recipe.check(models[0].words, models[0].dim, models[0].has_output)
    spec = DeriveSpec(name, parent, others, [model.digest for model in models], asdict(recipe))
    spec.prepare(workspace)
    return spec


def no_subwords(models: Collection[str]) -> TrackerError:
    return TrackerError(
        f"--unseen builds vectors from subwords, which {', '.join(models)} lacks: use a fastText "
        "model from a .bin file or a gensim save, or train one with --subwords."
    )


def _models(workspace: Workspace, names: Sequence[str], everything: bool = False) -> list[Row[Any]]:
    known = model_names(workspace)
    if not (names or everything):
        raise TrackerError(f"Name a model with --model, such as {known[0]}, or pass --all.")
    names = validate_choices("model", names or known, known)
    set_up(workspace)
    return [ready_model(workspace, name) for name in names]


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**32:
        raise TrackerError(f"The seed is a number from 0 to {2**32 - 1}, not {seed}.")
