"""The report's figures in matplotlib, as PNG and SVG. The same figure gives the same bytes."""

import re
import warnings
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from math import ceil
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import LinearSegmentedColormap, to_hex, to_rgb
from matplotlib.figure import Figure as Sheet
from matplotlib.patches import Patch
from matplotlib.transforms import Bbox

from tracker.analysis.report.blocks import Bars, Cell, Figure, Heatmap, Intervals, Panel, Plots
from tracker.text.formats import shown

DPI = 192
BLUE, RED, INK, FAINT, GREY = "#1f5fa8", "#b93226", "#1c2430", "#5b6675", "#f1f2f4"
ROW = 0.25  # inches
LONGEST_LABEL = 160  # characters

# Orange to blue stays readable to the colour-blind.
_ORANGES = "#762804", "#be4e0e", "#f49248", "#fcd0a2"
_BLUES = "#f8fafd", "#bad6ee", "#68a6d6", "#2168ae", "#092e66"
_SHADES = LinearSegmentedColormap.from_list("shades", [*_ORANGES, *_BLUES], N=255)
_STYLE: dict[str, Any] = {
    "axes.formatter.useoffset": False,
    "font.size": 9,
    "text.color": INK,
    "text.hinting": "no_hinting",  # quicker, and at this resolution as sharp
    "text.parse_math": False,  # users' words may hold $
    "svg.fonttype": "none",  # words can be searched and copied
}
_SAVING: dict[str, dict[str, Any]] = {
    "png": {"pil_kwargs": {"compress_level": 2}},
    "svg": {"metadata": dict.fromkeys(["Creator", "Date", "Format", "Type"])},  # leaves them out
}


def colours(cell: Cell) -> tuple[str, str]:
    """A cell's background, and the colour of its text."""
    if cell.shade is None:
        return GREY, FAINT
    return to_hex(_SHADES((cell.shade + 1) / 2)), "#ffffff" if abs(cell.shade) > 0.55 else INK


def render(figure: Figure, formats: Sequence[str] = ("png", "svg")) -> dict[str, bytes]:
    """A figure with its title and notes, by format."""
    with _sheet(figure.name) as sheet:
        _DRAW[type(figure)](sheet, figure)
        if figure.legend:
            keys = [Patch(color=c, label=_wrapped(name, 30)) for name, c in figure.legend.items()]
            sheet.legend(handles=keys, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        body = sheet.get_tightbbox()  # in inches
        width, corners = max(body.width, 4.5), [(body.x0, body.y1 + 0.1), (body.x0, body.y0 - 0.1)]
        (left, above), (_, below) = np.array(corners) / sheet.get_size_inches()
        title = _wrapped(figure.title, int(width * 9.5))
        notes = "\n".join(_wrapped(note, int(width * 15)) for note in figure.notes)
        texts = [
            sheet.text(left, above, title, va="bottom", size=11, weight="bold"),
            sheet.text(left, below, notes, va="top", size=8, color=FAINT),
        ]
        to_inches = sheet.dpi_scale_trans.inverted()
        boxes = (text.get_window_extent().transformed(to_inches) for text in texts)
        box = Bbox.union([body, *boxes]).padded(0.1)
        return {format: _saved(sheet, format, box) for format in formats}


def inline_svg(plots: Plots, panel: Panel) -> str:
    """One panel without its title and caption, as markup for the page."""
    with _sheet(f"{plots.name} {panel.title}") as sheet:
        sheet.set_size_inches(plots.size)
        panel.draw(sheet.add_axes((0, 0, 1, 1)))
        svg = _saved(sheet, "svg", sheet.get_tightbbox().padded(0.02)).decode()
    return svg[svg.index("<svg") :]


@contextmanager
def _sheet(name: str) -> Iterator[Sheet]:
    """An empty figure. The user's matplotlib settings neither affect it nor are changed."""
    style = _STYLE | {"svg.hashsalt": shown(name)}  # else SVG ids are random
    with matplotlib.style.context(style, after_reset=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a script that the font lacks
        yield FigureCanvasAgg(Sheet(dpi=DPI)).figure


def _saved(sheet: Sheet, format: str, box: Bbox) -> bytes:
    sheet.savefig(file := BytesIO(), format=format, bbox_inches=box, **_SAVING[format])
    return file.getvalue()


def _wrapped(text: str, width: int) -> str:
    """Lines of at most `width` characters, broken after a space, - or _ where there is one."""
    lines = re.findall(rf".{{1,{width}}}(?:$|(?<=[ _-]))|.{{{width}}}", shown(text))
    return "\n".join(line.strip() for line in lines)


def _rows(sheet: Sheet, labels: Sequence[str], width: float, bold: Container[int] = ()) -> Axes:
    """Axes that fill the sheet, with row i from the top at y = i and its label on the left."""
    wrapped = [_wrapped(label[:LONGEST_LABEL], 45) for label in labels]
    lines = max(label.count("\n") + 1 for label in wrapped)
    sheet.set_size_inches(width, len(labels) * max(ROW, 0.17 * lines))
    axes = sheet.add_axes((0, 0, 1, 1), ylim=(len(labels) - 0.5, -0.5), yticks=[], frameon=False)
    for y, label in enumerate(wrapped):
        weight = "bold" if y in bold else "normal"
        place = axes.get_yaxis_transform()
        axes.text(-0.08 / width, y, label, transform=place, ha="right", va="center", weight=weight)
    return axes


def _heatmap(sheet: Sheet, heatmap: Heatmap) -> None:
    texts = [
        [" · ".join(filter(None, [cell.text, cell.aside])) for cell in row] for row in heatmap.cells
    ]
    letters = max(len(text) for row in texts for text in row) + 2
    if not (upright := len(heatmap.columns) > 8):
        letters = max(letters, 15)
    width = 0.075 * letters * len(heatmap.columns)
    axes = _rows(sheet, heatmap.rows, width, heatmap.totals)
    axes.set_xlim(-0.5, len(heatmap.columns) - 0.5)
    axes.set_axis_off()
    for x, name in enumerate(heatmap.columns):
        header = _wrapped(name[:LONGEST_LABEL], 45 if upright else letters - 1)
        axes.text(x, -0.65, header, ha="center", va="bottom", size=8, rotation=90 if upright else 0)
    fills = [[to_rgb(colours(cell)[0]) for cell in row] for row in heatmap.cells]
    edges = (np.arange(len(names) + 1) - 0.5 for names in (heatmap.columns, heatmap.rows))
    axes.pcolormesh(*edges, np.array(fills), edgecolors="white", linewidth=0.5)
    for y, row in enumerate(heatmap.cells):
        for x, cell in enumerate(row):
            ink = colours(cell)[1]
            axes.text(x, y, texts[y][x], color=ink, ha="center", va="center", in_layout=False)


def _bars(sheet: Sheet, bars: Bars) -> None:
    axes = _rows(sheet, list(bars.shares.index), 4.5)
    for y, widths in enumerate(bars.shares[list(bars.legend)].to_numpy()):
        spans = list(zip(widths.cumsum() - widths, widths, strict=True))
        axes.broken_barh(spans, (y - 0.35, 0.7), facecolors=list(bars.legend.values()))
    axes.set_xlim(0, 1)


def _intervals(sheet: Sheet, intervals: Intervals) -> None:
    rows = intervals.rows
    starts = ~rows.heading.duplicated().to_numpy()
    places, headings = np.arange(len(rows)) + starts.cumsum(), np.flatnonzero(starts)
    labels = np.insert(rows.name.to_numpy(object), headings, rows.heading[starts]).tolist()
    axes = _rows(sheet, labels, 3, places[starts] - 1)
    axes.hlines(places, rows.low, rows.high, color=BLUE)
    axes.scatter(rows.value, places, color=BLUE, s=16, zorder=3)
    axes.locator_params("x", nbins=5)
    axes.grid(axis="x", color="#d5dae1")
    for y, value, remark in zip(places, rows.value, rows.remark, strict=True):
        text = f"{value:z.3f}   {remark}"
        axes.text(1.03, y, text, transform=axes.get_yaxis_transform(), va="center")


def _plots(sheet: Sheet, plots: Plots) -> None:
    """Up to four panels across."""
    down = ceil(len(plots.panels) / 4)
    across = ceil(len(plots.panels) / down)
    width, height = plots.size
    titles = [_wrapped(panel.title[:LONGEST_LABEL], int(width * 11)) for panel in plots.panels]
    gap = 0.9 + 0.17 * max(title.count("\n") for title in titles)
    sheet.set_size_inches(across * (width + 0.5) - 0.5, down * (height + gap) - gap)
    grid = sheet.add_gridspec(
        down, across, left=0, right=1, bottom=0, top=1, wspace=0.5 / width, hspace=gap / height
    )
    for i, (panel, title) in enumerate(zip(plots.panels, titles, strict=True)):
        axes = sheet.add_subplot(grid[i])
        panel.draw(axes)
        axes.set_title(title, loc="left", size=9, weight="bold", y=1)
        below = -(0.45 if axes.axison else 0.05) / height
        axes.text(0, below, panel.caption, transform=axes.transAxes, va="top", size=8, color=FAINT)


_DRAW: dict[type[Figure], Callable[[Sheet, Any], None]]
_DRAW = {Heatmap: _heatmap, Bars: _bars, Intervals: _intervals, Plots: _plots}
