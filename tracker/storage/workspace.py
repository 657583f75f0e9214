"""Where a project's things are kept: the database, the store and the MLflow mirror."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from tracker import variables
from tracker.compute import ComputeContext, cores
from tracker.observer import Observer
from tracker.storage.database import Database
from tracker.storage.store import Store


@dataclass(frozen=True)
class Workspace:
    folder: Path
    db: Database
    store: Store
    mlflow_uri: str = field(repr=False)  # may hold a password
    mirrors: bool
    lease_seconds: float
    observer: Observer

    @classmethod
    def locate(cls, folder: str | Path = ".", observer: Observer | None = None) -> Self:
        """The workspace of a folder, as the environment overrides it. Nothing is opened yet."""
        folder = Path(folder).resolve()
        store = Store(folder / Path(os.getenv("TRACKER_STORE") or "tracker-store").expanduser())
        return cls(
            folder,
            Database(os.getenv("TRACKER_DB") or "sqlite:///tracker.db", folder, store),
            store,
            os.getenv("MLFLOW_TRACKING_URI") or "sqlite:///mlflow.db",
            variables.mirrors(),
            variables.lease_seconds(),
            observer or Observer(),
        )

    @contextmanager
    def computing(self, label: str) -> Iterator[ComputeContext]:
        """All cores and a progress bar, for work done in this process."""
        with self.observer.task(label) as report:
            yield ComputeContext(cores(), report)
