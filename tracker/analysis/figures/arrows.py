"""Pairs as arrows in a plane, models side by side: Korogodina et al. 2020, Figures 3 to 8."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

import numpy as np

from tracker.analysis.figures.lettering import LINE, clipped, heading, width_of, with_notes, wrapped
from tracker.analysis.figures.marks import (
    BLUE,
    FAINT,
    MARGIN,
    RED,
    RULE,
    Box,
    Figure,
    Mark,
    Polygon,
    Text,
)
from tracker.analysis.figures.placement import HEIGHT, place_words
from tracker.arrays import Floats
from tracker.tasks.analogies.pairs import unit

PAIRS = 5
WIDTH, TALL = 294, 4 * PAIRS * HEIGHT  # of one plot
_BETWEEN = 12
_PADDING = np.array([54, 26])  # room for words around the outermost points
_SHAFT, _PAPER = "#7b8594", "#fbfcfd"
_CIRCLE = np.array([(np.cos(a), np.sin(a)) for a in np.linspace(0, 2 * np.pi, 12, endpoint=False)])


class Panel(NamedTuple):
    """Those of the chosen pairs that one model knows."""

    model: str
    words: Sequence[tuple[str, str]]
    vectors: Floats  # (pairs, 2, dim) unit vectors of each source and target
    lacking: int
    basis: Floats  # (any, dim) the words that the plane is fitted to


def arrow_plots(title: str, panels: Sequence[Panel]) -> Figure:
    across = ceil(len(panels) / ceil(len(panels) / 4))
    width = 2 * MARGIN + across * (WIDTH + _BETWEEN) - _BETWEEN
    marks, top = heading(title, width)
    names = [wrapped(panel.model, WIDTH, bold=True) for panel in panels]
    header = LINE * max(map(len, names)) + 4
    height = header + TALL + LINE + _BETWEEN
    for i, (panel, name) in enumerate(zip(panels, names, strict=True)):
        x, y = MARGIN + i % across * (WIDTH + _BETWEEN), top + i // across * height + header
        marks += [
            Text(x, y - 10 - LINE * j, line, bold=True) for j, line in enumerate(reversed(name))
        ]
        marks += [Box(x, y, WIDTH, TALL, RULE), Box(x + 1, y + 1, WIDTH - 2, TALL - 2, _PAPER)]
        marks += _plot(panel, np.array([x, y]))
    note = "From a word (blue) to its answer (red), by PCA."
    return with_notes(
        title, width, top + ceil(len(panels) / across) * height - _BETWEEN, marks, [note]
    )


def project(vectors: Floats, basis: Floats) -> tuple[Floats, float]:
    """Pairs (pairs, 2, dim) on the first two principal axes of `basis` (words, dim), and the share
    of their arrows' squared length that this plane keeps.

    The plane is turned so that the mean arrow points right, which makes models comparable.
    """
    axes = np.linalg.svd(basis - basis.mean(axis=0), full_matrices=False).Vh[:2]
    plane = (vectors - vectors.mean(axis=(0, 1))) @ axes.T @ np.array([1, 1j])[: len(axes)]
    steps = plane[:, 1] - plane[:, 0]
    plane *= np.exp(-1j * np.angle(steps.sum()))
    if plane[0].imag.sum() > 0:  # an axis's sign is arbitrary: put the first pair on top
        plane = plane.conj()
    whole = np.square(vectors[:, 1] - vectors[:, 0]).sum()
    held = np.square(abs(steps)).sum() / whole if whole else 1
    return np.stack([plane.real, plane.imag], axis=2), float(held)


def _plot(panel: Panel, corner: Floats) -> list[Mark]:
    size = np.array([WIDTH, TALL])
    x, y = corner + size / 2
    if not panel.words:
        return [Text(x, y, "knows none of these pairs", 12, FAINT, "middle")]
    plane, held = project(panel.vectors, panel.basis)
    low, high = plane.min(axis=(0, 1)), plane.max(axis=(0, 1))
    scale = ((size - 2 * _PADDING) / np.maximum(high - low, 1e-6)).min()  # one, so angles are true
    ends = (plane - (low + high) / 2) * scale + size / 2
    remarks = [f"{held:.0%} in plane"]
    if (n := len(ends)) > 1:
        offsets = unit(panel.vectors[:, 1] - panel.vectors[:, 0])
        remarks.insert(0, f"cosine {(offsets @ offsets.T)[np.triu_indices(n, 1)].mean():.2f}")
    if panel.lacking:
        remarks.append(f"lacks {panel.lacking}")
    marks: list[Mark] = [_arrow(start, end) for start, end in ends + corner]
    marks += _labelled(panel.words, ends, corner)
    return [*marks, Text(corner[0], corner[1] + TALL + 11, " · ".join(remarks), 11, FAINT)]


def _labelled(words: Sequence[tuple[str, str]], ends: Floats, corner: Floats) -> list[Mark]:
    """Points with their words, and a thin line to a word that stands far off or near another."""
    named = {
        (word, colour): point
        for pair, both in zip(words, ends, strict=True)
        for word, colour, point in zip(pair, (BLUE, RED), both, strict=True)
    }
    points = np.array(list(named.values()))
    texts = [clipped(word, 0.6 * WIDTH) for word, _ in named]
    widths = [width_of(text) for text in texts]
    shafts = np.linspace(ends[:, 0], ends[:, 1], 120).reshape(-1, 2)
    dots = (points[:, None] + np.vstack([2 * _CIRCLE, 4 * _CIRCLE])).reshape(-1, 2)
    places = place_words(points, widths, np.vstack([shafts, dots]), (WIDTH, TALL)) + corner
    points += corner
    under: list[Mark] = []
    over: list[Mark] = []
    for i, (_, colour) in enumerate(named):
        nearest = points.clip(places[i], places[i] + (widths[i], HEIGHT))
        distances = np.linalg.norm(nearest - points, axis=1)
        if distances[i] > 12 or (distances < distances[i] + 4).sum() > 1:
            under.append(_line(points[i], nearest[i], colour))
        over.append(Polygon((points[i] + 3.2 * _CIRCLE).tolist(), colour))
        over.append(Text(places[i, 0], places[i, 1] + HEIGHT / 2, texts[i], 12, colour))
    return under + over


def _arrow(start: Floats, end: Floats) -> Polygon:
    tip = max(float(np.linalg.norm(end - start)) - 3, 0)
    neck = max(tip - 9, 0)
    return _along(start, end, [(0, 0.6), (neck, 0.6), (neck, 3.4), (tip, 0)], _SHAFT)


def _line(start: Floats, end: Floats, colour: str) -> Polygon:
    return _along(start, end, [(0, 0.25), (float(np.linalg.norm(end - start)), 0.25)], colour)


def _along(start: Floats, end: Floats, side: list[tuple[float, float]], colour: str) -> Polygon:
    """A symmetric shape, from one side's corners as (distance from `start`, half the width)."""
    dx, dy = unit((end - start)[None])[0]
    outline = np.array(side + [(far, -wide) for far, wide in reversed(side)])
    return Polygon((start + outline @ [[dx, dy], [-dy, dx]]).tolist(), colour)
