"""Which model or method is better, as `tracker compare` finds it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from tracker.analysis.comparison import compare
from tracker.analysis.comparison.contests import KINDS
from tracker.analysis.figures.intervals import Estimate, interval_plot
from tracker.analysis.remarks import leak_notes, method_label
from tracker.analysis.report.blocks import Block, Folded, Picture, percent
from tracker.analysis.selection import FinishedRun
from tracker.storage.workspace import Workspace
from tracker.table import Results


def ranking(workspace: Workspace, runs: Sequence[FinishedRun]) -> list[Block]:
    """Of runs on one dataset: models against each other, and each model's methods."""
    models, methods = ({getattr(run, axis) for run in runs} for axis in ("model", "variant"))
    axes = [axis for axis, names in (("model", models), ("method", methods)) if len(names) > 1]
    blocks: list[Block] = []
    for axis in axes or ["model"]:
        found = compare(workspace, sorted(models), datasets=[runs[0].dataset], across=f"{axis}s")
        tables = Folded("Tables and paired differences, from tracker compare", found.grids)
        picture = _picture(found, runs[0], axis)
        shown: list[Block] = [picture or "Too little is answerable by all for a score.", tables]
        blocks += [Folded("Methods compared on each model", shown)] if blocks else shown
    about = (
        f"Here models meet on the {KINDS[runs[0].kind].material} that they share, so scores differ "
        "from those that each gets on its own."
    )
    if runs[0].kind == "analogies":
        about += " A smaller vocabulary makes the task easier: it holds fewer wrong answers."
    return [about, *blocks] if len(models) > 1 else blocks


def _picture(found: Results, run: FinishedRun, axis: str) -> Picture | None:
    rows = [r for r in found.rows.records() if r["revision"] == run.revision]
    headlines = [row for row in rows if row["category"] is None]
    if all(row["value"] is None for row in headlines):
        return None
    other = "method" if axis == "model" else "model"
    groups = defaultdict(list)
    for row in headlines:
        groups[row[other]].append(row)
    estimates = {_name(group, other): _estimates(own, axis) for group, own in groups.items()}
    kind, contested = KINDS[run.kind], any(row["versus_model"] for row in headlines)
    columns = [kind.measure, "95% interval", kind.material, "coverage", "vocabulary"]
    columns.append("beats" * contested)
    notes = [f"Coverage is the share of all {kind.material} that a run can answer."]
    if contested:
        notes.append(f"Each group is scored on the {kind.material} that all its rows can answer.")
        notes.append(
            "Beats: the rows that it is better than, after Holm's correction. The tests are "
            "paired, so a difference can hold although the intervals overlap."
        )
    if len(rows) > len(headlines):
        notes.append("Accuracy is the mean over categories.")
    notes += [note.removeprefix(f"{run.dataset}: ") for note in found.rows.notes]
    notes += leak_notes(row["method"] or "" for row in headlines)
    title = f"{kind.measure[0].upper()}{kind.measure[1:]} on {run.dataset}, by {axis}"
    return Picture(
        f"ranking {run.dataset} {axis}s", interval_plot(title, estimates, columns, notes)
    )


def _estimates(rows: list[dict[str, Any]], axis: str) -> list[Estimate]:
    """From one group's scores, best first, and its differences, each with the better run first."""
    scores = [row for row in rows if not row["versus_model"]]
    number = {row[axis]: n for n, row in enumerate(scores, 1)}
    estimates = []
    for row in scores:
        beaten = [
            number[r[f"versus_{axis}"]] for r in rows if r["significant"] and r[axis] == row[axis]
        ]
        interval = None if row["value"] is None else (row["value"], row["low"], row["high"])
        facts = [
            f"{row['value']:.3f}" if interval else "–",
            f"{row['low']:.3f} to {row['high']:.3f}" if interval else "–",
            f"{row['scored']:,}",
            percent(row["coverage"] or 0),
            f"{row['vocabulary']:,}",
            ", ".join(map(str, sorted(beaten))),
        ]
        name = _name(row[axis], axis)
        if interval and len(scores) > 1:
            name = f"{number[row[axis]]}. {name}"
        estimates.append(Estimate(name, interval, facts))
    return estimates


def _name(name: str | None, axis: str) -> str:
    return method_label(name or "") if axis == "method" else name or ""
