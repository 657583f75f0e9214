"""Measuring text and fitting it into a width."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

from PIL.ImageFont import FreeTypeFont, Layout

from tracker.analysis.figures.marks import FAINT, MARGIN, Figure, Mark, Text
from tracker.text.formats import shown

LINE = 15  # from one line of small text to the next
_MEASURED_AT = 200  # so large that hinting moves nothing
_LONGEST = 400  # characters: no line holds more


@cache
def font(size: int, bold: bool) -> FreeTypeFont:
    """DejaVu Sans, which has Cyrillic, from matplotlib's files. Importing that takes a second."""
    package = find_spec("matplotlib")
    assert package and package.origin
    file = Path(package.origin).parent / f"mpl-data/fonts/ttf/DejaVuSans{'-Bold' * bold}.ttf"
    return FreeTypeFont(file, size, layout_engine=Layout.BASIC)


def width_of(text: str, size: int = 12, bold: bool = False) -> float:
    return sum(_advance(character, bold) for character in text) * size


def clipped(text: str, width: float, size: int = 12, bold: bool = False) -> str:
    """The text on one line, with an ellipsis for what does not fit."""
    text = shown(text[:_LONGEST])
    if width_of(text, size, bold) <= width:
        return text
    return text[: _fitting(text, width - size, size, bold)] + "…"


def wrapped(text: str, width: float, size: int = 12, bold: bool = False) -> list[str]:
    """All of the text in lines, broken after a space, hyphen or underscore where there is one."""
    lines, rest = [], shown(text)
    while (end := _fitting(rest, width, size, bold)) < len(rest):
        whole_words = re.match(r".+[ _-]", rest[:end])
        end = whole_words.end() if whole_words else max(end, 1)
        lines.append(rest[:end].rstrip())
        rest = rest[end:].lstrip()
    return [*lines, rest]


def heading(title: str, width: float) -> tuple[list[Mark], float]:
    """A figure's title, and the height at which its body starts."""
    lines = wrapped(title, width - 2 * MARGIN, 14, bold=True)
    marks = [Text(MARGIN, MARGIN + 9 + 19 * i, line, 14, bold=True) for i, line in enumerate(lines)]
    return list(marks), MARGIN + 19 * len(lines) + 8


def with_notes(
    title: str, width: float, bottom: float, marks: Sequence[Mark], notes: Sequence[str]
) -> Figure:
    """Finish a figure with what a reader needs to understand it away from the page."""
    lines = [line for note in notes for line in wrapped(note, width - 2 * MARGIN, 11)]
    below = [Text(MARGIN, bottom + LINE * (i + 1), line, 11, FAINT) for i, line in enumerate(lines)]
    return Figure(title, round(width), round(bottom + LINE * (len(lines) + 1)), [*marks, *below])


def _fitting(text: str, width: float, size: int, bold: bool) -> int:
    """How many leading characters fit."""
    for i, character in enumerate(text):
        if (width := width - _advance(character, bold) * size) < -1e-6:
            return i
    return len(text)


@lru_cache(4096)
def _advance(character: str, bold: bool) -> float:
    return font(_MEASURED_AT, bold).getlength(character) / _MEASURED_AT
