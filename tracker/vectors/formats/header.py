"""The line that starts a word2vec file: the number of words and of dimensions."""

import re
from dataclasses import dataclass

from tracker.errors import TrackerError
from tracker.text.archives import FETCH_AGAIN
from tracker.vectors.formats.package import File

_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?\s*(\d{1,30})[ \t]+(\d{1,30})[ \t\r]*(?:\n|\Z)")


@dataclass(frozen=True)
class Header:
    """What a file promises to hold."""

    words: int
    dim: int
    text: bytes

    def too_few(self, file: File, found: int) -> TrackerError:
        """The error for a body that ends early."""
        return file.error(
            f"ends after {found:,} of the {self.words:,} words that its header promises: "
            f"it is cut short, or the header is wrong. {FETCH_AGAIN}"
        )

    def mismatch(self, file: File, sign: str) -> TrackerError:
        """The error for a body that is not laid out as promised."""
        return file.error(
            f"{sign}, so the header ({self.words:,} words, {self.dim} dimensions) does not match "
            "the body. Correct the first line, or get the file again."
        )


def read_header(file: File) -> Header | None:
    """A file's header, if it has one."""
    match = _HEADER.match(file.head)
    return Header(int(match[1]), int(match[2]), match[0]) if match else None
