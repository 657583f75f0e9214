"""Alembic's entry point, for tracker itself and for the `alembic` command."""

import re

from alembic import context
from sqlalchemy import Connection

from tracker.resources import MIGRATIONS
from tracker.storage import schema
from tracker.storage.postgres import advisory_lock
from tracker.storage.tables import Base
from tracker.storage.workspace import Workspace
from tracker.tasks import all_tasks


def migrate(connection: Connection) -> None:
    advisory_lock(connection, "schema")
    context.configure(connection, target_metadata=Base.metadata, transactional_ddl=True)
    context.run_migrations()
    if context.get_context().get_current_revision() == schema.HEAD:
        create_views(connection)


def create_views(connection: Connection) -> None:
    """Bring the views level with views/*.sql, where columns are only ever appended.

    That lets Postgres replace each in place, which keeps users' grants and their own views on it.
    """
    for file in sorted(MIGRATIONS.glob("views/*.sql")):
        if file.suffixes[:-1] not in ([], [f".{connection.dialect.name}"]):
            continue  # written for the other database
        for name, query in re.findall(r"CREATE VIEW (\w+) AS(.*?);", file.read_text(), re.DOTALL):
            if connection.dialect.name == "postgresql":
                connection.exec_driver_sql(f"CREATE OR REPLACE VIEW {name} AS {query}")
            else:
                connection.exec_driver_sql(f"DROP VIEW IF EXISTS {name}")
                connection.exec_driver_sql(f"CREATE VIEW {name} AS {query}")


if given := context.config.attributes.get("connection"):
    migrate(given)
else:
    all_tasks()  # declares their tables
    db = Workspace.locate().db
    db.create_empty()
    with db.engine.execution_options(writes=True).begin() as opened:
        schema.revision(opened, str(db))  # refuses another program's database
        migrate(opened)
