"""Checking a whole study before any work starts, and laying out its steps."""

from collections import defaultdict
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import chain, groupby
from pathlib import Path

from tracker.errors import TrackerError
from tracker.storage.models import Groups, model_groups, named_like_group
from tracker.storage.workspace import Workspace
from tracker.table import Table
from tracker.task import ModelTask
from tracker.text.names import validate_choices
from tracker.tracking.requests import model_shapes
from tracker.tracking.studies.file import Grid, Study, find_study, read_study
from tracker.vectors.catalogue import read_catalogue


def list_steps(study: Study) -> Table:
    rows: list[tuple[str, str, str, int | None]] = [("pull", name, "", None) for name in study.pull]
    rows += [(task.kind, task.name, task.summary, 1) for task in chain(*study.stages)]
    for grid in study.grids:
        for model, group in groupby(grid.tasks, lambda task: task.model):
            tasks = list(group)
            datasets = ", ".join({task.dataset: None for task in tasks})
            methods = ", ".join({task.method_label: None for task in tasks})
            what = f"{datasets} x {methods}" if methods else datasets
            rows.append((tasks[0].kind, model, what, len(tasks)))
    rows = list(dict.fromkeys(rows))
    total = f"{sum(row[3] or 0 for row in rows)} runs. Those that have finished are reused."
    return Table(["step", "model", "what", "runs"], rows, study.description, [total])


def make_plan(workspace: Workspace, name: str | Path, corpus: Path | None, seed: int) -> Study:
    """Read a study and check all that can be checked. Nothing is written."""
    path = find_study(name)
    try:
        return _check(workspace, read_study(workspace, path, corpus, seed))
    except TrackerError as error:
        raise TrackerError(f"{path.name}: {error}") from None


def _check(workspace: Workspace, study: Study) -> Study:
    """Go through the steps in order, with the models and groups that each will find."""
    if not (study.pull or study.stages[0] or study.grids):
        raise TrackerError("It has no steps.")
    made = validate_choices("catalogue model", study.pull, read_catalogue())
    shapes = dict.fromkeys(study.pull) | model_shapes(workspace)
    groups = model_groups(workspace, with_vectors=True)
    stages = []
    for stage in _stages(*study.stages):
        stages.append([each for task in stage for each in task.expand(groups)])
        for task in stages[-1]:
            task.check(workspace, shapes)
            models = task.makes(shapes)
            if twice := set(made).intersection(models):
                raise TrackerError(f"Two steps make the model {min(twice)!r}.")
            made += models
            shapes = {**models, **shapes}
            for name in models:
                if name in groups:
                    raise named_like_group(name)
            for name in task.keeps():
                groups.add(name, task.model_group, task.sweep)
            if freed := set(models).difference(task.keeps()):  # an earlier try may have left them
                groups.leave_out(freed)
    grids = [_expanded(grid, groups) for grid in study.grids]
    for grid in grids:
        for evaluation in grid.tasks:
            evaluation.check(workspace, shapes)
    return replace(study, stages=stages, grids=grids)


def _expanded(grid: Grid, groups: Groups) -> Grid:
    """With a task for each model of a group, and each model's tasks together."""
    by_model = defaultdict(list)
    for task in grid.tasks:
        for each in task.expand(groups):
            by_model[each.model].append(each)
    return Grid(grid.title, list(chain(*by_model.values())))


def _stages(tasks: list[ModelTask]) -> list[list[ModelTask]]:
    makers = defaultdict(list)
    for i, task in enumerate(tasks):
        for name in (task.name, task.model_group, task.sweep, *task.makes({})):
            makers[name].append(i)
    needs = ([i for name in task.models for i in makers[name]] for task in tasks)
    order = TopologicalSorter(dict(enumerate(needs)))
    try:
        order.prepare()
    except CycleError as error:
        names = ", ".join(tasks[i].name for i in error.args[1][1:])
        raise TrackerError(f"These models derive from one another: {names}.") from None
    stages = []
    while ready := order.get_ready():
        stages.append([tasks[i] for i in sorted(ready)])
        order.done(*ready)
    return stages
