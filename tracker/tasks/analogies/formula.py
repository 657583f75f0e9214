"""A score written in two terms, which is what the fast search takes.

One term depends on the question's example pair and the other on its target pair. That is what
makes n² questions cost only 2n products a word.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from tracker.arrays import Bools, Floats, aligned_empty
from tracker.tasks.analogies.pairs import unit

# From candidates as unit columns, (dim, tile), to new arrays of one row a pair, (pairs, tile).
Terms: TypeAlias = Callable[[Floats], tuple[Floats, Floats]]


@dataclass(frozen=True)
class Formula:
    """`scale * (example + target)`, or as a product `scale * (example + shift) * target`.

    `scale` and `shift` are per question. `scale` and a product's `target` are never negative.
    A candidate whose score is NaN is no answer.
    """

    terms: Terms  # gives `example` and `target`
    product: bool = False
    shift: Floats | float = 0.0
    scale: Floats | float = 1.0
    # From `target`, which candidates float32 is too coarse for. Those are scored in float64.
    needs_float64: Callable[[Floats], Bools] | None = None


def combine(example: Any, shift: Any, target: Any, product: bool) -> Any:
    """A formula's score before its scale, from numbers or from arrays."""
    return (example + shift) * target if product else example + target


def dot_products(first: Floats, second: Floats) -> Terms:
    """Each candidate's products with two sets of vectors, by one call to BLAS."""
    stacked = cache(lambda precision: np.vstack([first, second], dtype=precision))

    def products(v: Floats) -> tuple[Floats, Floats]:
        rows = stacked(v.dtype)
        both = np.matmul(rows, v, out=aligned_empty(len(rows), v.shape[1], v.dtype))
        return both[: len(first)], both[len(first) :]

    return products


def cosine_to(query: Floats) -> Formula:
    """cos(v, query), from one query for each target pair, (pairs, dim)."""
    products = dot_products(query[:0], unit(query))
    return Formula(lambda v: (np.zeros((len(query), v.shape[1]), v.dtype), products(v)[1]))
