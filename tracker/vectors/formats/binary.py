"""word2vec's binary format: a header, then each word, a space and its float32 values."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tracker.arrays import Floats
from tracker.vectors.formats.header import read_header
from tracker.vectors.formats.package import File, Package
from tracker.vectors.formats.text import is_word2vec_text
from tracker.vectors.limits import MAX_WORD_BYTES, check_shape
from tracker.vectors.source import Source


def is_word2vec_binary(file: File) -> bool:
    """A header, and then no text."""
    return bool(read_header(file)) and not is_word2vec_text(file)


def read_binary(file: File, package: Package) -> Source:
    """Read a binary model, whether or not a newline follows each vector."""
    header = read_header(file)
    assert header
    check_shape(file.path, header.words, header.dim)
    width = 4 * header.dim

    def blocks() -> Iterator[tuple[list[str], Floats]]:
        rest, skip, done = b"", len(header.text), 0
        for chunk in package.chunks(file, package.context):
            data, skip = rest + chunk[skip:], 0
            words, starts, end = _records(data, width, header.words - done)
            # With a wrong dimension the values of one word run into the next.
            if b"\n" in b"".join(words):
                row = done + next(i for i, word in enumerate(words) if b"\n" in word)
                raise header.mismatch(file, f"entry {row + 1:,} does not start with a word")
            rest, done = data[end:], done + len(words)
            if len(rest) > MAX_WORD_BYTES + width or (done == header.words and rest.strip()):
                raise header.mismatch(file, f"what follows entry {done:,} does not belong there")
            if words:
                rows = sliding_window_view(np.frombuffer(data, np.uint8), width)
                yield package.decode(file, words), rows[starts].view("<f4")
        if done < header.words:
            raise header.too_few(file, done)

    return Source(blocks())


def _records(data: bytes, width: int, most: int) -> tuple[list[bytes], list[int], int]:
    """The whole records in `data`: their words, where their vectors start, and where they end."""
    words, starts, end = [], [], 0
    last = max(0, len(data) - width)
    for _ in range(most):
        space = data.find(b" ", end, last)
        if space < 0:
            break
        words.append(data[end:space].lstrip(b"\r\n"))
        starts.append(space + 1)
        end = space + 1 + width
    return words, starts, end
