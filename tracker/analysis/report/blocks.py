"""What a section of the report is made of."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from tracker.analysis.figures.marks import Figure
from tracker.table import Table


@dataclass(frozen=True)
class Picture:
    name: str  # what its files are named after
    figure: Figure


@dataclass(frozen=True)
class Folded:
    """Detail that a reader opens with a click."""

    title: str
    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Section:
    """With no blocks, it is left out."""

    title: str
    blocks: Sequence["Block"]


Block: TypeAlias = str | Table | Picture | Folded | Section


def pictures(blocks: Iterable[Block]) -> Iterator[Picture]:
    for block in blocks:
        if isinstance(block, Picture):
            yield block
        elif isinstance(block, Folded | Section):
            yield from pictures(block.blocks)


def percent(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    return f"{min(max(share, 0.01), 0.99) if 0 < share < 1 else share:.0%}"
