"""Which revision a database is at, and bringing it to the newest."""

from pathlib import Path

from sqlalchemy import Connection, MetaData, insert, inspect, select, text

from tracker.errors import TrackerError
from tracker.resources import MIGRATIONS
from tracker.storage import postgres, sqlite

# Read from the file names, since importing Alembic would double the time of a listing.
REVISIONS = sorted(f"tracker_{file.name[:4]}" for file in MIGRATIONS.glob("versions/*.py"))
HEAD = REVISIONS[-1]


def revision(connection: Connection, name: str) -> str | None:
    """The database's revision, or None if it is empty. Refuses one that is not ours to change."""
    postgres.use_own_schema(connection)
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


def upgrade(connection: Connection, to: str = "head") -> None:
    """Run the migrations inside the connection's transaction, so that all apply or none."""
    from alembic import command
    from alembic.config import Config

    postgres.use_own_schema(connection)
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, to)


def upgraded_copy(source: Connection, source_file: Path | None, copy: Path) -> None:
    """Write an older database as a SQLite file of the newest revision, and leave it as it is."""
    if source_file:
        sqlite.back_up(source_file, copy, read_only=True)
    engine = sqlite.make_engine(copy, read_only=False)
    with engine.begin() as target:
        if not source_file:
            upgrade(target, str(revision(source, "")))
            (tables := MetaData()).reflect(target, only=lambda name, _: name != "alembic_version")
            for table in tables.sorted_tables:
                rows = source.execute(select(table), execution_options={"yield_per": 10_000})
                for batch in rows.partitions():
                    target.execute(insert(table), [row._asdict() for row in batch])
        upgrade(target)
    engine.dispose()
