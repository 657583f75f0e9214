"""Tables of vectors, from pandas, R, a spreadsheet or the Embedding Projector."""

import csv
import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress, count, islice, starmap
from statistics import mode
from typing import NamedTuple

import numpy as np

from tracker.arrays import Floats
from tracker.text.reading import count_note
from tracker.vectors.formats.lines import NUMBER, line_blocks, parse_regular, parse_values
from tracker.vectors.formats.matrix import words_beside
from tracker.vectors.formats.package import File, Package
from tracker.vectors.formats.word2vec import read_header
from tracker.vectors.limits import check_shape
from tracker.vectors.source import Source
from tracker.wording import quoted

SNIFFED_ROWS = 200
_WORD_HEADINGS = ("", "word", "words", "token", "key")
_COUNT_HEADINGS = ("count", "freq", "frequency", "rank", "id", "index", "частота")
_TOTAL = re.compile("total|sum|итог|всего|сумма", re.IGNORECASE)
_FRACTION = re.compile(r"[.,]\d*[1-9]")

_Block = tuple[list[str], Floats]


class _Columns(NamedTuple):
    """What a table's columns hold."""

    delimiter: str
    header: list[str]  # empty if there is none
    prefix: bytes  # what stands before the first vector: the header, and any title above it
    width: int
    word: int | None
    values: Sequence[int]
    first_rows: list[list[str]]


def is_vector_table(file: File) -> bool:
    """Rows of numbers that are not GloVe's: under a header, between commas, or with no word."""
    columns = None if read_header(file) else _columns(file)
    return columns is not None and (
        bool(columns.header) or columns.delimiter in ",;" or columns.word is None
    )


def read_vector_table(file: File, package: Package) -> Source:
    """Read a table of vectors. Without a column of words, they come from a list beside it."""
    columns = _columns(file)
    assert columns
    check_shape(file.path, 1, len(columns.values))
    layout = columns.width, columns.word or 0, columns.values, package.context.threads

    def parse(first: int, text: bytes) -> tuple[list[bytes], Floats]:
        block = parse_regular(text, *layout, delimiter=columns.delimiter, newlines_in_values=True)
        # pyarrow takes a quotation mark after a space for a part of the word.
        if block and (columns.word is None or not any(w.startswith(b' "') for w in block[0])):
            return block
        rows = list(_rows(file, text.splitlines(), columns.delimiter, first))
        vectors = np.array([_values(file, columns, line, cells) for line, cells in rows])
        return [cells[columns.word or 0].encode("latin-1") for _, cells in rows], vectors

    def blocks() -> Iterator[_Block]:
        if columns.word is None:
            size = sum(
                len(parse(*lines)[0]) for lines in line_blocks(file, package, columns.prefix)
            )
            listed = iter(words_beside(file, package, size))
        for words, vectors in starmap(parse, line_blocks(file, package, columns.prefix)):
            if columns.word is None:
                yield list(islice(listed, len(words))), vectors
            else:
                yield package.decode(file, map(bytes.strip, words)), vectors

    package.notes += count_note("Left out {}", "column", _unused(file, columns))
    return Source(_checked(file, blocks(), columns.delimiter))


def _unused(file: File, columns: _Columns) -> list[str]:
    """The names of the other columns. One of fractions may be a dimension with a damaged name."""
    names = []
    for place in sorted({*range(len(columns.header))} - {columns.word, *columns.values}):
        names.append(name := _shown(columns.header[place]))
        cells = (row[place] for row in columns.first_rows)
        fractions = [_is_number(cell) and bool(_FRACTION.search(cell)) for cell in cells]
        if _mostly(fractions) and name.lower() not in _COUNT_HEADINGS:
            raise file.error(
                f"the column {quoted(name)} holds fractions, but is not named like the dimensions. "
                "If it is one, number it as they are. If not, remove it."
            )
    return [*filter(None, names)]


def _checked(file: File, blocks: Iterable[_Block], delimiter: str) -> Iterator[_Block]:
    """Refuse rows that a stray quotation mark has joined, and a spreadsheet's row of totals."""
    total, last_word, last = np.zeros(1), "", np.zeros(1)
    for words, vectors in blocks:
        if joined := [word for word in words if "\n" in word and delimiter in word]:
            raise file.error(
                f"a stray quotation mark joins the lines {quoted(joined[0])}. Put a word that "
                'holds one between quotation marks, and double it: """".'
            )
        if words:
            total, last_word, last = total + vectors.sum(axis=0), words[-1], vectors[-1]
        yield words, vectors
    if _TOTAL.search(last_word) and np.allclose(total - last, last, rtol=0.01, atol=0.01):
        raise file.error(f"its last row, {quoted(last_word)}, is the sum of the others: remove it.")


def _rows(
    file: File, lines: Iterable[bytes], delimiter: str, first: int = 1
) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, with their line numbers. A character stands for a byte."""
    texts = (line.removeprefix(BOM_UTF8).rstrip(b" \r\n").decode("latin-1") for line in lines)
    reader = csv.reader((f"{text}\n" for text in texts), delimiter=delimiter, skipinitialspace=True)
    try:
        yield from ((first + reader.line_num - 1, cells) for cells in reader if any(cells))
    except csv.Error as error:
        line = first + reader.line_num - 1
        raise file.error(f"line {line:,} is not a row of a table ({error}).") from error


def _columns(file: File) -> _Columns | None:
    """The columns under the first delimiter that parts most rows into several numbers."""
    lines = file.head.splitlines(keepends=True)[:SNIFFED_ROWS]
    for delimiter in "\t;, ":
        # A quotation mark may be a word of a GloVe file, so here it never joins two lines.
        split = (_rows(file, [line[:100_000]], delimiter, n) for n, line in enumerate(lines, 1))
        numbered = dict(chain.from_iterable(split))
        rows = list(numbered.values())
        if _mostly([sum(map(_is_number, cells[-3:])) > 1 for cells in rows[1:] or rows]):
            width = mode(map(len, rows[1:] or rows))
            header, skipped = _header(rows, width, delimiter)
            prefix = b"".join(lines[: [0, *numbered][skipped]]) or BOM_UTF8
            body = [cells for cells in rows[skipped:] if len(cells) == width]
            word, values = _assign(header, body, width, is_glove=not header and delimiter.isspace())
            return _Columns(delimiter, header, prefix, width, word, values, body)
    return None


def _assign(
    header: list[str], body: list[list[str]], width: int, *, is_glove: bool
) -> tuple[int | None, list[int]]:
    """The column of words, if there is one, and those of the values."""
    columns = [[cells[place] for cells in body] for place in range(width)]
    texts = [at for at, cells in enumerate(columns) if _mostly([*map(_is_text, cells)])]
    row_numbers = [at for at, name in enumerate(header) if not name and _counts_up(columns[at])]
    numeric = [at for at in range(width) if at not in texts + row_numbers]

    # Dimensions are numbered, as in 0, 1, 2 or V1, V2, V3, which sets them apart from a count.
    names = [*map(_as_integer, header)] or [""] * width
    stems = {at: names[at].rstrip("0123456789") for at in numeric if names[at][-1:].isdigit()}
    numbered = Counter(stems.values()).most_common(1)
    decimals = [at for at in numeric if _mostly([*map(_has_point, columns[at])])]
    if numbered and numbered[0][1] > 1 and all(names[at] for at in decimals):
        values = [place for place, stem in stems.items() if stem == numbered[0][0]]
        values.sort(key=lambda place: (len(names[place]), names[place]))
    else:
        values = [at for at in numeric if _shown(names[at]).lower() not in _COUNT_HEADINGS]
        values = [at for at in values if at > 0 or at in decimals]
    # Numbers may be words, as a graph's nodes are, unless they only count the rows.
    first_other = sorted({*range(width)} - {*values})[:1]
    ids = [at for at in first_other if is_glove or not _counts_up(columns[at])]
    return next(iter(texts + ids), None), values


def _header(rows: list[list[str]], width: int, delimiter: str) -> tuple[list[str], int]:
    """The row above the first vector, if it is a header, and the number of rows down to it."""
    # In GloVe text of whole numbers, `кот 0 1 2 3` is a vector like the others.
    fractions = (_FRACTION.search(cell) for cells in rows for cell in cells[1:])
    may_count = not delimiter.isspace() or any(fractions)

    def is_header(cells: Sequence[str]) -> bool:
        """Names, or the numbers of the dimensions. A typed `кот 0 1` or `0 1.0` is a vector."""
        if not any(map(_is_number, cells[1:])):
            return any(cells[1:])
        if delimiter == " " and _has_point(cells[-1]):
            return False
        numbers = [*filter(_is_number, cells)]
        is_named = cells[0].lower() in (*_WORD_HEADINGS, numbers[0])
        return (is_named or (may_count and len(numbers) > 3)) and _counts_up(numbers)

    is_vector = (len(cells) == width and any(cells[1:]) and not is_header(cells) for cells in rows)
    skipped = next(compress(count(), is_vector), len(rows))
    while skipped > 1 and not any(rows[skipped - 1][1:]):  # a word with no values is no header
        skipped -= 1
    above = rows[skipped - 1] if skipped else []
    header = [""] * (width - len(above)) + above  # R writes nothing above the row names
    return (header, skipped) if len(above) in (width - 1, width) and is_header(header) else ([], 0)


def _counts_up(cells: Sequence[str]) -> bool:
    integers = [*map(_as_integer, cells)]
    return any(integers == [str(first + n) for n in range(len(cells))] for first in (0, 1))


def _as_integer(cell: str) -> str:
    """`1` for `1.0` or `1E+00`, as a spreadsheet may write it. Any other cell stays as it is."""
    is_whole = _is_number(cell) and (value := float(cell.strip().replace(",", "."))).is_integer()
    return str(int(value)) if is_whole else cell


def _values(file: File, columns: _Columns, line: int, cells: list[str]) -> Floats:
    word = "" if columns.word is None else cells[min(columns.word, len(cells) - 1)]
    place = f"line {line:,} ({quoted(_shown(word or cells[0]))})"
    if len(cells) < columns.width or any(cells[columns.width :]):
        raise file.error(
            f"{place} has {len(cells)} cells, not {columns.width}: the line is damaged, the file "
            "is cut short, or a word needs quotation marks."
        )
    return parse_values(file, place, [cells[at].encode("latin-1") for at in columns.values])


def _is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell.strip().encode("latin-1")))


def _has_point(number: str) -> bool:
    return "." in number or "," in number


def _is_text(cell: str) -> bool:
    return bool(cell) and not _is_number(cell)


def _mostly(flags: Sequence[bool]) -> bool:
    return 2 * sum(flags) > len(flags)


def _shown(cell: str) -> str:
    return cell.encode("latin-1").decode(errors="replace")
