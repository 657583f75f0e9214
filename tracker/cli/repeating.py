"""The command line that asks for a stored run again."""

import shlex
from dataclasses import fields
from typing import Any

import typer

from tracker.cli import models, run
from tracker.storage.tables import IN_MEMORY
from tracker.storage.workspace import Workspace
from tracker.table import Table
from tracker.task import Evaluation, Task
from tracker.tracking.listing import describe_run
from tracker.tracking.queue import require_run


def show_run(workspace: Workspace, run_id: int) -> Table:
    """One row with all that is recorded of a run, and the `command` that repeats it, if any."""
    stored, facts = require_run(workspace, run_id), describe_run(workspace, run_id)
    is_repeatable = stored.kind in workspace.tasks and IN_MEMORY not in stored.traits
    command = _command(workspace.task_of(stored)) if is_repeatable else None
    return Table([*facts, "command"], [[*facts.values(), command]])


def _command(task: Task) -> str | None:
    """None if no command can ask for it, as with an option that only Python and studies have."""
    groups: dict[str, Any] = {
        "run": typer.main.get_command(run.app),
        "models": typer.main.get_command(models.app),
    }
    group = next((name for name in groups if task.kind in groups[name].commands), None)
    if group is None:
        return None
    parameters = {each.name: each for each in groups[group].commands[task.kind].params}
    if isinstance(task, Evaluation):
        parameters["model"] = parameters["models"]
        for axis in filter(None, [task.dataset_axis, task.method_axis]):
            parameters[axis.field] = parameters[axis.argument]
    words = ["tracker", group, task.kind]
    for field in fields(task):
        value = getattr(task, field.name)
        if field.name not in task.options() or value in (field.default, []):
            continue
        if parameter := parameters.get(field.name):
            words += _words(parameter, value)
        elif field.name in task.identity_fields():
            return None
    return shlex.join(words)


def _words(parameter: Any, value: object) -> list[str]:
    if parameter.param_type_name == "argument":
        return [str(value)]
    if isinstance(value, bool):
        return [parameter.opts[0] if value else parameter.secondary_opts[0]]
    values = [str(each) for each in value] if isinstance(value, list | tuple) else [str(value)]
    if not parameter.multiple:
        values = [",".join(values)]
    return [word for each in values for word in (parameter.opts[0], each)]
