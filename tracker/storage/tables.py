"""Models, datasets and runs: what every kind of experiment has."""

from datetime import datetime
from typing import Annotated, Any, ClassVar

from sqlalchemy import (
    JSON,
    BigInteger,
    CheckConstraint,
    ColumnElement,
    DateTime,
    Double,
    ForeignKey,
    Index,
    MetaData,
    SQLColumnExpression,
    Text,
    UniqueConstraint,
    func,
    true,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from tracker.text.keys import KEY_FOLDS, key


def has_key_of(spelling: SQLColumnExpression[str], word: str) -> ColumnElement[bool]:
    """The condition that a stored spelling is this word."""
    for written, plain in KEY_FOLDS:
        spelling = func.replace(spelling, written, plain)
    return spelling == key(word)


def owned_by(column: str) -> ForeignKey:
    """A reference to a row whose removal takes the referring row with it."""
    return ForeignKey(column, ondelete="CASCADE")


Key = Annotated[int, mapped_column(primary_key=True)]
RunKey = Annotated[int, mapped_column(owned_by("runs.id"), primary_key=True)]
DatasetKey = Annotated[int, mapped_column(owned_by("datasets.id"), primary_key=True)]
Created = Annotated[datetime, mapped_column(server_default=func.current_timestamp())]

IN_MEMORY = "in_memory"  # the trait of a run whose code only the process that asked for it has
RANKED_APART = ("leaks", "no_vectors")  # the traits of a run whose score is not its model's

CLUSTERED = {"sqlite_with_rowid": False}  # rows are stored once, in the order of their key
NEVER_REUSED = {"sqlite_autoincrement": True}  # the id of a removed row means nothing else later


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "ck": "ck_%(table_name)s_%(constraint_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        str: Text,
        float: Double,
        datetime: DateTime(timezone=True),
        dict[str, Any]: JSON,
        list[str]: JSON,
    }


class StoredModel(Base):
    __tablename__ = "models"
    __table_args__ = (CheckConstraint("words > 0 AND dim > 0", "size"), NEVER_REUSED)

    id: Mapped[Key]
    name: Mapped[str] = mapped_column(unique=True)
    digest: Mapped[str]
    token: Mapped[str]  # this row's hold on the store's folder
    words: Mapped[int]
    dim: Mapped[int]
    tagged: Mapped[bool]
    has_subwords: Mapped[bool]
    has_output: Mapped[bool]
    origin: Mapped[str]
    details: Mapped[dict[str, Any]]  # of a download
    created_at: Mapped[Created]
    made_by: Mapped[int | None]  # the id of a run
    has_vectors: Mapped[bool] = mapped_column(server_default=true())  # its runs stay without
    params: Mapped[dict[str, Any]] = mapped_column(server_default="{}")
    metrics: Mapped[dict[str, Any]] = mapped_column(server_default="{}")
    tags: Mapped[list[str]] = mapped_column(server_default="[]")
    note: Mapped[str | None]
    model_group: Mapped[str | None] = mapped_column(index=True)
    step: Mapped[int | None]
    vocabulary_digest: Mapped[str | None]  # NULL in older rows that still have their vectors


class Dataset(Base):
    """One revision of what models are scored on, such as an analogy suite."""

    __tablename__ = "datasets"
    __table_args__ = (
        UniqueConstraint("name", "revision"),
        NEVER_REUSED,
    )

    id: Mapped[Key]
    kind: Mapped[str]
    name: Mapped[str]
    revision: Mapped[int]
    digest: Mapped[str]
    size: Mapped[int]  # pairs, or words
    origin: Mapped[str]
    created_at: Mapped[Created]


class Run(Base):
    """A computation, from the queue to its end."""

    __tablename__ = "runs"
    __table_args__ = (
        CheckConstraint(
            "status IN ('queued', 'running', 'finished', 'failed', 'cancelled')", "status"
        ),
        CheckConstraint("(status = 'running') = (lease_ends IS NOT NULL)", "lease"),
        Index(None, "status", "id"),
        Index(None, "configuration", "status", "id"),
        NEVER_REUSED,
    )

    id: Mapped[Key]
    kind: Mapped[str]
    name: Mapped[str]
    status: Mapped[str] = mapped_column(server_default="queued")
    attempt: Mapped[int] = mapped_column(server_default="0")  # only ever grows: it fences workers
    error: Mapped[str | None]
    model_id: Mapped[int | None] = mapped_column(owned_by("models.id"), index=True)
    dataset_id: Mapped[int | None] = mapped_column(owned_by("datasets.id"), index=True)
    spec: Mapped[dict[str, Any]]
    identity: Mapped[str] = mapped_column(unique=True)  # hash of all that decides the result
    configuration: Mapped[str]  # shared with the runs that this one supersedes in the views
    token: Mapped[str] = mapped_column(unique=True)  # its name in the store and in MLflow
    worker: Mapped[str | None]
    lease_ends: Mapped[float | None]  # Unix time on the database's clock
    losses: Mapped[int] = mapped_column(server_default="0")  # of its process, or its batch
    progress: Mapped[float] = mapped_column(server_default="0")
    timings: Mapped[dict[str, Any] | None]
    versions: Mapped[dict[str, Any] | None]
    mirrored: Mapped[str | None]  # which MLflow has it, in which status
    created_at: Mapped[Created]
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]
    version: Mapped[int] = mapped_column(server_default="1")  # of the task's algorithm
    request: Mapped[int] = mapped_column(server_default="0")  # highest for the last asked for
    # What readers need, so that they never depend on the code that made the run.
    method: Mapped[str] = mapped_column(server_default="")
    seed: Mapped[int | None] = mapped_column(BigInteger)
    traits: Mapped[dict[str, Any]] = mapped_column(server_default="{}")
    tags: Mapped[list[str]] = mapped_column(server_default="[]")
    note: Mapped[str | None]
    silences: Mapped[int] = mapped_column(server_default="0")  # attempts whose lease ran out


class RunMetric(Base):
    """One of the main metrics of a finished run."""

    __tablename__ = "run_metrics"
    __table_args__ = CLUSTERED

    run_id: Mapped[RunKey]
    metric: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[float]


class RemovedRun(Base):
    """A removed run that MLflow may still show."""

    __tablename__ = "removed_runs"

    token: Mapped[str] = mapped_column(primary_key=True)


class StudyRun(Base):
    __tablename__ = "study_runs"

    run_id: Mapped[RunKey]
    study: Mapped[str] = mapped_column(primary_key=True)
