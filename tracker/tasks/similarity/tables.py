"""Similarity sets and the results of similarity runs."""

from sqlalchemy import CheckConstraint
from sqlalchemy.orm import Mapped

from tracker.storage.tables import CLUSTERED, Base, DatasetKey, Key, RunKey


class RatedPair(Base):
    __tablename__ = "rated_pairs"
    __table_args__ = CLUSTERED

    dataset_id: Mapped[DatasetKey]
    position: Mapped[Key]
    word1: Mapped[str]
    pos1: Mapped[str | None]
    word2: Mapped[str]
    pos2: Mapped[str | None]
    rating: Mapped[float]


class SimilarityRun(Base):
    __tablename__ = "similarity_runs"
    __table_args__ = (CheckConstraint("covered <= pairs", "counts"),)

    run_id: Mapped[RunKey]
    pairs: Mapped[int]
    covered: Mapped[int]
    spearman: Mapped[float | None]
    pearson: Mapped[float | None]
    strict_accuracy: Mapped[float | None]
    coverage: Mapped[float | None]
    average_precision: Mapped[float | None]


class PairCosine(Base):
    __tablename__ = "pair_cosines"
    __table_args__ = CLUSTERED

    run_id: Mapped[RunKey]
    position: Mapped[Key]
    cosine: Mapped[float | None]  # NULL if the model lacks either word
