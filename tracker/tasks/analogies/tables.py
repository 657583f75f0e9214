"""Analogy suites and the results of analogy runs."""

from typing import Annotated

from sqlalchemy import CheckConstraint, ForeignKeyConstraint, SmallInteger, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from tracker.storage.tables import CLUSTERED, Base, Key, RunKey, owned_by

CategoryKey = Annotated[int, mapped_column(owned_by("categories.id"), primary_key=True)]


def _of_result() -> ForeignKeyConstraint:
    # One reference covers both run and category: Postgres checks each for every row it copies.
    return ForeignKeyConstraint(
        ["run_id", "category_id"],
        ["analogy_results.run_id", "analogy_results.category_id"],
        ondelete="CASCADE",
    )


class StoredCategory(Base):
    __tablename__ = "categories"
    __table_args__ = (
        UniqueConstraint("dataset_id", "position"),
        UniqueConstraint("name", "dataset_id"),
    )

    id: Mapped[Key]
    dataset_id: Mapped[int] = mapped_column(owned_by("datasets.id"))
    position: Mapped[int]
    name: Mapped[str]
    title: Mapped[str]
    needs_forms: Mapped[bool]
    lists_questions: Mapped[bool]
    category_group: Mapped[str | None]


class StoredPair(Base):
    __tablename__ = "pairs"
    __table_args__ = CLUSTERED

    category_id: Mapped[CategoryKey]
    position: Mapped[Key]
    source: Mapped[str]
    source_pos: Mapped[str | None]
    target: Mapped[str]  # the right answers as shown: a/b
    targets: Mapped[str]  # the same as a JSON list, since a word may hold a slash
    target_pos: Mapped[str | None]


class ListedQuestion(Base):
    """A question of a Google-format file, as positions of pairs."""

    __tablename__ = "listed_questions"
    __table_args__ = CLUSTERED

    category_id: Mapped[CategoryKey]
    position: Mapped[Key]
    example: Mapped[int]
    target: Mapped[int]


class _Scores:
    questions: Mapped[int]
    answerable: Mapped[int]
    correct: Mapped[int]
    accuracy: Mapped[float | None]
    hits_at_5: Mapped[float | None]
    hits_at_10: Mapped[float | None]
    mrr: Mapped[float | None]
    accuracy_unexcluded: Mapped[float | None]
    strict_accuracy: Mapped[float | None]
    coverage: Mapped[float | None]


class AnalogyRun(Base, _Scores):
    """The headline: counts summed, rates averaged over the `categories` that enter the mean."""

    __tablename__ = "analogy_runs"

    run_id: Mapped[RunKey]
    method: Mapped[str]
    categories: Mapped[int]


class AnalogyResult(Base, _Scores):
    __tablename__ = "analogy_results"
    __table_args__ = (
        CheckConstraint("correct <= answerable AND answerable <= questions", "counts"),
        CLUSTERED,
    )

    run_id: Mapped[RunKey]
    category_id: Mapped[CategoryKey] = mapped_column(index=True)
    in_mean: Mapped[bool]


class PairMatch(Base):
    """How a pair's words were found in a run's model."""

    __tablename__ = "pair_matches"
    __table_args__ = (_of_result(), CLUSTERED)

    run_id: Mapped[Key]
    category_id: Mapped[Key]
    position: Mapped[Key]
    a_star: Mapped[str]
    source_frequency_rank: Mapped[int | None]
    target_frequency_rank: Mapped[int | None]
    has_source: Mapped[bool]
    has_target: Mapped[bool]


class PredictedEntry(Base):
    """A vocabulary entry that a run predicted, spelt out once for all its questions."""

    __tablename__ = "predicted_entries"
    __table_args__ = CLUSTERED

    run_id: Mapped[RunKey]
    model_row: Mapped[Key]
    word: Mapped[str]
    entry: Mapped[str]


class Prediction(Base):
    """One question of one run: numbers only, since there are millions."""

    __tablename__ = "predictions"
    __table_args__ = (
        _of_result(),
        CheckConstraint("outcome BETWEEN 0 AND 6", "outcome"),
        CheckConstraint("(outcome = 1) = (coalesce(expected_rank, 0) = 1)", "correct"),
        CLUSTERED,
    )

    run_id: Mapped[Key]
    category_id: Mapped[Key]
    target: Mapped[Key]  # position of b's pair
    example: Mapped[Key]  # position of a's pair, or -1 for a set method
    model_row: Mapped[int | None]
    expected_rank: Mapped[int | None]
    score: Mapped[float | None]
    expected_score: Mapped[float | None]
    outcome: Mapped[int] = mapped_column(SmallInteger)


class PackedPredictions(Base):
    """Two columns of `predictions` again, for reading millions of rows in a moment.

    Each is an array in the order of that table's key: see `tracker.tasks.analogies.packing`.
    """

    __tablename__ = "packed_predictions"
    __table_args__ = (_of_result(),)

    run_id: Mapped[Key]
    category_id: Mapped[Key]
    outcomes: Mapped[bytes]
    model_rows: Mapped[bytes]  # -1 for NULL


class CategoryGeometry(Base):
    __tablename__ = "category_geometry"
    __table_args__ = (_of_result(), CLUSTERED)

    run_id: Mapped[Key]
    category_id: Mapped[Key]
    pairs: Mapped[int]
    parallelism: Mapped[float]
    length_ratio: Mapped[float]
    directions: Mapped[int]
    outliers: Mapped[int]
    within_reach: Mapped[float]


class PairGeometry(Base):
    __tablename__ = "pair_geometry"
    __table_args__ = (_of_result(), CLUSTERED)

    run_id: Mapped[Key]
    category_id: Mapped[Key]
    position: Mapped[Key]
    length: Mapped[float]
    alignment: Mapped[float]
    direction: Mapped[int | None]
    deviation: Mapped[float]
    neighbour_distance: Mapped[float | None]
    is_outlier: Mapped[bool]
