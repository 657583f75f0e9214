"""The matrix products of a search. Those that several formulas need are computed once."""

from collections.abc import Iterator, Sequence
from math import ceil

import numpy as np

from tracker.arrays import Floats, aligned_empty
from tracker.tasks.analogies.formula import Formula

# BLAS rounds a row by its place in a small group of rows. Cut at a multiple of this, two products
# have every bit of the one that they replace.
ROW_GROUP = 48


class Products:
    """Multiplies candidates by the vectors of formulas. Threads may share one."""

    def __init__(self, formulas: Sequence[Formula], precision: type[np.floating]) -> None:
        self._parts: list[list[Floats]] = []  # of each formula's vectors; equal ones are one array
        distinct: dict[bytes, Floats] = {}
        self._shared: set[int] = set()
        for formula in formulas:
            cut = ceil(len(formula.example_vectors) / ROW_GROUP) * ROW_GROUP
            parts = np.split(formula.vectors.astype(precision), [cut] if len(formulas) > 1 else [])
            known = [distinct.setdefault(part.tobytes(), part) for part in parts]
            self._shared |= {
                id(old) for old, new in zip(known, parts, strict=True) if old is not new
            }
            self._parts.append(known)

    def of(self, tile: Floats) -> Iterator[Floats]:
        """From unit columns, (dim, tile), each formula's products: (vectors, tile).

        They may be changed, and last until the next are asked for.
        """
        rows = [sum(map(len, parts)) for parts in self._parts]
        memory = aligned_empty(max(rows), tile.shape[1], tile.dtype)
        shared: dict[int, Floats] = {}
        for parts, count in zip(self._parts, rows, strict=True):
            start = 0
            for part in parts:
                out, start = memory[start : start + len(part)], start + len(part)
                if id(part) not in self._shared:
                    np.matmul(part, tile, out=out)
                    continue
                if id(part) not in shared:
                    shared[id(part)] = part @ tile
                out[:] = shared[id(part)]
            yield memory[:count]
