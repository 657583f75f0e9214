"""What a classification run finds: plain arrays and values."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from tracker.arrays import Floats, Ints


class SliceScore(NamedTuple):
    """F1 over some of the labelled words."""

    name: str
    words: int
    weighted_f1: float
    macro_f1: float


class ClassScore(NamedTuple):
    """The figures of one class."""

    label: str
    precision: float
    recall: float
    f1: float
    support: int


class Baseline(NamedTuple):
    """Predictions made without vectors, for the same words and folds."""

    predicted: list[str]  # (words,)
    weighted_f1: float


@dataclass(frozen=True)
class ProbingResult:
    """Predictions for the words that a model covers, in all folds or the test split."""

    indices: Ints  # (words,) positions in the label set
    lemmas: list[str | None]  # (words,) None for a set of lemmas
    predicted: list[str]  # (words,)
    score: Floats  # (words,) the predicted label's probability, or an SVM's margin
    folds: Ints  # (words,) 0 to 4, or to 14 for tokens
    frequency_ranks: list[int | None]  # (words,) None outside the model's vocabulary
    training_indices: Ints  # the positions used of a train and a dev split
    scores: list[SliceScore]  # `all` first; slices with no labelled word are left out
    classes: list[ClassScore]  # in label order
    rare_classes: list[str]  # left out, with their words
    confusion: Ints  # (classes, classes) true label by predicted label
    parameters: list[dict[str, Any]]  # each fold's choice, such as {"C": 0.1}; {} if untuned
    scored: int  # labelled words that the model covers
    labelled: int  # labelled words in the set, or in its test split
    baselines: dict[str, Baseline]  # `majority`, `frequency` and `spelling`
    measures: dict[str, float]  # those that apply: `compression`, `selectivity`, and so on
    classifier: bytes | None  # a skops file, fitted on all the training words
