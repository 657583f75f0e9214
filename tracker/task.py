"""What the queue, the worker and the mirror need from a kind of run."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from sqlalchemy import Connection, Row, Select, select

from tracker.hashing import content_hash
from tracker.storage.database import Database
from tracker.storage.datasets import load_dataset
from tracker.storage.model_files import ready_model
from tracker.storage.models import require_model
from tracker.storage.tables import Dataset, StoredModel
from tracker.storage.workspace import Workspace
from tracker.table import Table


@dataclass(frozen=True)
class Record:
    """A finished run as MLflow shows it."""

    metrics: dict[str, float | None]
    artifacts: dict[str, bytes | Path] = field(default_factory=dict)


@dataclass(frozen=True)
class Spec(ABC):
    """All that decides a run's result, as plain JSON values."""

    kind: ClassVar[str]
    version: ClassVar[int]  # raise it when the same spec would give another result
    libraries: ClassVar[tuple[str, ...]]  # whose versions the run records
    shown: ClassVar[tuple[str, ...]]  # the metrics in MLflow's table, sorted by the first
    # One of `steps`. It may run on another machine, and writes only to scratch and caches.
    compute: ClassVar["staticmethod[..., Any]"]
    # Some runs' results as rows, and those rows laid out for reading.
    scores: ClassVar["staticmethod[[Database, Sequence[int]], Table]"]
    grids: ClassVar["staticmethod[[Table], list[Table]]"] = staticmethod(lambda rows: [rows])
    live: ClassVar[bool] = False  # long enough for MLflow to show it while it runs

    @property
    def identity(self) -> str:
        return content_hash([self.kind, self.version, self.identity_fields()])

    def identity_fields(self) -> dict[str, Any]:
        """The fields that can change the result."""
        return asdict(self)

    @property
    @abstractmethod
    def configuration(self) -> tuple[str, ...]:
        """What was run on what. The views show the latest run of each configuration."""

    @property
    def title(self) -> str:
        return " · ".join(self.configuration)

    def links(self) -> dict[str, Select[int]]:
        """The `model_id` and `dataset_id` whose removal takes the run with it."""
        return {}

    @property
    def checked(self) -> tuple[object, ...]:
        """All that `check` depends on, so that specs which share it are checked once."""
        return self.configuration[:2]

    def check(self, workspace: Workspace) -> None:  # noqa: B027
        """Raise `Unanswerable`, quickly, if there is nothing to compute."""

    @abstractmethod
    def gather(self, workspace: Workspace) -> tuple[Any, ...]:
        """Read the inputs of `compute`. They must pickle, so models go as their folders."""

    @abstractmethod
    def save(
        self, workspace: Workspace, connection: Connection, run: Row[Any], result: Any
    ) -> None:
        """Store the result, in the transaction that finishes the run."""

    @abstractmethod
    def params(self, workspace: Workspace) -> dict[str, object]:
        """What makes this run comparable with others in MLflow."""

    @abstractmethod
    def record(self, workspace: Workspace, run: Row[Any]) -> Record:
        """Rebuild the finished run's metrics and artifacts from the database and the store."""


@dataclass(frozen=True)
class EvaluationSpec(Spec):
    """A run that scores one model on one revision of one dataset."""

    model: str
    model_digest: str
    dataset: str
    revision: int
    dataset_digest: str

    @property
    def title(self) -> str:
        # The method leads, because MLflow's table shows only the start of a name.
        model, dataset, *rest = self.configuration
        seeded = [f"seed {seed}"] if (seed := self.identity_fields().get("seed")) else []
        return " · ".join([*rest[:1], model, dataset, *rest[1:], *seeded])

    def links(self) -> dict[str, Select[int]]:
        model = select(StoredModel.id).filter_by(name=self.model, digest=self.model_digest)
        dataset = select(Dataset.id).filter_by(
            name=self.dataset, revision=self.revision, digest=self.dataset_digest
        )
        return {"model_id": model, "dataset_id": dataset}

    def subject(self, workspace: Workspace) -> tuple[Path, Any]:
        """The model's folder in the store, and the dataset's content."""
        folder = workspace.store.model(ready_model(workspace, self.model).digest)
        return folder, load_dataset(workspace, self.dataset, self.revision)

    def params(self, workspace: Workspace) -> dict[str, object]:
        model = require_model(workspace, self.model)
        return asdict(self) | {
            "model_words": model.words,
            "model_dim": model.dim,
            "model_origin": model.origin,
            "version": self.version,
        }


def on(model: Row[Any], dataset: Row[Any]) -> tuple[str, str, str, int, str]:
    """The first fields of an `EvaluationSpec`."""
    return model.name, model.digest, dataset.name, dataset.revision, dataset.digest
