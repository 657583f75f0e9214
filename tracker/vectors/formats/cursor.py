"""Reading a memory-mapped file field by field."""

import math
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tracker.errors import TrackerError
from tracker.text.archives import FETCH_AGAIN
from tracker.vectors.formats.package import File, Package


class Cursor:
    """A place in a file. No size that the file states is trusted before the bytes are seen."""

    def __init__(self, file: File, package: Package, at: int = 0) -> None:
        self.file, self.data, self.at = file, package.mapped(file), at

    def fields(self, layout: str, part: str) -> Sequence[Any]:
        """The next values, by a `struct` layout. `part` names them for a message."""
        return struct.unpack(layout, self.array(np.uint8, (struct.calcsize(layout),), part).data)

    def array(self, dtype: DTypeLike, shape: tuple[int, ...], part: str) -> NDArray[Any]:
        """The next array, as a view of the file."""
        if min(shape, default=0) < 0:
            raise self.damaged(part)
        start, self.at = self.at, self.at + math.prod(shape) * np.dtype(dtype).itemsize
        if self.at > len(self.data):
            raise self.cut_short(part)
        return self.data[start : self.at].view(dtype).reshape(shape)

    def cut_short(self, part: str) -> TrackerError:
        """The error for a file that ends too early."""
        return self.file.error(
            f"is cut short: it ends at byte {len(self.data):,}, inside the {part}. {FETCH_AGAIN}"
        )

    def damaged(self, part: str) -> TrackerError:
        """The error for a part that contradicts the rest."""
        return self.file.error(
            f"the {part} before byte {self.at:,} does not match the rest of the file. {FETCH_AGAIN}"
        )
