"""One suite's current runs, as the rows and columns that its figures share."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Row, select

from tracker.analysis.remarks import category_label
from tracker.analysis.selection import FinishedRun
from tracker.storage.database import Database
from tracker.storage.tables import StoredModel
from tracker.tasks.analogies.tables import StoredCategory
from tracker.tasks.scores import analogy_scores

MOST_ROWS = 40  # categories in a figure


@dataclass(frozen=True)
class SuiteRuns:
    name: str
    dataset_id: int
    categories: Sequence[Row[Any]]
    models: Sequence[str]
    methods: Sequence[str]
    runs: dict[tuple[str, str], FinishedRun]  # by model and method
    scores: dict[tuple[str, str], dict[str, dict[str, Any]]]  # the same, then by category

    @property
    def drawn(self) -> Sequence[Row[Any]]:
        return self.categories[:MOST_ROWS]

    @property
    def labels(self) -> list[str]:
        return [category_label(category.name, category.title) for category in self.drawn]

    @property
    def cut(self) -> list[str]:
        """A note for figures that leave categories out."""
        return cut_note(MOST_ROWS, len(self.categories), "categories")

    def models_with(self, *methods: str) -> list[str]:
        return [m for m in self.models if all((m, method) in self.scores for method in methods)]


def cut_note(most: int, count: int, things: str) -> list[str]:
    return [f"Only the first {most} of {count:,} {things} are drawn."] if count > most else []


def suite_runs(db: Database, runs: Sequence[FinishedRun]) -> SuiteRuns:
    """From the runs on one revision of a suite."""
    scores: dict[tuple[str, str], dict[str, dict[str, Any]]] = defaultdict(dict)
    for row in analogy_scores(db, [run.run_id for run in runs]).records():
        scores[row["model"], row["method"]][row["category"]] = row
    categories = select(StoredCategory).filter_by(dataset_id=runs[0].dataset_id)
    models = db.rows(select(StoredModel.name).order_by(StoredModel.id))
    return SuiteRuns(
        runs[0].dataset,
        runs[0].dataset_id,
        db.rows(categories.order_by(StoredCategory.position)),
        [name for (name,) in models if any(run.model == name for run in runs)],
        list(dict.fromkeys(run.method for run in runs)),
        {(run.model, run.method): run for run in runs},
        dict(scores),
    )
