"""Claiming runs, having them computed, and storing their results."""

import os
import socket
import threading
import time
from collections.abc import Callable, Collection
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle
from sqlalchemy import Row, insert, select, update

from tracker.errors import TrackerError
from tracker.redaction import one_line
from tracker.storage.database import DatabaseAway
from tracker.storage.datasets import set_up
from tracker.storage.tables import Run, RunMetric
from tracker.storage.workspace import Workspace
from tracker.tracking import queue
from tracker.tracking.execution import Computed, execute, read_progress
from tracker.tracking.executors import ClusterGone, DaskExecutor, Executor, LocalExecutor
from tracker.tracking.mirror.background import Mirror
from tracker.wording import counted

T = TypeVar("T")

TICK_SECONDS = 0.1
IDLE_SECONDS = 0.5
HAND_BACK_SECONDS = 1.5
MOST_UNSAVED = 3  # computations; with no limit, a worker that saves slowly takes the whole queue
PATIENCE_SECONDS = 120  # how long a database server may be away


def work(
    workspace: Workspace, *, jobs: int = 1, drain: bool = False, dask: str | None = None
) -> None:
    """Work off the queue, `jobs` runs at a time: for ever, or until none is queued or running."""
    if jobs < 1:
        raise TrackerError(f"--jobs is 1 or more, not {jobs}.")
    set_up(workspace)
    with Mirror(workspace) as mirror:
        executor = DaskExecutor(dask) if dask else LocalExecutor()
        Worker(workspace, executor, mirror, jobs).run(drain=drain)


@dataclass(eq=False)
class _Attempt:
    """One computation, of one run or of a batch. Its runs leave as they are settled."""

    runs: dict[int, Row[Any]]  # by their place in the batch
    resources: ExitStack = field(default_factory=ExitStack)
    scratch: Path | None = None
    future: Future[Computed] = field(default_factory=Future)
    show: Callable[[float], None] = lambda share: None
    is_batch: bool = False
    gather_seconds: float = 0
    progress: float = 0
    taken_away: set[int] = field(default_factory=set)  # cancelled, removed, or given to another

    @property
    def has_ended(self) -> bool:
        return self.future.done() or self.taken_away >= self.runs.keys()


class Worker:
    """The only part that writes results, wherever they are computed."""

    def __init__(
        self,
        workspace: Workspace,
        executor: Executor,
        mirror: Mirror,
        jobs: int = 1,
        only: Collection[int] | None = None,
    ) -> None:
        self.workspace, self.executor, self.mirror = workspace, executor, mirror
        self.jobs, self.only = jobs, only
        self.name = f"{socket.gethostname()}:{os.getpid()}"
        self.attempts: list[_Attempt] = []

    def run(self, *, drain: bool) -> None:
        """Work until drained or interrupted. Whatever is unfinished then goes back to the queue."""
        stopped = threading.Event()
        (beating := threading.Thread(target=self._beat, args=[stopped], daemon=True)).start()
        drained = False
        try:
            with closing(self.executor):
                while not drained:
                    drained = not self._turn() and drain
        finally:
            stopped.set()
            for attempt in self.attempts:
                attempt.resources.close()
            if drained:
                beating.join()  # Python must not exit while it is inside the database's driver
            else:
                # In a thread that is not waited for long: the leases run out to the same end.
                farewell = threading.Thread(target=self._hand_back, daemon=True)
                farewell.start()
                farewell.join(HAND_BACK_SECONDS)

    def _hand_back(self) -> None:
        with suppress(TrackerError):
            queue.hand_back(self.workspace, self.name)
            if self.only and (left := queue.pending(self.workspace, self.only)):
                self.workspace.observer.note(
                    f"Stopped with {counted(left, 'run')} queued: the same command resumes, and "
                    "`tracker runs cancel` takes a run off the queue."
                )

    def _turn(self) -> bool:
        """Do what can be done now, then wait a moment. False once nothing is left."""
        ended = [attempt for attempt in self.attempts if attempt.has_ended]
        for attempt in ended:
            self.executor.release(attempt.future)
        # Next runs start before the last are saved, so that cores never wait for the database.
        while len(self.attempts) < self.jobs + min(len(ended), MOST_UNSAVED) and self._start():
            pass
        if ended:  # one run a turn, for the same reason
            self._settle(ended[0])
        for attempt in self.attempts:
            if attempt.scratch:
                attempt.progress = max(attempt.progress, read_progress(attempt.scratch))
                attempt.show(attempt.progress)
        if self.attempts:
            futures = [attempt.future for attempt in self.attempts]
            wait(futures, 0 if ended else TICK_SECONDS, FIRST_COMPLETED)
            self.mirror.tick()
            return True
        left = self._patiently(lambda: queue.pending(self.workspace, self.only))
        if left or not ended:
            self.mirror.tick()
            time.sleep(IDLE_SECONDS if left or self.only is None else 0)
        return bool(left)

    def _start(self) -> bool:
        if (run := self._claim(self.only)) is None:
            return False
        self.attempts.append(attempt := _Attempt({0: run}))
        began, enter, workspace = time.monotonic(), attempt.resources.enter_context, self.workspace
        try:
            for run_id in self._patiently(lambda: self._companions(run)):
                if companion := self._claim([run_id]):
                    attempt.runs[len(attempt.runs)], attempt.is_batch = companion, True
            others = f", and {len(attempt.runs) - 1} more" if attempt.is_batch else ""
            attempt.show = enter(workspace.observer.task(f"Run {run.id}: {run.name}{others}"))
            attempt.scratch = enter(workspace.store.scratch())
            tasks = list(map(workspace.task_of, attempt.runs.values()))
            computation = self._patiently(lambda: tasks[0].prepare_batch(workspace, tasks))
            threads = self.executor.threads(self._patiently(self._sharers))
            attempt.gather_seconds = time.monotonic() - began
            attempt.future = self.executor.submit(
                execute,
                cloudpickle.dumps(computation),
                tasks[0].libraries,
                attempt.scratch,
                threads,
            )
        except (DatabaseAway, ClusterGone):
            raise
        except Exception as error:
            attempt.future.set_exception(error)
        return True

    def _claim(self, among: Collection[int] | None) -> Row[Any] | None:
        held = [run.id for attempt in self.attempts for run in attempt.runs.values()]
        if run := self._patiently(lambda: queue.claim(self.workspace, self.name, among, held)):
            self.mirror.expect(run.id)
        return run

    def _companions(self, run: Row[Any]) -> list[int]:
        """The queued runs that share their work with this one, up to one job's share of all."""
        key = self.workspace.task_of(run).batch_key
        if key is None or run.losses or run.silences:
            return []
        alike = queue.queued_like(self.workspace, run, self.only)
        ids = [other.id for other in alike if self.workspace.task_of(other).batch_key == key]
        return ids[: (queue.pending(self.workspace, self.only) - 1) // self.jobs]

    def _sharers(self) -> int:
        """How many computations this machine's cores must serve: ours to come, and others'."""
        on_this_machine = Run.worker.startswith(f"{socket.gethostname()}:", autoescape=True)
        others = select(Run.worker, Run.model_id, Run.dataset_id).where(
            Run.status == "running", on_this_machine, Run.worker != self.name
        )
        theirs = len(self.workspace.db.rows(others.distinct()))
        held = sum(len(attempt.runs) for attempt in self.attempts)
        computing = sum(not attempt.future.done() for attempt in self.attempts)
        ours = queue.pending(self.workspace, self.only) - held + computing
        return theirs + max(1, min(self.jobs, ours))

    def _settle(self, attempt: _Attempt) -> None:
        """Store the result, or the failure, of the first run that an ended attempt still has."""
        workspace, (place, run) = self.workspace, min(attempt.runs.items())
        try:
            if not self._patiently(lambda: self._save(attempt, place)):
                workspace.observer.note(
                    f"Run {run.id} is no longer this worker's: its result from here is refused."
                )
        except DatabaseAway:
            raise
        except Exception as error:
            death, cause = self.executor.death(error), one_line(error)
            # A batch's error may be another run's, so each is then tried again alone.
            is_final = not death and not (attempt.is_batch and attempt.future.exception())
            end = queue.fail if is_final else queue.lose
            self._patiently(lambda: end(workspace, run, death or cause))
            # Whoever waits for given runs reports their failures.
            if death or (is_final and self.only is None):
                workspace.observer.note(f"Run {run.id} ({run.name}): {death or cause}")
        del attempt.runs[place]
        if not attempt.runs:
            attempt.resources.close()
            self.attempts.remove(attempt)
        self.mirror.update()

    def _save(self, attempt: _Attempt, place: int) -> bool:
        if place in attempt.taken_away:
            return False
        run, computed, began = attempt.runs[place], attempt.future.result(), time.monotonic()
        with queue.finishing(self.workspace, run) as connection:
            if connection:
                task = self.workspace.task_of(run)
                metrics = task.save(self.workspace, connection, run, computed.results[place])
                for metric, value in metrics.items():
                    if value is not None:
                        row = {"run_id": run.id, "metric": metric, "value": value}
                        connection.execute(insert(RunMetric), row)
                timings = {
                    "gather": round(attempt.gather_seconds, 3),
                    "compute": round(computed.seconds, 3),
                    "save": round(time.monotonic() - began, 3),
                }
                this = update(Run).filter_by(id=run.id)
                connection.execute(this.values(timings=timings, versions=computed.versions))
        if connection:
            self.workspace.observer.done(f"Run {run.id}: {run.name}, {computed.seconds:.1f} s")
        return connection is not None

    def _beat(self, stopped: threading.Event) -> None:
        while not stopped.wait(min(1, self.workspace.lease_seconds / 4)):
            for attempt in list(self.attempts):
                for place, run in list(attempt.runs.items()):
                    with suppress(TrackerError):  # the next beat may get through
                        if not queue.heartbeat(self.workspace, run, attempt.progress):
                            attempt.taken_away.add(place)

    def _patiently(self, action: Callable[[], T]) -> T:
        """Repeat an action while the database server restarts."""
        deadline, told = time.monotonic() + PATIENCE_SECONDS, False
        while True:
            try:
                return action()
            except DatabaseAway as error:
                if time.monotonic() > deadline:
                    raise
                if not told:
                    self.workspace.observer.note(f"{error} (waiting for it to come back)")
                    told = True
                time.sleep(IDLE_SECONDS)
