"""Details of one run, current or superseded, for MLflow's artifacts."""

from sqlalchemy import select

from tracker.analysis.selection import finished_run
from tracker.storage.database import Database
from tracker.table import Table
from tracker.tasks.analogies.failures import FailedQuestions
from tracker.tasks.analogies.results import Shape
from tracker.tasks.analogies.tables import CategoryGeometry, StoredCategory

SAMPLE = 300


def failure_sample(db: Database, run_id: int) -> Table:
    """Some of a run's failed questions, from all over its categories, with the words first."""
    failed = FailedQuestions(db, [finished_run(db, run_id)]).listed(SAMPLE)
    words = ["a", "a_star", "b", "expected", "predicted", "outcome", "expected_rank", "category"]
    return Table.of(failed[[*words, *failed.columns.drop(words)]])


def category_geometry(db: Database, run_id: int) -> Table:
    measures = (getattr(CategoryGeometry, name) for name in Shape._fields)
    return db.table(
        select(StoredCategory.name.label("category"), *measures)
        .join(StoredCategory, StoredCategory.id == CategoryGeometry.category_id)
        .where(CategoryGeometry.run_id == run_id)
        .order_by(StoredCategory.position)
    )
