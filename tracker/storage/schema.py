"""Which revision a database is at, and bringing it to the newest."""

import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, inspect, text

from tracker.errors import TrackerError
from tracker.redaction import one_line
from tracker.resources import MIGRATIONS
from tracker.storage.engine import SQLITE_BUSY_SECONDS

# Read from the file names, since importing Alembic would double the time of a listing.
REVISIONS = sorted(f"tracker_{file.name[:4]}" for file in MIGRATIONS.glob("versions/*.py"))
HEAD = REVISIONS[-1]


def revision(connection: Connection, name: str) -> str | None:
    """The database's revision, or None if it is empty. Refuses one that is not ours to change."""
    tables = set(inspect(connection).get_table_names())
    found = None
    if "alembic_version" in tables:
        found = connection.scalar(text("SELECT version_num FROM alembic_version"))
    if found in REVISIONS or (found is None and tables <= {"alembic_version"}):
        return found
    if found and found.startswith("tracker_"):
        raise TrackerError(f"{name} was written by a newer tracker: upgrade tracker to open it.")
    raise TrackerError(
        f"{name} belongs to another program: set TRACKER_DB to a database of its own."
    )


def prepare_file(file: Path, revision: str | None) -> Path | None:
    """Let a SQLite file's readers work beside its writer, and copy it if it is to be migrated."""
    backup = file.with_name(f"{file.name}.{revision}.bak") if revision not in (None, HEAD) else None
    try:
        with closing(sqlite3.connect(file, timeout=SQLITE_BUSY_SECONDS)) as database:
            database.execute("PRAGMA journal_mode = WAL")
            if backup:
                with closing(sqlite3.connect(backup)) as copy:
                    database.backup(copy)
    except sqlite3.Error as error:
        raise TrackerError(f"The database {file} failed: {one_line(error)}") from None
    return backup


def upgrade(connection: Connection, to: str = "head") -> None:
    """Run the migrations inside the connection's transaction, so that all apply or none."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, to)
