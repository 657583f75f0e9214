"""The `run` commands as functions.

`all` means every value of each axis that is not named, skipping what a model cannot answer.
Otherwise `models` is needed, and the other axes default to the papers' choices.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tracker.storage.workspace import Workspace
from tracker.task import Spec
from tracker.tasks import requests
from tracker.tracking.batch import Batch, answerable, launch
from tracker.vectors.recipe import Matrix, Recipe
from tracker.vectors.training.settings import Training


def run_analogies(
    workspace: Workspace,
    models: Sequence[str] = (),
    methods: Sequence[str] = (),
    suites: Sequence[str] = (),
    *,
    all: bool = False,
    seed: int = 0,
    enqueue_only: bool = False,
) -> Batch:
    """Answer analogy suites. Gives one row for each run and category."""
    specs = requests.analogy_specs(workspace, models, methods, suites, seed, all)
    return _evaluate(workspace, specs, all and not (models and suites), enqueue_only)


def run_classify(
    workspace: Workspace,
    models: Sequence[str] = (),
    tasks: Sequence[str] = (),
    classifiers: Sequence[str] = (),
    *,
    all: bool = False,
    features: str = "vectors",
    unseen: bool = False,
    seed: int = 0,
    enqueue_only: bool = False,
) -> Batch:
    """Predict labels from vectors, by cross-validation. Gives one row a run."""
    specs = requests.classify_specs(
        workspace, models, tasks, classifiers, all, features=features, unseen=unseen, seed=seed
    )
    return _evaluate(workspace, specs, all and not (models and tasks), enqueue_only)


def run_similarity(
    workspace: Workspace,
    models: Sequence[str] = (),
    datasets: Sequence[str] = (),
    *,
    all: bool = False,
    enqueue_only: bool = False,
) -> Batch:
    """Correlate cosines with people's ratings. Gives one row a run."""
    specs = requests.similarity_specs(workspace, models, datasets, all)
    return _evaluate(workspace, specs, all and not (models and datasets), enqueue_only)


def train_model(
    workspace: Workspace,
    /,
    name: str,
    corpus: str | Path,
    *,
    enqueue_only: bool = False,
    **training: Any,
) -> Batch:
    """Train word2vec or fastText on a corpus. `training` takes the fields of `Training`."""
    spec = requests.train_spec(workspace, name, Path(corpus), Training(**training))
    return launch(workspace, [spec], enqueue_only=enqueue_only)


def derive_model(
    workspace: Workspace,
    name: str,
    parent: str,
    *,
    drop_components: int = 0,
    matrix: Matrix = "in",
    top: int | None = None,
    vocab_of: Sequence[str] = (),
    pool_lemmas: bool = False,
) -> Batch:
    """Make a model from another. Asking again repairs one whose files are damaged."""
    recipe = Recipe(drop_components, matrix, top, pool_lemmas)
    spec = requests.derive_spec(workspace, name, parent, recipe, vocab_of)
    return launch(workspace, [spec], enqueue_only=False)


def _evaluate(workspace: Workspace, specs: list[Spec], may_skip: bool, enqueue_only: bool) -> Batch:
    specs = answerable(workspace, specs) if may_skip else specs
    return launch(workspace, specs, enqueue_only=enqueue_only)
