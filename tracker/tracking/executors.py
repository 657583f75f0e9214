"""Where compute steps go: processes on this machine, or a Dask cluster."""

from collections.abc import Callable
from concurrent.futures import BrokenExecutor, CancelledError, Future
from typing import Any, Protocol

from tracker.compute import cores
from tracker.errors import TrackerError
from tracker.redaction import one_line, public_address
from tracker.tracking.processes import Helper

DASK_CONNECT_SECONDS = 10


class Executor(Protocol):
    def threads(self, sharers: int) -> int:
        """The threads for one step, when so many share this machine."""

    def submit(self, function: Callable[..., Any], *arguments: object) -> Future[Any]: ...

    def release(self, future: Future[Any]) -> None:
        """Free the step's place, stopping the step if it still runs."""

    def death(self, error: BaseException) -> str | None:
        """What happened to the step's process, if the error is not the step's own."""

    def close(self) -> None: ...


class LocalExecutor:
    """One process a step, so that killing a step, or its running out of memory, hurts no other."""

    def __init__(self) -> None:
        self._busy: dict[Future[Any], Helper] = {}

    def threads(self, sharers: int) -> int:
        return max(1, cores() // sharers)

    def submit(self, function: Callable[..., Any], *arguments: object) -> Future[Any]:
        helper = Helper("compute")
        future = helper.submit(function, *arguments)
        self._busy[future] = helper
        return future

    def release(self, future: Future[Any]) -> None:
        if helper := self._busy.pop(future, None):
            helper.release()

    def death(self, error: BaseException) -> str | None:
        if not isinstance(error, BrokenExecutor):
            return None
        if "SIGKILL" in str(error):
            return "its process was killed, most likely for running out of memory"
        return "its process crashed"

    def close(self) -> None:
        for helper in self._busy.values():
            helper.release()


class DaskExecutor:
    """One task a step. The cluster needs the same tracker, and the store at the same path."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise TrackerError(
                "--dask needs Dask: install tracker with its `dask` extra."
            ) from None
        try:
            self._client = Client(address, timeout=DASK_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise TrackerError(
                f"No Dask scheduler answers at {public_address(address)}: {one_line(error)}"
            ) from None
        self._executor = self._client.get_executor(pure=False)

    def threads(self, sharers: int) -> int:
        return 1  # a Dask worker gives each of its cores a task

    def submit(self, function: Callable[..., Any], *arguments: object) -> Future[Any]:
        if self._client.status != "running":
            raise ClusterGone("The Dask scheduler is gone: start it, then this worker, again.")
        # In a closure, so that Dask does not search the arguments for keys of other tasks.
        future: Future[Any] = self._executor.submit(lambda: function(*arguments))
        return future

    def release(self, future: Future[Any]) -> None:
        future.cancel()

    def death(self, error: BaseException) -> str | None:
        from distributed import KilledWorker

        if isinstance(error, KilledWorker | CancelledError) or self._client.status != "running":
            return "its Dask worker or scheduler died"
        return None

    def close(self) -> None:
        self._client.close(timeout=1)


class ClusterGone(TrackerError):
    """No step can be sent any more, which is no fault of the run at hand."""
