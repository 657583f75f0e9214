"""Putting each word near its point, inside the plot and clear of every other word."""

from collections.abc import Sequence

import numpy as np

from tracker.arrays import Floats

HEIGHT = 14  # of a word
_STEP = 2  # between the places tried
_GAP = 5  # from a word to its point
# How much further off a word would rather stand than cover a spot of ink, seem to name another
# point, or have its line cross another word.
_COVERING, _MISLEADING, _CROSSING = 4, 14, 40


def place_words(
    points: Floats, widths: Sequence[float], ink: Floats, size: tuple[int, int]
) -> Floats:
    """The top left corners (words, 2) of words at `points` (words, 2), avoiding `ink` (any, 2).

    A word rules out under two heights of the plot for another, so n words always find room in
    a plot 2 * n * HEIGHT high.
    """
    points = (points / _STEP).astype(np.float32)  # from here on, lengths are in steps
    spots = np.zeros((size[0] // _STEP + 1, size[1] // _STEP + 1), np.float32)
    spots[*(ink // _STEP + 1).astype(int).T] = 1
    corners = np.zeros((len(points), 2))
    placed: list[tuple[int, int, int]] = []
    apart = _STEP * np.linalg.norm(points[:, None] - points, axis=2)
    for i in np.argsort(-np.exp(-apart / 30).sum(axis=1), kind="stable"):  # crowded ones first
        w, h = int(widths[i] // _STEP) + 3, HEIGHT // _STEP
        before = spots.cumsum(axis=0).cumsum(axis=1)  # ink above and left of each place
        covered = before[w:, h:] - before[:-w, h:] - before[w:, :-h] + before[:-w, :-h]
        xs, ys = (np.arange(n, dtype=np.float32) for n in covered.shape)
        # From each point to the nearest edge of the word: (points, xs) and (points, ys).
        dx = points[:, :1].clip(xs, xs + w) - points[:, :1]
        dy = points[:, 1:].clip(ys, ys + h) - points[:, 1:]
        distance = _STEP * np.sqrt(np.square(dx)[:, :, None] + np.square(dy)[:, None])
        cost = abs(distance[i] - _GAP) + _COVERING * covered
        cost += _MISLEADING * (np.delete(distance, i, 0).min(0, initial=np.inf) < 3 * _GAP)
        cost += abs(ys + h / 2 - points[i, 1]) / 4 + abs(xs + w / 2 - points[i, 0])[:, None] / 50
        for x, y, other in placed:
            cost[max(x - w + 1, 0) : x + other, max(y - h + 1, 0) : y + h] = np.inf
            enters_x, leaves_x = _within(x - points[i, 0], other, dx[i])
            enters_y, leaves_y = _within(y - points[i, 1], h, dy[i])
            crosses = np.maximum.outer(enters_x, enters_y) < np.minimum.outer(leaves_x, leaves_y)
            cost[crosses] += _CROSSING
        x, y = divmod(int(cost.argmin()), cost.shape[1])
        placed.append((x, y, w))
        line = np.linspace(points[i], points[i] + (dx[i, x], dy[i, y]), 20)
        spots[*np.minimum(line.astype(int) + 1, np.array(spots.shape) - 1).T] = 1
        corners[i] = _STEP * (x + w / 2) - widths[i] / 2, _STEP * y
    return corners


def _within(start: float, length: int, lines: Floats) -> Floats:
    """Along one axis, how far along lines from zero they enter and leave a span: (2, lines)."""
    ends = np.array([[start], [start + length]], np.float32)
    return np.sort(ends / np.where(lines, lines, 1e-6), axis=0).clip(0, 1)
