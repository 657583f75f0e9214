"""What only a database server needs. The functions that take a connection do nothing on SQLite."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from zlib import crc32

from sqlalchemy import URL, Connection, Engine, create_engine, func, select, text
from sqlalchemy.exc import ArgumentError, DBAPIError

from tracker.errors import TrackerError
from tracker.redaction import one_line

QUEUE = "tracker queue"
CONNECT_SECONDS = 10


def make_engine(url: URL) -> Engine:
    if not find_spec("psycopg"):
        raise TrackerError("Postgres needs a driver: install tracker with its `postgres` extra.")
    from psycopg import ProgrammingError
    from psycopg.conninfo import make_conninfo

    arguments = {
        "connect_timeout": CONNECT_SECONDS,
        "client_encoding": "utf8",
        "prepare_threshold": None,  # behind PgBouncer each transaction may get another session
    }
    try:
        make_conninfo(**{option: str(value) for option, value in url.query.items()})
        return create_engine(url, pool_pre_ping=True, connect_args=arguments)
    except (ProgrammingError, ArgumentError, TypeError) as error:
        cause = one_line(error).partition(": ")[2].rstrip(".")
        raise TrackerError(f"TRACKER_DB has a wrong option: {cause}.") from None


def begin_snapshot(connection: Connection) -> None:
    """Have the transaction see one state of the database, with times in UTC, as on SQLite."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        connection.exec_driver_sql("SET LOCAL TIME ZONE 'UTC'")


def advisory_lock(connection: Connection, topic: str) -> None:
    """Wait for other transactions on this topic, so that a check and its insert act as one."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(crc32(topic.encode()))))


def mark_as_queue_work(connection: Connection) -> None:
    """Let `end_stalled_queue_work` end this transaction if its client falls silent."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.set_config("application_name", QUEUE, True)))


def end_stalled_queue_work(connection: Connection, seconds: float) -> None:
    """Free the rows locked by workers that were paused or cut off in mid-transaction.

    Postgres's own timeouts do not cover a client that stalls in the middle of a COPY.
    """
    if connection.dialect.name == "postgresql":
        stalled = text(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
            " WHERE (datname, usename) = (current_database(), current_user)"
            " AND application_name = :queue AND wait_event = 'ClientRead'"
            " AND query_start < clock_timestamp() - make_interval(secs => :seconds)"
        )
        connection.execute(stalled, {"queue": QUEUE, "seconds": seconds})


def just_restarted(connection: Connection, seconds: float) -> bool:
    if connection.dialect.name != "postgresql":
        return False
    uptime = func.extract("epoch", func.clock_timestamp() - func.pg_postmaster_start_time())
    return bool(connection.scalar(select(uptime < seconds)))


def use_own_schema(connection: Connection) -> None:
    """Hide other schemas' tables and views for the rest of the transaction.

    Ours is the one where tracker's tables are found, or else the one where new tables go.
    """
    if connection.dialect.name != "postgresql":
        return
    readable = text(
        "SELECT CAST(CAST(relnamespace AS regnamespace) AS text) FROM pg_class"
        " WHERE oid = to_regclass('alembic_version') AND has_table_privilege(oid, 'SELECT')"
    )
    ours = text("SELECT 1 FROM alembic_version WHERE starts_with(version_num, 'tracker_')")
    schema = connection.scalar(readable)
    if not (schema and connection.scalar(ours)):
        schema = connection.scalar(select(func.quote_ident(func.current_schema())))
    connection.execute(select(func.set_config("search_path", schema or "", True)))


def vacuum(engine: Engine) -> int:
    """Rewrite our tables without their dead rows. Gives the bytes freed."""
    size = select(func.pg_database_size(func.current_database()))
    with engine.begin() as connection:
        use_own_schema(connection)
        names = "SELECT format('%I.%I', schemaname, tablename) FROM pg_tables"
        tables = connection.scalars(text(f"{names} WHERE schemaname = current_schema()")).all()
    with engine.execution_options(isolation_level="AUTOCOMMIT").connect() as connection:
        before = connection.execute(size).scalar_one()
        for table in tables:
            connection.execute(text(f"VACUUM (FULL, ANALYZE, SKIP_LOCKED) {table}"))
        return max(0, int(before - connection.execute(size).scalar_one()))


def identity(connection: Connection) -> tuple[int, int, str]:
    """The numbers of the server and the database, and the schema. Any address gives the same."""
    use_own_schema(connection)
    query = text(
        "SELECT system_identifier, CAST(oid AS bigint), current_schema()"
        " FROM pg_control_system(), pg_database WHERE datname = current_database()"
    )
    server, database, schema = connection.execute(query).one()
    return server, database, schema


def database_ids(connection: Connection) -> list[int]:
    return list(connection.scalars(text("SELECT CAST(oid AS bigint) FROM pg_database")))


def is_missing(url: URL) -> bool:
    """Whether the server answers, and has no such database."""
    listed = "SELECT 1 FROM pg_database WHERE datname = %s"
    with suppress(DBAPIError), _on_server(url) as server:
        return server.exec_driver_sql(listed, (url.database,)).first() is None
    return False


def create_database(url: URL) -> None:
    with _on_server(url) as server:
        name = server.dialect.identifier_preparer.quote_identifier(str(url.database))
        server.exec_driver_sql(f"CREATE DATABASE {name} ENCODING 'UTF8' TEMPLATE template0")


@contextmanager
def _on_server(url: URL) -> Iterator[Connection]:
    engine = make_engine(url.set(database="postgres"))
    try:
        with engine.execution_options(isolation_level="AUTOCOMMIT").connect() as connection:
            yield connection
    finally:
        engine.dispose()
