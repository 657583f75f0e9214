"""The report on a label set: scores beside baselines, kinds of word, confusions and examples."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sqlalchemy import select

from tracker.analysis.report.blocks import Block, Cell, Finding, Folded, Heatmap, Section, percent
from tracker.analysis.report.figures import render
from tracker.analysis.selection import FinishedRun
from tracker.storage.database import Database
from tracker.storage.workspace import Workspace
from tracker.table import Table
from tracker.tasks.probing.failures import FailedWords
from tracker.tasks.probing.stored import StoredLabels
from tracker.tasks.probing.summary import explain
from tracker.tasks.probing.tables import Confusion, SliceScore
from tracker.tasks.probing.task import Classify

MOST_CLASSES = 20
EXAMPLES = 10


def report(workspace: Workspace, runs: Sequence[FinishedRun]) -> list[Block]:
    db = workspace.db
    models = dict.fromkeys(run.model for run in runs)
    best = [next(run for run in runs if run.model == model) for model in models]
    errors = [_commonest_error(db, runs[0]), _slices(db, best), *_mistakes(db, runs[0])]
    errors += [Folded(f"The same for {_name(run)}", _mistakes(db, run)) for run in best[1:]]
    if len(best) < len(runs):
        errors.insert(0, "These are of each model's best classifier.")
    return [Section("Scores and baselines", _scores(db, runs)), Section("Where it errs", errors)]


def confusion_png(db: Database, run_id: int, title: str) -> bytes:
    return render(_confusion(db, run_id, "confusion", title), ["png"])["png"]


def _name(run: FinishedRun) -> str:
    return f"{run.model}, {run.method}"


def _scores(db: Database, runs: Sequence[FinishedRun]) -> list[Block]:
    unit = StoredLabels(db, runs[0].dataset_id).unit
    headings = {
        "model": "model",
        "classifier": "classifier",
        "weighted_f1": "weighted F1",
        "macro_f1": "macro F1",
        "majority_f1": "majority",
        "frequency_f1": "frequency",
        "spelling_f1": "spelling",
        "compression": "compression",
        "selectivity": "selectivity",
        "words": unit,
        "coverage": "coverage",
    }
    scores = Classify.results(db, [run.run_id for run in runs])
    scores = scores.assign(
        classifier=scores.run_id.map({run.run_id: run.method for run in runs}),
        coverage=scores.coverage.map(percent),
    )
    shown = scores[list(headings)].dropna(axis="columns", how="all").rename(columns=headings)
    return [
        f"Here each model is scored on all the {unit} that it knows, by a classifier that never "
        "saw them. So these scores do not rank models.",
        Table.of(shown, "", explain(scores)),
    ]


def _slices(db: Database, runs: Sequence[FinishedRun]) -> Heatmap:
    of_runs = select(SliceScore).where(SliceScore.run_id.in_(run.run_id for run in runs))
    # Scores crowd near 1, and the cube spreads their shades.
    found = {
        (s.run_id, s.slice): Cell(f"{s.weighted_f1:.2f}", s.weighted_f1**3, f"{s.words:,}")
        for s in db.rows(of_runs.order_by(SliceScore.position, SliceScore.slice))
    }
    task, slices = runs[0].dataset, list(dict.fromkeys(name for _, name in found))
    cells = [[found.get((run.run_id, name), Cell()) for run in runs] for name in slices]
    notes = [
        "The second number counts words. Ranks are by frequency in the model.",
        "A homonym is also a form of another dictionary entry.",
    ]
    title = f"Weighted F1 on {task}, by kind of word"
    return Heatmap(f"slices {task}", title, slices, list(map(_name, runs)), cells, notes=notes)


def _commonest_error(db: Database, run: FinishedRun) -> Finding:
    counts, unit = _counts(db, run.run_id), StoredLabels(db, run.dataset_id).unit
    wrong = counts[counts.label != counts.predicted]
    subject = f"With {run.method}, {run.model}"
    if wrong.empty:
        return Finding(f"{subject} labels every word that it knows correctly.")
    worst = wrong.nlargest(1, "words").iloc[0]
    return Finding(
        f"{subject} mislabels {wrong.words.sum():,} of the {counts.words.sum():,} {unit} that it "
        f"knows. Most often ({worst.words:,}) it takes “{worst.label}” for “{worst.predicted}”."
    )


def _mistakes(db: Database, run: FinishedRun) -> list[Block]:
    name = f"confusion {run.dataset} {run.model} {run.method}"
    words = FailedWords(db, [run]).listed(EXAMPLES)[["word", "label", "predicted", "sentence"]]
    words = words.dropna(axis="columns", how="all")
    return [
        _confusion(db, run.run_id, name, f"{run.dataset}: {_name(run)}"),
        *([Table.of(words, "A sample of the misclassified words")] if len(words) else []),
    ]


def _counts(db: Database, run_id: int) -> pd.DataFrame:
    counts = db.table(select(Confusion).filter_by(run_id=run_id)).frame()
    return counts.sort_values(["label", "predicted"])


def _confusion(db: Database, run_id: int, name: str, title: str) -> Heatmap:
    """The commonest classes first. Past `MOST_CLASSES`, the rarest share a row and a column."""
    counts = _counts(db, run_id)
    support = counts.groupby("label").words.sum().sort_values(ascending=False, kind="stable")
    labels = list(dict.fromkeys([*support.index, *counts.predicted]))
    place = {label: min(i, MOST_CLASSES - 1) for i, label in enumerate(labels)}
    notes = ["Rows are true classes, columns predicted ones. Shade is the share of a row's words."]
    if len(labels) > MOST_CLASSES:
        labels[MOST_CLASSES - 1 :] = [f"({len(labels) - MOST_CLASSES + 1} others)"]
        notes.append("The rarest classes are merged: their cell counts confusions among them too.")
    matrix = np.zeros((len(labels), len(labels)), int)
    np.add.at(matrix, (counts.label.map(place), counts.predicted.map(place)), counts.words)
    cells = [[Cell(f"{n:,}", n / sum(row)) if n else Cell("", 0) for n in row] for row in matrix]
    return Heatmap(name, title, labels, labels, cells, notes=notes)
