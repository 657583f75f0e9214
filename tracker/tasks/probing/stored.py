"""Stored labels and predictions as arrays, read without handing each row through the driver."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sqlalchemy import ColumnElement, Text, func, select
from sqlalchemy.orm import InstrumentedAttribute

from tracker.analysis.selection import FinishedRun
from tracker.arrays import Ints
from tracker.storage.database import Database
from tracker.tasks.probing.dataset import LabelSets
from tracker.tasks.probing.labels import LabelSet
from tracker.tasks.probing.tables import (
    BaselinePrediction,
    ClassifiedWord,
    StoredLabel,
    StoredSentence,
)


@dataclass(frozen=True)
class StoredLabels:
    """A label set. Arrays have a number in `classes` for each of its words, or -1 for none."""

    db: Database
    dataset_id: int

    @cached_property
    def classes(self) -> list[str]:
        query = select(StoredLabel.label).filter_by(dataset_id=self.dataset_id).distinct()
        return sorted(label for (label,) in self.db.rows(query) if label is not None)

    @cached_property
    def size(self) -> int:
        query = select(func.count()).where(StoredLabel.dataset_id == self.dataset_id)
        return int(self.db.rows(query)[0][0])

    @cached_property
    def unit(self) -> str:
        """What its rows are called."""
        query = select(StoredSentence.position).filter_by(dataset_id=self.dataset_id)
        return "tokens" if self.db.rows(query.limit(1)) else "words"

    @cached_property
    def labels(self) -> Ints:
        """Of the words that can be scored: with fixed splits, only those of `test`."""
        scored = func.coalesce(StoredLabel.split, "test") == "test"
        return self._read(StoredLabel.label, (StoredLabel.dataset_id == self.dataset_id) & scored)

    @cached_property
    def groups(self) -> Ints:
        """As `LabelSet.groups`. A dictionary's set of lemmas is not read for it."""
        with self.db.read() as connection:
            of_lemmas = LabelSets().is_of_lemmas(connection, self.dataset_id)
        return np.arange(self.size)[None] if of_lemmas else self.label_set.groups

    @cached_property
    def label_set(self) -> LabelSet:
        with self.db.read() as connection:
            return LabelSets().load(connection, self.dataset_id)

    def predictions(self, run: FinishedRun) -> Ints:
        return self._read(ClassifiedWord.predicted, ClassifiedWord.run_id == run.run_id)

    def baseline(self, run: FinishedRun, name: str) -> Ints:
        """All -1 for a run from before baselines' predictions were stored."""
        b = BaselinePrediction
        return self._read(b.predicted, (b.run_id == run.run_id) & (b.baseline == name))

    def _read(self, label: InstrumentedAttribute[str | None], rows: ColumnElement[bool]) -> Ints:
        found = np.full(self.size, -1)
        positions = func.aggregate_strings(label.table.c.position.cast(Text), " ")
        query = select(label, positions).where(rows, label.is_not(None)).group_by(label)
        for name, listed in self.db.rows(query):
            found[np.fromstring(listed, int, sep=" ")] = self.classes.index(name)
        return found
