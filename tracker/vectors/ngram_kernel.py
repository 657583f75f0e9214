"""fastText's n-gram hashing (Bojanowski et al. 2017), compiled."""

import numpy as np

from tracker.arrays import Floats, Ints
from tracker.compiling import compiled

FNV_BASIS = 2166136261
FNV_PRIME = 16777619
# Read as signed, the bytes that continue a UTF-8 character are those below this.
CONTINUATION = -64


@compiled()
def add_ngrams(
    units: Ints,
    ends: Ints,
    min_n: int,
    max_n: int,
    lone_brackets: bool,
    buckets: Floats,
    slots: Ints | None,
    sums: Floats,
) -> Floats:
    """Add each word's n-gram vectors to its row of `sums`, in the order that fastText does.

    `units` holds the words in their brackets, end to end, as signed bytes or as code points, and
    `ends` says where each one stops. `lone_brackets` counts `<` and `>` as 1-grams, as old gensim
    did. Returns the number of vectors added, (words, 1).
    """
    terms = np.zeros((len(ends), 1), np.float32)
    size = len(buckets) if slots is None else len(slots)
    for word, end in enumerate(ends):
        start = ends[word - 1] if word else 0
        for first in range(start, end):
            if units[first] < CONTINUATION:
                continue
            hashed, n = FNV_BASIS, 0
            for last in range(first, end):
                hashed = ((hashed ^ units[last]) * FNV_PRIME) & 0xFFFFFFFF
                if last + 1 < end and units[last + 1] < CONTINUATION:
                    continue
                n += 1
                if n > max_n:
                    break
                bracket = n == 1 and (first == start or last + 1 == end)
                if n < min_n or (bracket and not lone_brackets):
                    continue
                row = hashed % size if slots is None else slots[hashed % size]
                if 0 <= row < len(buckets):
                    terms[word, 0] += 1
                    for column in range(sums.shape[1]):
                        sums[word, column] += buckets[row, column]
    return terms
