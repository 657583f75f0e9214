"""The report's blocks as one HTML file, and its figures as files of their own."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from math import ceil
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from tracker.analysis.report.blocks import Figure, Finding, Heatmap, Section, percent, walk
from tracker.analysis.report.figures import colours, inline_svg, render
from tracker.compute import ComputeContext
from tracker.table import Table
from tracker.text.formats import shown

_NUMBER = re.compile(r"[-+<]?[\d.,]+[%*]?( (to|±) .*)?|-|")
_LONG_WORD = re.compile(r"\S{18}")
_COLUMNS = {"narrow": 4, "medium": 8, "wide": 14}  # of a heatmap, on each screen of report.css
_STEM_BYTES = 180  # file systems allow 255


def html(summary: str, sections: Sequence[Section]) -> str:
    templates = Environment(
        loader=PackageLoader("tracker.analysis.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "breakable": lambda name: Markup("_<wbr>").join(name.split("_")),
        "colours": colours,
        "column_classes": _column_classes,
        "findings": lambda section: [b for b in walk(section.blocks) if isinstance(b, Finding)],
        "kind": lambda block: type(block).__name__,
        "layouts": _layouts,
        "percent": percent,
        "svg": lambda plots, panel: Markup(inline_svg(plots, panel)),
        "text": lambda value: f"{value:,}" if type(value) is int else shown(value),
    }
    return templates.get_template("report.html").render(summary=summary, sections=sections)


def write_figures(
    sections: Sequence[Section], folder: Path, formats: Sequence[str], context: ComputeContext
) -> None:
    """Each figure under a name that any shell and file system tells from others."""
    figures, seen = [b for b in walk(sections) if isinstance(b, Figure)], Counter[str]()
    for i, figure in enumerate(figures):
        context.report(i / len(figures))
        plain = re.sub(r"\W+", "-", figure.name).encode()[:_STEM_BYTES]
        stem = plain.decode(errors="ignore").strip("-")
        seen[stem.casefold()] += 1
        if (repeats := seen[stem.casefold()]) > 1:
            stem += f".{repeats}"
        for format, content in render(figure, formats).items():
            (folder / f"{stem}.{format}").write_bytes(content)


def _layouts(heatmap: Heatmap) -> list[tuple[int, str]]:
    """Each number of columns that the heatmap is split into tables of, and on which screens."""
    screens, columns = defaultdict(list), len(heatmap.columns)
    for screen, most in _COLUMNS.items():
        screens[ceil(columns / ceil(columns / most))].append(screen)
    return [(per_table, " ".join(names)) for per_table, names in screens.items()]


def _column_classes(table: Table) -> list[str]:
    """Numbers line up on the right, and only a column with a very long word breaks words."""
    classes = []
    for column in zip(*table.rows, strict=True):
        texts = list(map(shown, column))
        if all(map(_NUMBER.fullmatch, texts)):
            classes.append("number")
        else:
            classes.append("long" if any(map(_LONG_WORD.search, texts)) else "text")
    return classes
