"""Helper processes that can be killed at any moment and never outlive their parent."""

import os
import signal
import threading
import time
import warnings
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from multiprocessing import resource_tracker
from typing import Any, TypeVar

from loky import ProcessPoolExecutor

from tracker.compute import tune_process

T = TypeVar("T")

IDLE_SECONDS = 120

# Finished helpers wait here for the next call, which then skips seconds of imports.
_idle: defaultdict[str, list[Any]] = defaultdict(list)


class Helper:
    """One process for a role, started on first use.

    It is loky's process, not multiprocessing's, which would run a user's script a second time.
    """

    def __init__(self, role: str, environment: dict[str, str] | None = None) -> None:
        self._role, self._environment = role, environment or {}
        self._pool: Any = None
        self._latest: Future[Any] | None = None

    def submit(self, function: Callable[..., T], *arguments: object) -> Future[T]:
        if self._pool is None:
            self._pool = _idle[self._role].pop() if _idle[self._role] else _new_pool()
        environment = os.environ | self._environment
        # Ctrl-C reaches the whole process group, but is the parent's to act on.
        resource_tracker.ensure_running()  # starting it later would lift the mask
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            future: Future[T] = self._pool.submit(_call, environment, function, *arguments)
        except BrokenExecutor:  # it died while idle
            self._pool = None
            return self.submit(function, *arguments)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        self._latest = future
        return future

    def warm_up(self, prepare: Callable[[], None]) -> None:
        """Leave a process preparing itself for the role, unless one is waiting already."""
        if not _idle[self._role]:
            self.submit(prepare)
            _idle[self._role].append(self._pool)
            self._pool = None

    def release(self) -> None:
        """Kill the process if it is still at work, and else keep it for later."""
        pool, self._pool = self._pool, None
        if pool and self._latest and self._latest.done():
            _idle[self._role].append(pool)
        elif pool:
            pool.shutdown(kill_workers=True)


def stop_idle_helpers() -> None:
    """Quicker than letting each wind down its libraries at exit."""
    for pools in _idle.values():
        while pools:
            pools.pop().shutdown(kill_workers=True)


def _new_pool() -> Any:
    warnings.filterwarnings("ignore", "A worker stopped", module="loky")  # it idled out just then
    no_leak_check = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}  # which takes a mapped model for a leak
    return ProcessPoolExecutor(
        1, timeout=IDLE_SECONDS, initializer=_follow, initargs=[os.getpid()], env=no_leak_check
    )


def _call(environment: dict[str, str], function: Callable[..., T], *arguments: object) -> T:
    os.environ.clear()
    os.environ.update(environment)
    tune_process()
    return function(*arguments)


def _follow(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    tune_process()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
