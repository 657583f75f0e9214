"""Keeping MLflow level from a helper process, where nothing it does can hold up or fail a run."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar

from tracker.errors import TrackerError
from tracker.observer import Observer
from tracker.redaction import one_line
from tracker.storage.workspace import Workspace
from tracker.tracking.mirror import target
from tracker.tracking.mirror.process import mlflow_helper
from tracker.variables import mlflow_prefix

if TYPE_CHECKING:
    from tracker.tracking.mirror.syncing import Session

P = ParamSpec("P")
T = TypeVar("T")

SERVER_SECONDS = 4  # the longest that a command waits for a server once its own work is done
BACKLOG_SECONDS = 1.5  # what a command spends on runs that are not its own
EDIT_SECONDS = 4  # the same for a command that runs nothing, but may have edited a whole group
TICK_SECONDS = 5


class Mirror:
    """Follows a command's work, and on leaving the `with` block catches up or says that it lags."""

    def __init__(self, workspace: Workspace) -> None:
        mlflow_prefix()  # a bad one is refused before any work
        self._workspace = workspace
        self._helper = mlflow_helper()
        self._future: Future[Any] | None = None
        self._own: set[int] = set()
        self._stale = False
        self._updated = time.monotonic()
        self._patience: float = SERVER_SECONDS

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None:
                self._catch_up()
        finally:
            self._helper.release()

    def expect(self, run_id: int) -> None:
        """Note a run of this command. The first also starts MLflow, beside the computation."""
        self._own.add(run_id)
        if self._future is None:
            self.update()

    def update(self) -> None:
        """Start mirroring what has changed, as soon as the helper is free."""
        self._stale = not (self._future is None or self._future.done())
        if self._workspace.mirrors and not self._stale:
            self._updated = time.monotonic()
            own = frozenset(self._own)
            seconds = BACKLOG_SECONDS if own else EDIT_SECONDS
            self._submit(lambda session: session.update(own, seconds))

    def tick(self) -> None:
        """Call often. Passes on put-off updates, and the progress of live runs."""
        if self._stale or (self._future and time.monotonic() - self._updated > TICK_SECONDS):
            self.update()

    def publish(self, name: str, folder: Path, params: dict[str, str]) -> None:
        """Log a folder of files as a run of the reports experiment."""
        if not self._workspace.mirrors:
            return
        self._submit(lambda session: None)  # to see whether MLflow answers
        if not (failure := self._wait()):
            self._submit(lambda session: session.publish(name, folder, params))
            failure = self._wait(patient=True)  # it has answered, and each request is bounded
        if failure:
            self._workspace.observer.note(f"The report is not in MLflow: {_cause(failure)}.")

    def call(self, job: "Callable[[Session], T]") -> T:
        """Do something in MLflow, and wait for it however long it takes."""
        target.lags(self._workspace)  # says so if there is no database
        try:
            return self._submit(job, patient=True).result()
        except TrackerError as error:
            raise TrackerError(f"MLflow is not level: {_cause(error)}.") from None
        finally:
            self._helper.release()

    def _catch_up(self) -> None:
        if not (self._workspace.mirrors and target.lags(self._workspace)):
            return
        with self._workspace.observer.task("Logging to MLflow"):
            failure = self._wait() if self._future and not self._future.done() else None
            if (self._stale or not failure) and target.lags(self._workspace):
                self.update()
                failure = self._wait()
        if failure:
            is_refusal = isinstance(failure, target.MirrorRefused)
            remedy = "" if is_refusal else ", and `tracker sync` tries again"
            self._workspace.observer.note(
                f"The MLflow mirror is behind: {_cause(failure)}. No result is lost{remedy}."
            )

    def _wait(self, *, patient: bool = False) -> BaseException | None:
        """Wait for the helper, and give its error if it had one."""
        assert self._future
        # The helper bounds its own waits on a local file, but cannot bound a server's.
        began, patient = time.monotonic(), patient or bool(target.local_file(self._workspace))
        try:
            return self._future.exception(None if patient else max(self._patience, 0))
        except TimeoutError:
            return TrackerError(f"{target.address(self._workspace)} is slow to answer")
        finally:
            self._patience -= 0 if patient else time.monotonic() - began

    def _submit(self, job: "Callable[[Session], T]", *, patient: bool = False) -> Future[T]:
        workspace = replace(self._workspace, observer=Observer())

        def in_helper() -> T:
            from tracker.tracking.mirror.syncing import session  # the only import of MLflow

            with session(workspace, patient=patient) as opened:
                return job(opened)

        self._future = self._helper.submit(in_helper)
        return self._future


def sync(workspace: Workspace) -> int:
    """Bring MLflow level with the database, whatever was done to it. Gives the runs it shows."""
    count, exposed = Mirror(workspace).call(lambda session: session.sync())
    if exposed:
        workspace.observer.note(
            "Version 0.1 logged a model's link with its token, and a client cannot erase that from "
            f"a server: revoke the token, or have these runs purged: {','.join(exposed)}."
        )
    return count


def then_mirror(
    change: Callable[Concatenate[Workspace, P], T],
) -> Callable[Concatenate[Workspace, P], T]:
    """For a change that starts no run but may outdate some, such as a dataset's new revision."""

    @wraps(change)
    def mirrored(workspace: Workspace, /, *args: P.args, **kwargs: P.kwargs) -> T:
        with Mirror(workspace):
            return change(workspace, *args, **kwargs)

    return mirrored


def _cause(error: BaseException) -> str:
    return one_line(error).rstrip(".")
