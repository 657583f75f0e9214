"""Failed analogy questions, counted and listed."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from sqlalchemy import Row, select, text

from tracker.analysis.failures import FailureReader, shortened, spread
from tracker.analysis.selection import FinishedRun
from tracker.arrays import Bools, Ints
from tracker.storage.tables import has_key_of
from tracker.tasks.analogies import stored
from tracker.tasks.analogies.outcomes import Outcome
from tracker.tasks.analogies.stored import Layout
from tracker.tasks.analogies.suite import Pair
from tracker.tasks.analogies.tables import PredictedEntry, Prediction
from tracker.text.keys import key

COLUMNS = [  # those of the view `failed_analogies`
    *("run_id", "model", "suite", "category", "method", "a", "a_star", "b", "expected"),
    *("predicted", "score", "expected_score", "expected_rank", "outcome"),
    *("predicted_entry", "b_frequency_rank", "expected_frequency_rank", "missing"),
]
KEYS_AT_ONCE = 5000
DETAILS = """
    WITH chosen AS (VALUES {keys})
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
    WHERE (p.run_id, p.category_id, p.target, p.example) = (column1, column2, column3, column4)
    ORDER BY column3, column4
"""


class Block(NamedTuple):
    """One run's questions in one category."""

    run: FinishedRun
    layout: Layout
    outcomes: Ints
    counted: Bools  # those with the word wanted, or all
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
        return any(block.counted.any() for block in self._blocks)

    def by_outcome(self) -> pd.DataFrame:
        """Counts for each run and category."""
        rows = []
        for run, layout, outcomes, counted, failed in self._blocks:
            masks = [counted, counted & (outcomes != Outcome.oov.value), failed]
            masks += [failed & (outcomes == outcome.value) for outcome in self._failing]
            names = run.run_id, run.model, run.dataset, run.method, layout.name
            rows.append((*names, *map(np.count_nonzero, masks)))
        columns = ["run_id", "model", "suite", "method", "category", "questions", "answerable"]
        counts = pd.DataFrame(rows, columns=[*columns, "failed", *(o.name for o in self._failing)])
        if all(block.run.traits.get("forms_unchecked") for block in self._blocks):
            return counts.drop(columns=["form_of_expected", "form_of_input"], errors="ignore")
        return counts

    def summary(self, by: str, limit: int) -> pd.DataFrame:
        return self.by_answer(limit) if by == "answer" else self.by_pair(by, limit)

    def by_pair(self, role: str, limit: int) -> pd.DataFrame:
        """The pairs with the greatest share of failures as `example` or as `target`."""
        # Summing over runs first leaves one pass over positions for each category.
        sums: dict[tuple[int, bool], tuple[Block, Ints]] = {}
        for block in self._blocks:
            if (pairwise := block.run.traits["pairwise"]) or role == "target":
                if (alike := (block.layout.id, pairwise)) not in sums:
                    sums[alike] = block, np.zeros((2, len(block.failed)), np.int32)
                scored = (block.outcomes != Outcome.oov.value) | (Outcome.oov in self._failing)
                sums[alike][1][:] += block.failed, scored & block.counted
        rows = []
        for (run, layout, *_), counts in sums.values():
            positions = np.asarray(layout.questions(run)[role == "target"])
            totals = np.array([np.bincount(positions, c, len(layout.pairs)) for c in counts], int)
            for pair, own in zip(layout.pairs, totals.T.tolist(), strict=True):
                rows.append((run.dataset, layout.name, pair.source.text, _expected(pair), *own))
        names = ["suite", "category", "source", "target"]
        pairs = pd.DataFrame(rows, columns=[*names, "failed", "asked"])
        pairs = pairs.groupby(names, sort=False, as_index=False).sum()
        pairs = pairs[pairs["failed"] > 0].assign(share=lambda f: f["failed"] / f["asked"])
        # A set method asks a pair once, so its rank is what tells one failure from another.
        ranks = pd.DataFrame(self._set_ranks(role), columns=[*names, "best_rank"])
        best = ranks.astype({"best_rank": float}).groupby(names, as_index=False).min()
        pairs = pairs.merge(best.astype({"best_rank": "Int64"}), "left", names)
        pairs.attrs["details"] = ["best_rank"] if ranks.empty else []
        order = ["share", "asked", "best_rank"]
        return shortened(pairs.sort_values(order, ascending=False), limit)

    def _set_ranks(self, role: str) -> Iterator[tuple[str, str, str, str, int | None]]:
        """The pair and the right answer's rank, for each failure of a set method."""
        for run, layout, _, _, failed in self._blocks if role == "target" else ():
            if not run.traits["pairwise"] and failed.any():
                query = select(Prediction.target, Prediction.expected_rank)
                for i, rank in self.db.rows(
                    query.filter_by(run_id=run.run_id, category_id=layout.id)
                ):
                    if failed[i]:
                        pair = layout.pairs[i]
                        yield run.dataset, layout.name, pair.source.text, _expected(pair), rank

    def by_answer(self, limit: int) -> pd.DataFrame:
        """The commonest wrong answers of each model."""
        blocks: dict[str, dict[FinishedRun, list[Block]]] = defaultdict(lambda: defaultdict(list))
        for block in self._blocks:
            blocks[block.run.model][block.run].append(block)
        found, total = [], 0
        for model, runs in blocks.items():
            counts = np.zeros(next(iter(runs)).vocabulary + 1, int)
            for run, own in runs.items():
                rows = stored.model_rows(self.db, run)
                for block in own:
                    np.add.at(counts, rows[block.layout.id][block.failed], 1)
            given = np.flatnonzero(counts[:-1])  # the last counts questions with no answer
            total += len(given)
            top = given[np.argsort(-counts[given], kind="stable")][: limit or None].tolist()
            entries = self._entries(list(runs), top)
            found += [(model, *entries[row], counts[row]) for row in top]
        answers = pd.DataFrame(found, columns=["model", "predicted", "predicted_entry", "failed"])
        answers.attrs["details"] = ["predicted_entry"]
        answers = answers.sort_values("failed", ascending=False, kind="stable")
        return shortened(answers, limit, total)

    def listed(self, limit: int) -> pd.DataFrame:
        masks = [block.failed for block in self._blocks]
        picked = zip(self._blocks, spread(masks, limit), strict=True)
        rows = [row for block, indices in picked for row in self._described(block, indices)]
        ranks = {name: "Int64" for name in COLUMNS if name.endswith("_rank")}
        frame = pd.DataFrame(rows, columns=COLUMNS).astype(ranks)
        return shortened(frame, 0, sum(map(np.count_nonzero, masks)))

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
    def _blocks(self) -> list[Block]:
        db, word, blocks = self.db, self.wanted.word, []
        layouts = {
            suite: [c for c in stored.layouts(db, suite) if c.is_among(self.wanted.categories)]
            for suite in {run.dataset_id for run in self.runs}
        }
        holders = {c.id: _holding(c, word) for own in layouts.values() for c in own if word}
        for run in self.runs:
            found, solver = stored.outcomes(db, run), self.wanted.solvers.get(run)
            solved = stored.outcomes(db, solver) if solver else None
            answered = self._answered_with(run, word) if word else {}
            for layout in layouts[run.dataset_id]:
                own = found[layout.id]
                failed = np.any([own == outcome.value for outcome in self._failing], axis=0)
                if solved:
                    failed &= solved[layout.id] == Outcome.correct.value
                counted = np.broadcast_to(True, len(own))
                if word:
                    roles = (role for role in layout.questions(run) if role is not None)
                    asked = np.any([holders[layout.id][role] for role in roles], axis=0)
                    counted = asked | answered.get(layout.id, False)
                    failed &= counted
                blocks.append(Block(run, layout, own, counted, failed))
        return blocks

    def _answered_with(self, run: FinishedRun, word: str) -> dict[int, Bools]:
        matches = has_key_of(PredictedEntry.word, word)
        query = select(PredictedEntry.model_row).filter_by(run_id=run.run_id).where(matches)
        if not (rows := [row for (row,) in self.db.rows(query)]):
            return {}
        answers = stored.model_rows(self.db, run)
        return {category: np.isin(own, rows, kind="sort") for category, own in answers.items()}

    def _described(self, block: Block, indices: Ints) -> Iterator[tuple[object, ...]]:
        """The values of `COLUMNS`."""
        run, layout = block.run, block.layout
        examples, targets = layout.questions(run)
        positions = targets[indices], -1 if examples is None else examples[indices]
        keys = np.column_stack(np.broadcast_arrays(run.run_id, layout.id, *positions)).tolist()
        questions = zip(keys, block.outcomes[indices], self._details(keys), strict=True)
        for (*_, target, example), outcome, row in questions:
            b, expected = layout.pairs[target].source.text, _expected(layout.pairs[target])
            words = [(b, row.has_b), (expected, row.target_frequency_rank)]
            if a := layout.pairs[example].source.text if example >= 0 else None:
                words[:0] = (a, row.has_a), (_expected(layout.pairs[example]), row.has_a_star)
            missing = ", ".join(word for word, known in words if not known)
            yield (
                *(run.run_id, run.model, run.dataset, layout.name, run.method),
                *(a, row.a_star, b, expected, row.predicted, row.score, row.expected_score),
                *(row.expected_rank, Outcome(outcome).name, row.entry),
                *(row.source_frequency_rank, row.target_frequency_rank),
                missing if missing and outcome == Outcome.oov else None,
            )

    def _details(self, keys: list[list[int]]) -> Iterator[Row[*tuple[Any, ...]]]:
        # As bound parameters, these integers of ours would take longer to compile than to fetch.
        for start in range(0, len(keys), KEYS_AT_ONCE):
            values = ", ".join(str(tuple(each)) for each in keys[start : start + KEYS_AT_ONCE])
            yield from self.db.rows(text(DETAILS.format(keys=values)))

    def _entries(self, runs: list[FinishedRun], rows: list[int]) -> dict[int, tuple[str, str]]:
        e = PredictedEntry
        query = select(e.model_row, e.word, e.entry).where(e.run_id.in_(r.run_id for r in runs))
        if len(rows) < 1000:  # else reading them all is quicker than naming them
            query = query.where(e.model_row.in_(rows))
        return {row: (word, entry) for row, word, entry in self.db.rows(query)}


def _holding(layout: Layout, word: str) -> Bools:
    """Which pairs have a word."""
    wanted = key(word)
    return np.array(
        [any(key(w.text) == wanted for w in (p.source, *p.targets)) for p in layout.pairs]
    )


def _expected(pair: Pair) -> str:
    return "/".join(word.text for word in pair.targets)
