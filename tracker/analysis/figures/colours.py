"""Colours for values. Each scale stays readable to the colour-blind."""

from collections.abc import Sequence

from tracker.analysis.figures.marks import INK, WHITE

_BLUES = ((246, 250, 255), (186, 214, 238), (104, 166, 214), (33, 104, 174), (9, 46, 102))
_ORANGES = ((255, 250, 245), (252, 208, 162), (244, 146, 72), (190, 78, 14), (118, 40, 4))


def shade(value: float) -> tuple[str, str]:
    """A fill for a value in -1..1, blue above zero and orange below, and the ink to use on it."""
    strength = min(abs(value), 1)
    return _between(_BLUES if value >= 0 else _ORANGES, strength), WHITE if strength > 0.6 else INK


def _between(stops: Sequence[Sequence[int]], share: float) -> str:
    place = share * (len(stops) - 1)
    i = min(int(place), len(stops) - 2)
    mixed = (a + (b - a) * (place - i) for a, b in zip(stops[i], stops[i + 1], strict=True))
    return "#" + bytes(map(round, mixed)).hex()
