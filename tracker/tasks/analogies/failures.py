"""Failed analogy questions, counted and listed. Each pass over them holds one category."""

from collections.abc import Iterator, Sequence
from functools import cached_property, reduce
from itertools import islice
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from sqlalchemy import select, text

from tracker.analysis.failures import FailureReader, quotas, sample, shortened
from tracker.analysis.selection import FinishedRun
from tracker.arrays import Bools, Ints
from tracker.storage.tables import has_key_of
from tracker.table import Table
from tracker.tasks.analogies import stored
from tracker.tasks.analogies.outcomes import Outcome
from tracker.tasks.analogies.packing import MODEL_ROW, unpack
from tracker.tasks.analogies.stored import Layout
from tracker.tasks.analogies.tables import PackedPredictions, PredictedEntry, Prediction
from tracker.text.keys import key

COLUMNS = [  # those of the view `failed_analogies`
    *("run_id", "model", "suite", "category", "method", "a", "a_star", "b", "expected"),
    *("predicted", "score", "expected_score", "expected_rank", "outcome"),
    *("predicted_entry", "b_frequency_rank", "expected_frequency_rank", "missing"),
]
KEYS_AT_ONCE = 5000
_AT_KEY = """keyed_predictions
    WHERE (run_id, category_id, target_position, example_position)
        = (column2, column3, column4, column5)"""
# What is joined to the keys. Left to itself, Postgres would work out the whole view first.
_LOOK_UP = {"sqlite": _AT_KEY, "postgresql": f"LATERAL (SELECT * FROM {_AT_KEY} LIMIT 1) found"}


class Block(NamedTuple):
    """One run's questions in one category, as grids."""

    run: FinishedRun
    layout: Layout
    outcomes: Ints
    counted: Bools  # the questions with the word wanted, or all
    failed: Bools  # those of them that pass the other filters too


class FailedQuestions(FailureReader):
    title = "Failed questions"
    summaries: ClassVar[dict[str, str]] = {
        "target": "Pairs that fail most as the target",
        "example": "Pairs that fail most as the example",
        "answer": "The commonest wrong answers",
    }
    outcomes = tuple(outcome.name for outcome in Outcome if outcome != Outcome.correct)

    @property
    def has_word(self) -> bool:
        return bool(self.counts["questions"].any())

    @cached_property
    def counts(self) -> pd.DataFrame:
        """For each run and category."""
        rows = []
        for run, layout, outcomes, counted, failed in self._blocks(self.runs):
            answerable = counted & (outcomes != Outcome.oov.value)
            names = run.run_id, run.model, run.dataset, run.method, layout.category.name
            each = [np.count_nonzero(failed & (outcomes == o.value)) for o in self._failing]
            rows.append((*names, *map(np.count_nonzero, [counted, answerable]), sum(each), *each))
        columns = ["run_id", "model", "suite", "method", "category", "questions", "answerable"]
        counts = pd.DataFrame(rows, columns=[*columns, "failed", *(o.name for o in self._failing)])
        if all(run.traits.get("forms_unchecked") for run in self.runs):
            return counts.drop(columns=["form_of_expected", "form_of_input"], errors="ignore")
        return counts

    def summary(self, by: str, limit: int) -> pd.DataFrame:
        return self.by_answer(limit) if by == "answer" else self.by_pair(by, limit)

    def by_pair(self, role: str, limit: int) -> pd.DataFrame:
        """The pairs with the greatest share of failures as `example` or as `target`."""
        runs = [run for run in self.runs if run.traits["pairwise"] or role == "target"]
        sums: dict[int, Ints] = {}
        ranks: dict[tuple[int, int], int] = {}
        for run in runs:
            # A set method asks a pair once, so its rank is what tells one failure from another.
            own_ranks = {} if run.traits["pairwise"] else self._ranks(run)
            for _, layout, outcomes, counted, failed in self._blocks([run]):
                scored = counted & ((outcomes != Outcome.oov.value) | failed)
                own = [mask.sum(int(role == "target"), np.int32) for mask in (failed, scored)]
                sums[layout.id] = sums.get(layout.id, 0) + np.array(own)
                for i in np.flatnonzero(failed).tolist() if own_ranks else ():
                    if rank := own_ranks[layout.id, i]:
                        ranks[layout.id, i] = min(rank, ranks.get((layout.id, i), rank))
        rows = []
        for run in {run.dataset_id: run for run in runs}.values():
            for layout in self._layouts[run.dataset_id]:
                for i, pair in enumerate(layout.category.pairs):
                    words = pair.source.text, "/".join(word.text for word in pair.targets)
                    figures = *sums[layout.id][:, i].tolist(), ranks.get((layout.id, i))
                    rows.append((run.dataset, layout.category.name, *words, *figures))
        names = ["suite", "category", "source", "target"]
        pairs = pd.DataFrame(rows, columns=[*names, "failed", "asked", "rank"])
        alike = pairs.astype({"rank": "Int64"}).groupby(names, sort=False, as_index=False)
        pairs = alike.agg(
            failed=("failed", "sum"), asked=("asked", "sum"), best_rank=("rank", "min")
        )
        pairs = pairs[pairs["failed"] > 0]
        pairs.insert(len(names) + 2, "share", pairs["failed"] / pairs["asked"])
        pairs.attrs["details"] = [] if ranks else ["best_rank"]
        return shortened(pairs.sort_values(["share", "asked", "best_rank"], ascending=False), limit)

    def by_answer(self, limit: int) -> pd.DataFrame:
        """The commonest wrong answers of each model."""
        found, total = [], 0
        for model in dict.fromkeys(run.model for run in self.runs):
            runs = [run for run in self.runs if run.model == model]
            counts = np.zeros(runs[0].vocabulary + 1, int)
            for run in runs:
                answers = stored.packed(self.db, run, PackedPredictions.model_rows)
                for _, layout, _, _, failed in self._blocks([run]):
                    rows = unpack(answers[layout.id], MODEL_ROW)
                    np.add.at(counts, rows[failed[layout.asked(run)]], 1)
            given = np.flatnonzero(counts[:-1])  # the last counts questions with no answer
            total += len(given)
            top = given[np.argsort(-counts[given], kind="stable")][: limit or None].tolist()
            entries = self._entries(runs, top)
            found += [(model, *entries[row], counts[row]) for row in top]
        frame = pd.DataFrame(found, columns=["model", "predicted", "predicted_entry", "failed"])
        frame.attrs["details"] = ["predicted_entry"]
        return shortened(frame.sort_values("failed", ascending=False, kind="stable"), limit, total)

    def listed(self, limit: int) -> pd.DataFrame:
        ranks = {name: "Int64" for name in COLUMNS if name.endswith("_rank")}
        frame = pd.DataFrame(self._rows(limit), columns=COLUMNS).astype(ranks)
        return shortened(frame, 0, self.counts["failed"].sum())

    def table(self, by: str | None, limit: int, *, for_people: bool) -> Table:
        if by or limit or for_people:
            return super().table(by, limit, for_people=for_people)
        return Table(COLUMNS, self._rows(0), self.title)  # a stream: they may not fit in memory

    def readable(self, listed: pd.DataFrame) -> pd.DataFrame:
        places = [name for name in ("suite", "model", "method", "category") if name in listed]
        rows = [
            (
                " ".join(row[name] for name in places),
                (f"{row['a']} : {row['a_star']} :: " if row["a"] else "")
                + f"{row['b']} : {row['expected']}",
                f"lacks {row['missing']}" if row["missing"] else row["predicted"],
                row["expected_rank"],
                row["outcome"].replace("_", " "),
            )
            for row in listed.astype(object).where(listed.notna(), None).to_dict("records")
        ]
        columns = ["where", "question : expected", "predicted", "expected rank", "outcome"]
        frame = pd.DataFrame(rows, columns=columns).astype({"expected rank": "Int64"})
        return frame if places else frame.drop(columns="where")

    @cached_property
    def _failing(self) -> list[Outcome]:
        """The outcomes that count as failures."""
        if self.wanted.outcomes:
            return [outcome for outcome in Outcome if outcome.name in self.wanted.outcomes]
        return [outcome for outcome in Outcome if outcome > Outcome.correct]

    @cached_property
    def _layouts(self) -> dict[int, list[Layout]]:
        """By dataset id, the categories wanted."""
        return {
            suite: [c for c in stored.layouts(self.db, suite) if c.is_among(self.wanted.categories)]
            for suite in {run.dataset_id for run in self.runs}
        }

    def _blocks(self, runs: Sequence[FinishedRun]) -> Iterator[Block]:
        for run in runs:
            found, solver = stored.packed(self.db, run), self.wanted.solvers.get(run)
            solved = stored.packed(self.db, solver) if solver else {}
            for layout, counted in self._counted(run):
                outcomes = layout.outcomes(run, found[layout.id])
                failed = counted & reduce(
                    np.logical_or, (outcomes == o.value for o in self._failing)
                )
                if solved:
                    failed &= layout.outcomes(run, solved[layout.id]) == Outcome.correct.value
                yield Block(run, layout, outcomes, counted, failed)

    def _counted(self, run: FinishedRun) -> Iterator[tuple[Layout, Bools]]:
        """Each category with its questions, or those that have the word wanted in any role."""
        rows, e = [], PredictedEntry
        if word := self.wanted.word:
            query = select(e.model_row).filter_by(run_id=run.run_id).where(has_key_of(e.word, word))
            rows = [row for (row,) in self.db.rows(query)]
        answers = stored.packed(self.db, run, PackedPredictions.model_rows) if rows else {}
        for layout in self._layouts[run.dataset_id]:
            counted = asked = layout.asked(run)
            if word:
                holds = self._holders[layout.id]
                counted = asked & (holds[:, None] | (holds if run.traits["pairwise"] else False))
            if answers:
                counted[asked] |= np.isin(unpack(answers[layout.id], MODEL_ROW), rows, kind="sort")
            yield layout, counted

    @cached_property
    def _holders(self) -> dict[int, Bools]:
        """By category id, which pairs have the word wanted."""
        wanted = key(self.wanted.word or "")
        return {
            layout.id: np.array(
                [
                    wanted in (key(w.text) for w in (p.source, *p.targets))
                    for p in layout.category.pairs
                ]
            )
            for layouts in self._layouts.values()
            for layout in layouts
        }

    def _rows(self, limit: int) -> Iterator[tuple[Any, ...]]:
        keys = self._keys(limit)
        while batch := list(islice(keys, KEYS_AT_ONCE)):
            # As bound parameters, our own integers would take longer to compile than to fetch.
            values = ", ".join(str((i, *each)) for i, each in enumerate(batch))
            query = (
                f"WITH chosen AS (VALUES {values}) SELECT {', '.join(COLUMNS)} FROM chosen "
                f"CROSS JOIN {_LOOK_UP[self.db.engine.name]} ORDER BY column1"
            )
            yield from map(tuple, self.db.rows(text(query)))

    def _keys(self, limit: int) -> Iterator[tuple[int, int, int, int]]:
        """The keys in `predictions` of the failures to list."""
        shares = np.split(
            quotas(self.counts["failed"].to_numpy(), limit),
            np.cumsum([len(self._layouts[run.dataset_id]) for run in self.runs])[:-1],
        )
        for run, own in zip(self.runs, shares, strict=True):
            for block, size in zip(self._blocks([run]), own, strict=True) if own.any() else ():
                for index in sample(block.failed, size):
                    target, example = divmod(int(index), block.failed.shape[1])
                    example = example if run.traits["pairwise"] else -1
                    yield run.run_id, block.layout.id, target, example

    def _ranks(self, run: FinishedRun) -> dict[tuple[int, int], int | None]:
        """By category id and target, the rank that a set method gives the right answer."""
        p = Prediction
        query = select(p.category_id, p.target, p.expected_rank).filter_by(run_id=run.run_id)
        return {(category, target): rank for category, target, rank in self.db.rows(query)}

    def _entries(self, runs: list[FinishedRun], rows: list[int]) -> dict[int, tuple[str, str]]:
        e = PredictedEntry
        query = select(e.model_row, e.word, e.entry).where(e.run_id.in_(r.run_id for r in runs))
        if len(rows) < 1000:  # else reading them all is quicker than naming them
            query = query.where(e.model_row.in_(rows))
        return {row: (word, entry) for row, word, entry in self.db.rows(query)}
