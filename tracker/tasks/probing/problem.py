"""The words of a label set that a model covers, in their folds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tracker.arrays import Floats, Ints
from tracker.errors import TrackerError, Unanswerable
from tracker.tasks.probing.folds import assign_folds
from tracker.tasks.probing.labels import LabelledWord, LabelSet
from tracker.tasks.probing.settings import FOLDS, Settings
from tracker.text.keys import key
from tracker.vectors.model import Vectors

MIN_WORDS = 20


@dataclass(frozen=True)
class ProbingDataset:
    """All that a classifier needs of a model and a label set. Arrays have a row for each word."""

    indices: Ints  # positions in the label set
    words: list[LabelledWord]
    keys: list[str]
    vectors: Floats
    ranks: Ints  # by frequency; 0 outside the vocabulary
    y: Ints  # positions in `classes`; -1 without a label
    folds: Ints
    classes: NDArray[np.str_]  # (classes,) the labels, sorted
    seed: int

    def training_rows(self, fold: int | None = None) -> Ints:
        """The labelled words outside a fold, or all of them."""
        return np.flatnonzero((self.y >= 0) & (self.folds != fold))


def build_dataset(model: Vectors, labels: LabelSet, settings: Settings) -> ProbingDataset:
    """Match a label set to a model, or say why the two cannot be scored."""
    settings.validate()
    if settings.unseen and not model.has_subwords:
        raise TrackerError(
            "The model has no subwords to build vectors for unseen words from: "
            "drop --unseen, or use a fastText model."
        )
    embedded = model.embed([entry.word for entry in labels.words], unseen=settings.unseen)
    indices = np.flatnonzero(embedded.known)
    words = [labels.words[i] for i in indices]
    _check_sizes(model, labels, words, settings)
    classes = sorted({entry.label for entry in labels.words if entry.label is not None})
    number = {label: k for k, label in enumerate(classes)}
    y = np.array([-1 if entry.label is None else number[entry.label] for entry in labels.words])
    # The whole set is split, so that a word's fold is the same for every model.
    folds = assign_folds(y, settings.seed)[indices]
    y, rows = y[indices], embedded.rows[indices]
    _check_folds(y, folds, classes)
    ranks = np.where(rows >= 0, model.vocabulary.ranks[rows], 0)
    keys = [key(entry.word.text) for entry in words]
    vectors = embedded.vectors[indices]
    return ProbingDataset(
        indices, words, keys, vectors, ranks, y, folds, np.array(classes), settings.seed
    )


def _check_sizes(
    model: Vectors, labels: LabelSet, covered: Sequence[LabelledWord], settings: Settings
) -> None:
    in_set = Counter(entry.label for entry in labels.words if entry.label is not None)
    known = Counter(entry.label for entry in covered if entry.label is not None)
    if in_set.total() < MIN_WORDS:
        raise Unanswerable(
            f"The label set has {in_set.total()} labelled words: it needs at least {MIN_WORDS}."
        )
    if len(in_set) == 1:
        raise Unanswerable(
            f"Every word has the label {next(iter(in_set))!r}: add words of a second class."
        )
    if known.total() < MIN_WORDS:
        why = model.why_unknown([entry.word for entry in labels.words])
        raise Unanswerable(
            f"The model knows {known.total()} labelled words, and {MIN_WORDS} are needed: {why}."
        )
    rarest = min(in_set, key=known.__getitem__)
    if known[rarest] < FOLDS:
        raise Unanswerable(
            f"The model knows {known[rarest]} of the {in_set[rarest]} words labelled {rarest!r}, "
            f"fewer than the {FOLDS} folds: add words to that class, or drop it."
        )
    classifier = settings.find_classifier()
    limit = min(classifier.max_words, classifier.max_words_by_classes / len(known))
    if known.total() > limit:
        raise TrackerError(
            f"{settings.classifier} takes at most {int(limit):,} words in {len(known)} classes, "
            f"and the model knows {known.total():,}: use another classifier, such as mlp."
        )


def _check_folds(y: Ints, folds: Ints, classes: Sequence[str]) -> None:
    """The folds are even over the label set, but a model may know an uneven few of its words."""
    remedy = "add words, or try another --seed"
    if len(np.unique(folds[y >= 0])) < FOLDS:
        raise Unanswerable(f"The model knows no labelled word of one of the folds: {remedy}.")
    for k, label in enumerate(classes):
        if len(np.unique(folds[y == k])) == 1:
            raise Unanswerable(f"All known words labelled {label!r} fall in one fold: {remedy}.")
