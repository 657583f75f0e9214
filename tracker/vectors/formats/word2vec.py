"""word2vec's formats: a header, then each word with its values as text or as float32.

fastText's .vec is the same text, and GloVe's lacks the header.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from itertools import takewhile
from statistics import mode
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tracker.arrays import Floats
from tracker.errors import TrackerError
from tracker.text.archives import FETCH_AGAIN
from tracker.vectors.formats.lines import NUMBER, line_blocks, parse_regular, parse_values
from tracker.vectors.formats.package import File, Package
from tracker.vectors.limits import MAX_WORD_BYTES, check_shape
from tracker.vectors.source import Source
from tracker.wording import quoted

SNIFFED_LINES = 8
_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?\s*(\d{1,30})[ \t]+(\d{1,30})[ \t\r]*(?:\n|\Z)")

Block = tuple[list[bytes], Floats]


class Header(NamedTuple):
    """What a file promises to hold."""

    words: int
    dim: int
    text: bytes

    def mismatch(self, file: File, sign: str) -> TrackerError:
        """The error for a body that is not laid out as promised."""
        return file.error(
            f"{sign}, so the header ({self.words:,} words, {self.dim} dimensions) does not match "
            "the body. Correct the first line, or get the file again."
        )


def read_header(file: File) -> Header | None:
    match = _HEADER.match(file.head)
    return Header(int(match[1]), int(match[2]), match[0]) if match else None


def is_word2vec_text(file: File) -> bool:
    """A header, then lines that end in numbers."""
    widths = _first_widths(file)
    return bool(read_header(file)) and 2 * sum(map(bool, widths)) >= len(widths)


def is_word2vec_binary(file: File) -> bool:
    """A header, and then no text."""
    return bool(read_header(file)) and not is_word2vec_text(file)


def is_glove(file: File) -> bool:
    """No header, and lines that end in several numbers: one would be a list of counts."""
    return not read_header(file) and mode(_first_widths(file) or [0]) > 1


def read_word2vec(file: File, package: Package) -> Source:
    """Read any of them, with the very float32 values that gensim gives."""
    header = read_header(file)
    dim = header.dim if header else mode(_first_widths(file))
    check_shape(file.path, header.words if header else 1, dim)

    def counted(blocks: Iterable[Block]) -> Iterator[tuple[list[str], Floats]]:
        done = 0
        for words, vectors in blocks:
            done += len(words)
            if header and done > header.words:
                raise header.mismatch(file, f"more lines follow word {header.words:,}")
            yield package.decode(file, words), vectors
        if header and done < header.words:
            raise file.error(
                f"ends after {done:,} of the {header.words:,} words that its header promises: "
                f"it is cut short, or the header is wrong. {FETCH_AGAIN}"
            )

    if header and is_word2vec_binary(file):
        return Source(counted(_binary_blocks(file, package, header)))
    return Source(counted(_text_blocks(file, package, header.text if header else BOM_UTF8, dim)))


def _first_widths(file: File) -> list[int]:
    """How many numbers end each of the first lines after the header."""
    header = read_header(file)
    lines = file.head[len(header.text) if header else 0 :].split(b"\n", 4 * SNIFFED_LINES)
    rows = [fields for line in lines[: 4 * SNIFFED_LINES] if (fields := line.split())]
    return [len(list(takewhile(NUMBER.fullmatch, row[:0:-1]))) for row in rows[:SNIFFED_LINES]]


def _binary_blocks(file: File, package: Package, header: Header) -> Iterator[Block]:
    """A newline may follow each vector, or not."""
    rest, skip, done, width = b"", len(header.text), 0, 4 * header.dim
    for chunk in package.chunks(file, package.context):
        data, skip = rest + chunk[skip:], 0
        words, starts, end, last = [], [], 0, max(0, len(data) - width)
        while done < header.words and (space := data.find(b" ", end, last)) >= 0:
            words.append(data[end:space].lstrip(b"\r\n"))
            starts.append(space + 1)
            end, done = space + 1 + width, done + 1
            if b"\n" in words[-1]:  # with a wrong dimension, values run into the next word
                raise header.mismatch(file, f"entry {done:,} does not start with a word")
        rest = data[end:]
        if len(rest) > MAX_WORD_BYTES + width or (done == header.words and rest.strip()):
            raise header.mismatch(file, f"what follows entry {done:,} does not belong there")
        if words:
            rows = sliding_window_view(np.frombuffer(data, np.uint8), width)
            yield words, rows[starts].view("<f4")


def _text_blocks(file: File, package: Package, prefix: bytes, dim: int) -> Iterator[Block]:
    layout = dim + 1, 0, range(1, dim + 1), package.context.threads
    for first, text in line_blocks(file, package, prefix):
        spaced = text.replace(b"\t", b" ")
        if block := parse_regular(spaced, *layout, delimiter=" ", quote_char=False):
            yield block
        else:
            lines = enumerate(text.split(b"\n"), first)
            rows = [_parse_line(file, line, number, dim) for number, line in lines if line.strip()]
            yield [word for word, _ in rows], np.array([vector for _, vector in rows])


def _parse_line(file: File, text: bytes, line: int, dim: int) -> tuple[bytes, Floats]:
    """A line that may be untidy, start with a phrase, or be faulty."""
    word, *fields = text.split()  # as bytes, so that a no-break space stays inside its word
    place = f"line {line:,} ({quoted(word.decode(errors='replace'))})"
    if text[:1].isspace() and len(fields) == dim - 1 and NUMBER.fullmatch(word):
        return b"", parse_values(file, place, [word, *fields])
    phrase, values = fields[:-dim], fields[-dim:]
    numbers = [part for part in phrase if NUMBER.fullmatch(part)]
    # `глава 2` is a phrase, where its number is not written as any of the values is.
    is_phrase = not numbers or (
        b"".join(numbers).isdigit() and not any(value.lstrip(b"-").isdigit() for value in values)
    )
    if len(values) < dim or not is_phrase:
        start = fields.index(numbers[0]) if numbers else 0
        if numbers:
            parse_values(file, place, fields[start:])
        raise file.error(
            f"{place} has {len(fields) - start} values, not {dim}: the line is damaged, the file "
            "is cut short, or the header is wrong. Correct the line, or get the file again."
        )
    return text.rsplit(None, dim)[0].strip(), parse_values(file, place, values)
