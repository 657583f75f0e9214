"""Misclassified words, counted and listed."""

from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd
from sqlalchemy import func, select

from tracker.analysis.failures import FailureReader, quotas, sample, shortened
from tracker.analysis.selection import FinishedRun
from tracker.arrays import Bools, Ints
from tracker.storage.tables import has_key_of
from tracker.table import Table
from tracker.tasks.probing.stored import StoredLabels
from tracker.tasks.probing.tables import (
    ClassificationRun,
    ClassifiedWord,
    StoredLabel,
    StoredSentence,
)

POSITIONS_AT_ONCE = 10_000


class _RunWords(NamedTuple):
    """One run's words."""

    run: FinishedRun
    task: StoredLabels
    predicted: Ints
    counted: Bools  # the scored ones: just the word wanted, or all
    failed: Bools  # those of them that pass the other filters too


class FailedWords(FailureReader):
    title = "Misclassified words"
    summaries: ClassVar[dict[str, str]] = {
        "answer": "The commonest confusions",
        "word": "Words that the most runs miss",
    }

    @property
    def has_word(self) -> bool:
        return bool(self.counts["words"].any())

    @cached_property
    def counts(self) -> pd.DataFrame:
        """For each run."""
        rows = [
            (run.run_id, run.model, run.dataset, run.method, counted.sum(), failed.sum())
            for run, _, _, counted, failed in self._by_run
        ]
        return pd.DataFrame(
            rows, columns=["run_id", "model", "task", "classifier", "words", "failed"]
        )

    def summary(self, by: str, limit: int) -> pd.DataFrame:
        return self.by_answer(limit) if by == "answer" else self.by_word(limit)

    def by_word(self, limit: int) -> pd.DataFrame:
        """The words that the most runs get wrong."""
        frames = []
        for dataset_id, name in {run.dataset_id: run.dataset for run in self.runs}.items():
            masks = [(w.failed, w.counted) for w in self._by_run if w.run.dataset_id == dataset_id]
            failed, runs = np.sum(masks, axis=0)
            query = select(StoredLabel.word, StoredLabel.label).filter_by(dataset_id=dataset_id)
            words = self.db.table(query.order_by(StoredLabel.position)).frame()
            frames.append(words.assign(task=name, failed=failed, runs=runs)[failed > 0])
        missed = pd.concat(frames)[["task", "word", "label", "failed", "runs"]]
        return shortened(missed.sort_values("failed", ascending=False, kind="stable"), limit)

    def by_answer(self, limit: int) -> pd.DataFrame:
        """The commonest confusions."""
        mistakes = pd.concat(
            pd.DataFrame(
                {
                    "task": run.dataset,
                    "label": np.take(task.classes, task.labels[failed]),
                    "predicted": np.take(task.classes, predicted[failed]),
                }
            )
            for run, task, predicted, _, failed in self._by_run
        )
        return shortened(mistakes.value_counts().reset_index(name="failed"), limit)

    def listed(self, limit: int) -> pd.DataFrame:
        """With the columns of the view `misclassified_words`."""
        failed, tables = self.counts["failed"].to_numpy(), []
        for words, size in zip(self._by_run, quotas(failed, limit), strict=True):
            for some in np.array_split(sample(words.failed, size), size // POSITIONS_AT_ONCE + 1):
                tables.append(self._described(words.run, some))
        frame = Table(tables[0].columns, [row for table in tables for row in table.rows]).frame()
        return shortened(frame.astype({"frequency_rank": "Int64"}), 0, failed.sum())

    def readable(self, listed: pd.DataFrame) -> pd.DataFrame:
        labels = listed["run_id"].map({run.run_id: run.method for run in self.runs})
        shown = ["model", "task", "classifier", "word", "label", "predicted", "score"]
        if listed["sentence"].notna().any():
            shown.append("sentence")
        return listed.assign(classifier=labels)[[name for name in shown if name in listed]]

    @cached_property
    def _by_run(self) -> list[_RunWords]:
        tasks = {run.dataset_id: StoredLabels(self.db, run.dataset_id) for run in self.runs}
        wanted = {number: self._wanted_words(task) for number, task in tasks.items()}
        by_run = []
        for run in self.runs:
            task = tasks[run.dataset_id]
            predicted = task.predictions(run)
            counted = wanted[run.dataset_id] & (predicted >= 0)
            failed = counted & (predicted != task.labels)
            if solver := self.wanted.solvers.get(run):
                failed &= task.predictions(solver) == task.labels
            by_run.append(_RunWords(run, task, predicted, counted, failed))
        return by_run

    def _wanted_words(self, task: StoredLabels) -> Bools:
        wanted = np.full(task.size, not self.wanted.word)
        if self.wanted.word:
            matches = has_key_of(StoredLabel.word, self.wanted.word)
            query = select(StoredLabel.position).filter_by(dataset_id=task.dataset_id)
            wanted[[position for (position,) in self.db.rows(query.where(matches))]] = True
        return np.asarray(wanted & (task.labels >= 0))

    def _described(self, run: FinishedRun, positions: Ints) -> Table:
        c, w, p, s = ClassificationRun, StoredLabel, ClassifiedWord, StoredSentence
        query = (
            select(c.classifier, c.features, c.unseen, w.word, w.label, p.predicted, p.score)
            .add_columns(p.fold, p.frequency_rank, w.is_homonym, w.is_proper, w.is_reflexive)
            .add_columns(func.coalesce(p.lemma, w.word).label("lemma"), s.sentence)
            .join_from(c, p, p.run_id == c.run_id)
            .join(w, (w.dataset_id == run.dataset_id) & (w.position == p.position))
            .outerjoin(s, (s.dataset_id == w.dataset_id) & (s.position == w.sentence_position))
            .where(c.run_id == run.run_id, p.position.in_(positions.tolist()))
            .order_by(p.position)
        )
        words = self.db.table(query)
        rows = [(run.run_id, run.model, run.dataset, *row) for row in words.rows]
        return Table(["run_id", "model", "task", *words.columns], rows)
