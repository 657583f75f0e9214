"""Figures with named rows and columns: heatmaps, and bars of shares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tracker.analysis.figures.colours import shade
from tracker.analysis.figures.lettering import LINE, clipped, heading, width_of, with_notes, wrapped
from tracker.analysis.figures.marks import BLANK, FAINT, INK, MARGIN, Box, Figure, Mark, Text

ROW = 24
LONGEST_LABEL = 270


@dataclass(frozen=True)
class Frame:
    """All of a grid but its cells."""

    title: str
    rows: Sequence[str]
    columns: Sequence[str]
    notes: Sequence[str] = ()
    least_width: int = 460  # leaves room for the title and the notes
    totals: bool = False  # the last row sums up the others, and stands apart


class Cell(NamedTuple):
    text: str
    value: float | None = None  # its shade, in -1..1; None is grey
    aside: str = ""  # smaller, to the right


def heatmap(frame: Frame, cells: Sequence[Sequence[Cell]], *, compact: bool = False) -> Figure:
    """Cells (rows, columns). `compact` makes them narrow, turning the headers if need be."""
    flat = [cell for row in cells for cell in row]
    aside = max(width_of(cell.aside, 10) for cell in flat)
    text = max(width_of(cell.text, 12, frame.totals) for cell in flat)
    width = max(text + aside + 14, 40) if compact else max(text + aside + 22, 92)
    marks, places, size = _lay_out(frame, width, compact)
    for i, (row, boxes) in enumerate(zip(cells, places, strict=True)):
        bold = frame.totals and i == len(cells) - 1
        for cell, box in zip(row, boxes, strict=True):
            fill, ink = (BLANK, FAINT) if cell.value is None else shade(cell.value)
            x, y = box.x + box.width / 2, box.y + box.height / 2
            marks.append(box._replace(colour=fill))
            if cell.aside:
                start = x - (text + aside + 8) / 2
                marks.append(Text(start, y, cell.text, 12, ink, bold=bold))
                marks.append(Text(2 * x - start, y + 0.7, cell.aside, 10, ink, "end"))
            elif cell.text:
                marks.append(Text(x, y, cell.text, 12, ink, "middle", bold))
    return with_notes(frame.title, *size, marks, frame.notes)


def share_bars(
    frame: Frame, cells: Sequence[Sequence[Mapping[str, float]]], colours: Mapping[str, str]
) -> Figure:
    """In each cell (rows, columns), one bar divided among the parts that `colours` names."""
    bar = min(max(800 // len(frame.columns), 92), 420)
    marks, places, (width, bottom) = _lay_out(frame, bar, compact=False)
    for row, boxes in zip(cells, places, strict=True):
        for parts, box in zip(row, boxes, strict=True):
            x, whole = box.x + 3, sum(parts.values())
            for name, colour in colours.items():
                if parts.get(name):
                    length = (box.width - 6) * parts[name] / whole
                    marks.append(Box(x, box.y + 3, length, box.height - 6, colour))
                    x += length
    x, y = MARGIN, bottom + 18
    for name, colour in colours.items():
        if x + (length := width_of(name, 11) + 32) > width:
            x, y = MARGIN, y + 18
        marks += [Box(x, y - 6, 12, 12, colour), Text(x + 16, y, name, 11)]
        x += length
    return with_notes(frame.title, width, y + 6, marks, frame.notes)


def _lay_out(
    frame: Frame, cell: float, compact: bool
) -> tuple[list[Mark], list[list[Box]], tuple[float, float]]:
    """The title and the labels, each cell's place, and the width and height taken."""
    labels = [clipped(label, LONGEST_LABEL) for label in frame.rows]
    cell = round(cell)
    left = round(MARGIN + max(width_of(label, 12) for label in labels) + 8)
    width = max(left + cell * len(frame.columns) + MARGIN, frame.least_width)
    marks, top = heading(frame.title, width)
    middles = [left + cell * (j + 0.5) for j in range(len(frame.columns))]
    if compact and max(width_of(name, 11) for name in frame.columns) > cell - 4:
        names = [clipped(name, LONGEST_LABEL / 2, 11) for name in frame.columns]
        top += round(max(width_of(name, 11) for name in names))
        marks += [Text(x, top, n, 11, upright=True) for x, n in zip(middles, names, strict=True)]
    else:
        headers = [wrapped(name, cell - 4, 11) for name in frame.columns]
        top += LINE * max(map(len, headers))
        for x, lines in zip(middles, headers, strict=True):
            for i, line in enumerate(reversed(lines)):
                marks.append(Text(x, top - LINE * (i + 0.4), line, 11, INK, "middle"))
    places = []
    for i, label in enumerate(labels):
        y = top + 4 + ROW * i + 6 * (frame.totals and i == len(labels) - 1)
        marks.append(Text(MARGIN, y + (ROW - 1) / 2, label))
        places.append([Box(x - cell / 2, y, cell - 1, ROW - 1, BLANK) for x in middles])
    return marks, places, (width, y + ROW)
