"""Numbering the words of a text without making a Python object for each.

A word is known by its 64-bit FNV-1a hash alone. Among a million words, the chance that any two
share one is about 3 in 100 million.
"""

from typing import TypeAlias

import numpy as np

from tracker.arrays import Ints
from tracker.compiling import compiled

Numbers: TypeAlias = dict[int, int]  # a numba dictionary from a word's hash to its number

SPACE, NEWLINE = b" \n"
_BASIS, _PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)


@compiled()
def no_numbers() -> Numbers:
    """A numbering of nothing but the empty word, which is number 0."""
    return {_BASIS: 0}  # type: ignore[dict-item]


@compiled()
def numbered(text: bytes, numbers: Numbers, extend: bool) -> tuple[Ints, Ints]:
    """The number of each word, and the place of the space or control character that ends it.

    A new word takes the next number if `extend` is set, and is otherwise given 0.
    """
    hashes, ends = np.empty(len(text) + 1, np.uint64), np.empty(len(text) + 1, np.int32)
    value, count = _BASIS, 0
    for place, byte in enumerate(text):  # with no branch, since word lengths cannot be predicted
        hashes[count], ends[count] = value, place
        value = _BASIS if byte <= SPACE else (value ^ np.uint64(byte)) * _PRIME
        count += byte <= SPACE
    found = np.empty(count, np.int32)
    for i in range(count):
        found[i] = numbers.get(hashes[i], -1)
        if found[i] < 0:
            found[i] = len(numbers) if extend else 0
            if extend:
                numbers[hashes[i]] = found[i]
    return found, ends[:count]
