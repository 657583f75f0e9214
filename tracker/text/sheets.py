"""A text or xlsx file as rows of tidy cells, before any meaning is given to them."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from zipfile import ZipFile

from tracker.errors import TrackerError
from tracker.text.archives import is_zip
from tracker.text.encoding import REMEDY, check_encoding, detect_encoding

MAX_BYTES = 128 * 2**20  # of a file, of a folder's files together, of an xlsx unpacked
MAX_ROWS = 1_000_000
MAX_COLUMNS = 1_000

# Likeliest first: a tab or a semicolon is seldom inside a cell, a comma or a space often is.
_DELIMITERS = {"\t": "TSV", ";": "CSV", ",": "CSV", "|": "text", " ": "text"}
_SAMPLE_LINES = 200
_LONGEST_LINE = 10_000  # characters that are looked at to tell the layout
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff\x1a]")
_SPACES = re.compile(r"[ \t\r\n]+")  # a no-break space can be part of a token, so it stays
_DASH = r" (?:[-–—→]|->) "
# An item of a typed list: `1. нью йорк - сша`.
_DASHED = re.compile(
    rf"(?:\d+[.)] |[-*•] )?((?:(?!{_DASH})[^;,|])+){_DASH}(?!.*{_DASH})((?:[^;,|]|, )+)"
)
# Between tabs: a line that has several spaces for its only tab, and a cell that starts with `"`.
_SPACES_FOR_TAB = re.compile(r"(?!#)(\S+(?: \S+)*) {2,}(\S+(?: \S+)*)\s*")
_TSV_CELL = re.compile(
    r'(?<![^\t\r\n])(?:(?P<quoted> *"(?:[^"\t]|"")*+" *(?![^\t\r\n]))| *"[^\t\r\n]*)'
)
_RULE = re.compile(r"|[-:]{6,}|```\w*")  # an empty row, or a line drawn around data


class Row(NamedTuple):
    """A row that is not empty, with its number as an editor shows it."""

    number: int
    cells: list[str]

    @property
    def width(self) -> int:
        """The number of cells up to the last one that holds something."""
        width = len(self.cells)
        while not self.cells[width - 1]:
            width -= 1
        return width

    @property
    def text(self) -> str:
        return " ".join(filter(None, self.cells))


Fit = Callable[[Sequence[Row]], float]  # how much some rows look like the table that is wanted


@dataclass(frozen=True)
class Sheet:
    """The rows of a text file, or of one sheet of a workbook."""

    path: Path
    format: str
    rows: list[Row]
    title: str = ""  # only where the workbook has several sheets
    code_page: str = ""  # the encoding, if it was detected and is not Unicode
    guess: str = ""  # what its columns were taken for, where it does not name them

    @property
    def name(self) -> str:
        return f"{self.path}, sheet {self.title!r}" if self.title else str(self.path)

    def error(self, number: int, cause: str) -> TrackerError:
        """The error for a row."""
        unit = "row" if self.format == "xlsx" else "line"
        return TrackerError(f"{self.name}, {unit} {number}: {cause} {self.guess}".rstrip())


def read_sheets(path: Path, data: bytes, fit: Fit, encoding: str | None = None) -> list[Sheet]:
    """A file's sheets that are not empty. Text is split the way whose first rows `fit` best."""
    sheets = _workbook(path, data) if is_zip(data) else [_text(path, data, fit, encoding)]
    if not any(sheet.rows for sheet in sheets):
        raise TrackerError(f"{path} is empty.")
    return sheets


def check_limit(path: Path, amount: float, limit: int, unit: str) -> None:
    """Refuse a dataset that is too large."""
    if amount > limit:
        raise TrackerError(f"{path} has more than the limit of {limit:,} {unit}: split it.")


def check_size(path: Path, size: int) -> None:
    check_limit(path, size / 2**20, MAX_BYTES >> 20, "MB")


def tidy(cell: str) -> str:
    """A cell without stray spaces and invisible characters."""
    if cell.isalnum():
        return cell
    return _SPACES.sub(" ", _INVISIBLE.sub("", cell)).strip()


def _text(path: Path, data: bytes, fit: Fit, given: str | None) -> Sheet:
    check_limit(path, max(data.count(b"\n"), data.count(b"\r")), MAX_ROWS, "rows")
    encoding = check_encoding(given) if given else detect_encoding(data)
    code_page = "" if given or encoding.startswith("utf") else encoding
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise TrackerError(
            f"{path} is neither xlsx nor text in a known encoding: line {line} is cut short or "
            f"not in {encoding.upper()}. Mend it, {REMEDY}."
        ) from error
    if "\0" in text:
        raise TrackerError(f"{path} is neither xlsx nor text: {REMEDY}.")
    sample = list(islice(filter(str.strip, io.StringIO(text, newline=None)), _SAMPLE_LINES))

    def fit_of(delimiter: str) -> float:
        # Line by line and without quotes, so that a fault further down cannot sway the choice.
        lines = (re.sub(r'"[^"]*"', _as_one_cell, line[:_LONGEST_LINE]) for line in sample)
        split = (line.split(delimiter if delimiter != " " else None) for line in lines)
        return fit(_rows(path, enumerate(cells[:MAX_COLUMNS] for cells in split)))

    present = [each for each in _DELIMITERS if each == "\t" or each in "".join(sample)]
    fits = {delimiter: fit_of(delimiter) for delimiter in present}
    delimiter = max(fits, key=fits.__getitem__)
    has_header = fits[delimiter] == 2
    if delimiter in (",", " ") and not has_header and (pairs := _dashed_pairs(text)):
        return Sheet(path, "text", _rows(path, pairs), code_page=code_page)
    rows = _rows(path, _split(path, text, delimiter))
    return Sheet(path, _DELIMITERS[delimiter], rows, code_page=code_page)


def _dashed_pairs(text: str) -> list[tuple[int, list[str]]] | None:
    """The rows of a list in which every line, bar a title, has a dash between two words."""
    rows: list[tuple[int, list[str]]] = []
    for number, line in enumerate(map(tidy, io.StringIO(text, newline=None)), 1):
        if item := len(line) < _LONGEST_LINE and _DASHED.fullmatch(line):
            rows.append((number, list(item.groups())))
        elif line.startswith("# ") or (line and not rows):
            rows.append((number, [line]))
        elif line:
            return None
    return rows if any(len(cells) > 1 for _, cells in rows) else None


def _as_one_cell(quotation: re.Match[str]) -> str:
    return re.sub(r'[\s;,|"]', "", quotation[0])


def _with_bare_quotes_escaped(cell: re.Match[str]) -> str:
    """Most tab-separated files are written without quoting, so `"` may start a word or be one."""
    return cell[0] if cell["quoted"] else '"{}"'.format(cell[0].replace('"', '""'))


def _split(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    if delimiter == " ":
        for number, line in enumerate(map(tidy, io.StringIO(text, newline=None)), 1):
            yield number, [line] if line.startswith("# ") else line.split(" ")
        return
    if delimiter == "\t":
        text = _TSV_CELL.sub(_with_bare_quotes_escaped, text)
    # Strict, or one unclosed quote would swallow the rest. Spaces after a quote are no fault.
    text = re.sub(rf'" +(?=[{delimiter}\r\n]|$)', '"', text)
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in reader:
            spaced = delimiter == "\t" and len(cells) == 1 and _SPACES_FOR_TAB.fullmatch(cells[0])
            yield number, [*spaced.groups()] if spaced else cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise TrackerError(
            f"{path}, line {number}: a quotation mark is not closed where its cell ends,"
            " or the cell is far too long. Close or remove the mark."
        ) from error


def _workbook(path: Path, data: bytes) -> list[Sheet]:
    from openpyxl import load_workbook  # slow to import

    found = {}
    try:
        check_size(path, sum(member.file_size for member in ZipFile(io.BytesIO(data)).infolist()))
        # openpyxl warns of styles and extensions that it drops; only values matter here.
        with warnings.catch_warnings(action="ignore"):
            book = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some writers state them wrongly
                values = sheet.iter_rows(values_only=True)
                cells = (["" if value is None else str(value) for value in row] for row in values)
                if sheet.sheet_state == "visible" and (rows := _rows(path, enumerate(cells, 1))):
                    found[sheet.title] = rows
    except TrackerError:
        raise
    except Exception as error:  # zip, zlib, XML and openpyxl's own checks share no base class
        raise TrackerError(
            f"{path} is a damaged xlsx file or another kind of document: save it as xlsx or CSV."
        ) from error
    several = len(found) > 1
    return [Sheet(path, "xlsx", rows, title if several else "") for title, rows in found.items()]


def _rows(path: Path, numbered: Iterable[tuple[int, list[str]]]) -> list[Row]:
    rows: list[Row] = []
    for number, cells in numbered:
        if any(cells[MAX_COLUMNS:]):
            raise TrackerError(
                f"{path}, row {number}: more than the limit of {MAX_COLUMNS:,} columns."
            )
        cells = [tidy(cell) for cell in cells[:MAX_COLUMNS]]
        if not _RULE.fullmatch("".join(cells)):
            rows.append(Row(number, cells))
            check_limit(path, len(rows), MAX_ROWS, "rows")
    return rows
