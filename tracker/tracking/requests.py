"""From what a user asks for to the tasks that answer it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import product
from typing import Any

from sqlalchemy import select

from tracker.errors import TrackerError, Unanswerable
from tracker.plugins import add_plugin
from tracker.storage.datasets import dataset_names, set_up
from tracker.storage.models import BUILTIN, expand_groups, model_groups
from tracker.storage.tables import Run, StoredModel
from tracker.storage.workspace import Workspace
from tracker.table import Results
from tracker.task import Axis, Evaluation, ModelShape, ModelTask, Task
from tracker.text.names import listed, validate_choices
from tracker.tracking.launching import launch

BUILTIN_SHAPE = ModelShape(250_002, 300, has_output=False, has_subwords=False)


def evaluate(
    workspace: Workspace,
    /,
    task: type[Evaluation],
    models: Sequence[str] = (),
    datasets: Sequence[str] = (),
    methods: Any = (),
    *,
    all: bool = False,
    enqueue_only: bool = False,
    **options: Any,
) -> Results:
    """Run every combination of the models, datasets and methods.

    `all` means every value of each axis that is not named, skipping what a model cannot answer.
    Otherwise `models` is needed, and the other axes have their defaults.
    """
    if not (models or all):
        raise TrackerError(f"Name a model with --model, such as {BUILTIN}, or pass --all.")
    shapes = _open(workspace)
    names = expand_groups(models, model_groups(workspace, with_vectors=True))
    tasks = grid(
        workspace, task, names or _with_vectors(workspace), datasets, methods, all, options
    )
    skipped: dict[str, dict[str, None]] = defaultdict(dict)  # the models, by dataset and cause

    def apply(step: Callable[[Evaluation], Evaluation | None], *, may_skip: bool) -> None:
        """Take each task through a step, which may give another in its place."""
        passed = []
        for each in tasks:
            try:
                passed.append(step(each) or each)
            except Unanswerable as cause:
                if not may_skip:
                    raise
                skipped[f"{each.dataset}: {str(cause).rstrip('.')}."][each.model] = None
        if not passed:
            raise Unanswerable(f"Nothing can be run. {_skip_notes(skipped)[0]}")
        tasks[:] = passed

    apply(lambda each: each.check(workspace, shapes), may_skip=not models)
    set_up(workspace)
    apply(lambda each: each.resolve(workspace), may_skip=all and not datasets)
    if all and not (models and datasets):
        apply(_answerability_check(workspace), may_skip=True)
    for line in _skip_notes(skipped):
        workspace.observer.note(line)
    return launch(workspace, tasks, enqueue_only=enqueue_only)


def make_model(
    workspace: Workspace, task: type[ModelTask], *, enqueue_only: bool = False, **options: Any
) -> Results:
    """Run a task that makes a model: once, or for each model of a group that it reads."""
    _check_options(task, options)
    asked, shapes = task(**options), _open(workspace)
    tasks = asked.expand(model_groups(workspace, with_vectors=True))
    for each in tasks:
        each.check(workspace, shapes)
    set_up(workspace)
    return launch(workspace, [each.resolve(workspace) for each in tasks], enqueue_only=enqueue_only)


def grid(
    workspace: Workspace,
    task: type[Evaluation],
    models: Sequence[str],
    datasets: Sequence[str],
    methods: Any,
    everything: bool,
    options: dict[str, Any],
) -> list[Evaluation]:
    """A task for each combination. An axis with no values named takes its default."""
    _check_options(task, options)
    if not datasets and not everything:
        datasets = task.dataset_axis.default
    datasets = datasets or dataset_names(workspace, kind := task.dataset_kind, parts=False)
    if not datasets:
        raise TrackerError(
            f"No {kind.noun} is stored: add one with `tracker data import {kind.name}`."
        )
    variants = _methods(task.method_axis, methods, everything)
    combinations = product(dict.fromkeys(listed(models)), dict.fromkeys(listed(datasets)), variants)
    return [
        task(model=model, dataset=dataset, **method, **options)
        for model, dataset, method in combinations
    ]


def _methods(axis: Axis | None, methods: Any, everything: bool) -> list[dict[str, Any]]:
    """The fields that select each method. It is a name, or code, which a dict may name."""
    if axis is None:
        return [{}]
    if not isinstance(methods, Mapping):
        several = methods if isinstance(methods, list | tuple | set) else [methods]
        several = [each for each in several if each is not None]
        named = [(None, m) for m in several or (axis.everything if everything else axis.default)]
    else:
        named = list(methods.items())
    digests: dict[str, str] = {}
    for name, method in named:
        if isinstance(method, str) or not axis.entry_points:
            digests[method] = ""
            continue
        plugin = add_plugin(method, name, axis.builtin)
        if digests.setdefault(plugin.name, plugin.digest) != plugin.digest:
            raise TrackerError(
                f"Two {axis.argument} are named {plugin.name}: name each, as in {{'mine': ...}}."
            )
    return [{axis.field: name, "plugin_digest": digest} for name, digest in digests.items()]


def model_shapes(workspace: Workspace) -> dict[str, ModelShape | None]:
    """The stored models, and the built-in one."""
    m = StoredModel
    query = select(m.name, m.words, m.dim, m.has_output, m.has_subwords).order_by(m.id)
    stored = {name: ModelShape(*shape) for name, *shape in workspace.db.peek(query)}
    return {BUILTIN: BUILTIN_SHAPE, **stored}


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**32:
        raise TrackerError(f"The seed is a number from 0 to {2**32 - 1}, not {seed}.")


def _open(workspace: Workspace) -> dict[str, ModelShape | None]:
    """An older database is migrated now, but a missing one is made only for a sound request."""
    if workspace.db.exists():
        set_up(workspace)
    return model_shapes(workspace)


def _with_vectors(workspace: Workspace) -> list[str]:
    query = select(StoredModel.name).where(StoredModel.has_vectors).order_by(StoredModel.id)
    return [BUILTIN, *(name for (name,) in workspace.db.peek(query))]


def _check_options(task: type[Task], options: dict[str, Any]) -> None:
    validate_choices("option", options, task.options())
    check_seed(options.get("seed", 0))


def _skip_notes(skipped: Mapping[str, Collection[str]]) -> list[str]:
    return [f"Skipped {', '.join(models)} on {why}" for why, models in skipped.items()]


def _answerability_check(workspace: Workspace) -> Callable[[Evaluation], None]:
    """`check_answerable`, asked once for like runs, and never for one that will be reused."""
    finished = workspace.db.rows(select(Run.identity).filter_by(status="finished"))
    reused = {run.identity for run in finished}
    errors: dict[tuple[object, ...], TrackerError | None] = {}

    def check(task: Evaluation) -> None:
        key = task.model, task.dataset, *task.traits.items()
        if key not in errors and task.identity() not in reused:
            errors[key] = None
            try:
                task.check_answerable(workspace)
            except TrackerError as error:
                errors[key] = error
        # Any other error fails its own run later, and the others finish.
        if isinstance(cause := errors.get(key), Unanswerable):
            raise cause

    return check
