"""Which revision a database is at, and bringing it to the newest."""

from sqlalchemy import Connection, inspect, text

from tracker.errors import TrackerError
from tracker.resources import MIGRATIONS
from tracker.storage import postgres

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
