"""What a section of the report is made of.

A string is a paragraph, and a `Table` a table. Every `Figure` is shown on the page, and can also be
written as PNG and SVG.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import pandas as pd

from tracker.table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Finding:
    """A conclusion in a sentence or two. Wherever a section puts it, it opens the report."""

    text: str


@dataclass(frozen=True)
class Figure:
    name: str  # what its files are named after
    title: str
    _: KW_ONLY
    notes: Sequence[str] = ()
    legend: Mapping[str, str] = field(default_factory=dict)  # colours by name


class Cell(NamedTuple):
    text: str = "–"
    shade: float | None = None  # in -1..1: blue above zero and orange below. None is grey
    aside: str = ""  # in smaller type


@dataclass(frozen=True)
class Heatmap(Figure):
    rows: Sequence[str]
    columns: Sequence[str]
    cells: Sequence[Sequence[Cell]]  # (rows, columns)
    totals: Sequence[int] = ()  # positions of the rows that sum up others


@dataclass(frozen=True)
class Bars(Figure):
    """For each row, one bar that is divided among the parts that `legend` names."""

    shares: pd.DataFrame  # (rows, parts), indexed by label. Each row sums to 1


@dataclass(frozen=True)
class Intervals(Figure):
    """Scores with their 95% intervals on one scale, under headings."""

    rows: pd.DataFrame  # heading, name, value, low and high (NaN for no interval), remark


class Panel(NamedTuple):
    title: str
    draw: Callable[["Axes"], None]
    caption: str = ""


@dataclass(frozen=True)
class Plots(Figure):
    """Any matplotlib plots, side by side where there is room."""

    panels: Sequence[Panel]
    size: tuple[float, float] = (3.2, 2.2)  # of each panel's axes, in inches


@dataclass(frozen=True)
class Folded:
    """Detail that a reader opens with a click. With no blocks, it is left out."""

    title: str
    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Section:
    """With no blocks, it is left out."""

    title: str
    blocks: Sequence["Block"]


Block: TypeAlias = str | Table | Finding | Figure | Folded | Section


def walk(blocks: Iterable[Block]) -> Iterator[Block]:
    """These blocks and all that is inside them, in reading order."""
    for block in blocks:
        yield block
        if isinstance(block, Folded | Section):
            yield from walk(block.blocks)


def percent(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    return f"{min(max(share, 0.01), 0.99) if 0 < share < 1 else share:.0%}"


def with_sd(mean: float, sd: float) -> str:
    """A score, or the mean and SD of replicates."""
    return f"{mean:z.3f}" if pd.isna(sd) else f"{mean:z.3f} ± {sd:.3f}"


def enumerated(names: Iterable[str], most: int = 4) -> str:
    """`a, b and c`, or `a, b, c, d and 7 more`."""
    *first, last = listed = list(names)
    if len(listed) > most + 1:
        first, last = listed[:most], f"{len(listed) - most} more"
    return f"{', '.join(first)} and {last}" if first else last


def limit_note(most: int, count: int, things: str) -> list[str]:
    """A note for a figure that leaves things out, if it does."""
    return [f"Only the first {most} of {count:,} {things} are drawn."] if count > most else []
