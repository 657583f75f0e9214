"""From words to a classifier's columns. All that is fitted here sees training words only."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tracker.arrays import Floats, Ints
from tracker.tasks.probing.ngrams import LONGEST, count_ngrams, find_ngrams

SELECTED_NGRAMS = 500
# A word has some 30 n-grams. This brings their length near 1, where the grid of C is of use.
LINEAR_NGRAM_WEIGHT = 0.2
# Few words have any one n-gram. This brings its spread near that of a standardised column.
DENSE_NGRAM_WEIGHT = 4.0


@dataclass(frozen=True)
class Inputs:
    """Words before any scaling or selection. A kind of feature not in use has no columns."""

    vectors: Floats  # (words, dim)
    counts: Any  # (words, n-grams) CSR
    ngrams: Any  # (n-grams,) strings

    @classmethod
    def of(cls, features: str, keys: Sequence[str], vectors: Floats) -> Self:
        ngrams = np.array([], f"U{LONGEST}") if features == "vectors" else find_ngrams(keys)
        vectors = vectors[:, :0] if features == "spelling" else vectors
        return cls(vectors, count_ngrams(keys, ngrams), ngrams)


@dataclass(frozen=True)
class Encoder:
    """A word's columns are `(vector - mean) / scale`, then its counts of `ngrams` by `weight`."""

    mean: Floats  # (dim,)
    scale: Floats  # (dim,)
    ngrams: Any  # (n-grams,) strings
    weight: float
    linear: bool

    def encode(self, vectors: Floats, counts: Any) -> tuple[Floats, Any]:
        """The dense and the sparse columns. Only a linear classifier gets any of the second."""
        dense = vectors - self.mean
        dense /= self.scale
        sparse = counts * np.float32(self.weight)
        if self.linear or not len(self.ngrams):
            return dense, sparse
        return np.hstack([dense, sparse.toarray()]), sparse[:, :0]


def fit_encoder(inputs: Inputs, rows: Ints, y: Ints, linear: bool) -> tuple[Encoder, Ints]:
    """An encoder fitted on `rows`, whose classes are `y`, and the n-gram columns that it takes."""
    vectors, counts = inputs.vectors[rows], inputs.counts[rows]
    mean = vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
    vectors -= mean
    variance = np.einsum("ij,ij->j", vectors, vectors, dtype=np.float64) / len(rows)
    scale = np.sqrt(np.where(variance > 0, variance, 1)).astype(np.float32)
    columns = np.flatnonzero(np.bincount(counts.indices, minlength=counts.shape[1]) > 1)
    if not linear:
        telling = np.argsort(-_chi_squared(counts[:, columns], y), kind="stable")
        columns = np.sort(columns[telling[:SELECTED_NGRAMS]])
    elif len(inputs.ngrams):
        scale *= len(scale) ** 0.5  # one C serves both halves, so both get a length near 1
    weight = LINEAR_NGRAM_WEIGHT if linear else DENSE_NGRAM_WEIGHT
    return Encoder(mean, scale, inputs.ngrams[columns], weight, linear), columns


def _chi_squared(counts: Any, y: Ints) -> Floats:
    """How unevenly each n-gram is spread over the classes, (n-grams,)."""
    members = y[:, None] == np.unique(y)
    observed = counts.T @ members.astype(np.float32)
    expected = observed.sum(axis=1, keepdims=True) * members.mean(axis=0)
    return np.asarray(((observed - expected) ** 2 / expected).sum(axis=1))
