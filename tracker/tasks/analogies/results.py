"""What evaluating a method gives, and the scores that sum it up."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np

from tracker.arrays import Floats, Ints

HEADLINE_PAIRS = 10


class Predictions(NamedTuple):
    """Per question, ordered by category, target and example. Absent: -1, NaN, or rank 0."""

    category: Ints
    target: Ints  # position in the category
    example: Ints  # position in the category; absent for set methods
    row: Ints
    score: Floats
    expected_score: Floats
    rank: Ints
    outcome: Ints


class PairMatch(NamedTuple):
    """How a pair's words were found in the model."""

    category: int
    position: int
    a_star: str
    source_frequency_rank: int | None
    target_frequency_rank: int | None
    has_source: bool
    has_target: bool


class Answer(NamedTuple):
    """A vocabulary entry that was predicted at least once."""

    model_row: int
    word: str
    entry: str


class CategoryScore(NamedTuple):
    """Counts of questions, and rates over the answerable ones."""

    questions: int
    answerable: int
    correct: int
    accuracy: float | None
    hits_at_5: float | None
    hits_at_10: float | None
    mrr: float | None
    accuracy_unexcluded: float | None
    in_mean: bool

    @property
    def strict_accuracy(self) -> float | None:
        """Accuracy with every unanswerable question counted as wrong."""
        return self.correct / self.questions if self.questions else None

    @property
    def coverage(self) -> float | None:
        return self.answerable / self.questions if self.questions else None


_OVER_ANSWERABLE = ("accuracy", "hits_at_5", "hits_at_10", "mrr", "accuracy_unexcluded")
RATES = (*_OVER_ANSWERABLE, "coverage", "strict_accuracy")


class Shape(NamedTuple):
    """A category's offsets a* − a, summed up."""

    pairs: int
    parallelism: float  # the mean cosine between two offsets
    length_ratio: float  # longest to shortest
    directions: int
    outliers: int
    within_reach: float  # the share with deviation < neighbour_distance / 2


class Offset(NamedTuple):
    position: int
    length: float
    alignment: float  # the cosine with the mean of the other offsets
    direction: int | None
    deviation: float  # the distance from the mean offset
    neighbour_distance: float | None  # from the answer to the nearest other entry
    is_outlier: bool


class Geometry(NamedTuple):
    category: int
    shape: Shape
    offsets: list[Offset]


@dataclass(frozen=True)
class RunResult:
    prediction_files: list[Path]  # in blocks, since all at once may not fit in memory
    pairs: list[PairMatch]
    answers: list[Answer]
    scores: list[CategoryScore]
    geometry: list[Geometry]

    def predictions(self) -> Iterator[Predictions]:
        for file in self.prediction_files:
            with np.load(file) as arrays:
                yield Predictions(**arrays)


def headline(scores: Sequence[CategoryScore]) -> dict[str, float | None]:
    """Each rate's mean over categories, so that the largest do not drown the rest."""
    entered = [score for score in scores if score.in_mean]
    means = {
        rate: fmean(getattr(score, rate) for score in entered) if entered else None
        for rate in _OVER_ANSWERABLE
    }
    questions = sum(score.questions for score in scores)
    answerable = sum(score.answerable for score in scores)
    return means | {
        "strict_accuracy": fmean(s.strict_accuracy or 0 for s in scores if s.questions),
        "coverage": answerable / questions,
        "categories": len(entered),
        "questions": questions,
        "answerable": answerable,
        "correct": sum(score.correct for score in scores),
    }


def enters_mean(answerable_pairs: int, pairs: int) -> bool:
    """Whether enough of a category is answerable for its score to count in the headline."""
    return answerable_pairs >= min(HEADLINE_PAIRS, pairs)
