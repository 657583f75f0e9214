"""Working through a study in stages, each enqueued once its models exist."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

from sqlalchemy import select

from tracker.errors import TrackerError
from tracker.storage.datasets import set_up
from tracker.storage.model_files import pull_model
from tracker.storage.tables import Run, StudyRun
from tracker.storage.workspace import Workspace
from tracker.table import Results, Table
from tracker.task import ModelTask, Task
from tracker.tracking import queue
from tracker.tracking.launching import failures, follow_up, results, work_off
from tracker.tracking.listing import runs_table
from tracker.tracking.requests import check_seed
from tracker.tracking.studies.file import Study
from tracker.tracking.studies.plan import list_steps, make_plan


def run_study(
    workspace: Workspace,
    study: str | Path,
    *,
    corpus: str | Path | None = None,
    seed: int = 0,
    dry_run: bool = False,
    enqueue_only: bool = False,
) -> Results:
    """Run a study file or a built-in study. Running it again resumes it."""
    check_seed(seed)
    if workspace.db.exists() and dry_run:
        workspace.db.rows(select(1))  # says so if it needs an upgrade
    elif workspace.db.exists():
        set_up(workspace)
    plan = make_plan(workspace, study, Path(corpus) if corpus else None, seed)
    if dry_run:
        return Results(steps := list_steps(plan), [steps])
    set_up(workspace)
    return _StudyRunner(workspace, plan, enqueue_only).run()


@dataclass
class _StudyRunner:
    workspace: Workspace
    study: Study
    enqueue_only: bool
    missing: set[str] = field(default_factory=set)  # models that failed, or are still in the queue
    failures: list[str] = field(default_factory=list)

    def run(self) -> Results:
        workspace, study = self.workspace, self.study
        for name in study.pull:
            try:
                pull_model(workspace, name)
            except (TrackerError, OSError) as error:
                self.failures.append(f"{name}: {error}")
                self.missing.add(name)
        for stage in study.stages:
            self._make(stage)
        tables: dict[tuple[str, str], list[int]] = defaultdict(list)
        for grid in study.grids:
            for model, tasks in groupby(grid.tasks, lambda task: task.model):
                tables[grid.tasks[0].kind, grid.title] += self._enqueue(model, list(tasks))
        self._finish([run_id for ids in tables.values() for run_id in ids])
        if self.missing:
            workspace.observer.note(
                f"Steps that need {', '.join(sorted(self.missing))} wait: run the study again "
                "once those models can be had."
            )
        if self.enqueue_only or not tables:
            members = select(StudyRun.run_id).filter_by(study=study.name)
            runs = runs_table(workspace, Run.id.in_(members))
            return Results(runs, [runs], self.failures)
        return self._results(tables)

    def _make(self, tasks: list[ModelTask]) -> None:
        runs = [self._enqueue(task.name, [task]) for task in tasks]
        self._finish([run_id for ids in runs for run_id in ids])
        for task, ids in zip(tasks, runs, strict=True):
            if not ids or failures(self.workspace, ids):
                self.missing.update(task.makes({}))
            elif not self.enqueue_only:
                self.failures += follow_up(self.workspace, {ids[0]: task})

    def _enqueue(self, model: str, tasks: Sequence[Task]) -> list[int]:
        if self.missing.isdisjoint(tasks[0].models):
            try:
                resolved = [task.resolve(self.workspace) for task in tasks]
                return queue.enqueue(self.workspace, resolved, self.study.name)
            except (TrackerError, OSError) as error:
                self.failures.append(f"{model}: {error}")
        return []

    def _finish(self, run_ids: list[int]) -> None:
        if not self.enqueue_only:
            work_off(self.workspace, run_ids)
            self.failures += failures(self.workspace, run_ids)

    def _results(self, tables: dict[tuple[str, str], list[int]]) -> Results:
        """All tables' rows under one set of columns, and each table for reading."""
        records, grids = [], []
        for (kind, title), run_ids in tables.items():
            found = results(self.workspace, self.workspace.tasks[kind], run_ids)
            records += [{"table": title, "kind": kind} | row for row in found.rows.records()]
            grids += [
                replace(g, title=". ".join(filter(None, [title, g.title]))) for g in found.grids
            ]
        columns = list({column: None for row in records for column in row})
        return Results(
            Table(columns, [list(map(row.get, columns)) for row in records]), grids, self.failures
        )
