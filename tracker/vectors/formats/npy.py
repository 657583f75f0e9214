"""NumPy's .npy files, mapped where they lie, even inside an archive."""

import io
from typing import Any, NamedTuple

import numpy as np
from numpy.lib import format as npy

from tracker.text.archives import FETCH_AGAIN
from tracker.vectors.formats.cursor import Cursor
from tracker.vectors.formats.package import File, Package


class ArrayHeader(NamedTuple):
    shape: tuple[int, ...]
    fortran: bool
    dtype: np.dtype[Any]
    start: int  # of the values


def array_header(file: File) -> ArrayHeader | None:
    """What a file says of its array, if it starts as an .npy file does."""
    head = io.BytesIO(file.head)
    try:
        first_version = npy.read_magic(head) == (1, 0)
        read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
        return ArrayHeader(*read_header(head), head.tell())
    except Exception:  # NumPy parses the header as Python, and passes on what that raises
        return None


def map_array(file: File, package: Package, kinds: str = "fiu") -> Any:
    """A file's array, whose dtype must be of one of these kinds."""
    if not (header := array_header(file)):
        raise file.error(f"is not a whole .npy file. {FETCH_AGAIN}")
    if header.dtype.kind not in kinds or not header.dtype.itemsize:
        raise file.error(f"holds {header.dtype} values, not numbers. {FETCH_AGAIN}")
    cursor = Cursor(file, package, header.start)
    if header.fortran:
        return cursor.array(header.dtype, header.shape[::-1], "array").T
    return cursor.array(header.dtype, header.shape, "array")
