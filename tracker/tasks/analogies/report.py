"""The report on an analogy suite: Korogodina et al. 2020, Figures 1 and 2, and section 7."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tracker.analysis.inference import ALPHA, holm
from tracker.analysis.remarks import leak_notes, method_label
from tracker.analysis.report.blocks import Block, Cell, Heatmap, Section, limit_note, percent
from tracker.analysis.selection import FinishedRun
from tracker.storage.workspace import Workspace
from tracker.table import Table
from tracker.tasks.analogies.comparison import compare
from tracker.tasks.analogies.dataset import load_suite
from tracker.tasks.analogies.outcomes import Outcome
from tracker.tasks.analogies.report_failures import Labels, failures
from tracker.tasks.analogies.report_offsets import arrows, geometry
from tracker.tasks.analogies.results import HEADLINE_PAIRS
from tracker.tasks.analogies.scores import NEEDS_FORMS, category_scores, means
from tracker.tasks.analogies.suite import Suite

MOST_ROWS = 40  # categories in a figure
AVERAGED, SINGLE = "3cosavg", "3cosadd"
LARGEST_GAIN = 0.4  # gets the full shade


def report(workspace: Workspace, runs: Sequence[FinishedRun]) -> list[Block]:
    with workspace.db.read() as connection:
        suite = load_suite(connection, runs[0].dataset_id)
    labels = {category.name: f"{category.name} {category.title}".strip() for category in suite}
    drawn = dict(list(labels.items())[:MOST_ROWS])
    cut = limit_note(MOST_ROWS, len(suite), "categories")
    return [
        Section("Accuracy by category", _accuracy(workspace, runs, suite, drawn, cut)),
        Section("What averaging gains", _averaging(workspace, runs, drawn, cut)),
        Section("Why questions failed", failures(workspace.db, runs, labels, drawn, cut)),
        Section("Geometry of the offsets", geometry(workspace.db, runs, drawn, cut)),
        Section("Arrows", arrows(workspace, runs, suite, labels)),
    ]


def _accuracy(
    workspace: Workspace, runs: Sequence[FinishedRun], suite: Suite, drawn: Labels, cut: list[str]
) -> list[Block]:
    """A heatmap for each method, or one for all methods if there is a single model."""
    scores = category_scores(workspace.db, [run.run_id for run in runs])
    marked = {category.name for category in suite if category.needs_forms} & set(drawn)
    rows = {("category", c): f"{label}†" if c in marked else label for c, label in drawn.items()}
    if scores.category_group.nunique(dropna=False) > 1:
        rows |= {("category_group", g): f"Mean of {g}" for g in scores.category_group.dropna()}
    rows["suite", runs[0].dataset] = "Mean"
    levels = {level: means(scores, ["run_id", level]) for level in ("category_group", "suite")}
    levels["category"] = scores.set_index(["run_id", "category"])
    found = {
        (run_id, level, name): _cell(row["accuracy"], row["coverage"], row.get("in_mean", True))
        for level, frame in levels.items()
        for (run_id, name), row in zip(frame.index, frame.to_dict("records"), strict=True)
    }
    notes = [
        "Percentages are coverage: the share of questions that are answerable.",
        f"Grey is outside the means, which take {HEADLINE_PAIRS} answerable pairs (or all).",
        *([f"† {NEEDS_FORMS}"] if marked else []),
        *cut,
    ]

    def heatmap(subject: str, columns: dict[str, FinishedRun]) -> Heatmap:
        return Heatmap(
            f"accuracy {runs[0].dataset} {subject}",
            f"Accuracy of {subject} on {runs[0].dataset}",
            list(rows.values()),
            list(columns),
            [[found.get((run.run_id, *row), Cell()) for run in columns.values()] for row in rows],
            totals=range(len(drawn), len(rows)),
            notes=[*notes, *leak_notes(columns.values())],
        )

    about = (
        "Accuracy is the share of answerable questions answered correctly. Here each model is "
        "scored on all the questions that it can answer, among all its words, so these scores do "
        "not rank models. Means are over categories, so that the largest do not drown the rest."
    )
    models = list(dict.fromkeys(run.model for run in runs))
    if len(models) == 1:
        return [about, heatmap(models[0], {method_label(run): run for run in runs})]
    by_method: dict[str, dict[str, FinishedRun]] = {method_label(run): {} for run in runs}
    for run in sorted(runs, key=lambda run: models.index(run.model)):
        by_method[method_label(run)][run.model] = run
    return [about, *map(heatmap, by_method, by_method.values())]


def _cell(accuracy: float, coverage: float, in_mean: bool) -> Cell:
    covered = percent(coverage if pd.notna(coverage) else 0)
    if pd.isna(accuracy):
        return Cell(aside=covered)
    if not in_mean:
        return Cell(f"({accuracy:.2f})", None, covered)
    return Cell(f"{accuracy:.2f}", accuracy, covered)


def _averaging(
    workspace: Workspace, runs: Sequence[FinishedRun], drawn: Labels, cut: list[str]
) -> list[Block]:
    if (gains := _gains(workspace, runs)).empty:
        return []
    overall = gains.loc[gains.category.isna(), "model":"significant"]
    found = {
        (g["category"], g["model"]): Cell(
            f"{g['gain']:+z.2f}{'*' if g['significant'] else ''}",
            g["gain"] / LARGEST_GAIN if g["in_mean"] else None,
            g["questions compared"],
        )
        for g in gains.dropna(subset="category").to_dict("records")
    }
    models, suite = list(gains.model.unique()), runs[0].dataset
    cells = [[found.get((category, model), Cell()) for model in models] for category in drawn]
    tests = f"at {ALPHA:.0%} after Holm's correction"
    notes = [
        "Blue: averaging helps. Orange: it hurts. Grey: outside the mean.",
        f"A star marks a gain or loss that is significant {tests} over all {len(found)}.",
        f"Percentages are the share of {SINGLE}'s questions that were compared.",
        *cut,
    ]
    table = Table.of(overall, "Mean over categories", [f"Tests are {tests}."])
    title = f"Accuracy of {AVERAGED} minus {SINGLE} on {suite}"
    return [
        f"{SINGLE} takes its offset from one example pair, and {AVERAGED} from the mean of the "
        "other pairs. Both are scored here on the same targets. Questions whose answer is one of "
        f"their own input words are left out: {SINGLE} may not give that answer, so they would "
        "flatter averaging.",
        *([table] if len(overall) else []),
        Heatmap(f"gain {suite}", title, list(drawn.values()), models, cells, notes=notes),
    ]


def _gains(workspace: Workspace, runs: Sequence[FinishedRun]) -> pd.DataFrame:
    """For each model, a row for each category and one for their mean, corrected apart."""
    run_of, unfair = {(r.model, r.method): r for r in runs}, [Outcome.oov, Outcome.answer_is_input]
    rows = []
    for run in runs:
        if run.method == AVERAGED and (single := run_of.get((run.model, SINGLE))):
            paired = compare(workspace, [run, single], unscored=unfair)
            for part in (paired.headline, *paired.parts):
                if part.scores and part.level != "group":
                    ((gain, low, high, p),) = part.scores.differences(*np.array([[0], [1]]))
                    interval = f"{low:+z.3f} to {high:+z.3f}"
                    compared = percent(part.scored[1] / part.total[1])
                    figures = compared, *part.scores.shares[::-1], gain, interval
                    rows.append((part.category, part.in_mean, p, run.model, *figures))
    columns = ["model", "questions compared", SINGLE, AVERAGED, "gain", "95% interval"]
    gains = pd.DataFrame(rows, columns=["category", "in_mean", "p", *columns])
    p_holm = gains.groupby(gains.category.isna()).p.transform(holm)
    return gains.assign(significant=p_holm < ALPHA)
