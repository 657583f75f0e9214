"""Misclassified words, counted and listed."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import func, select

from tracker.analysis import predictions
from tracker.analysis.failures.listing import look_up, most, shortened, spread
from tracker.analysis.predictions import Classified
from tracker.analysis.selection import FinishedRun
from tracker.arrays import Bools, Ints
from tracker.storage.database import Database
from tracker.table import Table
from tracker.tasks.probing.tables import StoredLabel
from tracker.text.keys import key

WORDS = """
    SELECT w.word, w.label FROM chosen CROSS JOIN labelled_words w
    WHERE (w.dataset_id, w.position) = (column2, column3)
"""
DETAILS = """
    SELECT w.word, w.label, p.predicted, p.score, p.fold, p.frequency_rank,
           w.is_homonym, w.is_proper, w.is_reflexive
    FROM chosen CROSS JOIN labelled_words w CROSS JOIN classified_words p
    WHERE (w.dataset_id, w.position) = (column2, column4)
      AND (p.run_id, p.position) = (column3, column4)
"""


class Block(NamedTuple):
    """One run's words."""

    run: FinishedRun
    task: Classified
    among: Bools  # the scored ones: just the word asked for, or all
    failed: Bools  # those of them that pass the other filters too


@dataclass(frozen=True)
class FailedWords:
    db: Database
    blocks: list[Block]

    def by_outcome(self) -> Table:
        """Counts for each run."""
        rows = [
            (run.run_id, run.model, run.dataset, run.variant, int(among.sum()), int(failed.sum()))
            for run, _, among, failed in self.blocks
        ]
        return Table(["run_id", "model", "task", "classifier", "words", "failed"], rows)

    def by_word(self, limit: int) -> Table:
        """The words that the most runs get wrong."""
        tasks = defaultdict(list)
        for block in self.blocks:
            tasks[block.run.dataset, block.run.dataset_id].append(block)
        rows: list[tuple[Any, ...]] = []
        total = 0
        for (name, dataset_id), blocks in tasks.items():
            failed, asked = np.sum([(block.failed, block.among) for block in blocks], axis=0)
            total += int(np.count_nonzero(failed))
            top = most(failed, limit)
            words = look_up(self.db, WORDS, _keys(top, dataset_id))
            counts = zip(words, failed[top].tolist(), asked[top].tolist(), strict=True)
            rows += [(name, *word, *rest) for word, *rest in counts]
        rows = sorted(rows, key=lambda row: -row[-2])[: limit or None]
        columns = "task", "word", "label", "failed", "runs"
        return Table(columns, rows, "Words that the most runs miss", shortened(len(rows), total))

    def by_answer(self, limit: int) -> Table:
        """The commonest confusions."""
        counts: Counter[tuple[str, str, str]] = Counter()
        for run, task, _, failed in self.blocks:
            n = len(task.classes)
            cells = task.labels[failed] * n + task.predicted[run][failed]
            for cell, count in zip(*np.unique(cells, return_counts=True), strict=True):
                counts[run.dataset, task.classes[cell // n], task.classes[cell % n]] += int(count)
        rows = [(*names, count) for names, count in counts.most_common(limit or None)]
        columns = "task", "label", "predicted", "failed"
        return Table(columns, rows, "The commonest confusions", shortened(len(rows), len(counts)))

    def listed(self, limit: int) -> Table:
        """Failures from all over the selection, with the columns of `misclassified_words`."""
        picked = spread([block.failed for block in self.blocks], limit)
        rows = [
            (
                *(run.run_id, run.model, run.dataset, run.method, run.features, run.unseen),
                *(*row[:-3], *map(bool, row[-3:])),
            )
            for (run, *_), indices in zip(self.blocks, picked, strict=True)
            for row in look_up(self.db, DETAILS, _keys(indices, run.dataset_id, run.run_id))
        ]
        columns = (
            *("run_id", "model", "task", "classifier", "features", "unseen", "word", "label"),
            *("predicted", "score", "fold", "frequency_rank"),
            *("is_homonym", "is_proper", "is_reflexive"),
        )
        total = sum(int(block.failed.sum()) for block in self.blocks)
        return Table(columns, rows, "Misclassified words", shortened(len(rows), total))


def find(
    db: Database, runs: dict[FinishedRun, FinishedRun | None], word: str | None
) -> FailedWords:
    """The failures of each run, or just those that the run it maps to got right."""
    blocks = []
    for dataset_id in dict.fromkeys(run.dataset_id for run in runs):
        own = {run: solver for run, solver in runs.items() if run.dataset_id == dataset_id}
        task = predictions.classified(db, sorted({*own, *filter(None, own.values())}))
        wanted = np.full(len(task.labels), not word)
        if word:
            matches = func.replace(StoredLabel.word, "ё", "е") == key(word)
            query = select(StoredLabel.position).filter_by(dataset_id=dataset_id).where(matches)
            wanted[[position for (position,) in db.rows(query)]] = True
        for run, solver in own.items():
            among = wanted & (task.labels >= 0) & (task.predicted[run] >= 0)
            failed = among & (task.predicted[run] != task.labels)
            if solver:
                failed &= task.predicted[solver] == task.labels
            blocks.append(Block(run, task, among, failed))
    return FailedWords(db, blocks)


def _keys(positions: Ints, *owners: int) -> Ints:
    return np.column_stack(np.broadcast_arrays(*owners, positions))
