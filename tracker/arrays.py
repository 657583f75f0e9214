"""The kinds of NumPy array passed around. Docstrings give the shapes."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]

CACHE_LINE_BYTES = 64


def aligned_empty(rows: int, columns: int, dtype: DTypeLike) -> Floats:
    """A matrix that starts on a cache line. Loops run faster on it, and NumPy's own need not."""
    size = rows * columns * np.dtype(dtype).itemsize
    memory = np.empty(size + CACHE_LINE_BYTES, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE_BYTES
    return memory[start : start + size].view(dtype).reshape(rows, columns)
