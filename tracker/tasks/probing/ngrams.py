"""Counts of the character 2- to 5-grams of `<word>`, for all words at once.

They equal those of scikit-learn's `CountVectorizer(analyzer="char", ngram_range=(2, 5))`, which
builds a Python string for every occurrence. Here an n-gram is a 64-bit hash of its code points.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from tracker.arrays import Ints

SHORTEST, LONGEST = 2, 5
_MULTIPLIERS = np.cumprod(np.full(LONGEST, 0x9E3779B97F4A7C15, np.uint64))


def find_ngrams(keys: Sequence[str]) -> Any:
    """The distinct n-grams of some words, as an array of strings."""
    codes, _, starts, lengths, hashes = _occurrences(keys)
    first = np.unique(hashes, return_index=True)[1]
    offsets = np.arange(LONGEST)
    letters = codes.take(starts[first, None] + offsets, mode="clip")
    letters[offsets >= lengths[first, None]] = 0
    return letters.view(f"U{LONGEST}").ravel()


def count_ngrams(keys: Sequence[str], ngrams: Any) -> Any:
    """How often each word has each of `ngrams`: (words, n-grams), CSR, float32."""
    if not len(ngrams):
        return csr_array((len(keys), 0), dtype=np.float32)
    codes, words, starts, _, hashes = _occurrences(keys)
    wanted = ngrams.view(codes.dtype).reshape(-1, LONGEST) @ _MULTIPLIERS
    order = np.argsort(wanted).astype(np.int32)
    places = np.searchsorted(wanted[order], hashes).clip(max=len(order) - 1)
    found = wanted[order][places] == hashes
    cells = words[starts[found]], order[places[found]]
    return csr_array((np.ones(found.sum(), np.float32), cells), shape=(len(keys), len(ngrams)))


def _occurrences(keys: Sequence[str]) -> tuple[Ints, Ints, Ints, Ints, Ints]:
    """All code points and the word of each; then each n-gram's start, length and hash."""
    codes = np.frombuffer("".join(f"<{key}>" for key in keys).encode("utf-32-le"), np.uint32)
    words = np.repeat(np.arange(len(keys), dtype=np.int32), [len(key) + 2 for key in keys])
    running = codes * _MULTIPLIERS[0]
    starts, lengths, hashes = [], [], []
    for length in range(SHORTEST, LONGEST + 1):
        running = running[:-1] + codes[length - 1 :] * _MULTIPLIERS[length - 1]
        inside = np.flatnonzero(words[: len(running)] == words[length - 1 :])
        starts.append(inside)
        lengths.append(np.full(len(inside), length, np.int8))
        hashes.append(running[inside])
    return codes, words, np.concatenate(starts), np.concatenate(lengths), np.concatenate(hashes)
