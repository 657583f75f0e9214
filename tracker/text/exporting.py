"""Writing a dataset so that it reads back the same, or not at all."""

import csv
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from tracker.errors import TrackerError
from tracker.text.folders import TABLE_SUFFIXES
from tracker.text.reading import Reading
from tracker.text.spreadsheet import as_text, from_text
from tracker.text.tables import Layout
from tracker.text.writing import replacing

T = TypeVar("T")


def export(
    content: T,
    path: Path,
    read: Callable[[Path], Reading[T]],
    *writers: Callable[[Path], None],
) -> None:
    """Put in place, in one step, the work of the first writer that `read` gives back exactly."""
    cause = "it would not read back the same"
    with replacing(path) as draft:
        for write in writers:
            write(draft)
            try:
                if read(draft).content == content:
                    return
            except TrackerError as error:
                cause = str(error).replace(str(draft), path.name).rstrip(".")
        other = ".xlsx" if path.suffix.lower() == ".tsv" else ".tsv"
        raise TrackerError(f"{path} cannot hold this dataset ({cause}): try {other}.")


def write_table(layout: Layout, rows: Sequence[Mapping[str, str | None]], path: Path) -> None:
    """Write rows in the format of the path's suffix, without the columns that hold only None."""
    columns = [name for name in layout.names if any(row.get(name) is not None for row in rows)]
    cells = [columns, *([row.get(name) or "" for name in columns] for row in rows)]
    suffix = path.suffix.lower()
    if suffix not in TABLE_SUFFIXES:
        raise TrackerError(
            f"Cannot tell a format from the name {path.name}:"
            f" end it with one of {', '.join(TABLE_SUFFIXES)}."
        )
    if suffix == ".xlsx":
        _write_workbook(cells, path)
        return
    # Without a byte-order mark, Excel shows a CSV file's Cyrillic garbled.
    encoding, delimiter = ("utf-8-sig", ",") if suffix == ".csv" else ("utf-8", "\t")
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.writer(file, delimiter=delimiter, lineterminator="\n")
        writer.writerows(map(as_text, row) for row in cells)


def _write_workbook(rows: Sequence[Sequence[str]], path: Path) -> None:
    from openpyxl import Workbook  # slow to import
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet()

    def string(text: str) -> object:
        # A string cell needs no guard, unless the reader would take its apostrophe for one.
        cell = WriteOnlyCell(sheet, text if from_text(text) == text else as_text(text))
        cell.data_type = "s"
        cell.number_format = "@"  # so that it stays text when someone edits it
        return cell

    for row in rows:
        sheet.append([string(text) for text in row])
    book.save(path)
