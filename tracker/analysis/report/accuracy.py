"""Accuracy beside coverage: Korogodina et al. 2020, Figures 1 and 2."""

from typing import Any

from tracker.analysis.figures.grids import Cell, Frame, heatmap
from tracker.analysis.remarks import NEEDS_FORMS, leak_notes, method_label
from tracker.analysis.report.blocks import Block, Picture, percent
from tracker.analysis.report.suite import SuiteRuns
from tracker.tasks.analogies.results import HEADLINE_PAIRS
from tracker.tasks.scores import overall

_KEY = "Percentages are coverage: the share of questions that are answerable."


def by_category(suite: SuiteRuns) -> list[Block]:
    """A heatmap for each method, or one for all methods if there is a single model."""
    blocks: list[Block] = [
        "Accuracy is the share of answerable questions answered correctly. Each model is scored "
        "on the questions that it can answer, so models with different coverage sat different "
        "tests. The mean is over categories, so that the largest do not drown the rest."
    ]
    if len(suite.models) == 1:
        runs = {method_label(method): (suite.models[0], method) for method in suite.methods}
        return [*blocks, _heatmap(suite, suite.models[0], runs)]
    for method in suite.methods:
        runs = {model: (model, method) for model in suite.models_with(method)}
        blocks.append(_heatmap(suite, method_label(method), runs))
    return blocks


def _heatmap(suite: SuiteRuns, subject: str, runs: dict[str, tuple[str, str]]) -> Picture:
    columns = [suite.scores[run] for run in runs.values()]
    cells = [[_cell(column[category.name]) for column in columns] for category in suite.drawn]
    labels = [
        label + "†" * category.needs_forms
        for category, label in zip(suite.drawn, suite.labels, strict=True)
    ]
    notes = [_KEY]
    if any(cell.value is None for row in cells for cell in row):
        notes.append(
            f"Grey is outside the mean, which takes {HEADLINE_PAIRS} answerable pairs (or all)."
        )
    if any(category.needs_forms for category in suite.drawn):
        notes.append(f"† {NEEDS_FORMS}")
    notes += leak_notes(method for _, method in runs.values()) + suite.cut
    means = [overall(list(column.values())) for column in columns]
    entered = {mean["categories"] for mean in means}
    span = f"{min(entered)} to {max(entered)}" if len(entered) > 1 else min(entered)
    labels.append("Mean")
    notes.insert(1, f"The mean is over {span} of {len(suite.categories)} categories.")
    frame = Frame(f"Accuracy of {subject} on {suite.name}", labels, list(runs), notes, totals=True)
    cells.append([_cell(mean | {"in_mean": True}) for mean in means])
    return Picture(f"accuracy {suite.name} {subject}", heatmap(frame, cells))


def _cell(score: dict[str, Any]) -> Cell:
    accuracy, coverage = score["accuracy"], percent(score["coverage"] or 0)
    if accuracy is None:
        return Cell("–", None, coverage)
    if not score["in_mean"]:
        return Cell(f"({accuracy:.2f})", None, coverage)
    return Cell(f"{accuracy:.2f}", accuracy, coverage)
