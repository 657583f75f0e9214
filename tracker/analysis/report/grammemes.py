"""One classification task: scores beside baselines, slices, confusions and examples."""

from collections.abc import Sequence

from sqlalchemy import select

from tracker.analysis.failures import failures
from tracker.analysis.figures.confusion import confusion_figure
from tracker.analysis.figures.grids import Cell, Frame, heatmap
from tracker.analysis.report.blocks import Block, Folded, Picture, Section, percent
from tracker.analysis.report.ranking import ranking
from tracker.analysis.selection import FinishedRun
from tracker.storage.database import Database
from tracker.storage.workspace import Workspace
from tracker.table import Table
from tracker.tasks.probing.tables import SliceScore
from tracker.tasks.scores import classification_scores


def task_parts(workspace: Workspace, runs: Sequence[FinishedRun]) -> list[Block]:
    db, task = workspace.db, runs[0].dataset
    scores = dict(
        zip(runs, classification_scores(db, [run.run_id for run in runs]).records(), strict=True)
    )
    measures = {
        "weighted_f1": "weighted F1",
        "macro_f1": "macro F1",
        "majority_f1": "majority",
        "spelling_f1": "spelling",
        "words": "words",
    }
    table = Table(
        ["model", "classifier", *measures.values(), "coverage"],
        [
            (run.model, run.variant, *(row[m] for m in measures), percent(row["coverage"]))
            for run, row in scores.items()
        ],
        notes=[
            "Baselines are weighted F1 on the same words and folds. Majority: always the commonest "
            "class. Spelling: a linear SVM on character n-grams, with no vectors."
        ],
    )
    by_score = sorted(runs, key=lambda run: scores[run]["weighted_f1"])
    best_of = {run.model: run for run in (*runs, *by_score)}  # the models keep their order
    best = list(best_of.values())
    confusions = [
        Picture(
            f"confusion {task} {run.model} {run.variant}",
            confusion_figure(db, run.run_id, f"{task}: {run.model}, {run.variant}"),
        )
        for run in best
    ]
    examples = [
        Folded(
            f"{run.model}, {run.variant}: misclassified words, from tracker failures",
            failures(workspace, [run.model], datasets=[task], methods=[run.variant]).grids[1:][-1:],
        )
        for run in best
    ]
    own = "Each model is scored on the words that it knows, by a classifier that never saw them."
    chosen = ["These are of each model's best classifier."] if len(best) < len(runs) else []
    return [
        Section("Scores and baselines", [own, table]),
        Section("Comparison", ranking(workspace, runs)),
        Section(
            "Where it errs",
            [*chosen, _slices(db, best), "Confusion matrices:", *confusions, *examples],
        ),
    ]


def _slices(db: Database, runs: Sequence[FinishedRun]) -> Picture:
    of_runs = select(SliceScore).where(SliceScore.run_id.in_(run.run_id for run in runs))
    found = {(s.run_id, s.slice): s for s in db.rows(of_runs.order_by(SliceScore.position))}
    names = list(dict.fromkeys(name for _, name in found))
    # Scores crowd near 1, and the cube spreads their shades.
    cells = [
        [
            Cell(f"{s.weighted_f1:.2f}", s.weighted_f1**3, f"{s.words:,}")
            if (s := found.get((run.run_id, name)))
            else Cell("–", None, "0")
            for run in runs
        ]
        for name in names
    ]
    task, columns = runs[0].dataset, [f"{run.model}, {run.variant}" for run in runs]
    notes = [
        "Small figures count words. Ranks are by frequency in the model.",
        "A homonym is also a form of another dictionary entry.",
    ]
    frame = Frame(f"Weighted F1 on {task}, by kind of word", names, columns, notes)
    return Picture(f"slices {task}", heatmap(frame, cells))
