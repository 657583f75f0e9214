"""Engines for SQLite and Postgres that behave alike."""

import sqlite3
import time
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, OperationalError

from tracker.errors import TrackerError

SQLITE_BUSY_SECONDS = 600  # another worker may be storing millions of rows
POSTGRES_CONNECT_SECONDS = 10


def parse_url(text: str, folder: Path) -> URL:
    """A database URL with its driver named and a SQLite path made absolute."""
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        url = URL.create("unreadable")  # and not repeated: it may hold a password
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return URL.create("sqlite", database=str(folder / str(url.database)))
    # With a second @, part of the password would be taken for the host, and shown.
    if (
        url.get_backend_name() in ("postgresql", "postgres")
        and url.database
        and text.count("@") < 2
    ):
        return url.set(drivername="postgresql+psycopg")
    raise TrackerError(
        "TRACKER_DB must look like sqlite:///tracker.db or postgresql://user:password@host/name, "
        "with any other @ written as %40."
    )


def make_engine(url: URL) -> Engine:
    """An engine whose transactions take the execution option `writes=True` if they will write."""
    if url.get_backend_name() != "sqlite":
        if not find_spec("psycopg"):
            raise TrackerError(
                "Postgres needs a driver: install tracker with its `postgres` extra."
            )
        arguments = {"connect_timeout": POSTGRES_CONNECT_SECONDS, "client_encoding": "utf8"}
        return create_engine(url, pool_pre_ping=True, connect_args=arguments)

    engine = create_engine(url, connect_args={"timeout": SQLITE_BUSY_SECONDS})

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        connection.isolation_level = None  # `begin` below does it, and so covers DDL too
        connection.execute("PRAGMA foreign_keys = ON")
        connection.set_progress_handler(lambda: 0, 1_000_000)  # lets Python see signals

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        if connection.get_execution_options().get("writes"):
            _begin_writing(connection)
        else:
            connection.exec_driver_sql("BEGIN")

    return engine


def pass_on_interrupt(error: BaseException | None) -> None:
    """SQLite turns a Ctrl-C during a statement into an error of its own."""
    if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_INTERRUPT:
        raise KeyboardInterrupt from None


def _begin_writing(connection: Connection) -> None:
    """Take the write lock first: a reader that turns writer fails if another got there before.

    The wait is cut into short ones, because no signal gets through while SQLite sleeps.
    """
    deadline = time.monotonic() + SQLITE_BUSY_SECONDS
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
        driver.execute(f"PRAGMA busy_timeout = {1000 * SQLITE_BUSY_SECONDS}")
