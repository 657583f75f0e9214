"""Checking a whole study before any work starts, and laying out its steps."""

from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import chain, groupby
from pathlib import Path

from tracker.errors import TrackerError
from tracker.storage.models import check_new_name
from tracker.storage.workspace import Workspace
from tracker.table import Table
from tracker.task import ModelTask
from tracker.text.names import validate_choices
from tracker.tracking.requests import model_shapes
from tracker.tracking.studies.file import Study, find_study, read_study
from tracker.vectors.catalogue import read_catalogue


@dataclass(frozen=True)
class Plan:
    study: Study
    stages: list[list[ModelTask]]  # each after those whose models it reads

    def table(self) -> Table:
        rows: list[tuple[str, str, str, int | None]] = []
        rows += [("pull", name, "", None) for name in self.study.pull]
        rows += [(task.kind, task.name, task.summary, 1) for task in chain(*self.stages)]
        for grid in self.study.grids:
            for model, group in groupby(grid.tasks, lambda task: task.model):
                tasks = list(group)
                datasets = ", ".join({task.dataset: None for task in tasks})
                methods = ", ".join({task.method_label: None for task in tasks})
                what = f"{datasets} x {methods}" if methods else datasets
                rows.append((tasks[0].kind, model, what, len(tasks)))
        rows = list(dict.fromkeys(rows))
        total = f"{sum(row[3] or 0 for row in rows)} runs. Those that have finished are reused."
        return Table(["step", "model", "what", "runs"], rows, self.study.description, [total])


def make_plan(workspace: Workspace, name: str | Path, corpus: Path | None, seed: int) -> Plan:
    """Read a study and check all that can be checked. Nothing is written."""
    path = find_study(name)
    try:
        study = read_study(workspace, path, corpus, seed)
        plan = Plan(study, _stages(study.models))
        _check(workspace, plan)
    except TrackerError as error:
        raise TrackerError(f"{path.name}: {error}") from None
    return plan


def _check(workspace: Workspace, plan: Plan) -> None:
    study = plan.study
    made = [*study.pull, *(task.name for task in study.models)]
    if not (made or study.grids):
        raise TrackerError("It has no steps.")
    validate_choices("catalogue model", study.pull, read_catalogue())
    for name in made:
        check_new_name(name)
        if made.count(name) > 1:
            raise TrackerError(f"Two steps make the model {name!r}.")
    shapes = dict.fromkeys(study.pull) | model_shapes(workspace)
    for task in chain(*plan.stages):
        task.check(workspace, shapes)
        shapes = {**task.makes(shapes), **shapes}
    for grid in study.grids:
        for evaluation in grid.tasks:
            evaluation.check(workspace, shapes)


def _stages(tasks: list[ModelTask]) -> list[list[ModelTask]]:
    names = {task.name for task in tasks}
    order = TopologicalSorter({task.name: names.intersection(task.models) for task in tasks})
    try:
        order.prepare()
    except CycleError as error:
        raise TrackerError(
            f"These models derive from one another: {', '.join(error.args[1][1:])}."
        ) from None
    stages = []
    while ready := order.get_ready():
        stages.append([task for task in tasks if task.name in ready])
        order.done(*ready)
    return stages
