"""A word and its numbers on each line: word2vec text and fastText .vec, or GloVe with no header."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, takewhile
from statistics import mode

import numpy as np

from tracker.arrays import Floats
from tracker.vectors.formats.header import read_header
from tracker.vectors.formats.package import HEAD_BYTES, File, Package
from tracker.vectors.limits import check_shape
from tracker.vectors.source import Source
from tracker.wording import quoted

SNIFFED_LINES = 8
_SEPARATOR = re.compile(rb"[ \t]|$")
NUMBER = re.compile(
    rb"[-+]?(?:(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?|nan|inf|infinity)", re.IGNORECASE
)


def is_word2vec_text(file: File) -> bool:
    """A header, then lines that end in numbers."""
    widths = _first_widths(file)
    return bool(read_header(file)) and 2 * sum(map(bool, widths)) >= len(widths)


def is_glove(file: File) -> bool:
    """No header, and lines that end in several numbers: one would be a list of counts."""
    return not read_header(file) and mode(_first_widths(file) or [0]) > 1


def read_text(file: File, package: Package) -> Source:
    """Read a text model, with the very float32 values that gensim gives."""
    header = read_header(file)
    dim = header.dim if header else mode(_first_widths(file))
    check_shape(file.path, header.words if header else 1, dim)
    prefix = header.text if header else BOM_UTF8

    def blocks() -> Iterator[tuple[list[str], Floats]]:
        done = 0
        for lines in filter(None, _numbered_lines(file, package, prefix)):
            words, vectors = _parse(file, lines, dim)
            done += len(words)
            if header and done > header.words:
                raise header.mismatch(file, f"more lines follow word {header.words:,}")
            yield package.decode(file, words), vectors
        if header and done < header.words:
            raise header.too_few(file, done)

    return Source(blocks())


def _first_widths(file: File) -> list[int]:
    """How many numbers end each of the first lines after the header."""
    header = read_header(file)
    lines = file.head[len(header.text) if header else 0 :].split(b"\n", 4 * SNIFFED_LINES)
    rows = [fields for line in lines[: 4 * SNIFFED_LINES] if (fields := line.split())]
    return [len(list(takewhile(NUMBER.fullmatch, row[:0:-1]))) for row in rows[:SNIFFED_LINES]]


def _numbered_lines(file: File, package: Package, prefix: bytes) -> Iterator[dict[int, bytes]]:
    """The lines after `prefix` that are not blank, by their numbers, a chunk at a time."""
    rest, number = b"", prefix.count(b"\n") + 1
    for chunk in chain(package.chunks(file, package.context), [b"\n"]):
        *lines, rest = (rest + chunk.removeprefix(prefix)).split(b"\n")
        yield {n: line for n, line in enumerate(lines, number) if line.strip()}
        prefix, number = b"", number + len(lines)
        if len(rest) > HEAD_BYTES:
            raise file.error(f"line {number:,} is over the limit of {HEAD_BYTES:,} bytes.")


def _parse(file: File, lines: dict[int, bytes], dim: int) -> tuple[list[bytes], Floats]:
    """The words and vectors of some lines: all at once, or else one by one."""
    words, values = zip(*(_SEPARATOR.split(line, 1) for line in lines.values()), strict=True)
    numbers = [text.strip().replace(b",", b".") for text in values]
    if all(numbers):
        with suppress(ValueError):
            vectors = np.loadtxt(numbers, np.float32, comments=None, ndmin=2)
            if vectors.shape == (len(lines), dim) and np.isfinite(vectors).all():
                return list(words), vectors
    if len(lines) == 1:
        [(number, line)] = lines.items()
        word, vector = _parse_irregular(file, line, number, dim)
        return [word], vector[None]
    parsed = [_parse(file, {number: line}, dim) for number, line in lines.items()]
    return [word for [word], _ in parsed], np.vstack([vector for _, vector in parsed])


def _parse_irregular(file: File, text: bytes, line: int, dim: int) -> tuple[bytes, Floats]:
    """A line that is not one word and its numbers: a phrase, or a fault."""
    word, *fields = text.split()  # as bytes, so that a no-break space stays inside its word
    place = f"line {line:,} ({quoted(word.decode(errors='replace'))})"
    phrase, values = fields[:-dim], fields[-dim:]
    # `глава 2` is a phrase, where its number is not written as any of the values is.
    may_hold_integers = not any(value.lstrip(b"-").isdigit() for value in values)
    numbers = [part for part in phrase if NUMBER.fullmatch(part)]
    if len(values) < dim or (numbers and not (may_hold_integers and b"".join(numbers).isdigit())):
        start = fields.index(numbers[0]) if numbers else 0
        if numbers:
            parse_values(file, place, fields[start:])
        raise file.error(
            f"{place} has {len(fields) - start} values, not {dim}: the line is damaged, the file "
            "is cut short, or the header is wrong. Correct the line, or get the file again."
        )
    return text.rsplit(None, dim)[0].strip(), parse_values(file, place, values)


def parse_values(file: File, place: str, fields: Sequence[bytes]) -> Floats:
    """One vector. `place` names its line for a message."""
    try:
        with np.errstate(over="ignore"):
            values = np.array([float(field.replace(b",", b".")) for field in fields], np.float32)
    except ValueError:
        wrong = next(field for field in fields if not NUMBER.fullmatch(field.strip()))
        value = quoted(wrong.decode(errors="replace"))
        raise file.error(
            f"{place} has {value} in place of a number. Correct or remove the line."
        ) from None
    if not np.isfinite(values).all():
        raise file.error(f"{place} holds NaN or an infinite value. Correct or remove the line.")
    return values
