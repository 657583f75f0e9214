"""Stored predictions as arrays, read without handing each row through the driver."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sqlalchemy import Text, func, select

from tracker.analysis.selection import FinishedRun
from tracker.arrays import Ints
from tracker.storage.database import Database
from tracker.tasks.analogies.dataset import category_ids, load_suite
from tracker.tasks.analogies.methods import METHODS
from tracker.tasks.analogies.packing import MODEL_ROW, OUTCOME, unpack
from tracker.tasks.analogies.questions import listed_questions
from tracker.tasks.analogies.suite import Category, Pair
from tracker.tasks.analogies.tables import PackedPredictions
from tracker.tasks.probing.tables import ClassifiedWord, StoredLabel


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
        return np.ascontiguousarray(listed_questions(self.category))

    def questions(self, run: FinishedRun) -> tuple[Ints | None, Ints]:
        """Examples, which a set method lacks, and targets."""
        if METHODS[run.method].pairwise:
            return self.pairwise[0], self.pairwise[1]
        return None, np.arange(len(self.pairs))


def layouts(db: Database, dataset_id: int, names: Sequence[str]) -> list[Layout]:
    """A suite's categories: those named, or all."""
    with db.read() as connection:
        ids, suite = category_ids(connection, dataset_id), load_suite(connection, dataset_id)
    return [layout for layout in map(Layout, ids, suite) if not names or layout.name in names]


def outcomes(db: Database, run: FinishedRun) -> dict[int, Ints]:
    """By category id, each question's `Outcome`."""
    return _unpacked(db, run, PackedPredictions.outcomes, OUTCOME)


def model_rows(db: Database, run: FinishedRun) -> dict[int, Ints]:
    """By category id, the row of the model that each question was answered with, or -1."""
    return _unpacked(db, run, PackedPredictions.model_rows, MODEL_ROW)


@dataclass(frozen=True)
class Classified:
    """A label set and some runs on it, as numbers of `classes`. Absent: -1."""

    classes: list[str]
    labels: Ints  # (words,)
    predicted: dict[FinishedRun, Ints]  # (words,)


def classified(db: Database, runs: Sequence[FinishedRun]) -> Classified:
    """The predictions of runs on one label set."""
    of_set = StoredLabel.dataset_id == runs[0].dataset_id
    ((words,),) = db.rows(select(func.count()).where(of_set))
    numbers: dict[str, int] = {}

    def read(label: Any, position: Any, condition: Any) -> Ints:
        found = np.full(words, -1)
        positions = func.aggregate_strings(position.cast(Text), " ")
        query = select(label, positions).where(condition, label.is_not(None)).group_by(label)
        for name, listed in sorted(map(tuple, db.rows(query))):
            found[np.fromstring(listed, int, sep=" ")] = numbers.setdefault(name, len(numbers))
        return found

    w = ClassifiedWord
    labels = read(StoredLabel.label, StoredLabel.position, of_set)
    predicted = {run: read(w.predicted, w.position, w.run_id == run.run_id) for run in runs}
    return Classified(list(numbers), labels, predicted)


def _unpacked(db: Database, run: FinishedRun, column: Any, dtype: str) -> dict[int, Ints]:
    query = select(PackedPredictions.category_id, column).filter_by(run_id=run.run_id)
    return {row[0]: unpack(row[1], dtype) for row in db.rows(query)}
