"""Stored predictions as arrays, read without handing each row through the driver."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import InstrumentedAttribute

from tracker.analysis.selection import FinishedRun
from tracker.arrays import Ints
from tracker.storage.database import Database
from tracker.tasks.analogies.dataset import category_ids, load_suite
from tracker.tasks.analogies.packing import MODEL_ROW, OUTCOME, unpack
from tracker.tasks.analogies.questions import listed_questions
from tracker.tasks.analogies.suite import Category, Pair
from tracker.tasks.analogies.tables import PackedPredictions


@dataclass(frozen=True)
class Layout:
    """A stored category, and which pairs each of a run's predictions in it is about."""

    id: int
    category: Category

    @property
    def name(self) -> str:
        return self.category.name

    @property
    def pairs(self) -> Sequence[Pair]:
        return self.category.pairs

    @cached_property
    def pairwise(self) -> Ints:
        """(2, questions): examples and targets."""
        return listed_questions(self.category)

    def questions(self, run: FinishedRun) -> tuple[Ints | None, Ints]:
        """Examples, which a set method lacks, and targets."""
        if run.traits["pairwise"]:
            return self.pairwise[0], self.pairwise[1]
        return None, np.arange(len(self.pairs))

    def is_among(self, names: Sequence[str]) -> bool:
        """Whether it is named, or its group is. No names mean all."""
        return not names or self.name in names or self.category.group in names


def layouts(db: Database, dataset_id: int) -> list[Layout]:
    with db.read() as connection:
        ids, suite = category_ids(connection, dataset_id), load_suite(connection, dataset_id)
    return list(map(Layout, ids, suite))


def outcomes(db: Database, run: FinishedRun) -> dict[int, Ints]:
    """By category id, each question's `Outcome`."""
    return _unpacked(db, run, PackedPredictions.outcomes, OUTCOME)


def model_rows(db: Database, run: FinishedRun) -> dict[int, Ints]:
    """By category id, the row of the model that each question was answered with, or -1."""
    return _unpacked(db, run, PackedPredictions.model_rows, MODEL_ROW)


def _unpacked(
    db: Database, run: FinishedRun, column: InstrumentedAttribute[bytes], dtype: str
) -> dict[int, Ints]:
    query = select(PackedPredictions.category_id, column).filter_by(run_id=run.run_id)
    return {row[0]: unpack(row[1], dtype) for row in db.rows(query)}
