"""Printing results to standard output."""

import shutil
import sys
import textwrap
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import typer

from tracker.cli.options import Format, here
from tracker.errors import TrackerError
from tracker.table import Results, Table
from tracker.text.formats import WRITERS, numeric_columns, shown

if TYPE_CHECKING:
    from tracker.analysis.failures import Failures
    from tracker.tracking.removal import Confirm

    Printable: TypeAlias = Table | Results | Failures

LONG_TABLE = 500  # rows. rich takes a millisecond for each, so longer tables are printed plainly
NARROWEST_TEXT = 12  # rather than squeeze a column below this, rows are printed field by field


def call(function: Callable[..., "Printable"], context: typer.Context, **others: Any) -> None:
    """Call a function with a command's options, named as its arguments, and print the result.

    What the user left out takes the function's default. `others` replace options.
    """
    options = context.params | others
    as_format = Format(options.pop("as_format"))
    given = {name: value for name, value in options.items() if value not in (None, (), [])}
    show(function(here(), **given), as_format)


def show(result: "Printable", as_format: Format = Format.table) -> None:
    """Print rows for a program or tables for a person, and fail if any run did."""
    if isinstance(result, Table):
        tables = [result]
    else:
        tables = [result.rows] if as_format.for_programs else result.grids
    for i, table in enumerate(tables):
        if i:
            print()
        if as_format is Format.table:
            sys.stdout.writelines(f"{line.rstrip()}\n" for line in _lines(table))
        else:
            WRITERS[as_format](table, sys.stdout)
        if as_format.for_programs:
            sys.stderr.writelines(f"{shown(note)}\n" for note in table.notes)
    if isinstance(result, Results) and result.failures:
        for failure in result.failures:
            complain(failure)
        raise typer.Exit(1)


def complain(message: str) -> None:
    print(f"Error: {shown(message)}", file=sys.stderr)


def asking(yes: bool) -> "Confirm":
    """A callback that shows what would be removed, and cancels unless the user agrees."""

    def confirm(going: Table) -> None:
        show(going)
        try:
            agreed = yes or typer.confirm("Remove?", err=True)
        except typer.Abort:
            agreed = False
        if not agreed:
            raise TrackerError("Nothing was removed: answer y, or pass --yes.")

    return confirm


def _lines(table: Table) -> list[str]:
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 80
    header, rows = [shown(name) for name in table.columns], list(table.rows)
    cells = [[shown(value) for value in row] for row in rows]
    numeric = numeric_columns(rows, len(header))
    if len(rows) > LONG_TABLE:
        body = _plain([header, *cells], numeric)
    else:
        body = _wrapped(header, cells, numeric, width) or _by_field(header, cells, width)
    return [
        *textwrap.wrap(shown(table.title), width),
        *body,
        *([] if rows else ["(none)"]),
        *(line for note in table.notes for line in textwrap.wrap(shown(note), width)),
    ]


def _plain(rows: list[list[str]], numeric: list[bool]) -> list[str]:
    """One line for each row, however long."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    columns = zip(widths, numeric, strict=True)
    template = "  ".join(f"{{:{'>' if right else '<'}{width}}}" for width, right in columns)
    return [template.format(*row) for row in rows]


def _wrapped(
    header: Sequence[str], cells: list[list[str]], numeric: list[bool], width: int
) -> list[str]:
    """A table whose text wraps and whose numbers stay whole. No lines if it cannot fit."""
    from rich import box
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Table as RichTable

    columns = list(zip(header, *cells, strict=True))
    natural = [max(map(cell_len, column)) for column in columns]
    roomy = sum(natural) + 2 * (len(columns) - 1) <= width
    table = RichTable(
        box=box.SIMPLE_HEAD if any(header) else None,
        show_header=any(header),
        show_edge=False,
        pad_edge=False,
        padding=(0, int(roomy or not any(header)), 0, 0),
    )
    needed = len(columns) - 1
    for (name, *values), longest, is_number in zip(columns, natural, numeric, strict=True):
        if is_number:
            fixed = longest if roomy else max(map(cell_len, [*name.split(" "), *values]))
            table.add_column(name, justify="right", width=fixed)
            needed += fixed
        else:
            table.add_column(name, overflow="fold")
            needed += min(longest, NARROWEST_TEXT)
    if needed > width and any(header):
        return []
    for row in cells:
        table.add_row(*row)
    console = Console(width=width, color_system=None, markup=False, emoji=False, highlight=False)
    return ["".join(part.text for part in line) for line in console.render_lines(table, pad=False)]


def _by_field(header: list[str], cells: list[list[str]], width: int) -> list[str]:
    """Each row as a list of names and values."""
    fields = [[*field] for row in cells for field in [("", ""), *zip(header, row, strict=True)]]
    return _wrapped(["", ""], fields[1:], [False, False], width) if cells else []
