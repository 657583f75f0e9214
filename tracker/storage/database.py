"""Opening the database: only ever one that is ours and up to date."""

import os
import time
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, Executable, Row, make_url, text, update
from sqlalchemy.exc import ArgumentError, DBAPIError, OperationalError

from tracker.errors import TrackerError
from tracker.redaction import one_line, public_address
from tracker.storage import postgres, schema, sqlite
from tracker.storage.ownership import Owner
from tracker.storage.store import Store
from tracker.storage.tables import Run
from tracker.table import Table

LONG_WRITE_SECONDS = 0.1
_PASSING = ("08", "40", "57")  # SQLSTATE classes: a lost connection, a deadlock, a shutdown

_engines: weakref.WeakSet[Engine] = weakref.WeakSet()


class DatabaseAway(TrackerError):
    """The connection to the server failed or broke. The same call may work in a moment."""


class Database:
    """Transactions on SQLite or Postgres. Only `create` ever makes or changes a schema.

    An older database that may not be changed is read through a temporary, migrated copy.
    """

    def __init__(self, url: str, folder: Path, store: Store, *, read_only: bool = False) -> None:
        public_address(url)  # so that its password is redacted, wherever it came from
        self.url = _parse_url(url, folder)
        self.file = Path(str(self.url.database)) if self.url.drivername == "sqlite" else None
        self._store = store
        self.is_read_only = read_only or bool(self.file and sqlite.is_read_only(self.file))
        self._checked = False
        self._readers: dict[object, Engine] = {}  # if read-only: by the time of its last change
        self.created = False  # `create` has run in this process

    def __str__(self) -> str:
        return str(self.file or public_address(str(self.url.set(drivername="postgresql"))))

    def __getstate__(self) -> dict[str, Any]:
        state: dict[str, Any] = vars(self) | {"_readers": {}}
        return {name: value for name, value in state.items() if name != "engine"}

    @cached_property
    def engine(self) -> Engine:
        if self.file:
            engine = sqlite.make_engine(self.file, self.is_read_only)
        else:
            engine = postgres.make_engine(self.url)
        _engines.add(engine)
        # An engine alone would keep its connections until the next search for garbage.
        weakref.finalize(self, engine.dispose).atexit = False
        return engine

    @cached_property
    def owner(self) -> Owner:
        with self._transaction() as connection:
            identity = (self.file.stat().st_ino,) if self.file else postgres.identity(connection)
        return Owner(self._store, str(self), self.file, identity)

    def read(self) -> AbstractContextManager[Connection]:
        self._require()
        return self._transaction()

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Read one state of the database, and mark nothing in the store."""
        with self._transaction() as connection:
            postgres.begin_snapshot(connection)
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        self.require_writable()
        self._require()
        with self._transaction(writes=True) as connection:
            began = time.monotonic()
            yield connection
            if self.file and (spent := time.monotonic() - began) > LONG_WRITE_SECONDS:
                # SQLite has one writer, so no worker could renew its lease meanwhile.
                running = update(Run).filter_by(status="running")
                connection.execute(running.values(lease_ends=Run.lease_ends + spent))

    def exists(self) -> bool:
        return self._checked or self._revision() is not None

    def is_current(self) -> bool:
        """Whether it can be read as it is, with nothing created or migrated."""
        return self._checked or self._revision() == schema.HEAD

    def peek(self, query: Executable) -> list[Row[*tuple[Any, ...]]]:
        """Rows for checking a request before anything is created or migrated; maybe none yet."""
        if not self.exists():
            return []
        with self._transaction() as connection:
            return list(connection.execute(query))

    def rows(self, query: Executable) -> list[Row[*tuple[Any, ...]]]:
        with self.read() as connection:
            return list(connection.execute(query))

    def table(self, query: Executable, title: str = "") -> Table:
        with self.read() as connection:
            result = connection.execute(query)
            return Table(list(result.keys()), result.all(), title)

    def create(self) -> Path | None:
        """Make the database, or migrate an older one. Gives the backup copy, if one was made."""
        self.require_writable()
        self.create_empty()
        backup = None
        if self._revision() != schema.HEAD or self._has_wrong_journal():
            with self._store.lock("database"):
                backup = self._prepare_file(self.file) if self.file else None
                with self._transaction(writes=True) as connection:
                    schema.upgrade(connection)
        self._open()
        self.created = True
        return backup

    def create_empty(self) -> None:
        """Make sure that there is something to connect to."""
        if self.file:
            self.file.parent.mkdir(parents=True, exist_ok=True)
        elif self._is_missing():
            try:
                postgres.create_database(self.url)
            except DBAPIError as error:
                if self._is_missing():  # and not just made by another process
                    raise TrackerError(f"Cannot create {self}: {one_line(error)}") from None

    def require_writable(self) -> None:
        if self.is_read_only:
            raise TrackerError(
                f"Cannot write to {self}, which is in a read-only place: work in a copy of the "
                "folder."
            )

    @contextmanager
    def _transaction(self, *, writes: bool = False) -> Iterator[Connection]:
        """A reader's transaction is always rolled back."""
        try:
            with self._engine_to_use() as engine, engine.connect() as connection:
                transaction = connection.execution_options(writes=writes).begin()
                yield connection
                if writes:
                    transaction.commit()
        except DBAPIError as error:
            sqlite.pass_on_interrupt(error.orig)
            state = getattr(error.orig, "sqlstate", None) or "08"
            away = not self.file and isinstance(error, OperationalError) and state[:2] in _PASSING
            kind = DatabaseAway if away or error.connection_invalidated else TrackerError
            raise kind(f"The database {self} failed: {one_line(error)}") from None

    @contextmanager
    def _engine_to_use(self) -> Iterator[Engine]:
        if not self.is_read_only:
            yield self.engine
            return
        # A SQLite file in a read-only place is read with no lock, unless its owner has it open.
        is_unlocked = self.file and not Path(f"{self.file}-shm").exists()
        changed_at = self.file and sqlite.changed_at(self.file)
        if changed_at not in self._readers:
            self._readers = {changed_at: self._reader()}
        yield self._readers[changed_at]
        if self.file and is_unlocked and sqlite.changed_at(self.file) != changed_at:
            raise TrackerError(f"{self} changed while it was being read: try again.")

    def _reader(self) -> Engine:
        with self.engine.connect() as connection, ExitStack() as folders:
            postgres.begin_snapshot(connection)
            if schema.revision(connection, str(self)) in (None, schema.HEAD):
                return self.engine
            copy = folders.enter_context(self._store.scratch()) / "copy.db"
            schema.upgraded_copy(connection, self.file, copy)
            engine = sqlite.make_engine(copy, read_only=True)
            delete = folders.pop_all().close
            for user in (self, engine):  # an engine lingers until the next search for garbage
                weakref.finalize(user, delete)
            return engine

    def _require(self) -> None:
        if self._checked:
            return
        revision = self._revision()
        if revision is None:
            raise TrackerError(
                f"There is no database at {self}: `tracker run analogies --all` starts one."
            )
        if revision != schema.HEAD:
            raise TrackerError(f"{self} is from an older tracker: run `tracker db upgrade`.")
        self._open()

    def _open(self) -> None:
        owner = self.owner
        with self._transaction() as connection:
            owner.hold_all(connection)
        self._checked = True

    def _revision(self) -> str | None:
        if self._is_missing():
            return None
        with self._transaction() as connection:
            return schema.revision(connection, str(self))

    def _has_wrong_journal(self) -> bool:
        if not self.file:
            return False
        with self._transaction() as connection:
            mode: str = connection.execute(text("PRAGMA journal_mode")).scalar_one()
        return mode != sqlite.journal_mode_for(self.file)

    def _prepare_file(self, file: Path) -> Path | None:
        """Set the journal mode, and copy the file if it is to be migrated."""
        revision = self._revision()
        self.engine.dispose()  # leaving WAL takes the file for itself
        sqlite.execute(file, f"PRAGMA journal_mode = {sqlite.journal_mode_for(file)}")
        if revision in (None, schema.HEAD):
            return None
        sqlite.back_up(file, backup := file.with_name(f"{file.name}.{revision}.bak"))
        return backup

    def _is_missing(self) -> bool:
        if self.file:
            return not self.file.exists()
        try:
            self.engine.connect().close()
        except DBAPIError as error:
            if "timeout" in str(error):  # not worth waiting for twice
                raise TrackerError(f"The database {self} failed: {one_line(error)}") from None
            return postgres.is_missing(self.url)
        return False


def _parse_url(address: str, folder: Path) -> URL:
    """A database URL with its driver named and a SQLite path made absolute."""
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        url = URL.create("unreadable")  # and not repeated: it may hold a password
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        sqlite.check_version()
        return URL.create("sqlite", database=str(folder / str(url.database)))
    # After an @ in the password, the rest of it would be taken for the host, and shown.
    if (
        url.get_backend_name() in ("postgresql", "postgres")
        and url.database
        and address.count("@") - (url.username or "").count("@") < 2
    ):
        return url.set(drivername="postgresql+psycopg")
    raise TrackerError(
        "A database address such as TRACKER_DB must look like sqlite:///tracker.db or "
        "postgresql://user:password@host/name, with any other @ written as %40."
    )


def _close_connections() -> None:
    """A forked child must inherit none: it would share a socket, or SQLite's record of locks."""
    for engine in list(_engines):
        engine.dispose()


os.register_at_fork(before=_close_connections)
