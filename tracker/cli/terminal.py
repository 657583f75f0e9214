"""Printing results: to standard output, and as tables no wider than the terminal.

rich's tables would double the time of a long listing, and cut numbers short where these wrap.
"""

import shutil
import sys
import textwrap
from collections.abc import Iterator
from itertools import zip_longest
from typing import TYPE_CHECKING

import typer

from tracker.cli.options import Format
from tracker.errors import TrackerError
from tracker.table import Results, Table
from tracker.text.formats import WRITERS, shown

if TYPE_CHECKING:
    from tracker.analysis.failures import Failures
    from tracker.tracking.batch import Batch
    from tracker.tracking.removal import Confirm

NARROWEST_TEXT = 12  # rather than squeeze a column below this, rows are printed field by field


def complain(message: str) -> None:
    print(f"Error: {shown(message)}", file=sys.stderr)


def show(table: Table, as_format: Format = Format.table) -> None:
    if as_format is Format.table:
        sys.stdout.writelines(f"{line.rstrip()}\n" for line in _lines(table))
        return
    WRITERS[as_format](table, sys.stdout)
    if as_format.for_programs:
        sys.stderr.writelines(f"{shown(note)}\n" for note in table.notes)


def show_results(results: "Results | Failures", as_format: Format) -> None:
    for i, table in enumerate([results.rows] if as_format.for_programs else results.grids):
        if i:
            print()
        show(table, as_format)


def show_batch(batch: "Batch", as_format: Format) -> None:
    show_results(batch, as_format)
    for failure in batch.failures:
        complain(failure)
    if batch.failures:
        raise typer.Exit(1)


def asking(yes: bool) -> "Confirm":
    """Show what a removal takes, and go on only if the user agrees."""

    def confirm(going: Table) -> None:
        show(going)
        try:
            agreed = yes or typer.confirm("Remove?", err=True)
        except typer.Abort:
            agreed = False
        if not agreed:
            raise TrackerError("Nothing was removed: answer y, or pass --yes.")

    return confirm


def _lines(table: Table) -> Iterator[str]:
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 80
    header, rows = [shown(name) for name in table.columns], list(table.rows)
    cells = [[shown(value) for value in row] for row in rows]
    numeric = [
        all(type(row[i]) in (int, float, type(None)) for row in rows) for i in range(len(header))
    ]
    yield from textwrap.wrap(shown(table.title), width)
    widths, gap = _fit(header, cells, numeric, width)
    if widths:
        rule = ["─" * each for each in widths]
        for row in (header, rule, *cells):
            wrapped = [
                [c] if len(c) <= w else textwrap.wrap(c, w)
                for c, w in zip(row, widths, strict=True)
            ]
            for pieces in zip_longest(*wrapped, fillvalue=""):
                aligned = zip(pieces, widths, numeric, strict=True)
                yield gap.join(c.rjust(w) if right else c.ljust(w) for c, w, right in aligned)
    else:
        indent = min(max(map(len, header)), width // 2) + 2
        for i, row in enumerate(cells):
            yield from [""] * bool(i)
            for name, cell in zip(header, row, strict=True):
                line = f"{name}  ".ljust(indent) + cell
                yield from (
                    [line]
                    if len(line) <= width
                    else textwrap.wrap(line, width, subsequent_indent=" " * indent)
                )
    if not rows:
        yield "(none)"
    for note in table.notes:
        yield from textwrap.wrap(shown(note), width)


def _fit(
    header: list[str], cells: list[list[str]], numeric: list[bool], width: int
) -> tuple[list[int], str]:
    """Column widths and the gap between them, wrapping text if need be; no widths if none fit."""
    content = [max([1, *(len(row[i]) for row in cells)]) for i in range(len(header))]
    natural = [max(len(name), each) for name, each in zip(header, content, strict=True)]
    if sum(natural) + 2 * (len(header) - 1) <= width:
        return natural, "  "
    widths = [
        max(each, *map(len, textwrap.wrap(name, 9, break_long_words=False) or [""]))
        for name, each in zip(header, content, strict=True)
    ]
    while sum(widths) + len(widths) - 1 > width:
        widest = max(range(len(widths)), key=lambda i: (not numeric[i]) * widths[i])
        if numeric[widest] or widths[widest] <= NARROWEST_TEXT:
            return [], ""
        widths[widest] -= 1
    return widths, " "
