"""How a method gets from questions to answers.

The search is imported only when it runs: it loads numba, which listing the methods should not.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from tracker.arrays import Floats, Ints
from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.tasks.analogies.formula import Formula, combine, cosine_to
from tracker.tasks.analogies.pairs import padded_rows, unit
from tracker.tasks.analogies.questions import Questions, SearchResult

QUERIES_AT_ONCE = 2048
ANSWERS_AT_ONCE = 1_250_000  # questions times formulas
_NOTHING_FOUND = SearchResult(*(np.empty(0, dtype) for dtype in ("i4", "f8", "f8", "i4", bool)))

# From rows and their unit columns, (dim, rows), to their scores. NaN for what is no answer.
Scorer: TypeAlias = Callable[[Ints, Floats], Floats]


class QueryFunction(Protocol):
    """From the unit vectors of a, a* and b to queries. All four are (questions, dim)."""

    def __call__(self, a: Floats, a_star: Floats, b: Floats, /) -> ArrayLike: ...


class Solver(Protocol):
    """It may use anything that `Questions` holds: vectors, spellings, frequencies."""

    def answer(
        self, questions: Questions, context: ComputeContext, *, ranks: bool = True
    ) -> SearchResult:
        """Answer every question. Without `ranks`, the result need only tell which rank is 1."""

    def scorer(self, question: Questions) -> Scorer:
        """What scores any entries as answers to one question."""


@dataclass(frozen=True)
class FormulaSolver:
    """The fast case: a score in two terms, swept over the vocabulary for all questions at once."""

    formula: Callable[[Questions], Formula]

    def answer(
        self, questions: Questions, context: ComputeContext, *, ranks: bool = True
    ) -> SearchResult:
        from tracker.tasks.analogies.search import search

        with threadpool_limits(1, "blas"):
            formula = self.formula(questions)
        return search(questions, formula, context, ranks=ranks)

    def scorer(self, question: Questions) -> Scorer:
        return _formula_scorer(question, self.formula(question))


def answer_by_each(
    solvers: Sequence[Solver], questions: Questions, context: ComputeContext
) -> Iterator[SearchResult]:
    """Each solver's answers. Formulas are searched for together, as many as fit in memory."""
    formulas = [solver.formula for solver in solvers if isinstance(solver, FormulaSolver)]
    if not len(questions):
        yield from [_NOTHING_FOUND] * len(solvers)
    elif len(formulas) < len(solvers):
        yield from (solver.answer(questions, context) for solver in solvers)
    else:
        from tracker.tasks.analogies.search import search_together

        at_once, count = max(1, ANSWERS_AT_ONCE // len(questions)), len(formulas)
        for start in range(0, count, at_once):
            progress = context.part(start / count, min(1, (start + at_once) / count))
            with threadpool_limits(1, "blas"):
                some = [formula(questions) for formula in formulas[start : start + at_once]]
            yield from search_together(questions, some, progress, ranks=True)


@dataclass(frozen=True)
class QuerySolver:
    """The entry nearest by cosine to a query that any function makes of a, a* and b."""

    function: QueryFunction

    def answer(
        self, questions: Questions, context: ComputeContext, *, ranks: bool = True
    ) -> SearchResult:
        from tracker.tasks.analogies.search import search

        results = []
        for start in range(0, len(questions), QUERIES_AT_ONCE):
            stop = min(start + QUERIES_AT_ONCE, len(questions))
            block = questions.take(slice(start, stop))
            progress = context.part(start / len(questions), stop / len(questions))
            formula = cosine_to(self._queries(block))
            results.append(search(block.separated(), formula, progress, ranks=ranks))
        return SearchResult(*map(np.concatenate, zip(*results, strict=True)))

    def scorer(self, question: Questions) -> Scorer:
        return _formula_scorer(question.separated(), cosine_to(self._queries(question)))

    def _queries(self, questions: Questions) -> Floats:
        pairs, example = questions.pairs, questions.example
        b = pairs.source[questions.target]
        returned = self.function(pairs.source[example], pairs.star[example], b)
        name = getattr(self.function, "__name__", "the method")
        try:
            queries = np.asarray(returned, np.float64)
        except (TypeError, ValueError) as error:
            raise TrackerError(f"{name} must return an array of numbers: {error}") from None
        if queries.shape != b.shape:
            raise TrackerError(
                f"{name} must return one query for each question, of shape {b.shape}, "
                f"but returned shape {queries.shape}."
            )
        if not np.isfinite(queries).all():
            raise TrackerError(f"{name} returned a query with NaN or infinity in it.")
        return queries


class Shortlist(NamedTuple):
    """One question's leading candidates, in any order."""

    rows: Ints
    scores: Floats
    # The other entries follow by their cosine to this, (dim,). Without it they are no answers.
    query: Floats | None = None

    @property
    def floor(self) -> float:
        """Added to a cosine, it gives a score below all of these."""
        return float(self.scores.min()) - 2


@dataclass(frozen=True)
class ShortlistSolver:
    """A few candidates for each question, scored in any way at all."""

    shortlists: Callable[[Questions, ComputeContext], Iterable[Shortlist]]

    def answer(
        self, questions: Questions, context: ComputeContext, *, ranks: bool = True
    ) -> SearchResult:
        with threadpool_limits(1, "blas"):
            shortlists = list(self.shortlists(questions, context.part(0, 0.8)))
        excluded, right = questions.excluded_rows(), questions.pairs.answer_rows[questions.target]
        each = map(_judge_shortlist, shortlists, excluded.tolist(), right.tolist())
        found = SearchResult(*map(np.array, zip(*each, strict=True)))
        unranked: list[int] = np.flatnonzero(found.rank == 0).tolist()
        missed = [q for q in unranked if shortlists[q].query is not None]
        if ranks and missed:
            from tracker.tasks.analogies.search import search

            lists = [shortlists[q] for q in missed]
            listed = padded_rows([each.rows.tolist() for each in lists])
            formula = cosine_to(np.array([each.query for each in lists]))
            rest = search(questions.take(missed).separated(listed), formula, context.part(0.8, 1))
            ahead = [len(np.setdiff1d(shortlists[q].rows, excluded[q])) for q in missed]
            found.rank[missed] = np.where(rest.rank > 0, rest.rank + ahead, 0)
            found.expected_score[missed] = rest.expected_score + [each.floor for each in lists]
        return found

    def scorer(self, question: Questions) -> Scorer:
        (shortlist,) = self.shortlists(question, ComputeContext())
        listed = np.full(len(question.pairs.model.vocabulary), np.nan)
        listed[shortlist.rows] = shortlist.scores
        if shortlist.query is None:
            return lambda rows, tile: listed[rows]
        query = unit(shortlist.query)
        return lambda rows, tile: np.fmax(listed[rows], shortlist.floor + query @ tile)


def _judge_shortlist(
    shortlist: Shortlist, excluded: list[int], right: list[int]
) -> tuple[int, float, float, int, bool]:
    """One question's fields of a `SearchResult`."""
    order = np.lexsort((shortlist.rows, -shortlist.scores))
    scores = dict(zip(shortlist.rows[order].tolist(), shortlist.scores[order], strict=True))
    allowed = [row for row in scores if row not in excluded]
    best = allowed[0] if allowed else -1
    rank, answer = next(((i, row) for i, row in enumerate(allowed, 1) if row in right), (0, -1))
    unexcluded = bool(scores) and next(iter(scores)) in right
    return best, scores.get(best, np.nan), scores.get(answer, np.nan), rank, unexcluded


def _formula_scorer(question: Questions, formula: Formula) -> Scorer:
    (example,), (target,) = question.example, question.target

    def scores(rows: Ints, tile: Floats) -> Floats:
        of_example, of_target = formula.terms(formula.vectors @ tile)
        unscaled = combine(of_example[example], formula.shift, of_target[target], formula.product)
        return np.asarray(formula.scale * unscaled)

    return scores
