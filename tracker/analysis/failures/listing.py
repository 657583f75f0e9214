"""Choosing some of very many failures, and fetching their rows."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sqlalchemy import Row, text

from tracker.arrays import Bools, Ints
from tracker.storage.database import Database

KEYS_AT_ONCE = 5000


def spread(failed: Sequence[Bools], limit: int) -> list[Ints]:
    """Indices of `limit` failures, or with 0 of all, shared evenly among and within the masks."""
    counts = np.array([np.count_nonzero(mask) for mask in failed])
    quotas = np.zeros_like(counts) if 0 < limit < counts.sum() else counts
    while (
        limit and (spare := limit - quotas.sum()) and len(more := np.flatnonzero(quotas < counts))
    ):
        more = more[_evenly(min(spare, len(more)), len(more))]
        quotas[more] += np.minimum(spare // len(more), (counts - quotas)[more])
    return [
        np.flatnonzero(mask)[_evenly(quota, count)] if quota else np.empty(0, int)
        for mask, quota, count in zip(failed, quotas, counts, strict=True)
    ]


def look_up(db: Database, query: str, keys: Ints) -> Iterator[Row[Any]]:
    """A query's rows, in the order of `keys`, (rows, any).

    It sees them as the table `chosen`, whose `column1` numbers them. As bound parameters they
    would take longer to compile than to fetch, and they are only ever our own integers.
    """
    numbered = np.column_stack([np.arange(len(keys)), keys])
    for start in range(0, len(keys), KEYS_AT_ONCE):
        values = ", ".join(str(tuple(key)) for key in numbered[start:][:KEYS_AT_ONCE].tolist())
        yield from db.rows(text(f"WITH chosen AS (VALUES {values}) {query} ORDER BY column1"))


def most(counts: Ints, limit: int) -> Ints:
    """Indices of the greatest counts above zero, greatest first: `limit` of them, or with 0 all."""
    present = np.flatnonzero(counts)
    return present[np.argsort(-counts[present], kind="stable")][: limit or None]


def shortened(shown: int, total: int) -> list[str]:
    """The note for a list that was cut."""
    return [f"{shown:,} of {total:,} are listed: --limit 0 lists all."] if shown < total else []


def _evenly(some: int, of: int) -> Ints:
    return (2 * np.arange(some) + 1) * of // (2 * some)
