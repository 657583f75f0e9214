"""A score written in two terms, which is what the fast search takes.

One term depends on the question's example pair and the other on its target pair. That is what
makes n² questions cost only 2n products a word.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tracker.arrays import Bools, Floats
from tracker.tasks.analogies.pairs import unit


@dataclass(frozen=True)
class Formula:
    """`scale * (example + target)`, or as a product `scale * (example + shift) * target`.

    The terms are a candidate's products with one vector of each pair, or what `transform` makes of
    those. `scale` and `shift` are per question. `scale` and a product's `target` are never
    negative. A candidate whose score is NaN is no answer.
    """

    example_vectors: Floats  # (pairs, dim), or no rows for a term that is zero
    target_vectors: Floats  # (pairs, dim)
    # Turns the two products into the two terms, in place. Both are (pairs, candidates).
    transform: Callable[[Floats, Floats], None] = lambda example, target: None
    product: bool = False
    shift: Floats | float = 0.0
    scale: Floats | float = 1.0
    # From `target`, which candidates float32 is too coarse for. Those are scored in float64.
    needs_float64: Callable[[Floats], Bools] | None = None

    @property
    def vectors(self) -> Floats:
        return np.vstack([self.example_vectors, self.target_vectors])

    def terms(self, products: Floats) -> tuple[Floats, Floats]:
        """`example` and `target`, in the place of the candidates' products with `vectors`."""
        example, target = np.split(products, [len(self.example_vectors)])
        if not len(example):
            example = np.zeros(target.shape, target.dtype)
        self.transform(example, target)
        return example, target


def combine(example: Any, shift: Any, target: Any, product: bool) -> Any:
    """A formula's score before its scale, from numbers or from arrays."""
    return (example + shift) * target if product else example + target


def cosine_to(query: Floats) -> Formula:
    """cos(v, query), from one query for each target pair, (pairs, dim)."""
    return Formula(query[:0], unit(query))
