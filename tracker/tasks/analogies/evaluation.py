"""One method on one model and suite, from words to scores."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tracker.arrays import Bools, Ints
from tracker.compute import ComputeContext
from tracker.tasks.analogies.methods import Method
from tracker.tasks.analogies.outcomes import Outcome, classify_outcomes
from tracker.tasks.analogies.pairs import Pairs
from tracker.tasks.analogies.questions import ask
from tracker.tasks.analogies.results import (
    Answer,
    CategoryScore,
    Evaluation,
    PairMatch,
    Predictions,
    enters_mean,
)
from tracker.tasks.analogies.suite import Suite
from tracker.vectors.model import Vectors


def evaluate(
    model: Vectors, suite: Suite, method: Method, seed: int, context: ComputeContext
) -> Evaluation:
    """Answer every question of the suite, exactly."""
    questions, answerable = ask(model, suite, method.pairwise, method.leaks, seed)
    pairs = questions.pairs
    answered = questions.where(answerable)
    found = method.solver.answer(answered, context.part(0, 0.5) if method.geometry else context)
    vocabulary = model.vocabulary
    answers = [
        Answer(row, vocabulary.word(row).text, vocabulary.entry(row))
        for row in np.unique(found.row[found.row >= 0]).tolist()
    ]
    words = {answer.model_row: answer.word for answer in answers}
    outcomes = classify_outcomes(answered, found.row, found.rank, words)

    def for_all_questions(values: NDArray[Any], absent: float) -> NDArray[Any]:
        everywhere = np.full(len(questions), absent, values.dtype)
        everywhere[answerable] = values
        return everywhere

    sizes = [len(category.pairs) for category in suite]
    category = np.repeat(np.arange(len(suite), dtype=np.int32), sizes)
    position = np.concatenate([np.arange(size, dtype=np.int32) for size in sizes])
    predictions = Predictions(
        category[questions.target],
        position[questions.target],
        position[questions.example] if method.pairwise else np.full(len(questions), -1),
        for_all_questions(found.row, -1),
        for_all_questions(found.score, np.nan),
        for_all_questions(found.expected_score, np.nan),
        for_all_questions(found.rank, 0),
        for_all_questions(outcomes, Outcome.oov),
    )
    answerable_pairs = pairs.answerable
    scores = [
        _score(
            len(questions.target[questions.in_category(span)]),
            found.rank[answered.in_category(known)],
            found.correct_unexcluded[answered.in_category(known)],
            answerable_pairs[span],
        )
        for span, known in zip(pairs.spans, answered.pairs.spans, strict=True)
    ]
    geometry = []
    if method.geometry:
        from tracker.tasks.analogies.geometry import measure_geometry

        geometry = measure_geometry(pairs, context.part(0.5, 1))
    return Evaluation(predictions, _matches(pairs, category, position), answers, scores, geometry)


def find_correct(
    model: Vectors, suite: Suite, method: Method, seed: int, context: ComputeContext
) -> tuple[Bools, Bools]:
    """Which questions are answerable and which are answered correctly, in `evaluate`'s order."""
    questions, answerable = ask(model, suite, method.pairwise, method.leaks, seed)
    correct = np.zeros(len(questions), bool)
    found = method.solver.answer(questions.where(answerable), context, ranks=False)
    correct[answerable] = found.rank == 1
    return answerable, correct


def _score(questions: int, ranks: Ints, correct_unexcluded: Bools, pairs: Bools) -> CategoryScore:
    if not len(ranks):
        return CategoryScore(questions, 0, 0, None, None, None, None, None, in_mean=False)
    rank = np.where(ranks > 0, ranks, np.inf)
    return CategoryScore(
        questions,
        answerable=len(rank),
        correct=int(np.sum(rank == 1)),
        accuracy=float(np.mean(rank == 1)),
        hits_at_5=float(np.mean(rank <= 5)),
        hits_at_10=float(np.mean(rank <= 10)),
        mrr=float(np.mean(1 / rank)),
        accuracy_unexcluded=float(np.mean(correct_unexcluded)),
        in_mean=enters_mean(int(pairs.sum()), len(pairs)),
    )


def _matches(pairs: Pairs, category: Ints, position: Ints) -> list[PairMatch]:
    def frequency_ranks(rows: Ints) -> list[int | None]:
        ranks = pairs.model.vocabulary.ranks
        return [int(ranks[row]) if row >= 0 else None for row in rows[:, 0]]

    return list(
        map(
            PairMatch,
            category.tolist(),
            position.tolist(),
            [star.text for star in pairs.stars],
            frequency_ranks(pairs.source_rows),
            frequency_ranks(pairs.star_rows),
            map(bool, np.count_nonzero(pairs.source, axis=1)),
            map(bool, np.count_nonzero(pairs.star, axis=1)),
        )
    )
