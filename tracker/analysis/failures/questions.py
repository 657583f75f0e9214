"""Failed analogy questions, counted and listed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import func, select

from tracker.analysis import predictions
from tracker.analysis.failures.listing import look_up, most, shortened, spread
from tracker.analysis.predictions import Layout
from tracker.analysis.selection import FinishedRun
from tracker.arrays import Bools, Ints
from tracker.storage.database import Database
from tracker.table import Table
from tracker.tasks.analogies.outcomes import Outcome
from tracker.tasks.analogies.suite import Pair
from tracker.tasks.analogies.tables import PredictedEntry
from tracker.text.keys import key

WRONG = [outcome.name for outcome in Outcome if outcome > Outcome.correct]

DETAILS = """
    SELECT example.a_star, answer.word AS predicted, answer.entry,
           p.score, p.expected_score, p.expected_rank,
           target.source_frequency_rank, target.target_frequency_rank,
           example.has_source AS has_a, example.has_target AS has_a_star, target.has_source AS has_b
    FROM chosen CROSS JOIN predictions p
    LEFT JOIN pair_matches target
        ON (target.run_id, target.category_id, target.position)
         = (p.run_id, p.category_id, p.target)
    LEFT JOIN pair_matches example
        ON (example.run_id, example.category_id, example.position)
         = (p.run_id, p.category_id, p.example)
    LEFT JOIN predicted_entries answer
        ON (answer.run_id, answer.model_row) = (p.run_id, p.model_row)
    WHERE (p.run_id, p.category_id, p.target, p.example) = (column2, column3, column4, column5)
"""


class Block(NamedTuple):
    """One run's questions in one category."""

    run: FinishedRun
    layout: Layout
    outcomes: Ints
    among: Bools  # those with the word asked for, or all
    failed: Bools  # those of them that pass the other filters too


@dataclass(frozen=True)
class FailedQuestions:
    db: Database
    blocks: list[Block]
    wanted: list[str]  # names of outcomes

    def by_outcome(self) -> Table:
        """Counts for each run and category."""
        rows = []
        for run, layout, outcomes, among, failed in self.blocks:
            counts = [_count(failed & (outcomes == Outcome[name].value)) for name in self.wanted]
            names = run.run_id, run.model, run.dataset, run.method, layout.name
            answerable = among & (outcomes != Outcome.oov.value)
            rows.append((*names, _count(among), _count(answerable), sum(counts), *counts))
        columns = "run_id", "model", "suite", "method", "category", "questions", "answerable"
        return Table([*columns, "failed", *self.wanted], rows)

    def by_pair(self, role: str, limit: int) -> Table:
        """The pairs with the greatest share of failures as `example` or as `target`."""
        # Summing over runs first leaves one pass over positions for each category.
        sums: dict[tuple[int, bool], tuple[Block, Ints]] = {}
        for block in self.blocks:
            pairwise = block.layout.questions(block.run)[0] is not None
            if pairwise or role == "target":
                if (alike := (block.layout.id, pairwise)) not in sums:
                    sums[alike] = block, np.zeros((2, len(block.failed)), np.int32)
                sums[alike][1][0] += block.failed
                counted = (block.outcomes != Outcome.oov.value) | ("oov" in self.wanted)
                sums[alike][1][1] += counted & block.among
        totals: dict[tuple[Any, ...], Ints] = defaultdict(lambda: np.zeros(2, int))
        for (run, layout, *_), counts in sums.values():
            positions = np.asarray(layout.questions(run)[role == "target"])
            found = np.array([np.bincount(positions, c, len(layout.pairs)) for c in counts], int)
            for pair, own in zip(layout.pairs, found.T, strict=True):
                totals[run.dataset, layout.name, pair.source.text, _expected(pair)] += own
        rows = [
            (*names, failed, asked, failed / asked)
            for names, own in totals.items()
            for failed, asked in [own.tolist()]
            if failed
        ]
        rows.sort(key=lambda row: (-row[-1], -row[-2]))
        return Table(
            ["suite", "category", "source", "target", "failed", "asked", "share"],
            rows[: limit or None],
            f"Pairs that fail most as the {role}",
            shortened(limit or len(rows), len(rows)),
        )

    def by_answer(self, limit: int) -> Table:
        """The commonest wrong answers of each model."""
        blocks: dict[str, dict[FinishedRun, list[Block]]] = defaultdict(lambda: defaultdict(list))
        for block in self.blocks:
            blocks[block.run.model][block.run].append(block)
        found, total = [], 0
        for model, runs in blocks.items():
            counts = np.zeros(next(iter(runs)).vocabulary + 1, int)
            for run, own in runs.items():
                rows = predictions.model_rows(self.db, run)
                for block in own:
                    np.add.at(counts, rows[block.layout.id][block.failed], 1)
            counts[-1] = 0  # no answer at all
            total += _count(counts)
            top = most(counts, limit).tolist()
            entries = self._entries(list(runs), top)
            found += [(model, *entries[row], int(counts[row])) for row in top]
        found = sorted(found, key=lambda row: -row[-1])[: limit or None]
        columns = "model", "predicted", "predicted_entry", "failed"
        return Table(columns, found, "The commonest wrong answers", shortened(len(found), total))

    def listed(self, limit: int) -> Table:
        """Failures from all over the selection, with the columns of `failed_analogies`."""
        picked = spread([block.failed for block in self.blocks], limit)
        rows = list(self._described(picked))
        columns = (
            *("run_id", "model", "suite", "category", "method", "a", "a_star", "b", "expected"),
            *("predicted", "score", "expected_score", "expected_rank", "outcome"),
            *("predicted_entry", "b_frequency_rank", "expected_frequency_rank", "missing"),
        )
        total = sum(_count(block.failed) for block in self.blocks)
        return Table(columns, rows, "Failed questions", shortened(len(rows), total))

    def _described(self, picked: list[Ints]) -> Iterator[tuple[Any, ...]]:
        for (run, layout, outcomes, *_), indices in zip(self.blocks, picked, strict=True):
            examples, targets = layout.questions(run)
            positions = targets[indices], -1 if examples is None else examples[indices]
            keys = np.column_stack(np.broadcast_arrays(run.run_id, layout.id, *positions))
            details = look_up(self.db, DETAILS, keys)
            for (*_, t, e), outcome, d in zip(
                keys.tolist(), outcomes[indices], details, strict=True
            ):
                b, expected = layout.pairs[t].source.text, _expected(layout.pairs[t])
                words = [(b, d.has_b), (expected, d.target_frequency_rank)]
                if a := layout.pairs[e].source.text if e >= 0 else None:
                    words[:0] = (a, d.has_a), (_expected(layout.pairs[e]), d.has_a_star)
                yield (
                    *(run.run_id, run.model, run.dataset, layout.name, run.method),
                    *(a, d.a_star, b, expected, d.predicted, d.score, d.expected_score),
                    *(d.expected_rank, Outcome(outcome).name, d.entry),
                    *(d.source_frequency_rank, d.target_frequency_rank),
                    None if outcome else ", ".join(w for w, known in words if not known) or None,
                )

    def _entries(self, runs: list[FinishedRun], rows: list[int]) -> dict[int, tuple[str, str]]:
        e = PredictedEntry
        query = select(e.model_row, e.word, e.entry).where(e.run_id.in_(r.run_id for r in runs))
        if len(rows) < 1000:  # else reading them all is quicker than naming them
            query = query.where(e.model_row.in_(rows))
        return {row: (word, entry) for row, word, entry in self.db.rows(query)}


def find(
    db: Database,
    runs: dict[FinishedRun, FinishedRun | None],
    categories: Sequence[str],
    outcomes: list[str],
    word: str | None,
) -> FailedQuestions:
    """The failures of each run, or just those that the run it maps to got right."""
    wanted = [outcome.name for outcome in Outcome if outcome.name in (outcomes or WRONG)]
    suites = {run.dataset_id for run in runs}
    layouts = {suite: predictions.layouts(db, suite, categories) for suite in suites}
    holders = {c.id: _holding(c, word) for each in layouts.values() for c in each} if word else {}
    blocks = []
    for run, solver in runs.items():
        found = predictions.outcomes(db, run)
        solved = predictions.outcomes(db, solver) if solver else None
        answered = _answered_with(db, run, word) if word else {}
        for layout in layouts[run.dataset_id]:
            own = found[layout.id]
            failed = np.any([own == Outcome[name].value for name in wanted], axis=0)
            if solved:
                failed &= solved[layout.id] == Outcome.correct.value
            among = np.broadcast_to(True, len(own))
            if word:
                roles = (role for role in layout.questions(run) if role is not None)
                asked = np.any([holders[layout.id][role] for role in roles], axis=0)
                among = asked | answered.get(layout.id, False)
                failed &= among
            blocks.append(Block(run, layout, own, among, failed))
    return FailedQuestions(db, blocks, wanted)


def _holding(layout: Layout, word: str) -> Bools:
    wanted = key(word)
    return np.array(
        [any(key(w.text) == wanted for w in (p.source, *p.targets)) for p in layout.pairs]
    )


def _answered_with(db: Database, run: FinishedRun, word: str) -> dict[int, Bools]:
    e = PredictedEntry
    query = select(e.model_row).where(
        e.run_id == run.run_id, func.replace(e.word, "ё", "е") == key(word)
    )
    if not (rows := [row for (row,) in db.rows(query)]):
        return {}
    answers = predictions.model_rows(db, run)
    return {category: np.isin(own, rows, kind="sort") for category, own in answers.items()}


def _expected(pair: Pair) -> str:
    return "/".join(word.text for word in pair.targets)


def _count(values: Ints | Bools) -> int:
    return int(np.count_nonzero(values))
