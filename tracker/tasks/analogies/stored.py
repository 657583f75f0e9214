"""Stored predictions as arrays. They stay compressed until their category is read.

A run's predictions in a category form a grid, (targets, examples). A set method's has one column.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import InstrumentedAttribute

from tracker.analysis.selection import FinishedRun
from tracker.arrays import Bools, Ints
from tracker.storage.database import Database
from tracker.storage.tables import Dataset
from tracker.tasks.analogies.dataset import load_suite
from tracker.tasks.analogies.outcomes import Outcome
from tracker.tasks.analogies.packing import OUTCOME, unpack
from tracker.tasks.analogies.suite import Category
from tracker.tasks.analogies.tables import PackedPredictions, StoredCategory
from tracker.text.keys import key


@dataclass(frozen=True)
class Layout:
    """A stored category, and where a run's predictions in it stand in their grid."""

    id: int
    category: Category

    def asked(self, run: FinishedRun) -> Bools:
        """Which places of the grid are questions. They are stored row by row."""
        pairs = len(self.category.pairs)
        if not run.traits["pairwise"]:
            return np.ones((pairs, 1), bool)
        if self.category.questions is None:
            return ~np.eye(pairs, dtype=bool)
        (examples, targets), asked = self._listed, np.zeros((pairs, pairs), bool)
        asked[targets, examples] = True
        return asked

    def outcomes(self, run: FinishedRun, packed: bytes) -> Ints:
        """The grid of `Outcome`s, with `oov` also where there is no question."""
        asked = self.asked(run)
        grid = np.full(asked.shape, Outcome.oov.value, OUTCOME)
        grid[asked] = unpack(packed, OUTCOME)
        return grid

    def is_among(self, names: Sequence[str]) -> bool:
        """Whether it is named, or its group is. No names mean all."""
        return not names or self.category.name in names or self.category.group in names

    @cached_property
    def source_keys(self) -> list[str]:
        return [key(pair.source.text) for pair in self.category.pairs]

    @cached_property
    def _listed(self) -> Ints:
        return np.array(self.category.questions, int).reshape(-1, 2).T


# The suite that was read last, under all that can change it: a report asks for it a hundred times.
_LAST = WeakKeyDictionary[Database, tuple[object, list[Layout]]]()


def layouts(db: Database, dataset_id: int) -> list[Layout]:
    c = StoredCategory
    query = (
        select(c.id, c.category_group, Dataset.digest).join(Dataset).where(Dataset.id == dataset_id)
    )
    with db.read() as connection:
        rows = connection.execute(query.order_by(c.position)).all()
        if db not in _LAST or _LAST[db][0] != rows:
            ids = (row.id for row in rows)
            _LAST[db] = rows, list(map(Layout, ids, load_suite(connection, dataset_id)))
    return _LAST[db][1]


def packed(
    db: Database,
    run: FinishedRun,
    column: InstrumentedAttribute[bytes] = PackedPredictions.outcomes,
) -> dict[int, bytes]:
    """A column of a run's predictions, by category id."""
    query = select(PackedPredictions.category_id, column).filter_by(run_id=run.run_id)
    return {row[0]: row[1] for row in db.rows(query)}
