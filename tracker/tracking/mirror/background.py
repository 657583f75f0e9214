"""Keeping MLflow level from a helper process, where nothing it does can hold up or fail a run."""

import time
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from tracker.errors import TrackerError
from tracker.observer import Observer
from tracker.redaction import one_line
from tracker.storage.workspace import Workspace
from tracker.tracking.mirror import target
from tracker.tracking.mirror.process import import_mlflow, mlflow_helper

SERVER_SECONDS = 4  # the longest that a command waits for a server once its own work is done
TICK_SECONDS = 5


class Mirror:
    """Follows a command's work, and on leaving the `with` block catches up or says that it lags."""

    def __init__(self, workspace: Workspace) -> None:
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
            self._submit("update", frozenset(self._own))

    def tick(self) -> None:
        """Call often. Passes on put-off updates, and the progress of live runs."""
        if self._stale or (self._future and time.monotonic() - self._updated > TICK_SECONDS):
            self.update()

    def publish(self, name: str, folder: Path) -> None:
        """Log a folder of files as a run of the reports experiment."""
        if not self._workspace.mirrors:
            return
        self._submit("open_reports")
        if not (trouble := self._wait()):
            self._submit("publish", name, folder)
            trouble = self._wait(patient=True)  # it has answered, and each request is bounded
        if trouble:
            self._workspace.observer.note(f"The report is not in MLflow: {trouble}.")

    def ask(self, action: str) -> Any:
        """Call a function of `syncing`, and wait for it however long it takes."""
        target.lags(self._workspace)  # says so if there is no database
        try:
            return self._submit(action).result()
        finally:
            self._helper.release()

    def _catch_up(self) -> None:
        if not (self._workspace.mirrors and target.lags(self._workspace)):
            return
        trouble = self._wait() if self._future and not self._future.done() else None
        if not trouble and target.lags(self._workspace):
            self.update()
            trouble = self._wait()
        if trouble:
            self._workspace.observer.note(
                f"The MLflow mirror is behind: {trouble}. No result is lost, and `tracker sync` "
                "brings it level."
            )

    def _wait(self, *, patient: bool = False) -> str | None:
        """Wait for the helper, and give its trouble if it had any."""
        assert self._future
        # The helper bounds its own waits on a local file, but cannot bound a server's.
        began, patient = time.monotonic(), patient or bool(target.local_file(self._workspace))
        try:
            self._future.result(None if patient else max(self._patience, 0))
        except TimeoutError:
            return f"{target.address(self._workspace)} is slow to answer"
        except Exception as error:
            return one_line(error).rstrip(".")
        finally:
            self._patience -= 0 if patient else time.monotonic() - began
        return None

    def _submit(self, action: str, *arguments: object) -> Future[Any]:
        workspace = replace(self._workspace, observer=Observer())
        self._future = self._helper.submit(_call, action, workspace, *arguments)
        return self._future


def sync(workspace: Workspace) -> int:
    """Bring MLflow level with the database, whatever was done to it. Gives the runs it shows."""
    return int(Mirror(workspace).ask("sync"))


def _call(action: str, workspace: Workspace, *arguments: object) -> Any:
    """In the helper, the only process that imports MLflow."""
    import_mlflow()
    from tracker.tracking.mirror import syncing

    try:
        return getattr(syncing, action)(workspace, *arguments)
    except TrackerError:
        raise
    except Exception as error:
        cause = one_line(error)[:200]
        raise TrackerError(f"MLflow at {target.address(workspace)} failed: {cause}") from None
    finally:
        workspace.db.engine.dispose()
