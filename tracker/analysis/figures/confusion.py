"""A classification run's confusion matrix."""

from collections import Counter

from sqlalchemy import select

from tracker.analysis.figures.grids import Cell, Frame, heatmap
from tracker.analysis.figures.marks import Figure
from tracker.analysis.figures.rendering import png
from tracker.storage.database import Database
from tracker.tasks.probing.tables import Confusion

MOST_CLASSES = 20
_FEW = 5  # classes that have room for level headers


def confusion_picture(db: Database, run_id: int, title: str) -> bytes:
    """A PNG."""
    return png(confusion_figure(db, run_id, title))


def confusion_figure(db: Database, run_id: int, title: str) -> Figure:
    """The commonest classes first. Past `MOST_CLASSES`, the rarest share a row and a column."""
    found = db.rows(select(Confusion).filter_by(run_id=run_id))
    support = Counter({cell.predicted: 0 for cell in found})
    for cell in found:
        support[cell.label] += cell.words
    labels = sorted(support, key=lambda label: (-support[label], label))
    place = {label: min(i, MOST_CLASSES - 1) for i, label in enumerate(labels)}
    notes = [
        "Rows are true classes, columns predicted ones. Shade is the share of the row's words."
    ]
    if len(labels) > MOST_CLASSES:
        labels[MOST_CLASSES - 1 :] = [f"({len(labels) - MOST_CLASSES + 1} others)"]
        notes.append(
            "The rarest classes are merged: their own cell counts confusions among them too."
        )
    counts = [[0] * len(labels) for _ in labels]
    for cell in found:
        counts[place[cell.label]][place[cell.predicted]] += cell.words
    cells = [[Cell(f"{n:,}", n / sum(row)) if n else Cell("", 0) for n in row] for row in counts]
    return heatmap(Frame(title, labels, labels, notes, 296), cells, compact=len(labels) > _FEW)
