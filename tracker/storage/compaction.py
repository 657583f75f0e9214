"""Giving back the disk space that removed runs, deleted databases and caches still take."""

import json
import socket
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import select, text

from tracker.storage import postgres, sqlite
from tracker.storage.ownership import LOCATION_FILE, delete
from tracker.storage.tables import Run
from tracker.storage.workspace import Workspace
from tracker.table import Table

COLUMNS = ["what", "items", "megabytes"]


@dataclass(frozen=True)
class _Plan:
    files: dict[str, list[Path]]  # by what they are
    gone: dict[Path, str]  # the marks and addresses of databases that no longer count
    notes: list[str]


def compact(
    workspace: Workspace,
    confirm: Callable[[Table], None] | None = None,
    *,
    forget_others: bool = False,
    dry_run: bool = False,
) -> Table:
    """Shrink the database, and delete the store's caches and the files that no database holds.

    `forget_others` also deletes what only other databases hold. `dry_run` changes nothing.
    """
    workspace.db.require_writable()
    if not workspace.store.root.exists():
        workspace.db.rows(select(1))  # says so if there is no database either
    shrunk = _shrink(workspace, dry_run) if workspace.db.exists() else None
    freed = [] if shrunk is None else [["unused pages of the database", None, shrunk / 1e6]]
    plan = _plan(workspace, forget_others)
    rows = [[what, len(files), _megabytes(files)] for what, files in plan.files.items() if files]
    if dry_run:
        return Table(COLUMNS, freed + rows, "This would be freed:", plan.notes)
    if rows and confirm:
        warning = "A database that was moved or copied holds its files once any command opens it."
        confirm(Table(COLUMNS, rows, f"From {workspace.store.root}:", [*plan.notes, warning]))
    with _nothing_being_stored(workspace):
        again = _plan(workspace, forget_others)  # another command may have run meanwhile
        for what, files in plan.files.items():
            for file in set(files) & set(again.files[what]):
                delete(file)
                for mark in workspace.store.owners.glob(f"*/{file.name}"):
                    mark.unlink()
        for marks in again.gone:
            delete(marks)
    return Table(COLUMNS, freed + rows, "Freed:", [] if rows and confirm else plan.notes)


def _shrink(workspace: Workspace, dry_run: bool) -> int | None:
    """Rewrite the tables without their unused pages. Gives the bytes freed, if that is known."""
    db = workspace.db
    if db.rows(select(Run.id).filter_by(status="running")) and workspace.store.is_busy():
        workspace.observer.note("The database is not shrunk while runs are under way.")
        return None
    if dry_run:
        return db.rows(text(sqlite.FREE_BYTES))[0][0] if db.file else None
    return sqlite.vacuum(db.file) if db.file else postgres.vacuum(db.engine)


def _plan(workspace: Workspace, forget_others: bool) -> _Plan:
    store, db = workspace.store, workspace.db
    needed, own, is_busy = set(), set(), store.is_busy()
    if db.exists():
        with db.read() as connection:
            needed, own = db.owner.references(connection), {db.owner.marks}
        if is_busy:  # a file is put in place just before its row is committed
            needed |= db.owner.marked()
    others = set(store.owners.glob("*")) - own
    gone = {marks: address for marks in others if (address := _gone(workspace, marks))}
    unneeded = set(store.items()) - needed
    theirs = set() if forget_others else unneeded & store.held(ignoring={*own, *gone})
    unheld = unneeded - theirs

    notes = [f"This database is gone: {address}." for address in sorted(gone.values())]
    if theirs:
        notes.append(
            f"Other databases hold {_megabytes(theirs):,.1f} MB, which stay. If none of them is "
            "needed any more, --forget-others frees that too."
        )
    if is_busy:
        notes.append("Caches stay while a command is using the store.")
    files = {
        "models that no database holds": [item for item in unheld if item.is_dir()],
        "classifiers that no database holds": [item for item in unheld if item.is_file()],
        "caches": [] if is_busy else list(store.root.glob("cache/*/*")),
    }
    return _Plan(files, gone, notes)


def _gone(workspace: Workspace, marks: Path) -> str | None:
    """The address of the database that left these marks, if it is known to exist no more."""
    db = workspace.db
    with suppress(OSError, ValueError):
        location = json.loads((marks / LOCATION_FILE).read_text())
        if location["host"] not in (None, socket.gethostname()):
            is_gone = False
        elif location["file"]:
            file = (workspace.store.root / location["file"]).resolve()
            is_gone = not file.exists() or bool(db.file and file == db.file.resolve())
        elif location["address"] == str(db):
            is_gone = True  # it was dropped, and perhaps made anew
        elif db.file or not db.exists():
            is_gone = False
        else:
            server, number, _ = location["identity"]
            with db.read() as connection:
                numbers = postgres.database_ids(connection)
            is_gone = server == db.owner.identity[0] and number not in numbers
        return str(location["address"]) if is_gone else None
    return None


@contextmanager
def _nothing_being_stored(workspace: Workspace) -> Iterator[None]:
    """A model's files are put in place before its row is committed, under these locks."""
    with ExitStack() as locks:
        if workspace.db.exists():
            postgres.advisory_lock(locks.enter_context(workspace.db.write()), "models")
        locks.enter_context(workspace.store.lock("models"))
        yield


def _megabytes(places: Iterable[Path]) -> float:
    files = (file for place in places for file in (place, *place.rglob("*")) if file.is_file())
    return sum(file.stat().st_size for file in files) / 1e6
