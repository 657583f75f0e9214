"""The report on an analogy suite: Korogodina et al. 2020, Figures 1 and 2, and section 7."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import pandas as pd

from tracker.analysis.comparison import compare_runs
from tracker.analysis.comparison.paired import Result
from tracker.analysis.remarks import leak_notes, method_label
from tracker.analysis.report.blocks import (
    Block,
    Cell,
    Finding,
    Heatmap,
    Section,
    limit_note,
    percent,
)
from tracker.analysis.selection import FinishedRun
from tracker.analysis.statistics import ALPHA, Interval, holm
from tracker.storage.workspace import Workspace
from tracker.table import Table
from tracker.tasks.analogies.comparison import compare
from tracker.tasks.analogies.dataset import load_suite
from tracker.tasks.analogies.outcomes import Outcome
from tracker.tasks.analogies.report_failures import failures
from tracker.tasks.analogies.report_offsets import arrows, geometry
from tracker.tasks.analogies.results import HEADLINE_PAIRS
from tracker.tasks.analogies.scores import NEEDS_FORMS, summary_scores
from tracker.tasks.analogies.suite import Suite

MOST_ROWS = 40  # categories in a figure
AVERAGED, SINGLE = "3cosavg", "3cosadd"
LARGEST_GAIN = 0.4  # gets the full shade

Labels = dict[str, str]  # by the category's name
Key = TypeVar("Key")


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
    scores = compare_runs(workspace, runs, own=True).scores.fillna({"category": ""})
    found = {
        (s["run_id"], s["level"], s["category"]): _cell(s["value"], s["coverage"], s["in_mean"])
        for s in scores.to_dict("records")
    }
    summaries = summary_scores(workspace.db, [run.run_id for run in runs])
    strict = dict(zip(summaries.run_id, summaries.strict_accuracy, strict=True))
    found |= {(run_id, "strict", ""): Cell(f"{s:.2f}", s) for run_id, s in strict.items()}
    most = max(runs, key=lambda run: (not (run.leaks or run.is_baseline), strict[run.run_id]))
    solved = Finding(
        f"If unanswerable questions count as wrong, {most.model} with {method_label(most)} solves "
        f"the most of the suite: its strict accuracy is {strict[most.run_id]:.3f}."
    )
    marked = {category.name for category in suite if category.needs_forms} & set(drawn)
    rows = {("category", c): f"{label}†" if c in marked else label for c, label in drawn.items()}
    rows |= {("group", g): f"Mean of {g}" for g in scores.category[scores.level == "group"]}
    rows |= {("dataset", ""): "Mean", ("strict", ""): "Strict accuracy"}
    notes = [
        "Percentages are coverage: the share of questions that are answerable.",
        f"Grey is outside the means, which take {HEADLINE_PAIRS} answerable pairs (or all). Strict "
        "accuracy is the mean over all categories, with unanswerable questions counted as wrong.",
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
        return [solved, about, heatmap(models[0], {method_label(run): run for run in runs})]
    by_method: dict[str, dict[str, FinishedRun]] = {method_label(run): {} for run in runs}
    for run in sorted(runs, key=lambda run: models.index(run.model)):
        by_method[method_label(run)][run.model] = run
    return [solved, about, *map(heatmap, by_method, by_method.values())]


def _cell(accuracy: float, coverage: float, in_mean: bool | None) -> Cell:
    covered = percent(coverage if pd.notna(coverage) else 0)
    if pd.isna(accuracy):
        return Cell(aside=covered)
    if in_mean is False:
        return Cell(f"({accuracy:.2f})", None, covered)
    return Cell(f"{accuracy:.2f}", accuracy, covered)


def _averaging(
    workspace: Workspace, runs: Sequence[FinishedRun], drawn: Labels, cut: list[str]
) -> list[Block]:
    run_of, unfair = {(r.model, r.method): r for r in runs}, [Outcome.oov, Outcome.answer_is_input]
    found = {
        run.model: compare(workspace, [run, run_of[run.model, SINGLE]], unscored=unfair)
        for run in runs
        if run.method == AVERAGED and (run.model, SINGLE) in run_of
    }
    if not found:
        return []
    means = _gains({model: comparison.headline for model, comparison in found.items()})
    gains = _gains(
        {
            (part.category, model): part
            for model, comparison in found.items()
            for part in comparison.parts
            if part.level == "category" and part.category in drawn
        }
    )
    rows = [
        (
            model,
            g.compared,
            g.single,
            g.averaged,
            f"{g.gain.value:+z.3f}",
            f"{g.gain.low:+z.3f} to {g.gain.high:+z.3f}",
            g.significant,
        )
        for model, g in means.items()
    ]
    columns = [
        "model",
        "questions compared",
        SINGLE,
        AVERAGED,
        "gain",
        "95% interval",
        "significant",
    ]
    cells = [[gains[c, m].cell if (c, m) in gains else Cell() for m in found] for c in drawn]
    tests = f"at {ALPHA:.0%} after Holm's correction"
    notes = [
        "Blue: averaging helps. Orange: it hurts. Grey: outside the mean.",
        f"A star marks a gain or loss that is significant {tests} over all {len(gains)}.",
        f"Percentages are the share of {SINGLE}'s questions that were compared.",
        *cut,
    ]
    suite = runs[0].dataset
    title = f"Accuracy of {AVERAGED} minus {SINGLE} on {suite}"
    blocks: list[Block] = [
        f"{SINGLE} takes its offset from one example pair, and {AVERAGED} from the mean of the "
        "other pairs. Both are scored here on the same targets. Questions whose answer is one of "
        f"their own input words are left out: {SINGLE} may not give that answer, so they would "
        "flatter averaging."
    ]
    if rows:
        blocks.append(Table(columns, rows, "Mean over categories", [f"Tests are {tests}."]))
    return [
        *blocks,
        Heatmap(f"gain {suite}", title, list(drawn.values()), list(found), cells, notes=notes),
    ]


class _Gain(NamedTuple):
    averaged: float
    single: float
    gain: Interval
    significant: bool
    result: Result

    @property
    def compared(self) -> str:
        return percent(self.result.scored[1] / self.result.total[1])

    @property
    def cell(self) -> Cell:
        text = f"{self.gain.value:+z.2f}{'*' if self.significant else ''}"
        shade = self.gain.value / LARGEST_GAIN if self.result.in_mean else None
        return Cell(text, shade, self.compared)


def _gains(results: dict[Key, Result]) -> dict[Key, _Gain]:
    """Of the first run over the second, where there is a score, as one family of tests."""
    scores = {key: result.scores for key, result in results.items() if result.scores}
    tests = [each.difference(0, 1) for each in scores.values()]
    return {
        key: _Gain(each.shares[0], each.shares[1], gain, p < ALPHA, results[key])
        for (key, each), (gain, _), p in zip(
            scores.items(), tests, holm([p for _, p in tests]), strict=True
        )
    }
