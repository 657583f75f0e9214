"""What only a SQLite file needs: its locks, its journal, and reading it where none may write."""

import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, NullPool, QueuePool, create_engine, event
from sqlalchemy.exc import OperationalError

from tracker.errors import TrackerError
from tracker.places import is_writable
from tracker.redaction import one_line

OLDEST_VERSION = (3, 35)  # for RETURNING
BUSY_SECONDS = 600  # another worker may be storing millions of rows
FREE_BYTES = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"

# WAL keeps its index in shared memory, which the clients of these do not share.
NETWORK_FILE_SYSTEMS = (
    *("nfs", "cifs", "smb", "afp", "afs", "webdav", "9p", "virtiofs", "vboxsf", "fuse."),
    *("lustre", "gpfs", "beegfs", "ceph", "gluster", "panfs", "wekafs", "ocfs", "gfs", "pvfs"),
)


def check_version() -> None:
    if sqlite3.sqlite_version_info < OLDEST_VERSION:
        raise TrackerError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and tracker needs 3.35 or newer: "
            "install tracker with `uv tool install --managed-python` or into a conda environment. "
            "Both bring their own SQLite, and neither needs root."
        )


def is_read_only(file: Path) -> bool:
    return not (is_writable(file) and is_writable(file.resolve().parent))


def changed_at(file: Path) -> tuple[int, ...]:
    """When a database and its write-ahead log, if that holds anything, were last written to."""
    log = Path(f"{file}-wal")
    with suppress(FileNotFoundError):
        if log.stat().st_size:
            return file.stat().st_mtime_ns, log.stat().st_mtime_ns
    return (file.stat().st_mtime_ns,)


def make_engine(file: Path, read_only: bool) -> Engine:
    """An engine whose transactions take the execution option `writes=True` if they will write."""
    # A reader that cannot write sees no changes made after it connects, so it keeps no connection.
    pool = NullPool if read_only else QueuePool
    url = URL.create("sqlite", database=str(file))
    engine = create_engine(url, creator=lambda: _connect(file, read_only), poolclass=pool)

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        if connection.get_execution_options().get("writes"):
            _begin_writing(connection)
        else:
            connection.exec_driver_sql("BEGIN")

    return engine


def journal_mode_for(file: Path) -> str:
    """WAL, which lets readers work beside the writer, unless the file is on a network."""
    from psutil import disk_partitions

    mounts = {Path(mount.mountpoint): mount.fstype for mount in disk_partitions(all=True)}
    kind = next((mounts[folder] for folder in file.resolve().parents if folder in mounts), "")
    return "delete" if kind.startswith(NETWORK_FILE_SYSTEMS) else "wal"


def execute(file: Path, *statements: str) -> None:
    """Run statements that cannot be part of a transaction."""
    try:
        with closing(_connect(file)) as database:
            for statement in statements:
                database.execute(statement)
    except sqlite3.Error as error:
        pass_on_interrupt(error)
        raise TrackerError(f"The database {file} failed: {one_line(error)}") from None


def vacuum(file: Path) -> int:
    """Rewrite the file without its unused pages. Gives the bytes freed."""
    before = file.stat().st_size
    # The checkpoint waits for no long reader: the file then shrinks when that one ends.
    execute(file, "VACUUM", "PRAGMA busy_timeout = 1000", "PRAGMA wal_checkpoint(TRUNCATE)")
    return max(0, before - file.stat().st_size)


def back_up(file: Path, backup: Path, read_only: bool = False) -> None:
    backup.touch(file.stat().st_mode & 0o777 | 0o600)  # as private as the original
    try:
        with (
            closing(_connect(file, read_only)) as database,
            closing(sqlite3.connect(backup)) as copy,
        ):
            database.backup(copy)
    except sqlite3.Error as error:
        raise TrackerError(f"Cannot copy {file} to {backup}: {one_line(error)}") from None


def pass_on_interrupt(error: BaseException | None) -> None:
    """SQLite turns a Ctrl-C during a statement into an error of its own."""
    if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_INTERRUPT:
        raise KeyboardInterrupt from None


def _connect(file: Path, read_only: bool = False) -> sqlite3.Connection:
    file = file.resolve()
    options = _read_only_options(file) if read_only else ""
    connection = sqlite3.connect(
        file.as_uri() + options,
        uri=True,
        timeout=BUSY_SECONDS,
        isolation_level=None,  # the engine begins transactions itself, and so covers DDL too
        check_same_thread=False,
    )
    if "unix-none" in options:
        connection.execute("PRAGMA locking_mode = EXCLUSIVE")  # keeps the WAL's index in memory
    connection.execute("PRAGMA foreign_keys = ON")
    if connection.execute("PRAGMA journal_mode").fetchone() != ("wal",):
        connection.execute("PRAGMA cache_spill = OFF")  # so that only a commit locks readers out
    connection.set_progress_handler(lambda: 0, 1_000_000)  # lets Python see signals
    return connection


def _read_only_options(file: Path) -> str:
    """Opening a WAL database makes two files beside it, unless a writer has or SQLite is told."""
    wal, index, journal = (Path(f"{file}-{end}").exists() for end in ("wal", "shm", "journal"))
    if journal or (wal and index):
        return "?mode=ro"
    return "?mode=ro&vfs=unix-none" if wal else "?immutable=1"


def _begin_writing(connection: Connection) -> None:
    """Take the write lock first: a reader that turns writer fails if another got there before.

    The wait is cut into short ones, because no signal gets through while SQLite sleeps.
    """
    deadline = time.monotonic() + BUSY_SECONDS
    driver: Any = connection.connection.driver_connection
    driver.execute("PRAGMA busy_timeout = 100")
    try:
        while not driver.in_transaction:
            try:
                driver.execute("BEGIN IMMEDIATE")
            except sqlite3.Error as error:
                if (
                    not error.sqlite_errorname.startswith("SQLITE_BUSY")
                    or time.monotonic() > deadline
                ):
                    raise OperationalError(None, None, error) from None
    finally:
        driver.execute(f"PRAGMA busy_timeout = {1000 * BUSY_SECONDS}")
