"""What a figure is made of. Lengths are CSS pixels, from the top left corner."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

INK, FAINT, RULE, BLANK, WHITE = "#1c2430", "#5b6675", "#d5dae1", "#f1f2f4", "#ffffff"
BLUE, RED = "#1f5fa8", "#b93226"
MARGIN = 10


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    colour: str


class Polygon(NamedTuple):
    corners: Sequence[Sequence[float]]
    colour: str


class Text(NamedTuple):
    """One printable line. `y` is the middle of its height, or of an upright one its foot."""

    x: float
    y: float
    text: str
    size: int = 12
    colour: str = INK
    anchor: Literal["start", "middle", "end"] = "start"
    bold: bool = False
    upright: bool = False


Mark: TypeAlias = Box | Polygon | Text


@dataclass(frozen=True)
class Figure:
    title: str
    width: int
    height: int
    marks: Sequence[Mark]  # later ones cover earlier ones
