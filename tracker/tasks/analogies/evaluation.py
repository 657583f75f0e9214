"""Methods on one model and suite, from words to scores."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from tracker.arrays import Bools, Floats, Ints
from tracker.compute import ComputeContext
from tracker.tasks.analogies.methods import Method
from tracker.tasks.analogies.outcomes import Outcome, classify_outcomes
from tracker.tasks.analogies.pairs import Pairs
from tracker.tasks.analogies.questions import Block, Questions, SearchResult, ask
from tracker.tasks.analogies.results import (
    Answer,
    CategoryScore,
    Geometry,
    PairMatch,
    Predictions,
    RunResult,
    enters_mean,
)
from tracker.tasks.analogies.solvers import answer_by_each
from tracker.tasks.analogies.suite import Suite
from tracker.vectors.model import Vectors


def evaluate(
    model: Vectors, suite: Suite, methods: Sequence[Method], seed: int, context: ComputeContext
) -> list[RunResult]:
    """Answer every question of the suite, exactly. Predictions go to the scratch folder.

    Several methods must all be pairwise formulas. Each gets the result that it would get alone.
    """
    tallies = [_Tally(model, suite) for _ in methods]
    matches, in_mean, geometry = list[PairMatch](), list[bool](), list[Geometry]()
    method = methods[0]
    for block in ask(model, suite, method.pairwise, method.leaks, seed):
        first, pairs = block.first_category, block.questions.pairs
        progress = context.part(*block.progress)
        answerable = block.questions.where(block.answerable)
        solving = progress.part(0, 0.5 if method.geometry else 1)
        found = answer_by_each([each.solver for each in methods], answerable, solving)
        for tally in tallies:
            tally.add(*_predict(block, answerable, next(found)), first, context.scratch)
        if first == len(in_mean):  # else it is a further block of a large category
            matches += _matches(pairs, first)
            each = (pairs.answerable[span] for span in pairs.spans)
            in_mean += [enters_mean(int(own.sum()), len(own)) for own in each]
        if method.geometry:
            from tracker.tasks.analogies.geometry import measure_geometry

            geometry += measure_geometry(pairs, first, progress.part(0.5, 1))
    return [
        RunResult(t.files, matches, t.answers(), list(map(_score, t.totals, in_mean)), geometry)
        for t in tallies
    ]


class _Tally:
    """What is kept of one method's blocks."""

    def __init__(self, model: Vectors, suite: Suite) -> None:
        self.files: list[Path] = []
        self.totals = np.zeros((len(suite), 7))
        self._vocabulary = model.vocabulary
        self._predicted = np.zeros(len(model.vocabulary), bool)

    def add(self, predictions: Predictions, sums: Floats, first: int, folder: Path) -> None:
        self.files.append(folder / f"{uuid4().hex}.npz")
        np.savez(self.files[-1], **predictions._asdict())
        self.totals[first : first + len(sums)] += sums
        self._predicted[predictions.row[predictions.row >= 0]] = True

    def answers(self) -> list[Answer]:
        rows = np.flatnonzero(self._predicted)
        words, entries = self._vocabulary.spellings(rows), self._vocabulary.entries(rows)
        return list(map(Answer, rows.tolist(), words, entries))


def find_correct(
    model: Vectors, suite: Suite, method: Method, seed: int, context: ComputeContext
) -> tuple[Bools, Bools]:
    """Which questions are answerable and which are answered correctly, in `evaluate`'s order."""
    answerable, correct = [], []
    for block in ask(model, suite, method.pairwise, method.leaks, seed):
        answerable.append(block.answerable)
        correct.append(block.answerable.copy())
        if block.answerable.any():
            questions, progress = (
                block.questions.where(block.answerable),
                context.part(*block.progress),
            )
            found = method.solver.answer(questions, progress, ranks=False)
            correct[-1][block.answerable] = found.rank == 1
    return np.concatenate(answerable), np.concatenate(correct)


def _predict(block: Block, answered: Questions, found: SearchResult) -> tuple[Predictions, Floats]:
    """A block's predictions, and for each of its categories the sums that `_score` takes."""
    questions, answerable, spans = block.questions, block.answerable, block.questions.pairs.spans

    def for_all(values: NDArray[Any], absent: float) -> NDArray[Any]:
        everywhere = np.full(len(questions), absent, values.dtype)
        everywhere[answerable] = values
        return everywhere

    category, position = _places(questions.pairs, block.first_category)
    predictions = Predictions(
        category[questions.target],
        position[questions.target],
        position[questions.example] if questions.pairwise else np.full(len(questions), -1),
        for_all(found.row, -1),
        for_all(found.score, np.nan),
        for_all(found.expected_score, np.nan),
        for_all(found.rank, 0),
        for_all(classify_outcomes(answered, found.row, found.rank), Outcome.oov),
    )
    sums = []
    for span, own in zip(spans, map(answered.in_category, answered.pairs.spans), strict=True):
        rank = np.where(found.rank[own] > 0, found.rank[own], np.inf)
        hits = rank == 1, rank <= 5, rank <= 10, 1 / rank, found.correct_unexcluded[own]
        sums.append([len(answerable[questions.in_category(span)]), len(rank), *map(np.sum, hits)])
    return predictions, np.array(sums)


def _score(totals: Floats, in_mean: bool) -> CategoryScore:
    questions, answerable, correct = map(int, totals[:3])
    if not answerable:
        return CategoryScore(questions, 0, 0, None, None, None, None, None, in_mean=False)
    accuracy, at_5, at_10, mrr, unexcluded = (totals[2:] / answerable).tolist()
    return CategoryScore(
        questions, answerable, correct, accuracy, at_5, at_10, mrr, unexcluded, in_mean
    )


def _places(pairs: Pairs, first_category: int) -> tuple[Ints, Ints]:
    """Each pair's category, and its position there."""
    sizes = [span.stop - span.start for span in pairs.spans]
    category = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes) + first_category
    return category, np.concatenate([np.arange(size, dtype=np.int32) for size in sizes])


def _matches(pairs: Pairs, first_category: int) -> Iterator[PairMatch]:
    def frequency_ranks(rows: Ints) -> list[int | None]:
        ranks = pairs.model.vocabulary.ranks
        return [int(ranks[row]) if row >= 0 else None for row in rows[:, 0]]

    category, position = _places(pairs, first_category)
    return map(
        PairMatch,
        category.tolist(),
        position.tolist(),
        [star.text for star in pairs.stars],
        frequency_ranks(pairs.source_rows),
        frequency_ranks(pairs.star_rows),
        map(bool, np.count_nonzero(pairs.source, axis=1)),
        map(bool, np.count_nonzero(pairs.star, axis=1)),
    )
