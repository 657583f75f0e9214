"""How a method gets from questions to answers.

The search is imported only when it runs: it loads numba, which listing the methods should not.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from tracker.arrays import Floats
from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.tasks.analogies.formula import Formula, combine, cosine_to
from tracker.tasks.analogies.pairs import candidates
from tracker.tasks.analogies.questions import Questions, SearchResult

CANDIDATES_AT_ONCE = 8192
QUERIES_AT_ONCE = 2048

# From the unit vectors of a, a* and b to queries. All four are (questions, dim).
QueryFunction: TypeAlias = Callable[[Floats, Floats, Floats], ArrayLike]


class Solver(Protocol):
    """It may use anything that `Questions` holds: vectors, spellings, frequencies."""

    def answer(
        self, questions: Questions, context: ComputeContext, *, ranks: bool = True
    ) -> SearchResult:
        """Answer every question. Without `ranks`, the result need only tell which rank is 1."""

    def scores(self, question: Questions) -> Floats:
        """For one question, the score of every entry, (words,). NaN for what is no answer."""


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

    def scores(self, question: Questions) -> Floats:
        return formula_scores(question, self.formula(question))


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
            block = replace(
                questions,
                example=questions.example[start:stop],
                target=questions.target[start:stop],
            )
            progress = context.part(start / len(questions), stop / len(questions))
            formula = cosine_to(self._queries(block))
            results.append(search(block.separated(), formula, progress, ranks=ranks))
        return SearchResult(*map(np.concatenate, zip(*results, strict=True)))

    def scores(self, question: Questions) -> Floats:
        return formula_scores(question.separated(), cosine_to(self._queries(question)))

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


def formula_scores(question: Questions, formula: Formula) -> Floats:
    """For one question, a formula's score of every entry in float64, (words,)."""
    model, (example,), (target,) = question.pairs.model, question.example, question.target
    scores = np.empty(len(model.vocabulary))
    for start in range(0, len(scores), CANDIDATES_AT_ONCE):
        rows = np.arange(start, min(start + CANDIDATES_AT_ONCE, len(scores)))
        of_example, of_target = formula.terms(candidates(model, rows, np.float64))
        unscaled = combine(of_example[example], formula.shift, of_target[target], formula.product)
        scores[rows] = formula.scale * unscaled
    return scores
