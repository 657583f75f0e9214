"""The words of a label set that a model covers, in their folds."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tracker.arrays import Bools, Floats, Ints
from tracker.errors import TrackerError, Unanswerable
from tracker.tasks.probing.folds import FIXED_FOLDS, FOLDS, apart_from, outer_folds
from tracker.tasks.probing.labels import LabelledWord, LabelSet
from tracker.tasks.probing.settings import Settings
from tracker.text.keys import key
from tracker.vectors.model import Vectors

MIN_WORDS = 20
MIN_CLASS_WORDS = 5
MAX_CLASSES = 200


@dataclass(frozen=True)
class ProbingDataset:
    """All that a classifier needs of a model and a label set. Arrays have a row for each word."""

    indices: Ints  # positions in the label set
    words: list[LabelledWord]
    keys: list[str]
    groups: Ints  # as the whole label set numbers them: lemmas, then any sentences
    vectors: Floats
    ranks: Ints  # by frequency; 0 outside the vocabulary
    y: Ints  # positions in `classes`; -1 without a label
    folds: Ints  # from 0, or as in `FIXED_FOLDS`
    classes: NDArray[np.str_]  # (classes,) the labels, sorted
    rare_classes: list[str]  # left out, with their words
    seed: int

    @property
    def has_fixed_splits(self) -> bool:
        return self.words[0].split is not None

    @property
    def lemmas(self) -> Ints:
        return np.asarray(self.groups[0])

    @property
    def scored_folds(self) -> list[int]:
        return sorted({fold for fold in self.folds.tolist() if fold >= 0})

    @property
    def scored_rows(self) -> Ints:
        return np.flatnonzero((self.y >= 0) & (self.folds >= 0))

    def rows_in(self, split: str) -> Ints:
        """The labelled words of `train` or `dev`: none without fixed splits."""
        return np.flatnonzero((self.y >= 0) & (self.folds == FIXED_FOLDS[split]))

    def training_rows(self, fold: int | None = None) -> Ints:
        """The labelled words with no lemma or sentence of a fold, or all that may be fitted on."""
        if self.has_fixed_splits:
            return self.rows_in("train")
        return np.flatnonzero((self.y >= 0) & apart_from(self.folds == fold, self.groups))


def build_dataset(
    model: Vectors,
    labels: LabelSet,
    settings: Settings,
    in_context: Floats | None = None,
    among: Bools | None = None,
) -> ProbingDataset:
    """Match a label set to a model, or say why the two cannot be scored.

    `in_context` replaces the model's vectors, and is zero for an unknown token. `among` narrows
    the words. Both have a row for each of the set's.
    """
    settings.validate()
    if settings.unseen and not model.has_subwords:
        raise TrackerError(
            "The model has no subwords to build vectors for unseen words from: "
            "drop --unseen, or use a fastText model."
        )
    wanted = np.arange(len(labels.words)) if among is None else np.flatnonzero(among)
    embedded = model.embed([labels.words[i].word for i in wanted.tolist()], unseen=settings.unseen)
    known = np.zeros(len(labels.words), bool)
    known[wanted] = embedded.known if in_context is None else np.any(in_context, axis=1)[wanted]
    names = np.array([entry.label or "" for entry in labels.words])
    _check_words(model, labels, names, known)
    if fixed := bool(labels.words[0].split):
        folds = np.array([FIXED_FOLDS[str(entry.split)] for entry in labels.words])
    else:  # the whole set is split, so that a word's fold is the same for every model
        folds = outer_folds(names, labels.groups, settings.seed)

    labelled = known & (names != "")
    classes = _learnable_classes(names[labelled], folds[labelled], fixed)
    rare = sorted({*names.tolist()} - {"", *classes})
    indices = np.flatnonzero(known & ~np.isin(names, rare))
    words, places = [labels.words[i] for i in indices], np.searchsorted(wanted, indices)
    rows = embedded.rows[places]
    if len(classes) < 2:
        raise Unanswerable(
            f"The model knows too few words labelled {rare[0]!r}, and no two classes are left. "
            f"A class needs {MIN_CLASS_WORDS} words to learn from, in more than one fold."
        )
    data = ProbingDataset(
        indices,
        words,
        keys=[key(entry.word.text) for entry in words],
        groups=labels.groups[:, indices],
        vectors=embedded.vectors[places] if in_context is None else in_context[indices],
        ranks=np.where(rows >= 0, model.vocabulary.ranks[rows], 0),
        y=np.where(labelled, np.searchsorted(classes, names), -1)[indices],
        folds=folds[indices],
        classes=np.array(classes),
        rare_classes=rare,
        seed=settings.seed,
    )
    _check_dataset(data, settings)
    return data


def _learnable_classes(names: NDArray[np.str_], folds: Ints, fixed: bool) -> list[str]:
    """Those with enough training words, not all of them in one fold of lemmas."""
    by_class = defaultdict(list)
    for name, fold in zip(names.tolist(), folds.tolist(), strict=True):
        if not fixed or fold == FIXED_FOLDS["train"]:
            by_class[name].append(fold % FOLDS)
    return sorted(
        name
        for name, own in by_class.items()
        if len(own) >= MIN_CLASS_WORDS and (fixed or len(set(own)) > 1)
    )


def _check_words(model: Vectors, labels: LabelSet, names: NDArray[np.str_], known: Bools) -> None:
    if (in_set := np.count_nonzero(names)) < MIN_WORDS:
        raise Unanswerable(
            f"The label set has {in_set} labelled words: it needs at least {MIN_WORDS}."
        )
    if len(classes := {*names.tolist()} - {""}) == 1:
        raise Unanswerable(
            f"Every word has the label {min(classes)!r}: add words of a second class."
        )
    if (covered := np.count_nonzero(names[known])) < MIN_WORDS:
        why = model.why_unknown([entry.word for entry in labels.words])
        raise Unanswerable(
            f"The model knows {covered} labelled words, and {MIN_WORDS} are needed: {why}."
        )


def _check_dataset(data: ProbingDataset, settings: Settings) -> None:
    if data.has_fixed_splits:
        if not len(data.scored_rows):
            raise Unanswerable("The model knows no labelled word of the test split.")
    elif len(np.unique(data.folds[data.scored_rows] % FOLDS)) < FOLDS:
        raise Unanswerable(
            "The model knows no labelled word of one of the folds: add words of other "
            "lemmas, or try another --seed."
        )
    elif not all(len(data.training_rows(fold)) for fold in data.scored_folds):
        raise Unanswerable(
            "Every token shares a lemma or a sentence with one of the folds, which leaves none to "
            "learn from: add sentences."
        )
    words, classes = len(data.training_rows()), len(data.classes)
    if classes > MAX_CLASSES:
        raise Unanswerable(f"There are {classes:,} classes, and {MAX_CLASSES} is the limit.")
    classifier = settings.find_classifier()
    if words > (limit := min(classifier.max_words, classifier.max_words_by_classes / classes)):
        raise TrackerError(
            f"{settings.classifier} takes at most {int(limit):,} words in {classes} classes, "
            f"and the model knows {words:,}: use another classifier, such as mlp."
        )
