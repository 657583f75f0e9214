"""Where a project's things are kept: the database, the store and the MLflow mirror."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeGuard

from sqlalchemy import Row

from tracker import variables
from tracker.compute import ComputeContext, cores
from tracker.errors import TrackerError
from tracker.observer import Observer
from tracker.storage.database import Database
from tracker.storage.store import Store

if TYPE_CHECKING:
    from tracker.task import Evaluation, Task


@dataclass(frozen=True)
class Workspace:
    folder: Path
    db: Database
    store: Store
    mlflow_uri: str = field(repr=False)  # may hold a password
    mirrors: bool
    lease_seconds: float
    observer: Observer
    list_tasks: Callable[[], Sequence[type["Task"]]]  # given from above: no layer below knows one

    @classmethod
    def locate(
        cls,
        folder: str | Path = ".",
        observer: Observer | None = None,
        list_tasks: Callable[[], Sequence[type["Task"]]] = list,
        db: str | None = None,
    ) -> Self:
        """The workspace of a folder, as the environment overrides it. Nothing is opened yet."""
        folder = Path(folder).resolve()
        store = Store(folder / Path(os.getenv("TRACKER_STORE") or "tracker-store").expanduser())
        return cls(
            folder,
            Database(db or os.getenv("TRACKER_DB") or "sqlite:///tracker.db", folder, store),
            store,
            os.getenv("MLFLOW_TRACKING_URI") or "sqlite:///mlflow.db",
            variables.mirrors(),
            variables.lease_seconds(),
            observer or Observer(),
            list_tasks,
        )

    @cached_property
    def tasks(self) -> dict[str, type["Task"]]:
        """The kinds of run, by name."""
        return {task.kind: task for task in self.list_tasks()}

    @property
    def evaluations(self) -> dict[str, type["Evaluation"]]:
        """The kinds of run that score a model on a dataset."""
        return {kind: task for kind, task in self.tasks.items() if _is_evaluation(task)}

    def task_of(self, run: Row[Any]) -> "Task":
        if run.kind not in self.tasks:
            raise TrackerError(f"this tracker does not know runs of kind {run.kind!r}")
        return self.tasks[run.kind](**run.spec)

    @contextmanager
    def computing(self, label: str) -> Iterator[ComputeContext]:
        """All cores and a progress bar, for work done in this process."""
        with self.observer.task(label) as report:
            yield ComputeContext(cores(), report)


def _is_evaluation(task: type["Task"]) -> TypeGuard[type["Evaluation"]]:
    return hasattr(task, "dataset_kind")
