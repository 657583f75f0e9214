"""Users' text in CSV, kept from running as a formula when a spreadsheet opens it."""

import re

# A Russian Excel splits a comma-separated line at semicolons, so a cell can begin after one too.
_CELL_START = r"(?:^|(?<=[;\t\r\n]))"
# Apostrophes that are already there get one more, which makes the guard reversible.
_FORMULA = r"(?='*[ \"]*[-=+@＝＋－＠])"
_UNGUARDED = re.compile(_CELL_START + _FORMULA)
_GUARD = re.compile(_CELL_START + "'" + _FORMULA)
_SIGNED_NUMBER = re.compile(r"[-+]\d+(\.\d+)?(e[-+]\d+)?")


def as_text(cell: str) -> str:
    """The cell with an apostrophe before what a spreadsheet would evaluate: `'=x`, `'-то`."""
    return cell if _SIGNED_NUMBER.fullmatch(cell) else _UNGUARDED.sub("'", cell)


def from_text(cell: str) -> str:
    """The cell as it was before `as_text`."""
    return _GUARD.sub("", cell) if "'" in cell else cell
