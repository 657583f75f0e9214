"""Arrays of integers as compressed bytes, the same on every machine."""

import zlib

import numpy as np

from tracker.arrays import Ints

OUTCOME, MODEL_ROW = "i1", "<i4"


def pack(values: Ints, dtype: str) -> bytes:
    return zlib.compress(np.ascontiguousarray(values, dtype).data, level=1)


def unpack(packed: bytes, dtype: str) -> Ints:
    return np.frombuffer(zlib.decompress(packed), dtype)
