"""The offsets of each category in numbers: Korogodina et al. 2020, sections 6 and 7."""

from collections import Counter, defaultdict
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from sqlalchemy import Row, column, select, table, text

from tracker.analysis.figures.grids import Cell, Frame, heatmap
from tracker.analysis.report.blocks import Block, Folded, Picture, percent
from tracker.analysis.report.suite import SuiteRuns
from tracker.storage.database import Database
from tracker.table import Table

MOST_OUTLIERS = 4

# Each measure's heading, its meaning, and its cell. Blue is good for an offset and orange bad.
_MEASURES: dict[str, tuple[str, Callable[[Any], Cell]]] = {
    "Parallelism": (
        "the mean cosine between two offsets, 1 if all are parallel",
        lambda g: Cell(f"{g.parallelism:.2f}", g.parallelism),
    ),
    "Within reach": (
        "the share of pairs whose offset differs from the mean by less than half the distance "
        "from the answer to its nearest neighbour",
        lambda g: Cell(percent(g.within_reach), g.within_reach),
    ),
    "Length ratio": (
        "the longest offset over the shortest",
        lambda g: Cell(f"{g.length_ratio:.1f}", (1 - g.length_ratio) / 4),
    ),
    "Directions": (
        "the number of sizeable groups of alike offsets, and the share of pairs in the largest",
        lambda g: Cell(str(g.directions), g.in_largest, percent(g.in_largest)),
    ),
}


def geometry(db: Database, suite: SuiteRuns) -> list[Block]:
    largest = Counter(
        (o.model, o.category) for o in _rows(db, suite, "analogy_offsets", direction=1)
    )
    shapes = {
        (g.model, g.category): SimpleNamespace(
            **g._asdict(), in_largest=largest[g.model, g.category] / g.pairs
        )
        for g in _rows(db, suite, "analogy_geometry")
    }
    models = [model for model in suite.models if model in {model for model, _ in shapes}]
    if not models:
        return []
    blocks: list[Block] = [
        "An offset is the step from a word to its answer. These measures take every answerable "
        "pair, in the full space. Blue favours one offset for the whole category, and orange "
        "speaks against it."
    ]

    def picture(title: str, subject: str, columns: dict[str, tuple[str, str]]) -> Picture:
        cells = [
            [
                _MEASURES[measure][1](shape)
                if (shape := shapes.get((model, c.name)))
                else Cell("–")
                for model, measure in columns.values()
            ]
            for c in suite.drawn
        ]
        shown = dict.fromkeys(measure for _, measure in columns.values())
        notes = [f"{measure}: {_MEASURES[measure][0]}." for measure in shown] + suite.cut
        frame = Frame(f"{title}, {suite.name}", suite.labels, list(columns), notes)
        return Picture(f"geometry {suite.name} {subject}", heatmap(frame, cells))

    if nowhere := not any(shape.within_reach for shape in shapes.values()):
        blocks.append(
            "No pair in any model is within reach: its offset always differs from the mean by more "
            "than half the distance from the answer to its nearest neighbour. That test is strict: "
            "a pair can fail it and still be answered correctly."
        )
    if len(models) == 1:
        columns = {measure: (models[0], measure) for measure in _MEASURES}
        blocks.append(picture(f"Offsets of {models[0]}", models[0], columns))
    else:
        for measure in _MEASURES:
            if measure == "Within reach" and nowhere:
                continue
            columns = {model: (model, measure) for model in models}
            blocks.append(picture(measure, measure.lower(), columns))
    return blocks + _outliers(db, suite, models)


def _outliers(db: Database, suite: SuiteRuns, models: list[str]) -> list[Block]:
    found = defaultdict(list)
    offsets = _rows(db, suite, "analogy_offsets", is_outlier=True)
    for offset in sorted(offsets, key=lambda offset: offset.alignment):
        found[offset.model, offset.category].append(f"{offset.source} → {offset.target}")
    note = "Pairs of unusual direction or length, the least aligned with the rest first."
    blocks: list[Block] = []
    for model in models:
        rows = [
            (label, len(pairs), ", ".join(pairs[:MOST_OUTLIERS]))
            for c, label in zip(suite.drawn, suite.labels, strict=True)
            if (pairs := found[model, c.name])
        ]
        listed = Table(["category", "outliers", f"the first {MOST_OUTLIERS}"], rows, notes=[note])
        blocks.append(Folded(f"Outlying pairs in {model}", [listed] if rows else []))
    return blocks


def _rows(db: Database, suite: SuiteRuns, view: str, **filters: object) -> list[Row[Any]]:
    run_ids = [run.run_id for run in suite.runs.values()]
    source = table(view, *map(column, ["run_id", *filters]))
    query = select(text("*")).select_from(source).filter_by(**filters)
    return db.rows(query.where(source.c.run_id.in_(run_ids)))
