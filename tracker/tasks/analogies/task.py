"""A run of one analogy method on one model and suite."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

from sqlalchemy import Connection, Row, select

from tracker.compute import ComputeContext
from tracker.errors import TrackerError, Unanswerable
from tracker.storage.database import Database
from tracker.storage.datasets import PART_OF, load_dataset, ready_dataset, save_dataset
from tracker.storage.workspace import Workspace
from tracker.table import Table
from tracker.task import Axis, Computation, Evaluation, Metrics, Record, Shapes, resolved
from tracker.tasks.analogies import results, scores
from tracker.tasks.analogies.dataset import BUILTIN_SUITE, Suites
from tracker.tasks.analogies.methods import (
    HONEST_METHODS,
    METHODS,
    PAPER_METHODS,
    Method,
    query_method,
)
from tracker.tasks.analogies.questions import ask
from tracker.tasks.analogies.saving import save_evaluation
from tracker.tasks.analogies.suite import suite_language
from tracker.tasks.analogies.tables import StoredCategory
from tracker.text.keys import matching_rule
from tracker.text.languages import INSTALL_UK, has_dictionary
from tracker.text.names import validate_choices

if TYPE_CHECKING:
    import pandas as pd

    from tracker.analysis.comparison import PairedComparison
    from tracker.analysis.failures import FailureReader
    from tracker.analysis.report.blocks import Block
    from tracker.analysis.selection import FinishedRun

# A suite's language and matching rule, by its digest: a request has many runs on each.
_SUITES: dict[str, tuple[str, str]] = {}


@dataclass(frozen=True, kw_only=True)
class Analogies(Evaluation):
    kind = "analogies"
    libraries = ("numba", "pymorphy3")
    shown = ("strict_accuracy", "accuracy", "coverage")
    dataset_kind = Suites()
    dataset_axis = Axis("suites", "dataset", [BUILTIN_SUITE])
    method_axis = Axis(
        "methods", "method", PAPER_METHODS, HONEST_METHODS, METHODS, "tracker.methods"
    )

    method: str
    seed: int = 0
    categories: Sequence[str] = ()  # or their groups; none means all
    dictionary: str | None = resolved("ru")  # the language that word forms are looked up in
    matching: str = resolved("")

    def find_method(self) -> Method:
        if self.plugin is None:
            return METHODS[self.method]
        if not callable(function := self.plugin.load()):
            raise TrackerError(f"{self.method} is not a function of (a, a_star, b).")
        return query_method(function)

    @property
    def version(self) -> int:
        return self.find_method().version

    @property
    def method_label(self) -> str:
        return self.method

    @property
    def traits(self) -> dict[str, bool]:
        method = self.find_method()
        return super().traits | {
            "pairwise": method.pairwise,
            "leaks": method.leaks,
            "baseline": method.baseline,
            "forms_unchecked": self.dictionary is None,
        }

    def check(self, workspace: Workspace, shapes: Shapes) -> None:
        self.find_method()
        super().check(workspace, shapes)

    def resolve(self, workspace: Workspace) -> Self:
        if self.categories:
            part = _store_part(workspace, self.dataset, self.categories)
            return replace(self, dataset=part, categories=()).resolve(workspace)
        # A method that draws nothing is reused whatever the seed.
        seed = self.seed if self.find_method().seeded else 0
        task = super().resolve(workspace)
        if task.dataset_digest not in _SUITES:
            suite = load_dataset(workspace, task.dataset, task.revision)
            words = self.dataset_kind.words(suite)
            _SUITES[task.dataset_digest] = suite_language(suite), matching_rule(words)
        language, matching = _SUITES[task.dataset_digest]
        dictionary = language if has_dictionary(language) else None
        return replace(task, seed=seed, dictionary=dictionary, matching=matching)

    def check_answerable(self, workspace: Workspace) -> None:
        method = self.find_method()
        for block in ask(*self.inputs(workspace), method.pairwise, method.leaks, self.seed):
            if block.answerable.any():
                return

    @property
    def batch_key(self) -> Hashable:
        """The built-in pairwise methods ask the same questions, and multiply the same vectors."""
        if self.plugin_digest or self.method not in METHODS or not METHODS[self.method].pairwise:
            return None
        return self.seed, self.dictionary

    def prepare(self, workspace: Workspace) -> Computation:
        compute = self.prepare_batch(workspace, [self])
        return lambda context: compute(context)[0]

    @classmethod
    def prepare_batch(cls, workspace: Workspace, tasks: Sequence[Self]) -> Computation:
        first, methods = tasks[0], [task.find_method() for task in tasks]
        (vectors, suite), seed = first.inputs(workspace), first.seed
        if first.dictionary and not has_dictionary(first.dictionary):
            raise TrackerError(f"This worker lacks the Ukrainian dictionary: {INSTALL_UK}.")
        plugin = first.plugin  # sent as it was hashed: a helper may have imported an older version

        def compute(context: ComputeContext) -> list[results.RunResult]:
            from tracker.tasks.analogies.evaluation import evaluate

            solve_by = [query_method(plugin.load())] if plugin else methods
            return evaluate(vectors, suite, solve_by, seed, context)

        return compute

    def save(
        self,
        workspace: Workspace,
        connection: Connection,
        run: Row[Any],
        result: results.RunResult,
    ) -> Metrics:
        summary = save_evaluation(connection, run, result)
        rates = {_metric(run, name): summary[name] for name in results.RATES}
        return rates | {name: summary[name] for name in ("categories", "questions")}

    def record(self, workspace: Workspace, run: Row[Any]) -> Record:
        from tracker.tasks.analogies.samples import category_geometry, failure_sample
        from tracker.text.formats import csv_file

        db = workspace.db
        metrics: dict[str, float | None] = {}
        by_category, geometry = Table.of(self.results(db, [run.id])), category_geometry(db, run.id)
        for table, names in ((by_category, results.RATES), (geometry, results.Shape._fields[1:])):
            rows = {row["category"]: row for row in table.records()}
            for category in (row["category"] for row in by_category.records() if rows):
                scored = rows.get(category, {})
                metrics |= {f"{_metric(run, n)}/{category}": scored.get(n) for n in names}
        tables = {"scores.csv": by_category, "failures_sample.csv": failure_sample(db, run.id)}
        if geometry.rows:
            tables["geometry.csv"] = geometry
        return Record(metrics, {name: csv_file(table) for name, table in tables.items()})

    @classmethod
    def compare(
        cls, workspace: Workspace, runs: Sequence["FinishedRun"], categories: Sequence[str]
    ) -> "PairedComparison":
        from tracker.tasks.analogies.comparison import compare

        return compare(workspace, runs, categories)

    @classmethod
    def report(cls, workspace: Workspace, runs: Sequence["FinishedRun"]) -> list["Block"]:
        from tracker.tasks.analogies.report import report

        return report(workspace, runs)

    @classmethod
    def failures(cls) -> "type[FailureReader] | None":
        from tracker.tasks.analogies.failures import FailedQuestions

        return FailedQuestions

    @classmethod
    def category_groups(cls, db: Database, dataset_id: int) -> dict[str, str | None]:
        query = select(StoredCategory).filter_by(dataset_id=dataset_id).order_by("position")
        return {row.name: row.category_group for row in db.rows(query)}

    @classmethod
    def results(cls, db: Database, run_ids: Sequence[int]) -> "pd.DataFrame":
        """One row for each run and category."""
        return scores.category_scores(db, run_ids)

    @classmethod
    def tables(cls, db: Database, results: "pd.DataFrame") -> list[Table]:
        return scores.accuracy_tables(db, results)


def _metric(run: Row[Any], name: str) -> str:
    """A baseline's metrics have names of their own, so that no ranking of models takes them in."""
    return f"baseline_{name}" if run.traits.get("baseline") else name


def _store_part(workspace: Workspace, suite: str, names: Sequence[str]) -> str:
    """Store some categories as a suite, so that their scores never pass for the whole's."""
    whole = load_dataset(workspace, suite, ready_dataset(workspace, suite).revision)
    known = {name: None for c in whole for name in (c.group, c.name) if name}
    try:
        chosen = validate_choices("category or group", names, known, f"in {suite}")
    except TrackerError as error:  # `--all` goes on to the suites that have it
        raise Unanswerable(str(error)) from None
    part = tuple(c for c in whole if c.name in chosen or c.group in chosen)
    if part == whole:
        return suite
    name = f"{suite}:{'+'.join(name for name in known if name in chosen)}"
    save_dataset(workspace, Analogies.dataset_kind, name, part, PART_OF + suite)
    return name
