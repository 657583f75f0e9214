"""The report's blocks as one HTML file, and its figures as files of their own."""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from tracker.analysis.figures.rendering import png, svg
from tracker.analysis.report.blocks import Block, Picture, Section, pictures
from tracker.compute import ComputeContext
from tracker.table import Table
from tracker.text.formats import shown

_NUMBER = re.compile(r"[-+−]?[\d.,]+%?\W*( .*)?|-")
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
        "kind": lambda block: type(block).__name__,
        "cell": _cell,
        "numeric": _numeric,
        "svg": lambda figure: Markup(svg(figure)),
    }
    return templates.get_template("report.html").render(summary=summary, sections=sections)


def write_figures(blocks: Sequence[Block], folder: Path, context: ComputeContext) -> None:
    """Each figure as PNG and as SVG."""

    def write(stem: str, picture: Picture) -> None:
        (folder / f"{stem}.svg").write_text(svg(picture.figure), "utf-8")
        (folder / f"{stem}.png").write_bytes(png(picture.figure))

    found = list(pictures(blocks))
    with ThreadPoolExecutor(context.threads) as pool:  # compressing a PNG frees the interpreter
        for i, _ in enumerate(pool.map(write, _stems(found), found)):
            context.report(i / len(found))


def _stems(found: Sequence[Picture]) -> Iterator[str]:
    """Names that any file system and shell takes, and that differ even if case is ignored."""
    taken = set()
    for picture in found:
        plain = re.sub(r"\W+", "-", picture.name).encode()[:_STEM_BYTES]
        stem = plain.decode(errors="ignore").strip("-")
        numbered = (f"{stem}.{n}" if n > 1 else stem for n in count(1))
        stem = next(name for name in numbered if name.casefold() not in taken)
        taken.add(stem.casefold())
        yield stem


def _cell(value: object) -> str:
    return f"{value:,}" if type(value) is int else shown(value)


def _numeric(table: Table) -> list[bool]:
    """Which columns hold numbers, and so line up on the right."""
    columns = zip(*table.rows, strict=True)
    return [all(v == "" or _NUMBER.fullmatch(shown(v)) for v in values) for values in columns]
