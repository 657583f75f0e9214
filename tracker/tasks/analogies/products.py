"""The matrix products of a search. Those that several formulas need are computed once."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import ceil

import numpy as np

from tracker.arrays import Floats, aligned_empty
from tracker.tasks.analogies.formula import Formula

# BLAS rounds a row by its place in a small group of rows. Cut at a multiple of this, two products
# have every bit of the one that they replace.
ROW_GROUP = 48


class Products:
    """Multiplies tiles of candidates by the vectors of formulas. Each thread needs its own."""

    def __init__(
        self, formulas: Sequence[Formula], width: int, precision: type[np.floating]
    ) -> None:
        # Each formula's vectors in parts, by their content. A lone formula has nothing to share.
        self._parts: list[list[tuple[bytes, Floats]]] = []
        for formula in formulas:
            cut = ceil(len(formula.example_vectors) / ROW_GROUP) * ROW_GROUP
            parts = np.split(formula.vectors.astype(precision), [cut] if len(formulas) > 1 else [])
            self._parts.append([(part.tobytes(), part) for part in parts])
        listed = [each for parts in self._parts for each in parts]
        uses = Counter(content for content, _ in listed)
        self._shared = {
            content: (part, aligned_empty(len(part), width, precision))
            for content, part in dict(listed).items()
            if uses[content] > 1
        }
        self._memory = aligned_empty(max(len(each.vectors) for each in formulas), width, precision)

    def of(self, tile: Floats) -> Iterator[Floats]:
        """From unit columns, (dim, width), each formula's products: (vectors, width).

        They may be changed, and last until the next are asked for.
        """
        for part, product in self._shared.values():
            np.matmul(part, tile, out=product)
        for parts in self._parts:
            end = 0
            for content, part in parts:
                out, end = self._memory[end : end + len(part)], end + len(part)
                if content in self._shared:
                    out[:] = self._shared[content][1]
                else:
                    np.matmul(part, tile, out=out)
            yield self._memory[:end]
