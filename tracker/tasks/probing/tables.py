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


class ClassifiedWord(Base):
    __tablename__ = "classified_words"
    __table_args__ = CLUSTERED

    run_id: Mapped[RunKey]
    position: Mapped[Key]
    predicted: Mapped[str]
    score: Mapped[float]
    fold: Mapped[int] = mapped_column(SmallInteger)
    frequency_rank: Mapped[int | None]  # NULL for a word outside the vocabulary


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
