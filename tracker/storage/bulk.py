"""Writing many rows at the driver's full speed."""

import math
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import Any

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from tracker.storage.tables import Base

ROWS_PER_COPY = 50_000  # short statements, by which a live worker is told from a stalled one
SQLITE_ROWS_PER_STATEMENT = 64  # spreads the driver's cost for each statement


def null_value(connection: Connection) -> float | None:
    """What to insert for many NULLs: SQLite takes NaN for one, and its driver is slow on None."""
    return math.nan if connection.dialect.name == "sqlite" else None


def insert_rows(
    connection: Connection, table: type[Base], columns: Sequence[str], rows: Iterable[Sequence[Any]]
) -> None:
    """Insert plain Python values for the named columns, in the connection's transaction."""
    quote = connection.dialect.identifier_preparer.quote
    target = f"{table.__tablename__} ({', '.join(map(quote, columns))})"
    driver: Any = connection.connection.driver_connection
    failure = connection.dialect.loaded_dbapi.Error
    try:
        if connection.dialect.name == "postgresql":
            # Else each row's reference is checked by a scan, as long as the parent is small.
            driver.execute("SET LOCAL enable_seqscan = off")
            for first in (rest := iter(rows)):
                with driver.cursor().copy(f"COPY {target} FROM STDIN") as copy:
                    for row in chain([first], islice(rest, ROWS_PER_COPY)):
                        copy.write_row(row)
            return
        slots, values = f"({', '.join('?' * len(columns))})", chain.from_iterable(rows)
        while batch := tuple(islice(values, SQLITE_ROWS_PER_STATEMENT * len(columns))):
            count = len(batch) // len(columns)
            driver.execute(f"INSERT INTO {target} VALUES {', '.join([slots] * count)}", batch)
    except failure as error:
        raise DBAPIError.instance(None, None, error, failure) from None
