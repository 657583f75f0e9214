"""Exact search of the whole vocabulary for many questions at once."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from tracker.arrays import Bools, Floats, Ints
from tracker.compute import ComputeContext
from tracker.tasks.analogies import kernel
from tracker.tasks.analogies.formula import Formula, dot_products
from tracker.tasks.analogies.kernel import Best, QuestionArrays
from tracker.tasks.analogies.pairs import candidates
from tracker.tasks.analogies.questions import Questions, SearchResult
from tracker.vectors.model import Vectors

TILE = 1024
TILE_CELLS = 2**21  # tiles narrow for over 2,048 pairs, to bound memory
TARGETS_IN_CACHE, EXAMPLES_IN_CACHE = 4, 64
TIE = 2e-7  # scores this close differ by float32 rounding alone: the earlier row wins


def search(
    questions: Questions, formula: Formula, context: ComputeContext, *, ranks: bool = True
) -> SearchResult:
    """The best candidate of each question, and the rank of its best right answer.

    Without `ranks` it is faster, and the result tells only which questions have rank 1.
    """
    pairs = questions.pairs
    # A few targets' rows stay in the first-level cache while examples' rows pass by in the second.
    blocks = questions.target // TARGETS_IN_CACHE, questions.example // EXAMPLES_IN_CACHE
    order = np.lexsort((questions.example, *blocks))
    shift, scale = (np.broadcast_to(x, len(order))[order] for x in (formula.shift, formula.scale))
    job = _Search(
        pairs.model,
        formula,
        QuestionArrays(questions.example[order], questions.target[order], shift),
        pairs.excluded_as_example(questions.pairwise),
        pairs.source_rows,
        pairs.answer_rows,
        width=min(TILE, max(64, TILE_CELLS // len(pairs.listed) // 64 * 64)),
    )
    # Each thread multiplies its own tiles, so that no score depends on the number of threads.
    with threadpool_limits(1, "blas"):
        answer, any_answer, wrong_input = job.score_own_words()
        size = np.abs(np.where(answer.row >= 0, answer.score, 0))
        tie = TIE * np.maximum(size, 1 / np.maximum(scale, 1))
        ahead, rival = job.sweep(answer, tie, ranks, context)

    best = Best(*np.where(ahead > 0, rival, answer))
    unbeaten = _beats(any_answer, wrong_input, tie) & (
        (ahead == 0) | _beats(any_answer, rival, tie)
    )
    back = np.argsort(order)
    return SearchResult(
        best.row.astype(np.int32)[back],
        _scaled(best, scale)[back],
        _scaled(answer, scale)[back],
        np.where(answer.row >= 0, ahead + 1, 0)[back],
        (unbeaten & (any_answer.row >= 0))[back],
    )


def nearest_rows(model: Vectors, queries: Floats, count: int, context: ComputeContext) -> Ints:
    """(queries, count): the entries nearest to each query by cosine, the nearest first."""
    words, products = len(model.vocabulary), dot_products(queries[:0], queries)
    shape = len(queries), min(count, int(model.vocabulary.usable.sum()))

    def work(tiles: Iterator[Ints]) -> Best:
        kept = Best(np.full(shape, -np.inf, np.float32), np.full(shape, -1, np.int32))
        for rows in tiles:
            context.report(int(rows[0]) / words)
            _, scores = products(_full_tile(model, rows, TILE, np.float32))
            kernel.keep_highest(scores, rows, kept)
        return kept

    tiles = iter(_split(np.arange(words), TILE))
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(context.threads) as pool:
        scores, rows = map(np.hstack, zip(*pool.map(work, [tiles] * context.threads), strict=True))
    return np.take_along_axis(rows, np.lexsort((rows, -scores))[:, : shape[1]], axis=1)


@dataclass(frozen=True)
class _Search:
    model: Vectors
    formula: Formula
    questions: QuestionArrays
    example_rows: Ints  # (pairs, any) what a pair excludes as an example
    source_rows: Ints  # (pairs, any) what it excludes as a target
    answer_rows: Ints
    width: int

    def passes(self, rows: Ints) -> Iterator["_Pass"]:
        """These rows in float32, and then in float64 any that the first pass deferred."""
        yield (first := _Pass(self, rows, np.float32))
        if first.deferred:
            yield _Pass(self, np.sort(np.concatenate(first.deferred)), np.float64)

    def none_found(self, precision: type[np.floating] = np.float64) -> Best:
        count = len(self.questions.target)
        return Best(np.full(count, -np.inf, precision), np.full(count, -1, np.int32))

    def score_own_words(self) -> tuple[Best, Best, Best]:
        """Each question's best allowed answer, best answer of all, and best wrong input."""
        lists = (self.example_rows, self.source_rows, self.answer_rows)
        found = self.none_found(), self.none_found(), self.none_found()
        for each in self.passes(np.setdiff1d(np.hstack(lists), np.array([-1], np.int64))):
            questions = each.cast_questions()
            for rows in each.tiles():
                example, source, answer = (_columns_in_tile(x, rows) for x in lists)
                kernel.score_own_words(
                    *each.terms(rows), self.formula.product, questions, rows,
                    example, source, answer, *found,
                )  # fmt: skip
        return found

    def sweep(
        self, answer: Best, tie: Floats, ranks: bool, context: ComputeContext
    ) -> tuple[Ints, Best]:
        """How many candidates outrank each answer, and the best of them."""
        words = len(self.model.vocabulary)
        # Right answers are scored already, so none can ever count against itself.
        excluded = self.example_rows, np.hstack([self.source_rows, self.answer_rows])

        def work(each: _Pass, tiles: Iterator[Ints]) -> tuple[Ints, Best]:
            questions = each.cast_questions()
            ahead, best = np.zeros(len(tie), np.int32), self.none_found(each.precision)
            before, after = ((answer.score + x).astype(each.precision) for x in (-tie, tie))
            for rows in tiles:
                context.report(int(rows[0]) / words)
                terms = each.terms(rows)
                peaks = np.fmax.reduce(terms[0], axis=1), np.fmax.reduce(terms[1], axis=1)
                for term, lists in zip(terms, excluded, strict=True):
                    columns = _columns_in_tile(lists, rows)
                    term[np.nonzero(columns >= 0)[0], columns[columns >= 0]] = kernel.EXCLUDED
                kernel.sweep(
                    *terms, *peaks, self.formula.product, questions, rows,
                    answer.row, before, after, ranks, ahead, best,
                )  # fmt: skip
            return ahead, best

        ahead, best = np.zeros(len(tie), np.int32), self.none_found()
        with ThreadPoolExecutor(context.threads) as pool:
            for each in self.passes(np.arange(words)):
                tiles = iter(each.tiles())  # shared: a free thread takes the next one
                for more, rival in pool.map(partial(work, each), [tiles] * context.threads):
                    ahead += more
                    better = _beats(rival, best, 0.0)
                    best.score[better], best.row[better] = rival.score[better], rival.row[better]
        return ahead, best


@dataclass(frozen=True)
class _Pass:
    job: _Search
    rows: Ints  # ascending
    precision: type[np.floating]
    deferred: list[Ints] = field(default_factory=list)

    def cast_questions(self) -> QuestionArrays:
        return self.job.questions._replace(shift=self.job.questions.shift.astype(self.precision))

    def tiles(self) -> list[Ints]:
        return _split(self.rows, self.job.width)

    def terms(self, rows: Ints) -> tuple[Floats, Floats]:
        formula = self.job.formula
        example, target = formula.terms(
            _full_tile(self.job.model, rows, self.job.width, self.precision)
        )
        if formula.needs_float64 and self.precision is np.float32:
            (columns,) = np.nonzero(formula.needs_float64(target)[: len(rows)])
            if len(columns):
                self.deferred.append(rows[columns])
                target[:, columns] = kernel.EXCLUDED
        return example, target


def _split(rows: Ints, width: int) -> list[Ints]:
    return np.split(rows, range(width, len(rows), width))


def _full_tile(model: Vectors, rows: Ints, width: int, precision: type[np.floating]) -> Floats:
    """Padded to the width, since BLAS then rounds an entry the same wherever it stands."""
    return candidates(model, np.pad(rows, (0, width - len(rows)), constant_values=-1), precision)


def _columns_in_tile(rows: Ints, tile: Ints) -> Ints:
    """Where rows stand in a tile, or -1."""
    places = np.searchsorted(tile, rows).clip(max=len(tile) - 1)
    return np.where(tile[places] == rows, places, -1)


def _beats(one: Best, other: Best, tie: Floats | float) -> Bools:
    earlier = one.row < other.row
    higher = one.score > other.score + np.where(earlier, -tie, tie)
    return np.asarray(higher | (earlier & (one.score == other.score)))


def _scaled(best: Best, scale: Floats) -> Floats:
    return np.where(best.row >= 0, best.score, np.nan) * scale
