"""Running a user's SQL so that it cannot change anything."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from decimal import Decimal
from typing import Any

from sqlalchemy import Connection, func, select

from tracker.errors import TrackerError
from tracker.redaction import redact
from tracker.storage.database import Database
from tracker.storage.sqlite import pass_on_interrupt
from tracker.table import Table

_READING = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}
_DESCRIBING = {"table_info", "table_list", "index_list", "index_info", "foreign_key_list"}


def run_query(db: Database, sql: str) -> Table:
    """The rows of one SELECT, as a stream."""
    stream = _stream(db, sql)
    return Table(next(stream), stream)


def _stream(db: Database, sql: str) -> Iterator[Sequence[Any]]:
    """The column names, then each row."""
    with db.read() as connection:
        driver: Any = connection.connection.driver_connection
        if db.file:
            driver.set_authorizer(_authorise)
            cursor = driver.cursor()
        else:
            connection.exec_driver_sql("SET TRANSACTION READ ONLY")
            cursor = driver.cursor("answer")  # a named cursor takes one SELECT and nothing else
        try:
            with closing(cursor):
                cursor.execute(sql)
                if not cursor.description:
                    raise TrackerError("The query selects nothing. It must be one SELECT.")
                rows = _fetch(connection, cursor)
                yield [column[0] for column in cursor.description]
                while rows:
                    yield from rows
                    rows = _fetch(connection, cursor)
        except connection.dialect.loaded_dbapi.Error as error:
            pass_on_interrupt(error)
            cause = redact(str(error).splitlines()[0]).rstrip(".")
            raise TrackerError(f"The query failed: {cause}. It must be one SELECT.") from None
        finally:
            if db.file:
                driver.set_authorizer(None)


def _fetch(connection: Connection, cursor: Any) -> list[Sequence[Any]]:
    rows: list[Sequence[Any]] = cursor.fetchmany(10_000)
    if connection.dialect.name != "postgresql":
        return rows
    # READ ONLY lets the functions on large objects write. The rollback undoes that.
    if connection.scalar(select(func.txid_current_if_assigned())):
        raise TrackerError("The query tried to write, which was undone. It must only read.")
    return [[float(x) if type(x) is Decimal else x for x in row] for row in rows]


def _authorise(action: int, subject: str | None, *_: object) -> int:
    allowed = action in _READING or (action == sqlite3.SQLITE_PRAGMA and subject in _DESCRIBING)
    # json_each and its like declare themselves by an update that SQLite never lets happen.
    allowed |= action == sqlite3.SQLITE_UPDATE and subject == "sqlite_master"
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY
