"""Exact search of the whole vocabulary for many questions at once."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from threading import Lock
from typing import TypeAlias, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from tracker.arrays import Bools, Floats, Ints
from tracker.compute import ComputeContext
from tracker.tasks.analogies import kernel
from tracker.tasks.analogies.formula import Formula
from tracker.tasks.analogies.kernel import Best, QuestionArrays
from tracker.tasks.analogies.pairs import candidates
from tracker.tasks.analogies.products import Products
from tracker.tasks.analogies.questions import Questions, SearchResult
from tracker.vectors.model import Vectors

T = TypeVar("T")
Precision: TypeAlias = type[np.floating]
TileStep: TypeAlias = Callable[[Ints, Floats, Floats], None]  # takes its rows and the two terms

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
    return search_together(questions, [formula], context, ranks=ranks)[0]


def search_together(
    questions: Questions, formulas: Sequence[Formula], context: ComputeContext, *, ranks: bool
) -> list[SearchResult]:
    """What `search` gives for each formula, in one pass over the vocabulary."""
    pairs = questions.pairs
    # A few targets' rows stay in the first-level cache while examples' rows pass by in the second.
    blocks = questions.target // TARGETS_IN_CACHE, questions.example // EXAMPLES_IN_CACHE
    order = np.lexsort((questions.example, *blocks))
    asked, back = questions.take(order), np.argsort(order)
    width = min(TILE, max(64, TILE_CELLS // len(pairs.listed) // 64 * 64))
    searches = [_Search(asked, formula, order, ranks) for formula in formulas]
    own_words = np.setdiff1d(np.hstack(searches[0].own_rows), np.array([-1], np.int64))
    # Each thread multiplies its own tiles, so that no score depends on the number of threads.
    with threadpool_limits(1, "blas"):
        _visit(searches, _Search.scoring_own_words, own_words, width, ComputeContext())
        _visit(searches, _Search.sweeping, np.arange(len(pairs.model.vocabulary)), width, context)
    return [SearchResult._make(values[back] for values in each.result()) for each in searches]


def nearest_rows(model: Vectors, queries: Floats, count: int, context: ComputeContext) -> Ints:
    """(queries, count): the entries nearest to each query by cosine, the nearest first."""
    words, queries = len(model.vocabulary), queries.astype(np.float32)
    shape = len(queries), min(count, int(model.vocabulary.usable.sum()))

    def work(tiles: Iterator[Ints]) -> Best:
        kept = Best(np.full(shape, -np.inf, np.float32), np.full(shape, -1, np.int32))
        for rows in tiles:
            context.report(int(rows[0]) / words)
            kernel.keep_highest(queries @ _full_tile(model, rows, TILE, np.float32), rows, kept)
        return kept

    with threadpool_limits(1, "blas"):
        found = _in_threads(work, np.arange(words), TILE, context)
    scores, rows = map(np.hstack, zip(*found, strict=True))
    return np.take_along_axis(rows, np.lexsort((rows, -scores))[:, : shape[1]], axis=1)


class _Search:
    """One formula's search: first the questions' own words, and then every other candidate."""

    def __init__(self, questions: Questions, formula: Formula, order: Ints, ranks: bool) -> None:
        self.questions, self.formula, self.ranks = questions, formula, ranks
        self.shift, self.scale = _in_order(formula.shift, order), _in_order(formula.scale, order)
        pairs = questions.pairs
        as_example = pairs.excluded_as_example(questions.pairwise)
        self.own_rows = as_example, pairs.source_rows, pairs.answer_rows
        # The best allowed answer, the best answer of all, and the best input that is no answer.
        self.answer, self.any_answer, self.wrong_input = (self._none_found() for _ in range(3))
        # How many candidates outrank the answer, and the best of them.
        self.ahead, self.rival = np.zeros(len(questions), np.int32), self._none_found()
        self._merging = Lock()

    @contextmanager
    def scoring_own_words(self, precision: Precision) -> Iterator[TileStep]:
        questions, found = self._arrays(precision), (self.answer, self.any_answer, self.wrong_input)

        def step(rows: Ints, example: Floats, target: Floats) -> None:
            as_example, source, answer = (_columns_in_tile(x, rows) for x in self.own_rows)
            kernel.score_own_words(
                example, target, self.formula.product, questions, rows,
                as_example, source, answer, *found,
            )  # fmt: skip

        yield step

    @contextmanager
    def sweeping(self, precision: Precision) -> Iterator[TileStep]:
        questions, answer = self._arrays(precision), self.answer
        before, after = ((answer.score + side * self._tie()).astype(precision) for side in (-1, 1))
        ahead, best = np.zeros_like(self.ahead), self._none_found(precision)
        # Right answers are scored already, so none can ever count against itself.
        excluded = self.own_rows[0], np.hstack(self.own_rows[1:])

        def peaks_of(term: Floats) -> Floats:
            """They let questions skip a tile, which pays only where many share a term."""
            if self.questions.pairwise:
                return np.asarray(np.fmax.reduce(term, axis=1))
            return np.full(len(term), np.inf, precision)

        def step(rows: Ints, example: Floats, target: Floats) -> None:
            peaks = peaks_of(example), peaks_of(target)
            for term, lists in zip((example, target), excluded, strict=True):
                near = np.nonzero((rows[0] <= lists) & (lists <= rows[-1]))
                columns = _columns_in_tile(lists[near], rows)
                term[near[0][columns >= 0], columns[columns >= 0]] = kernel.EXCLUDED
            kernel.sweep(
                example, target, *peaks, self.formula.product, questions, rows,
                answer.row, before, after, self.ranks, ahead, best,
            )  # fmt: skip

        yield step
        with self._merging:
            self.ahead += ahead
            better = _beats(best, self.rival, 0.0)
            self.rival.score[better], self.rival.row[better] = best.score[better], best.row[better]

    def result(self) -> SearchResult:
        answer, any_answer, ahead, tie = self.answer, self.any_answer, self.ahead, self._tie()
        best = Best(*np.where(ahead > 0, self.rival, answer))
        unbeaten = _beats(any_answer, self.wrong_input, tie) & (
            (ahead == 0) | _beats(any_answer, self.rival, tie)
        )
        return SearchResult(
            best.row.astype(np.int32),
            _scaled(best, self.scale),
            _scaled(answer, self.scale),
            np.where(answer.row >= 0, ahead + 1, 0),
            unbeaten & (any_answer.row >= 0),
        )

    def _tie(self) -> Floats:
        size = np.abs(np.where(self.answer.row >= 0, self.answer.score, 0))
        return np.asarray(TIE * np.maximum(size, 1 / np.maximum(self.scale, 1)))

    def _arrays(self, precision: Precision) -> QuestionArrays:
        shift = np.full(len(self.questions), self.shift, precision)
        return QuestionArrays(self.questions.example, self.questions.target, shift)

    def _none_found(self, precision: Precision = np.float64) -> Best:
        count = len(self.questions)
        return Best(np.full(count, -np.inf, precision), np.full(count, -1, np.int32))


def _visit(
    searches: Sequence[_Search],
    stage: Callable[[_Search, Precision], AbstractContextManager[TileStep]],
    rows: Ints,
    width: int,
    context: ComputeContext,
    precision: Precision = np.float32,
) -> None:
    """Take each tile of these ascending rows through a stage, which each thread enters once.

    Candidates that float32 is too coarse for are left out, and visited afterwards in float64.
    """
    model = searches[0].questions.pairs.model
    deferred: dict[_Search, list[int]] = {each: [] for each in searches}

    def work(tiles: Iterator[Ints]) -> None:
        products = Products([each.formula for each in searches], width, precision)
        with ExitStack() as entered:
            steps = [entered.enter_context(stage(each, precision)) for each in searches]
            for tile in tiles:
                context.report(int(tile[0]) / len(model.vocabulary))
                of_tile = products.of(_full_tile(model, tile, width, precision))
                for each, step, own in zip(searches, steps, of_tile, strict=True):
                    example, target = each.formula.terms(own)
                    if each.formula.needs_float64 and precision is np.float32:
                        (columns,) = np.nonzero(each.formula.needs_float64(target)[: len(tile)])
                        deferred[each] += tile[columns].tolist()
                        target[:, columns] = kernel.EXCLUDED
                    step(tile, example, target)

    _in_threads(work, rows, width, context)
    for each, coarse in deferred.items():
        if coarse:
            _visit([each], stage, np.sort(coarse), width, context, np.float64)


def _in_threads(
    work: Callable[[Iterator[Ints]], T], rows: Ints, width: int, context: ComputeContext
) -> list[T]:
    """All threads get the same iterator of tiles, so a free one takes the next."""
    tiles = iter(np.split(rows, range(width, len(rows), width)))
    with ThreadPoolExecutor(context.threads) as pool:
        return list(pool.map(work, [tiles] * context.threads))


def _in_order(per_question: Floats | float, order: Ints) -> Floats | float:
    return per_question[order] if isinstance(per_question, np.ndarray) else per_question


def _full_tile(model: Vectors, rows: Ints, width: int, precision: Precision) -> Floats:
    """Padded to the width, so that BLAS takes the same path for a short tile as for the others."""
    return candidates(model, np.pad(rows, (0, width - len(rows)), constant_values=-1), precision)


def _columns_in_tile(rows: Ints, tile: Ints) -> Ints:
    """Where rows stand in a tile, or -1."""
    places = np.searchsorted(tile, rows).clip(max=len(tile) - 1)
    return np.where(tile[places] == rows, places, -1)


def _beats(one: Best, other: Best, tie: Floats | float) -> Bools:
    earlier = one.row < other.row
    higher = one.score > other.score + np.where(earlier, -tie, tie)
    return np.asarray(higher | (earlier & (one.score == other.score)))


def _scaled(best: Best, scale: Floats | float) -> Floats:
    return np.where(best.row >= 0, best.score, np.nan) * scale
