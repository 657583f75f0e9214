"""Scores with their intervals on one scale, in groups, with columns of text beside them."""

from collections.abc import Mapping, Sequence
from math import ceil, floor
from typing import NamedTuple

from tracker.analysis.figures.lettering import LINE, heading, width_of, with_notes, wrapped
from tracker.analysis.figures.marks import BLANK, BLUE, FAINT, MARGIN, RULE, Box, Figure, Mark, Text

_PLOT, _NAMES, _BETWEEN = 320, 300, 18  # widths


class Estimate(NamedTuple):
    name: str
    interval: tuple[float, float, float] | None  # the value, its low end and its high end
    facts: Sequence[str]  # one for each column


def interval_plot(
    title: str,
    groups: Mapping[str, Sequence[Estimate]],
    columns: Sequence[str],
    notes: Sequence[str],
) -> Figure:
    """At least one estimate must have an interval."""
    estimates = [estimate for group in groups.values() for estimate in group]
    ticks = _ticks([end for estimate in estimates for end in estimate.interval or ()])
    names = [width_of(e.name) for e in estimates] + [width_of(g, bold=True) for g in groups]
    left = MARGIN + min(max(names), _NAMES) + _BETWEEN + 6
    ends = [left + _PLOT + 6]
    for column in zip(columns, *(estimate.facts for estimate in estimates), strict=True):
        ends.append(ends[-1] + _BETWEEN + max(map(width_of, column)))
    width = ends[-1] + MARGIN
    marks, top = heading(title, width)

    def across(value: float) -> float:
        return left + _PLOT * (value - ticks[0]) / (ticks[-1] - ticks[0])

    def facts(texts: Sequence[str], y: float, size: int) -> list[Mark]:
        return [
            Text(x, y, text, size, anchor="end") for x, text in zip(ends[1:], texts, strict=True)
        ]

    body = facts(columns, top + 6, 11)
    y = start = top + LINE + 2
    for group, members in groups.items():
        body.append(Box(MARGIN, y, width - 2 * MARGIN, 1, RULE))
        y += 4
        for line in wrapped(group, _NAMES, bold=True) if group else ():
            body.append(Text(MARGIN, y + 9, line, bold=True))
            y += 18
        for name, interval, texts in members:
            body += facts(texts, y + 9, 12)
            if interval:
                value, low, high = map(across, interval)
                body += [Box(low, y + 8, high - low, 2, BLUE), Box(value - 2, y + 4, 4, 10, BLUE)]
            for line in wrapped(name, _NAMES):
                body.append(Text(MARGIN, y + 9, line))
                y += 18
        y += 4
    for tick in ticks:
        marks.append(Box(across(tick) - 0.5, start, 1, y - start, BLANK))
        marks.append(Text(across(tick), top + 6, f"{tick:g}", 11, FAINT, "middle"))
    return with_notes(title, width, y, marks + body, notes)


def _ticks(values: Sequence[float]) -> list[float]:
    low, high = min(values), max(values)
    step = next(s for s in (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5) if high - low <= 5 * s)
    first = floor(low / step)
    return [round(i * step, 3) for i in range(first, max(ceil(high / step), first + 1) + 1)]
