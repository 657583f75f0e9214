"""Engines for SQLite and Postgres that behave alike."""

import os
from importlib.util import find_spec
from pathlib import Path
from weakref import WeakSet

from sqlalchemy import URL, Engine, create_engine, make_url
from sqlalchemy.exc import ArgumentError

from tracker.errors import TrackerError
from tracker.redaction import one_line
from tracker.storage import sqlite

POSTGRES_CONNECT_SECONDS = 10

_engines: WeakSet[Engine] = WeakSet()


def parse_url(text: str, folder: Path) -> URL:
    """A database URL with its driver named and a SQLite path made absolute."""
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        url = URL.create("unreadable")  # and not repeated: it may hold a password
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        sqlite.check_version()
        return URL.create("sqlite", database=str(folder / str(url.database)))
    # After an @ in the password, the rest of it would be taken for the host, and shown.
    if (
        url.get_backend_name() in ("postgresql", "postgres")
        and url.database
        and text.count("@") - (url.username or "").count("@") < 2
    ):
        return url.set(drivername="postgresql+psycopg")
    raise TrackerError(
        "A database address such as TRACKER_DB must look like sqlite:///tracker.db or "
        "postgresql://user:password@host/name, with any other @ written as %40."
    )


def make_engine(url: URL, *, read_only: bool = False) -> Engine:
    if url.get_backend_name() == "sqlite":
        engine = sqlite.make_engine(Path(str(url.database)), read_only)
    else:
        engine = _postgres_engine(url)
    _engines.add(engine)
    return engine


def _postgres_engine(url: URL) -> Engine:
    if not find_spec("psycopg"):
        raise TrackerError("Postgres needs a driver: install tracker with its `postgres` extra.")
    from psycopg import ProgrammingError
    from psycopg.conninfo import make_conninfo

    arguments = {
        "connect_timeout": POSTGRES_CONNECT_SECONDS,
        "client_encoding": "utf8",
        "prepare_threshold": None,  # behind PgBouncer each transaction may get another session
    }
    try:
        make_conninfo(**{option: str(value) for option, value in url.query.items()})
        return create_engine(url, pool_pre_ping=True, connect_args=arguments)
    except (ProgrammingError, ArgumentError, TypeError) as error:
        cause = one_line(error).partition(": ")[2].rstrip(".")
        raise TrackerError(f"TRACKER_DB has a wrong option: {cause}.") from None


def _close_connections() -> None:
    """A forked child must inherit none: it would share a socket, or SQLite's record of locks."""
    for engine in list(_engines):
        engine.dispose()


os.register_at_fork(before=_close_connections)
