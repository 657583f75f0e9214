"""Working through a study in stages, each enqueued once its models exist."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from sqlalchemy import select

from tracker.errors import TrackerError
from tracker.storage.datasets import set_up
from tracker.storage.model_files import pull_model
from tracker.storage.tables import Run, StudyRun
from tracker.storage.workspace import Workspace
from tracker.table import Table
from tracker.task import Spec
from tracker.tasks import requests
from tracker.tracking import queue
from tracker.tracking.batch import Batch, failures, results, work_off
from tracker.tracking.listing import runs_table
from tracker.tracking.studies.file import Analogies, Classify, Similarity
from tracker.tracking.studies.plan import Plan, kind_of, make_plan


def run_study(
    workspace: Workspace,
    study: str | Path,
    *,
    corpus: str | Path | None = None,
    seed: int = 0,
    dry_run: bool = False,
    enqueue_only: bool = False,
) -> Batch:
    """Run a study file or a built-in study. Running it again resumes it."""
    requests.check_seed(seed)
    plan = make_plan(workspace, study, Path(corpus) if corpus else None)
    if dry_run:
        return Batch.of(plan.table())
    set_up(workspace)
    return _Progress(workspace, plan, seed, enqueue_only).run()


@dataclass
class _Progress:
    workspace: Workspace
    plan: Plan
    seed: int
    enqueue_only: bool
    missing: set[str] = field(default_factory=set)  # models that failed, or are still in the queue
    failures: list[str] = field(default_factory=list)

    def run(self) -> Batch:
        workspace, study = self.workspace, self.plan.study
        for name in study.pull:
            try:
                pull_model(workspace, name)
            except (TrackerError, OSError) as error:
                self.failures.append(f"{name}: {error}")
                self.missing.add(name)
        for stage in self.plan.stages:
            self._make(stage)
        tables: dict[tuple[str, str], list[int]] = defaultdict(list)
        for grid in study.grids:
            for model in grid.models:
                ids = self._enqueue(model, [model], partial(self._evaluations, grid, model))
                tables[kind_of(grid), grid.title] += ids
        self._finish(list({run_id: None for ids in tables.values() for run_id in ids}))
        if self.missing:
            workspace.observer.note(
                f"Steps that need {', '.join(sorted(self.missing))} wait: run the study again "
                "once those models can be had."
            )
        members = select(StudyRun.run_id).filter_by(study=self.plan.name)
        listing = runs_table(workspace, Run.id.in_(members))
        if self.enqueue_only or not tables:
            return Batch.of(listing, self.failures)
        return self._results(tables)

    def _make(self, names: list[str]) -> None:
        study, made = self.plan.study, {}
        for name in names:
            step = study.derive.get(name)
            needs = [step.parent, *step.vocab_of] if step else []
            made[name] = self._enqueue(name, needs, partial(self._making, name))
        self._finish([run_id for ids in made.values() for run_id in ids])
        for name, ids in made.items():
            if not ids or queue.require_run(self.workspace, ids[0]).status != "finished":
                self.missing.add(name)

    def _enqueue(
        self, name: str, needs: list[str], specs: Callable[[], Sequence[Spec]]
    ) -> list[int]:
        if self.missing.isdisjoint(needs):
            try:
                return queue.enqueue(self.workspace, specs(), self.plan.name)
            except (TrackerError, OSError) as error:
                self.failures.append(f"{name}: {error}")
        return []

    def _finish(self, run_ids: list[int]) -> None:
        if not self.enqueue_only:
            work_off(self.workspace, run_ids)
            self.failures += failures(self.workspace, run_ids)

    def _making(self, name: str) -> list[Spec]:
        if step := self.plan.study.derive.get(name):
            return [
                requests.derive_spec(self.workspace, name, step.parent, step.options, step.vocab_of)
            ]
        training = self.plan.study.train[name].options
        training = replace(training, seed=training.seed + self.seed)
        return [requests.train_spec(self.workspace, name, self.plan.corpora[name], training)]

    def _evaluations(self, grid: Analogies | Classify | Similarity, model: str) -> list[Spec]:
        workspace, seed = self.workspace, self.seed
        if isinstance(grid, Analogies):
            return requests.analogy_specs(workspace, [model], grid.methods, grid.suites, seed)
        if isinstance(grid, Similarity):
            return requests.similarity_specs(workspace, [model], grid.datasets)
        options = grid.model_dump(include={"features", "unseen", "keep"})
        return requests.classify_specs(
            workspace, [model], grid.tasks, grid.classifiers, seed=seed, **options
        )

    def _results(self, tables: dict[tuple[str, str], list[int]]) -> Batch:
        """All tables' rows under one set of columns, and each table for reading."""
        records, grids = [], []
        for (kind, title), run_ids in tables.items():
            batch = results(self.workspace, kind, list(dict.fromkeys(run_ids)))
            records += [{"table": title, "kind": kind} | row for row in batch.rows.records()]
            grids += [
                replace(g, title=". ".join(filter(None, [title, g.title]))) for g in batch.grids
            ]
        columns = list({column: None for row in records for column in row})
        return Batch(
            Table(columns, [list(map(row.get, columns)) for row in records]), grids, self.failures
        )
