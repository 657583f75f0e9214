"""A word and its numbers on each line: word2vec text and fastText .vec, or GloVe with no header."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from statistics import mode

import numpy as np

from tracker.arrays import Floats
from tracker.vectors.formats.decoding import Decoder
from tracker.vectors.formats.header import read_header
from tracker.vectors.formats.package import HEAD_BYTES, File, Package
from tracker.vectors.limits import check_shape
from tracker.vectors.source import BLOCK_BYTES, Source
from tracker.wording import quoted

SNIFFED_LINES = 8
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
    prefix = header.text if header else BOM_UTF8 * file.head.startswith(BOM_UTF8)

    def blocks() -> Iterator[tuple[list[str], Floats]]:
        decoder = Decoder(file, package.encoding)
        line = prefix.count(b"\n") + 1
        chunks = package.chunks(file, package.context)
        for text, lines in _whole_lines(file, chunks, len(prefix)):
            words, vectors = _parse(file, text, range(line, line + lines), dim)
            line += lines
            if header and decoder.words + len(words) > header.words:
                raise header.mismatch(file, f"more lines follow word {header.words:,}")
            yield decoder.decode(words), vectors
        if header and decoder.words < header.words:
            raise header.too_few(file, decoder.words)
        source.notes += decoder.notes()

    source = Source(blocks())
    return source


def _first_widths(file: File) -> list[int]:
    """How many numbers end each of the first lines after the header."""
    header = read_header(file)
    lines = file.head[len(header.text) if header else 0 :].split(b"\n", 4 * SNIFFED_LINES)
    rows = [fields for line in lines[: 4 * SNIFFED_LINES] if (fields := line.split())]
    return [len(list(takewhile(NUMBER.fullmatch, row[:0:-1]))) for row in rows[:SNIFFED_LINES]]


def _whole_lines(file: File, chunks: Iterable[bytes], skip: int) -> Iterator[tuple[bytes, int]]:
    """Texts that start at a line's start, each with the number of whole lines in it."""
    rest, lines = b"", 0
    for chunk in chunks:
        text, skip = rest + chunk[skip:], 0
        count = int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))
        yield text, count
        rest, lines = text[text.rfind(b"\n") + 1 :], lines + count
        if len(rest) > HEAD_BYTES:
            raise file.error(f"row {lines + 1:,} is over the limit of {HEAD_BYTES:,} bytes a line.")
    yield rest + b"\n", 1


def _parse(file: File, text: bytes, lines: range, dim: int) -> tuple[list[bytes], Floats]:
    """The words and vectors of some lines, less the blank ones."""
    from tracker.vectors.formats.text_kernel import parse_rows

    # More lines than could be whole rows: they are blank or faulty, and too many to make room for.
    if len(lines) * dim > 4 * BLOCK_BYTES:
        rows = zip(lines, text.split(b"\n"), strict=False)
        parsed = [_parse_irregular(file, row, line, dim) for line, row in rows if row.strip()]
        return [word for word, _ in parsed], np.array([values for _, values in parsed])
    vectors = np.empty((len(lines), dim), np.float32)
    bounds, kept = np.empty((len(lines), 3), np.int64), np.empty(len(lines), bool)
    parse_rows(np.frombuffer(text, np.uint8), vectors, bounds, kept)
    words = [text[start:end] for start, end in bounds[:, :2].tolist()]
    for row in np.flatnonzero(~kept).tolist():
        if (irregular := text[bounds[row, 0] : bounds[row, 2]]).strip():
            words[row], vectors[row] = _parse_irregular(file, irregular, lines[row], dim)
            kept[row] = True
    if kept.all():
        return words, vectors
    return [words[row] for row in np.flatnonzero(kept).tolist()], vectors[kept]


def _parse_irregular(file: File, text: bytes, line: int, dim: int) -> tuple[bytes, Floats]:
    """A line that the kernel left: a phrase, a rare kind of number, or a fault."""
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
