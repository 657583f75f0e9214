"""The `runs` table as a queue: every run executes at least once, and stores exactly one result."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from sqlalchemy import (
    ColumnElement,
    Connection,
    Double,
    Row,
    Update,
    and_,
    case,
    func,
    insert,
    literal_column,
    select,
    update,
)

from tracker.errors import TrackerError
from tracker.hashing import content_hash
from tracker.storage import postgres
from tracker.storage.tables import IN_MEMORY, Run, StudyRun
from tracker.storage.workspace import Workspace

if TYPE_CHECKING:
    from tracker.task import Task

MOST_LOSSES = 3
# A worker mostly dies of causes that are not its run's, but a run can exhaust the whole machine.
MOST_SILENCES = 10
GRACE_SECONDS = 5  # for live workers to be heard from, after a restart or in a transaction
PENDING = ("queued", "running")
_AFRESH = {"error": None, "finished_at": None, "progress": 0, "losses": 0, "silences": 0}
_CLOCKS = {
    "sqlite": "((julianday('now') - 2440587.5) * 86400)",
    "postgresql": "CAST(extract(epoch FROM clock_timestamp()) AS double precision)",
}


def enqueue(workspace: Workspace, tasks: Sequence["Task"], study: str | None = None) -> list[int]:
    """Each task's run: a new one, or the one there is, queued again if it did not finish."""
    ids = []
    with workspace.db.write() as connection:
        postgres.advisory_lock(connection, "enqueue")
        latest = connection.scalar(select(func.max(Run.request))) or 0
        for request, task in enumerate(tasks, latest + 1):
            run = _find_or_add(connection, task)
            changes: dict[str, object] = {"request": request}
            if run.status in ("failed", "cancelled"):
                changes |= {"status": "queued", "spec": task.spec, **_AFRESH}
            member = {"run_id": run.id, "study": study}
            if study and not connection.execute(select(StudyRun).filter_by(**member)).first():
                connection.execute(insert(StudyRun), member)
                changes["mirrored"] = None
            connection.execute(update(Run).filter_by(id=run.id).values(changes))
            ids.append(run.id)
    return ids


def name_columns(task: "Task", version: int) -> dict[str, object]:
    """The columns of a run that hold the names of its model and its dataset."""
    return {
        "name": task.title,
        "spec": task.spec,
        "identity": task.identity(version),
        "configuration": content_hash([task.kind, task.configuration]),
    }


def _find_or_add(connection: Connection, task: "Task") -> Row[Any]:
    links = {name: connection.scalar(query) for name, query in task.links().items()}
    if None in links.values():
        raise TrackerError(f"The model or dataset of {task.title} was just removed: ask again.")
    if run := connection.execute(select(Run).filter_by(identity=task.identity())).first():
        return run
    new = insert(Run).values(
        kind=task.kind,
        version=task.version,
        method=task.method_label,
        seed=task.spec.get("seed"),
        traits=task.traits,
        token=uuid4().hex,
        **name_columns(task, task.version),
        **links,
    )
    return connection.execute(new.returning(Run)).one()


def claim(
    workspace: Workspace, worker: str, only: Collection[int] | None, held: Collection[int]
) -> Row[Any] | None:
    """Take the oldest queued run and start its lease, after requeueing those of dead workers.

    The runs already `held` are alive, even if an outage has outlasted their leases.
    """
    with _writing(workspace) as connection:
        _reap(workspace, connection, held)
        oldest = (
            select(Run.id).where(Run.status == "queued", _among(only)).order_by(Run.id).limit(1)
        )
        taken = (
            update(Run)
            .where(Run.id == oldest.with_for_update(skip_locked=True).scalar_subquery())
            .values(
                status="running",
                attempt=Run.attempt + 1,
                worker=worker,
                lease_ends=_now(connection) + workspace.lease_seconds,
                progress=0,
                started_at=func.current_timestamp(),
            )
        )
        return connection.execute(taken.returning(Run)).first()


def queued_like(
    workspace: Workspace, run: Row[Any], only: Collection[int] | None
) -> Sequence[Row[Any]]:
    """The queued runs of its kind, model and dataset. One that was lost before may kill others."""
    alike = {name: getattr(run, name) for name in ("kind", "model_id", "dataset_id")}
    query = select(Run).filter_by(status="queued", losses=0, silences=0, **alike)
    return workspace.db.rows(query.where(_among(only)).order_by(Run.id))


def heartbeat(workspace: Workspace, run: Row[Any], progress: float) -> bool:
    """Renew a lease. False if the run is no longer this attempt's."""
    with _writing(workspace) as connection:
        renewed = {"lease_ends": _now(connection) + workspace.lease_seconds, "progress": progress}
        connection.execute(_unless_locked(_held(run)).values(renewed))
        return connection.scalar(select(Run.id).where(_held(run))) is not None


@contextmanager
def finishing(workspace: Workspace, run: Row[Any]) -> Iterator[Connection | None]:
    """The transaction that stores a result, or None if the run is no longer this attempt's."""
    with _writing(workspace) as connection:
        done = _ended("finished", error=None, progress=1).where(_held(run))
        yield connection if connection.execute(done).rowcount else None


def fail(workspace: Workspace, run: Row[Any], error: str) -> None:
    with _writing(workspace) as connection:
        connection.execute(_ended("failed", error=error).where(_held(run)))


def lose(workspace: Workspace, run: Row[Any], reason: str) -> None:
    """Requeue a run whose process or batch failed, or fail it if that keeps happening."""
    with _writing(workspace) as connection:
        connection.execute(_lost(update(Run).where(_held(run)), reason, "losses", MOST_LOSSES))


def hand_back(workspace: Workspace, worker: str) -> None:
    """Requeue a worker's runs through no fault of their own."""
    with _writing(workspace) as connection:
        its_runs = update(Run).filter_by(status="running", worker=worker)
        connection.execute(its_runs.values(status="queued", lease_ends=None))


def pending(workspace: Workspace, only: Collection[int] | None) -> int:
    """How many runs are queued or running."""
    query = select(func.count()).where(Run.status.in_(PENDING), _among(only))
    return int(workspace.db.rows(query)[0][0])


def require_run(workspace: Workspace, run_id: int) -> Row[Any]:
    if 0 < run_id < 2**31 and (found := workspace.db.rows(select(Run).filter_by(id=run_id))):
        return found[0]
    raise TrackerError(f"There is no run {run_id}: `tracker runs list` shows them all.")


def cancel_run(workspace: Workspace, run_id: int) -> None:
    """Take a run off the queue, or stop it if it is running."""
    _move(workspace, run_id, PENDING, _ended("cancelled"), "cancelled")


def retry_run(workspace: Workspace, run_id: int) -> None:
    """Queue a failed or cancelled run again, for a worker to take."""
    queued = update(Run).values(status="queued", **_AFRESH)
    _move(workspace, run_id, ("failed", "cancelled", "queued"), queued, "retried")


def _move(
    workspace: Workspace, run_id: int, states: Sequence[str], change: Update, verb: str
) -> None:
    require_run(workspace, run_id)
    with _writing(workspace) as connection:
        _reap(workspace, connection)
        moved = connection.execute(change.where(Run.id == run_id, Run.status.in_(states))).rowcount
    if not moved:
        status = require_run(workspace, run_id).status
        raise TrackerError(
            f"Run {run_id} is {status}: only a {' or '.join(states[:2])} run can be {verb}."
        )


@contextmanager
def _writing(workspace: Workspace) -> Iterator[Connection]:
    with workspace.db.write() as connection:
        postgres.mark_as_queue_work(connection)
        yield connection


def _reap(workspace: Workspace, connection: Connection, alive: Collection[int] = ()) -> None:
    postgres.end_stalled_queue_work(connection, max(workspace.lease_seconds, GRACE_SECONDS))
    if not postgres.just_restarted(connection, GRACE_SECONDS):
        expired = and_(
            Run.status == "running", Run.lease_ends < _now(connection), Run.id.not_in(alive)
        )
        reason = "its worker fell silent (killed, out of memory or cut off)"
        connection.execute(_lost(_unless_locked(expired), reason, "silences", MOST_SILENCES))


def _lost(runs: Update, reason: str, counter: str, limit: int) -> Update:
    count = getattr(Run, counter) + 1
    last = count >= limit
    return runs.values(
        status=case((last, "failed"), else_="queued"),
        error=case((last, f"gave up after {limit} attempts: {reason}"), else_=reason),
        finished_at=case((last, func.current_timestamp())),
        lease_ends=None,
        **{counter: count},
    )


def _ended(status: str, **values: object) -> Update:
    now = func.current_timestamp()
    return update(Run).values(status=status, lease_ends=None, finished_at=now, **values)


def _unless_locked(which: ColumnElement[bool]) -> Update:
    """An update that passes over runs whose result Postgres is storing right now."""
    free = select(Run.id).where(which).with_for_update(skip_locked=True, key_share=True)
    return update(Run).where(Run.id.in_(free))


def _held(run: Row[Any]) -> ColumnElement[bool]:
    return and_(Run.id == run.id, Run.attempt == run.attempt, Run.status == "running")


def _among(only: Collection[int] | None) -> ColumnElement[bool]:
    """These runs, or all that any worker can compute."""
    if only is None:
        in_memory: ColumnElement[str] = Run.traits[IN_MEMORY].as_string()
        return in_memory.is_(None)
    if only and max(only) - min(only) < len(set(only)):  # or a sweep sends every id for each run
        return Run.id.between(min(only), max(only))
    return Run.id.in_(only)


def _now(connection: Connection) -> ColumnElement[float]:
    return literal_column(_CLOCKS[connection.dialect.name], Double[float]())
