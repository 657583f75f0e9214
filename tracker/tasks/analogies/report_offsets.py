"""The report's sections on offsets: Korogodina et al. 2020, sections 6 and 7, Figures 3 to 8."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from scipy.optimize import isotonic_regression
from sqlalchemy import column, select, text

from tracker.analysis.report.blocks import (
    Block,
    Cell,
    Folded,
    Heatmap,
    Panel,
    Plots,
    limit_note,
    percent,
)
from tracker.analysis.report.figures import BLUE, FAINT, RED
from tracker.analysis.selection import FinishedRun
from tracker.arrays import Bools, Floats, Ints
from tracker.errors import TrackerError
from tracker.storage.database import Database
from tracker.storage.models import require_model
from tracker.storage.workspace import Workspace
from tracker.table import Table
from tracker.tasks.analogies.pairs import Pairs, embed_pairs, unit
from tracker.tasks.analogies.suite import Pair, Suite
from tracker.text.formats import shown
from tracker.text.keys import key
from tracker.text.paradigms import readings
from tracker.vectors.store import open_model

MOST_OUTLIERS = 4
MOST_CATEGORIES, MOST_MODELS = 20, 12  # in the arrow plots
DRAWN = 5  # pairs in a plot
FITTED = 25  # pairs that fix the plane. With just the drawn ones, two odd words would take it over
LONGEST_WORD = 24  # characters
PLOT = 1.6  # inches: the side of the square that holds the arrows
LINE, LETTER = 0.17, 0.078  # inches that a word takes

# Each measure's heading, its meaning, and its cell. Blue is good for an offset and orange bad.
_MEASURES: dict[str, tuple[str, Callable[[Any], Cell]]] = {
    "Parallelism": (
        "The mean cosine between two offsets, 1 if all are parallel.",
        lambda g: Cell(f"{g.parallelism:.2f}", g.parallelism),
    ),
    "Length ratio": (
        "The longest offset over the shortest.",
        lambda g: Cell(f"{g.length_ratio:.1f}", (1 - g.length_ratio) / 4),
    ),
    "Directions": (
        "The number of sizeable groups of alike offsets, and the share of pairs in the largest.",
        lambda g: Cell(str(g.directions), g.in_largest, percent(g.in_largest)),
    ),
}


def geometry(
    db: Database, runs: Sequence[FinishedRun], labels: dict[str, str], cut: list[str]
) -> list[Block]:
    """A heatmap for each measure, and the outlying pairs. `labels` are those of the categories."""
    keys, suite, rows = ["model", "category"], runs[0].dataset, list(labels.values())
    shapes, offsets = (
        _view(db, name, runs, labels) for name in ("analogy_geometry", "analogy_offsets")
    )
    if shapes.empty:
        return []
    in_largest = offsets.direction.isin([1]).groupby([offsets[k] for k in keys]).mean()
    shapes = shapes.join(in_largest.rename("in_largest"), on=keys)
    models = list(dict.fromkeys(run.model for run in runs if run.model in set(shapes.model)))
    blocks: list[Block] = [
        "An offset is the step from a word to its answer. These measures take every answerable "
        "pair, in the full space. Blue favours one offset for the whole category, and orange "
        "speaks against it."
    ]
    for measure, (meaning, cell) in _MEASURES.items():
        found = {(shape.model, shape.category): cell(shape) for shape in shapes.itertuples()}
        cells = [[found.get((model, category), Cell()) for model in models] for category in labels]
        name, title = f"geometry {suite} {measure.lower()}", f"{measure}, {suite}"
        blocks.append(Heatmap(name, title, rows, models, cells, notes=[meaning, *cut]))
    outliers = offsets[offsets.is_outlier.astype(bool)].sort_values(["alignment", "source"])
    pairs = (outliers.source + " → " + outliers.target).groupby([outliers[k] for k in keys])
    listed = pairs.agg(outliers="size", first=lambda own: ", ".join(own[:MOST_OUTLIERS]))
    note = "Pairs of unusual direction or length, the least aligned with the rest first."
    table = Table.of(
        listed.rename(index=labels, level="category").reset_index(), notes=[note, *cut]
    )
    return [*blocks, Folded("Outlying pairs", [table] if len(listed) else [])]


def _view(
    db: Database, name: str, runs: Sequence[FinishedRun], categories: Iterable[str]
) -> pd.DataFrame:
    query = (
        select(text("*")).select_from(text(name)).where(column("category").in_(list(categories)))
    )
    return db.table(query.where(column("run_id").in_(run.run_id for run in runs))).frame()


def arrows(
    workspace: Workspace, runs: Sequence[FinishedRun], suite: Suite, labels: dict[str, str]
) -> list[Block]:
    """A few pairs of each category, the same for every model."""
    models, categories = list(dict.fromkeys(run.model for run in runs)), suite[:MOST_CATEGORIES]
    opened, answerable, lost = {}, {}, list[Block]()
    for name in models[:MOST_MODELS]:
        if not (stored := require_model(workspace, name)).has_vectors:
            lost.append(f"{name} is not drawn: only its results were kept.")
            continue
        try:
            model = open_model(workspace.store.model(stored.digest))
            opened[name], answerable[name] = model, _answerable(embed_pairs(model, categories))
        except TrackerError as error:
            workspace.observer.note(f"The report has no arrow plots of {name}. {error}")
            lost.append(f"{name} is not drawn: its vectors could not be read from the store.")
    if not opened:
        return lost
    blocks: list[Block] = [
        "One offset can solve a category only if its arrows are parallel and equally long. These "
        f"are {DRAWN} pairs drawn at random among those that most models can answer, with verbs in "
        f"the infinitive, in the PCA plane of up to {FITTED} such pairs.",
        "A plane makes arrows look more alike than they are. So under each plot stand the mean "
        "cosine between its arrows in the full space, where 1 is parallel, and the share of their "
        "squared length that lies in the plane.",
        *limit_note(MOST_CATEGORIES, len(suite), "categories"),
        *limit_note(MOST_MODELS, len(models), "models"),
        *lost,
    ]
    for i, category in enumerate(categories):
        label, own = labels[category.name], {name: each[i] for name, each in answerable.items()}
        answerers = np.sum(list(own.values()), axis=0)
        if not (chosen := choose_pairs(category.pairs, answerers, crc32(category.name.encode()))):
            blocks.append(f"{label}: no model can answer any of its pairs.")
            continue
        few = replace(category, pairs=tuple(category.pairs[j] for j in chosen))
        embedded = {name: embed_pairs(model, (few,)) for name, model in opened.items()}
        room = margins([words for pairs in embedded.values() for words in _words(pairs)[:DRAWN]])
        panels = [_panel(name, pairs, own[name][chosen], room) for name, pairs in embedded.items()]
        name, size = f"arrows {runs[0].dataset} {category.name}", (PLOT + room.sum(), PLOT)
        blocks.append(Plots(name, label, panels, size, legend={"word": BLUE, "answer": RED}))
    return blocks


def _answerable(pairs: Pairs) -> list[Bools]:
    """By category, the pairs that every method can be asked: they also need an example."""
    return [pairs.answerable[span] & others.any(axis=1) for span, others in pairs.others()]


def choose_pairs(pairs: Sequence[Pair], answerers: Ints, seed: int) -> list[int]:
    """Positions of pairs, those to draw first, given how many models can answer each.

    Infinitives come first, as in the paper, so that tense and person do not bend the arrows.
    Then come the pairs that most models can answer. No word is drawn twice if there is a choice.
    """
    shuffled = np.random.default_rng(seed).permutation(len(pairs)).tolist()
    rank = {i: (_conjugated(pairs[i]), -int(answerers[i])) for i in shuffled if answerers[i]}
    words = {i: {key(word.text) for word in (pairs[i].source, *pairs[i].targets)} for i in rank}
    chosen: list[int] = []
    drawn: set[str] = set()
    while rank and len(chosen) < FITTED:
        chosen.append(best := min(rank, key=lambda i: (rank[i], not drawn.isdisjoint(words[i]))))
        drawn |= words[best]
        del rank[best]
    return chosen


def _conjugated(pair: Pair) -> bool:
    return any(
        word.pos == "VERB" and not any("INFN" in r.grammemes for r in readings(word.text))
        for word in (pair.source, *pair.targets)
    )


def _words(pairs: Pairs) -> list[tuple[str, str]]:
    return [(p.source.text, star.text) for p, star in zip(pairs.listed, pairs.stars, strict=True)]


def margins(words: Sequence[tuple[str, str]]) -> Floats:
    """The inches that these pairs' sources need left of a plot, and their answers right of it."""
    return np.asarray(0.2 + LETTER * np.char.str_len(words).max(axis=0).clip(max=LONGEST_WORD))


def _panel(model: str, pairs: Pairs, answerable: Bools, room: Floats) -> Panel:
    rows, drawn = np.flatnonzero(answerable), int(answerable[:DRAWN].sum())
    if not drawn:
        return Panel(model, lambda axes: axes.set_axis_off(), "can answer none of these pairs")
    words = [_words(pairs)[i] for i in rows[:drawn]]
    vectors = np.stack([pairs.source[rows], pairs.star[rows]], axis=1)
    plane, in_plane = project(vectors[:drawn], vectors.reshape(-1, pairs.model.dim))
    remarks = [f"{in_plane:.0%} in plane"]
    if drawn > 1:
        offsets = unit(pairs.offset[rows[:drawn]])
        remarks.insert(0, f"cosine {(offsets @ offsets.T)[np.triu_indices(drawn, 1)].mean():.2f}")
    if lacking := len(answerable[:DRAWN]) - drawn:
        remarks.append(f"cannot answer {lacking}")
    return Panel(model, partial(draw_arrows, words, plane, room), " · ".join(remarks))


def project(vectors: Floats, basis: Floats) -> tuple[Floats, float]:
    """Pairs (pairs, 2, dim) on the first two principal axes of `basis` (words, dim), and the share
    of their arrows' squared length that this plane keeps.

    The plane is turned so that the mean arrow points right, which makes models comparable.
    """
    axes = np.linalg.svd(basis - basis.mean(axis=0), full_matrices=False).Vh[:2]
    plane = (vectors - vectors.mean(axis=(0, 1))) @ axes.T @ np.array([1, 1j])[: len(axes)]
    steps = plane[:, 1] - plane[:, 0]
    plane *= np.exp(-1j * np.angle(steps.sum()))
    if plane[0].imag.sum() > 0:  # an axis's sign is arbitrary: always put the first pair one side
        plane = plane.conj()
    whole = np.square(vectors[:, 1] - vectors[:, 0]).sum()
    in_plane = np.square(abs(steps)).sum() / whole if whole else 1
    return np.stack([plane.real, plane.imag], axis=2), float(in_plane)


def draw_arrows(words: list[tuple[str, str]], plane: Floats, room: Floats, axes: Axes) -> None:
    """Arrows (pairs, 2, 2), with sources named in the left margin and answers in the right."""
    low, high = plane.min(axis=(0, 1)), plane.max(axis=(0, 1))
    # Units are inches on both axes, so angles are true.
    ends = (plane - (low + high) / 2) * (PLOT - LINE) / max((high - low).max(), 1e-6)
    axes.set(xlim=(-PLOT / 2 - room[0], PLOT / 2 + room[1]), ylim=(PLOT / 2, -PLOT / 2))
    axes.set_axis_off()
    starts, steps = ends[:, 0], ends[:, 1] - ends[:, 0]
    axes.quiver(
        *starts.T, *steps.T, color=FAINT, angles="xy", units="x", scale=1, width=0.012,
        headwidth=6, headlength=9, headaxislength=8, zorder=3,
    )  # fmt: skip
    for side, (sign, colour, align) in enumerate([(-1, BLUE, "right"), (1, RED, "left")]):
        x, y = ends[:, side].T
        edge, order = sign * (PLOT / 2 + 0.05), np.argsort(y, kind="stable")
        # The heights nearest to the points' own that leave a line between any two words.
        lines = LINE * np.arange(len(y))
        heights = isotonic_regression(y[order] - lines).x
        heights = heights.clip((LINE - PLOT) / 2, (PLOT - LINE) / 2 - lines[-1]) + lines
        heights = heights[np.argsort(order)]
        leaders = np.stack([ends[:, side], np.c_[np.full(len(y), edge), heights]], axis=1)
        axes.add_collection(LineCollection(list(leaders), color=colour, ls=":", lw=0.6), False)
        axes.plot(x, y, "o", markersize=3.5, color=colour)
        for pair, height in zip(words, heights, strict=True):
            word = shown(pair[side])
            word = word if len(word) <= LONGEST_WORD else f"{word[: LONGEST_WORD - 1]}…"
            axes.text(edge + sign * 0.03, height, word, color=colour, ha=align, va="center")
