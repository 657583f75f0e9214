"""Alembic's entry point, for tracker itself and for the `alembic` command."""

from alembic import context
from sqlalchemy import Connection

import tracker.tasks  # noqa: F401
from tracker.storage import schema
from tracker.storage.postgres import advisory_lock
from tracker.storage.tables import Base
from tracker.storage.workspace import Workspace


def migrate(connection: Connection) -> None:
    advisory_lock(connection, "schema")
    context.configure(connection, target_metadata=Base.metadata, transactional_ddl=True)
    context.run_migrations()


if given := context.config.attributes.get("connection"):
    migrate(given)
else:
    db = Workspace.locate().db
    db.create_empty()
    with db.engine.execution_options(writes=True).begin() as opened:
        schema.revision(opened, str(db))  # refuses another program's database
        migrate(opened)
