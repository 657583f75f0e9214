"""Label sets and the results of classification runs."""

from typing import Annotated, Any

from sqlalchemy import SmallInteger
from sqlalchemy.orm import Mapped, mapped_column

from tracker.storage.tables import CLUSTERED, Base, DatasetKey, Key, RunKey

TextKey = Annotated[str, mapped_column(primary_key=True)]


class StoredLabel(Base):
    __tablename__ = "labelled_words"
    __table_args__ = CLUSTERED

    dataset_id: Mapped[DatasetKey]
    position: Mapped[Key]
    word: Mapped[str]
    pos: Mapped[str | None]
    label: Mapped[str | None]  # NULL where the word's labels conflict
    is_homonym: Mapped[bool]
    is_proper: Mapped[bool]
    is_reflexive: Mapped[bool]
    lemma: Mapped[str | None]  # only if the set gives it
    split: Mapped[str | None]
    sentence_position: Mapped[int | None]
    span_start: Mapped[int | None]
    span_end: Mapped[int | None]


class StoredSentence(Base):
    __tablename__ = "sentences"

    dataset_id: Mapped[DatasetKey]
    position: Mapped[Key]
    sentence: Mapped[str]
    spans: Mapped[str]  # JSON: each token's start and end


class ClassificationRun(Base):
    __tablename__ = "classification_runs"

    run_id: Mapped[RunKey]
    classifier: Mapped[str]
    features: Mapped[str]
    unseen: Mapped[bool]
    words: Mapped[int]
    coverage: Mapped[float]
    weighted_f1: Mapped[float]
    macro_f1: Mapped[float]
    majority_f1: Mapped[float]
    spelling_f1: Mapped[float]
    parameters: Mapped[dict[str, Any]]  # what tuning chose in each fold
    strict_accuracy: Mapped[float | None]
    frequency_f1: Mapped[float | None]
    compression: Mapped[float | None]
    control_accuracy: Mapped[float | None]
    selectivity: Mapped[float | None]
    lemma_overlap: Mapped[float | None]  # the share of a test split's lemmas that are in train
    rare_classes: Mapped[str | None]  # left out
    training_positions: Mapped[bytes | None]  # used of train and dev splits; little-endian int32


class ClassifiedWord(Base):
    __tablename__ = "classified_words"
    __table_args__ = CLUSTERED

    run_id: Mapped[RunKey]
    position: Mapped[Key]
    predicted: Mapped[str]
    score: Mapped[float]
    fold: Mapped[int] = mapped_column(SmallInteger)
    frequency_rank: Mapped[int | None]  # NULL for a word outside the vocabulary
    lemma: Mapped[str | None]  # what folds kept together; NULL for the word alone


class BaselinePrediction(Base):
    """Runs made by release 0.1 have none."""

    __tablename__ = "baseline_predictions"
    __table_args__ = CLUSTERED

    run_id: Mapped[RunKey]
    baseline: Mapped[TextKey]
    position: Mapped[Key]
    predicted: Mapped[str]


class SliceScore(Base):
    __tablename__ = "slice_scores"

    run_id: Mapped[RunKey]
    slice: Mapped[TextKey]
    position: Mapped[int]
    words: Mapped[int]
    weighted_f1: Mapped[float]
    macro_f1: Mapped[float]


class ClassScore(Base):
    __tablename__ = "class_scores"

    run_id: Mapped[RunKey]
    label: Mapped[TextKey]
    precision: Mapped[float]
    recall: Mapped[float]
    f1: Mapped[float]
    support: Mapped[int]


class Confusion(Base):
    __tablename__ = "confusions"

    run_id: Mapped[RunKey]
    label: Mapped[TextKey]
    predicted: Mapped[TextKey]
    words: Mapped[int]
