"""Helper processes that can be killed at any moment and never outlive their parent.

They are plain subprocesses. Those of `multiprocessing` run a user's script a second time, and
neither they nor loky's can be started from a `Pool` worker or used after a fork.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle

from tracker.compute import tune_process
from tracker.errors import TrackerError
from tracker.redaction import one_line, redact

T = TypeVar("T")

IDLE_SECONDS = 120  # how long a finished helper can be used again


class Helper:
    """One process for a role, started on first use."""

    def __init__(self, role: str, environment: dict[str, str] | None = None) -> None:
        self._role, self._environment = role, environment or {}
        self._process: _Process | None = None
        self._latest: Future[Any] | None = None

    def submit(self, function: Callable[..., T], *arguments: object) -> Future[T]:
        """Call a function there, after earlier calls. A death shows as `BrokenExecutor`."""
        if self._process is None and _idle[self._role]:
            self._process = _idle[self._role].pop()
        if self._process and not self._process.is_usable():
            self._process.kill()
            self._process = None
        self._process = self._process or _Process()
        self._latest = self._process.submit(os.environ | self._environment, function, arguments)
        return self._latest

    def warm_up(self, prepare: Callable[[], None]) -> None:
        """Leave a process preparing itself for the role, unless one is waiting already."""
        if not _idle[self._role]:
            self.submit(prepare)
            assert self._process
            _idle[self._role].append(self._process)
            self._process = None

    def release(self) -> None:
        """Kill the process if it is still at work, and else keep it for later."""
        process, self._process = self._process, None
        if process and self._latest and self._latest.done():
            _idle[self._role].append(process)
        elif process:
            process.kill()


class _Process:
    def __init__(self) -> None:
        self._pipe, theirs = Pipe()
        start = f"import {__name__} as helper; helper.serve({theirs.fileno()}, {os.getpid()})"
        # Ctrl-C reaches the whole process group, but is the parent's to act on.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            with theirs:
                self._child = subprocess.Popen(
                    [sys.executable, "-P", "-c", start],
                    env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                    stdin=subprocess.DEVNULL,
                    pass_fds=[theirs.fileno()],
                )
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        self._calls = ThreadPoolExecutor(1)
        self._idle_since: float | None = None

    def is_usable(self) -> bool:
        is_fresh = self._idle_since is None or time.time() - self._idle_since < IDLE_SECONDS
        return is_fresh and self._child.poll() is None

    def submit(
        self, environment: dict[str, str], function: Callable[..., T], arguments: tuple[object, ...]
    ) -> Future[T]:
        call = cloudpickle.dumps((function, arguments))
        request = environment, [str(Path(entry).absolute()) for entry in sys.path], call
        try:
            return self._calls.submit(self._call, request)
        except KeyboardInterrupt:  # the pool may not know its new thread, which would block exit
            self.kill()
            raise

    def kill(self) -> None:
        self._child.kill()
        self._child.wait()
        self._calls.shutdown(cancel_futures=True)
        self._pipe.close()

    def _call(self, request: object) -> Any:
        self._idle_since = None
        try:
            self._pipe.send(request)
            reply = self._pipe.recv_bytes()
        except (EOFError, OSError):
            status = self._child.wait()
            cause = signal.Signals(-status).name if status < 0 else f"status {status}"
            raise BrokenExecutor(f"The helper process ended with {cause}") from None
        self._idle_since = time.time()
        result, error = pickle.loads(reply)
        if error:
            raise error
        return result


# Finished helpers wait here for the next call, which then skips seconds of imports.
_idle: defaultdict[str, list[_Process]] = defaultdict(list)
os.register_at_fork(after_in_child=_idle.clear)  # they stay the parent's


def stop_idle_helpers() -> None:
    for processes in _idle.values():
        while processes:
            processes.pop().kill()


def serve(descriptor: int, parent: int) -> None:
    """The helper's main loop. It waits longer than its parent counts on, so no call is lost."""
    threading.Thread(target=_exit_with, args=[parent], daemon=True).start()
    pipe = Connection(descriptor)
    with suppress(EOFError, OSError):
        while pipe.poll(IDLE_SECONDS + 30):
            environment, sys.path[:], call = pipe.recv()
            os.environ.clear()
            os.environ.update(environment)
            tune_process()
            pipe.send_bytes(_answer(call))
    os._exit(0)  # quicker than letting each library wind down


def _answer(call: bytes) -> bytes:
    """The pickled pair of a result and an error, one of which is None."""
    try:
        function, arguments = pickle.loads(call)
        return bytes(cloudpickle.dumps((function(*arguments), None)))
    except (Exception, SystemExit) as error:
        error.add_note(f"In the helper process:\n{redact(traceback.format_exc())}")
        with suppress(Exception):  # not every library's errors survive pickling
            reply: bytes = cloudpickle.dumps((None, error))
            if isinstance(pickle.loads(reply)[1], Exception):
                return reply
        return pickle.dumps((None, TrackerError(one_line(error))))
    finally:
        sys.stdout.flush()


def _exit_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
