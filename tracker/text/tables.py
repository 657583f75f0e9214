"""The one table reader: it finds the header and gives each row's cells by column name."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from tracker.errors import TrackerError
from tracker.text.folders import table_files
from tracker.text.keys import key
from tracker.text.reading import count_note
from tracker.text.sheets import Row, Sheet, read_sheets
from tracker.text.spreadsheet import from_text
from tracker.wording import examples, quoted

HEAD_ROWS = 20  # how far down a header may stand


class Record(NamedTuple):
    """A row's number, and its cells by column. A column that the table lacks is not there."""

    number: int
    cells: dict[str, str]


@dataclass(frozen=True)
class Layout:
    """The columns of one kind of table."""

    names: Mapping[str, str]  # each column's other names, separated by commas
    required: tuple[str, ...]
    orders: tuple[tuple[str, ...], ...]  # what the columns are where no header names them
    # Whether the first of some records is a header in words that `names` does not know.
    # None if that cannot be told.
    starts_with_header: Callable[[Sequence[Record]], bool | None]
    # What a name means where another cell of the header names its usual column.
    second_meanings: Mapping[str, str] = field(default_factory=dict)

    def columns(self, row: Row) -> list[str | None]:
        """The column that each cell names, if any."""
        names = list(map(_plain, row.cells))
        usual = list(map(self._by_name.get, names))
        return [
            self.second_meanings.get(name, column) if column and usual.count(column) > 1 else column
            for name, column in zip(names, usual, strict=True)
        ]

    @cached_property
    def _by_name(self) -> dict[str, str]:
        return {
            _plain(name): column
            for column, names in self.names.items()
            for name in (column, *names.split(","))
            if name
        }

    def header(self, rows: Sequence[Row]) -> int | None:
        """The index of the row that names all required columns."""
        for index, row in enumerate(rows[:HEAD_ROWS]):
            if len(row.cells) >= len(self.required) and {*self.required} <= {*self.columns(row)}:
                return index
        return None

    def fit(self, rows: Sequence[Row]) -> float:
        """How much rows look like this table: 2 with its header, 1 with enough columns, or less."""
        header = self.header(rows)
        body = rows[header:]
        wide = sum(len(row.cells) >= len(self.required) for row in body) / max(len(body), 1)
        return wide if wide < 0.5 else 1 + (header is not None)


@dataclass(frozen=True)
class RecordTable:
    """The records of one sheet; at least one."""

    sheet: Sheet
    records: list[Record]
    notes: list[str]
    assumptions: list[str]  # notes on what the columns were taken for, where nothing names them


def fitting_sheets(
    path: Path, data: bytes, layout: Layout, encoding: str | None
) -> tuple[list[Sheet], list[str]]:
    """A file's sheets that hold such a table, and a note on its other sheets."""
    sheets = read_sheets(path, data, layout.fit, encoding)
    fits = [layout.fit(sheet.rows) for sheet in sheets]
    best = max(fits)
    others = [sheet.title for sheet, fit in zip(sheets, fits, strict=True) if fit < best]
    chosen = [sheet for sheet, fit in zip(sheets, fits, strict=True) if fit == best]
    notes = count_note("Left out {} without such a table", "sheet", others)
    if code_page := sheets[0].code_page:
        last = quoted(max(reversed(sheets[0].rows), key=lambda row: not row.text.isascii()).text)
        notes.append(f"Read as {code_page}: if {last} is garbled, give --encoding.")
    return chosen, notes


def read_table(
    path: Path, layout: Layout, encoding: str | None = None
) -> tuple[RecordTable, list[str]]:
    """The one table in a file, a folder or an archive, and all notes on it."""
    files, notes = table_files(path)
    if len(files) > 1:
        names = examples([file.name for file in files])
        raise TrackerError(f"{path} holds {len(files)} tables, such as {names}: give one of them.")
    table, table_notes = parse_table(*files.popitem(), layout, encoding)
    return table, notes + table_notes


def parse_table(
    path: Path, data: bytes, layout: Layout, encoding: str | None
) -> tuple[RecordTable, list[str]]:
    """The first such table in a file's content, and all notes on it."""
    (sheet, *others), notes = fitting_sheets(path, data, layout, encoding)
    table = table_of(sheet, layout)
    notes += count_note("Left out {} after the first", "sheet", [other.title for other in others])
    return table, notes + table.notes + table.assumptions


def table_of(sheet: Sheet, layout: Layout) -> RecordTable:
    """Give a sheet's rows their meaning."""
    index = layout.header(sheet.rows)
    table = _unnamed(sheet, layout) if index is None else _named(sheet, layout, index)
    if not table.records:
        raise TrackerError(f"{sheet.name} has a header and no rows.")
    return table


def is_comment(row: Row) -> bool:
    """Whether a row is a remark after `#`. A hashtag in a full row is a word."""
    return row.cells[0].startswith("# " if len(row.cells) > 1 else "#")


def first_stands_alone(column: str, records: Sequence[Record]) -> bool:
    """Whether, in a column where most values repeat, the first record's does not."""
    first, *others = Counter(key(record.cells.get(column, "")) for record in records).values()
    return first == 1 and others.count(1) < len(others) / 2


def _named(sheet: Sheet, layout: Layout, index: int) -> RecordTable:
    header, body = sheet.rows[index], sheet.rows[index + 1 :]
    columns = layout.columns(header)[: header.width]
    # A column's own name outranks its other names: `word, lemma, label` has one word column.
    for column in {*filter(None, columns)}:
        places = [place for place, named in enumerate(columns) if named == column]
        own = [place for place in places if _plain(header.cells[place]) == _plain(column)] or places
        if len(own) > 1:
            duplicates = " and ".join(quoted(header.cells[place]) for place in own[:2])
            raise sheet.error(
                header.number, f"{duplicates} both name the {column} column: keep one."
            )
        for place in {*places} - {*own}:
            columns[place] = None

    data: list[Row] = []
    skipped = sheet.rows[:index]
    for row in body:
        # Files that were joined repeat the header.
        (skipped if is_comment(row) or row.cells == header.cells else data).append(row)

    unused = [cell for cell, to in zip(header.cells, columns, strict=False) if cell and not to]
    notes = skipped_note(skipped) + count_note("Left out {}", "column", unused)
    return RecordTable(sheet, _records(sheet, layout, columns, data), notes, [])


def _unnamed(sheet: Sheet, layout: Layout) -> RecordTable:
    rows = [row for row in sheet.rows if not is_comment(row)] or sheet.rows
    width = Counter(row.width for row in reversed(rows)).most_common(1)[0][0]
    start = next(index for index, row in enumerate(rows) if row.width == width)
    # Only a lone cell passes for a title: a row with two is data of the wrong length.
    while start and sum(map(bool, rows[start - 1].cells)) > 1 and sheet.format != "text":
        start -= 1
    rows = rows[start:]
    margin = min(next(place for place, cell in enumerate(row.cells) if cell) for row in rows)
    # pandas and R write a number before each row, and nothing before the header.
    first, *numbers = (row.cells[0] for row in rows)
    numbered = not first and 0 < len(numbers) == len(set(filter(str.isdecimal, numbers)))
    margin += numbered
    order = next((order for order in layout.orders if len(order) == width - margin), None)
    names = layout.columns(rows[0])[:width]
    if order is None or all(names[margin:]):  # the latter is a header that lacks a column
        raise _needs_header(sheet, layout, rows[0])
    columns = [*[None] * margin, *order]
    sheet = replace(sheet, guess=f"The columns were taken for {', '.join(order)}.")
    records = _records(sheet, layout, columns, rows)
    assumption = f"Read the columns as {', '.join(order)}"
    if (has_header := numbered or layout.starts_with_header(records)) is None:
        raise sheet.error(
            rows[0].number,
            f"{quoted(rows[0].text)} may be a header or data. If it is a header, write"
            f" {', '.join(order)} in its place; if it is data, write that above it.",
        )
    if has_header:
        if any(name not in (None, column) for name, column in zip(names, columns, strict=False)):
            raise _needs_header(sheet, layout, rows[0])
        assumption += f", under the header {quoted(rows[0].text)}."
        records = records[1:]
    else:
        assumption += f", and the first row, {quoted(rows[0].text)}, as data, not as a header."
    kept = {row.number for row in rows}
    skipped = [row for row in sheet.rows if row.number not in kept]
    return RecordTable(sheet, records, skipped_note(skipped), [assumption])


def skipped_note(rows: Sequence[Row]) -> list[str]:
    """A note on titles, comments and repeated headers."""
    return count_note("Left out {} outside the data", "line", [row.text for row in rows])


def _records(
    sheet: Sheet, layout: Layout, columns: Sequence[str | None], rows: Sequence[Row]
) -> list[Record]:
    places = {column: place for place, column in enumerate(columns) if column}
    # A spreadsheet leaves empty cells at the end of a row unwritten; text has their delimiters.
    needed = [places.get(name, 0) for name in (*layout.required, "category")]
    least = 1 if sheet.format == "xlsx" else 1 + max(needed)
    records = []
    for row in rows:
        if len(row.cells) < least or any(row.cells[len(columns) :]):
            raise sheet.error(
                row.number,
                f"the table has {len(columns)} columns, but {quoted(row.text)} has {row.width}."
                " Mend the row: a cell can hold no tab, and a comma only in quotation marks.",
            )
        cells = row.cells + [""] * (len(columns) - len(row.cells))
        named = {column: from_text(cells[place]) for column, place in places.items()}
        records.append(Record(row.number, named))
    return records


def _needs_header(sheet: Sheet, layout: Layout, row: Row) -> TrackerError:
    return sheet.error(
        row.number,
        f"cannot tell the columns of {quoted(row.text)}."
        f" Give the table a header that names them: {', '.join(layout.required)}.",
    )


def _plain(name: str) -> str:
    """A column's name without case, spaces and punctuation: `# Word 1` is `word1`."""
    return re.sub(r"[\W_]", "", key(name).replace("*", "star"))
