"""Opening the database: only ever one that is ours and up to date."""

import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, Executable, Row, text, update
from sqlalchemy.exc import DBAPIError, OperationalError

from tracker.errors import TrackerError
from tracker.redaction import one_line, public_address
from tracker.storage import postgres, schema, sqlite
from tracker.storage.engine import make_engine, parse_url
from tracker.storage.ownership import Owner
from tracker.storage.store import Store
from tracker.storage.tables import Run
from tracker.table import Table

LONG_WRITE_SECONDS = 0.1
_PASSING = ("08", "40", "57")  # SQLSTATE classes: a lost connection, a deadlock, a shutdown


class DatabaseAway(TrackerError):
    """The connection to the server failed or broke. The same call may work in a moment."""


class Database:
    """Transactions on SQLite or Postgres. Only `create` ever makes or changes a schema."""

    def __init__(self, url: str, folder: Path, store: Store, *, read_only: bool = False) -> None:
        public_address(url)  # so that its password is redacted, wherever it came from
        self.url = parse_url(url, folder)
        self.file = Path(str(self.url.database)) if self.url.drivername == "sqlite" else None
        self._store = store
        self.is_read_only = read_only or bool(self.file and sqlite.is_read_only(self.file))
        self._checked = False
        self.created = False  # `create` has run in this process

    def __str__(self) -> str:
        return str(self.file or public_address(str(self.url.set(drivername="postgresql"))))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "engine"}

    @cached_property
    def engine(self) -> Engine:
        engine = make_engine(self.url, read_only=self.is_read_only)
        # An engine alone would keep its connections until the next search for garbage.
        weakref.finalize(self, engine.dispose).atexit = False
        return engine

    @cached_property
    def owner(self) -> Owner:
        with self._transaction(writes=False) as connection:
            return Owner.of(connection, self._store, str(self), self.file)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        self._require()
        with self._transaction(writes=False) as connection:
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Read one state of the database, at whatever revision, and mark nothing in the store."""
        with self._transaction(writes=False) as connection:
            if not self.file:
                connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
                connection.exec_driver_sql("SET LOCAL TIME ZONE 'UTC'")  # as SQLite's times are
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        self._require()
        self.require_writable()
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
        with self._transaction(writes=False) as connection:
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
        self.create_empty()
        backup = None
        if self._revision() != schema.HEAD or self._has_wrong_journal():
            self.require_writable()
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

    @contextmanager
    def _transaction(self, *, writes: bool) -> Iterator[Connection]:
        """A reader's transaction is always rolled back."""
        try:
            with self.engine.execution_options(writes=writes).connect() as connection:
                with self._unchanged_if_unlocked():
                    transaction = connection.begin()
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
    def _unchanged_if_unlocked(self) -> Iterator[None]:
        """A SQLite file in a read-only place is read with no lock, while its owner may write."""
        if not (self.file and self.is_read_only) or Path(f"{self.file}-shm").exists():
            yield
            return
        before = self.file.stat().st_mtime_ns
        yield
        if self.file.stat().st_mtime_ns != before:
            raise TrackerError(f"{self} changed while it was being read: try again.")

    def require_writable(self) -> None:
        if self.is_read_only:
            raise TrackerError(
                f"Cannot write to {self}, which is in a read-only place: work in a copy of the "
                "folder."
            )

    def _require(self) -> None:
        if self._checked:
            return
        revision = self._revision()
        if revision is None:
            raise TrackerError(
                f"There is no database at {self}: `tracker run analogies --all` starts one."
            )
        if revision != schema.HEAD:
            where = " in a copy of this read-only folder" if self.is_read_only else ""
            raise TrackerError(f"{self} is from an older tracker: run `tracker db upgrade`{where}.")
        self._open()

    def _open(self) -> None:
        owner = self.owner
        with self._transaction(writes=False) as connection:
            owner.hold_all(connection)
        self._checked = True

    def _revision(self) -> str | None:
        if self._is_missing():
            return None
        with self._transaction(writes=False) as connection:
            return schema.revision(connection, str(self))

    def _has_wrong_journal(self) -> bool:
        if not self.file or self.is_read_only:
            return False
        with self._transaction(writes=False) as connection:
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
