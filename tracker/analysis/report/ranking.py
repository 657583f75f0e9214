"""Which model or method is better on one dataset, in sentences and in figures."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

import numpy as np
import pandas as pd

from tracker.analysis.comparison import Comparison, compare_runs
from tracker.analysis.comparison.replicates import row_names
from tracker.analysis.report.blocks import (
    Block,
    Cell,
    Estimate,
    Finding,
    Folded,
    Heatmap,
    Intervals,
    enumerated,
    percent,
)
from tracker.analysis.selection import FinishedRun
from tracker.analysis.statistics import ALPHA
from tracker.storage.workspace import Workspace
from tracker.table import Table

TESTS = (
    f"Tests are paired, at {ALPHA:.0%} after Holm's correction, so a difference can be significant "
    "although the intervals overlap."
)


class Verdict(Enum):
    """How the leader stands to another row: in a sentence about the leader, and beside that row."""

    ahead = "is significantly ahead of", "significantly behind the leader"
    barely_ahead = "is not significantly ahead of", "not significantly behind the leader"
    tie = "ties exactly with", "ties exactly with the leader"
    barely_behind = "is not significantly behind", "not significantly ahead of the leader"
    behind = "is significantly behind", "significantly ahead of the leader"
    untested = "could not be tested against", "not tested against the leader"
    untested_behind = "could not be tested, but is behind", "ahead of the leader, but not tested"


@dataclass(frozen=True)
class Standing:
    """The models under one method, or one model's methods, as rows of `Comparison.scores`."""

    leader: pd.Series
    others: pd.DataFrame  # with a `verdict` each

    @property
    def rivals(self) -> pd.DataFrame:
        return self.others[self.others["rank"].notna()]

    @property
    def baselines(self) -> pd.DataFrame:
        return self.others[self.others.is_baseline]


def ranking(
    workspace: Workspace, runs: Sequence[FinishedRun]
) -> tuple[list[Block], list[FinishedRun]]:
    """Models against each other, and each model's methods. Also gives the runs, best first."""
    names = row_names(runs)  # replicates share a row
    ranked = [run for run in runs if not run.is_baseline] or runs
    counts = {
        "models": len({names[r.model] for r in ranked}),
        "methods": len({r.method for r in ranked}),
    }
    across, *also = [axis for axis, count in counts.items() if count > 1] or ["models"]
    runs = sorted(runs, key=lambda run: -run.vocabulary)  # of two that tie, the larger comes first
    comparison = compare_runs(workspace, runs, across=across)
    scores = (
        _overall(comparison.scores).query("not is_baseline").groupby("run_id").value.max().dropna()
    )
    runs = sorted(runs, key=lambda r: (r.is_baseline, r.leaks, -scores.get(r.run_id, -2)))
    best, model = runs[0], names[runs[0].model]

    within = best.method if across == "models" else model
    findings = _findings(comparison, within)
    if across == "models":
        fair = [r.method for r in runs if r.method != within and not (r.leaks or r.is_baseline)]
        findings += _other_leaders(comparison, list(dict.fromkeys(fair)))
    blocks = _figures(comparison, best.dataset, across)
    if also:
        comparison = compare_runs(workspace, runs, across="methods")
        if (standing := _standings(comparison).get(model)) and len(standing.rivals):
            findings.append(_findings(comparison, model)[0])
        figures = _figures(comparison, best.dataset, "methods")
        blocks.append(Folded("Methods compared on each model", figures))
    return [*map(Finding, findings), *blocks], runs


def _overall(frame: pd.DataFrame) -> pd.DataFrame:
    return frame[frame.level == "dataset"]


def _standings(comparison: Comparison) -> dict[str, Standing]:
    """By the method, or the model, that the rows have in common."""
    significant = {
        (test["within"], frozenset([test["name"], test["versus"]])): test["significant"]
        for test in _overall(comparison.differences).to_dict("records")
    }
    standings = {}
    scores = _overall(comparison.scores).dropna(subset="value")
    for within, rows in scores.groupby("within", sort=False):
        leader, others = rows.iloc[0], rows.iloc[1:]
        tests = (significant.get((within, frozenset([leader["name"], n]))) for n in others.name)
        verdicts = np.array(list(map(_verdict, leader.value - others.value, tests)), object)
        standings[str(within)] = Standing(leader, others.assign(verdict=verdicts))
    return standings


def _verdict(lead: float, significant: bool | None) -> Verdict:
    if significant is None:
        return Verdict.untested_behind if lead < 0 else Verdict.untested
    if lead > 0:
        return Verdict.ahead if significant else Verdict.barely_ahead
    if lead < 0:
        return Verdict.behind if significant else Verdict.barely_behind
    return Verdict.tie


def _findings(comparison: Comparison, within: str) -> list[str]:
    """Who leads and whether that is significant, and then what the baselines reach."""
    if not (standing := _standings(comparison).get(within)):
        return [" ".join(["There is no overall score.", *comparison.notes])]
    name, verdicts = standing.leader["name"], set(standing.rivals.verdict)
    if not verdicts:
        place = "scores"
    elif verdicts == {Verdict.ahead}:
        place = "leads with"
    elif Verdict.tie in verdicts:
        place = "shares the highest score,"
    else:
        place = "has the highest score,"
    subject = f"With {within}, {name}" if within else name
    score = f"{standing.leader.value:z.3f} ({comparison.measure}, {comparison.basis[within]})"
    findings = [f"{subject} {place} {score}."]
    if verdicts:
        findings[0] += f" It {_clauses(standing.rivals)}."
    if Verdict.untested in verdicts:
        findings += comparison.notes  # they say why
    if len(standing.baselines):
        baselines = standing.baselines.assign(name="the " + standing.baselines.name)
        findings.append(f"{name} {_clauses(baselines)}.")
    return findings


def _clauses(rows: pd.DataFrame) -> str:
    """`is significantly ahead of a (0.310) and b (0.305), and ties exactly with c (0.412)`"""
    named = (rows.name + rows.value.map(" ({:z.3f})".format)).groupby(rows.verdict, sort=False)
    return ", and ".join(f"{verdict.value[0]} {enumerated(names)}" for verdict, names in named)


def _other_leaders(comparison: Comparison, methods: list[str]) -> list[str]:
    """Who comes first by each of these methods. Those with one outcome share a sentence."""
    outcomes, standings = defaultdict(list), _standings(comparison)
    for method in methods:
        if (standing := standings.get(method)) and len(rivals := standing.rivals):
            outcome = "is significantly ahead of every other model"
            if len(close := rivals.name[rivals.verdict != Verdict.ahead]):
                outcome = f"has the highest score, but no significant lead over {enumerated(close)}"
            outcomes[f"{standing.leader['name']} {outcome}"].append(method)
    return [f"With {enumerated(own, len(own))}, {outcome}." for outcome, own in outcomes.items()]


def _figures(comparison: Comparison, dataset: str, across: str) -> list[Block]:
    """Scores with their intervals, their subtotals, and every paired difference."""
    groups = {
        ": ".join(filter(None, [within, comparison.basis[within]])): _estimates(standing)
        for within, standing in _standings(comparison).items()
    }
    notes, tests = list(comparison.notes), _overall(comparison.differences)
    if not groups:
        return [*notes]
    if len(tests):
        notes.insert(0, TESTS)
    notes.append(f"Coverage is the share of all {comparison.unit} that a run can answer.")
    measure = comparison.measure[0].upper() + comparison.measure[1:]
    title = f"{measure} on {dataset}, with 95% intervals"
    return [
        Intervals(f"ranking {dataset} {across}", title, groups, notes=notes),
        *_subtotals(comparison, f"groups {dataset} {across}", f"{measure} by category group"),
        Folded("Every paired difference", [_differences(tests)] if len(tests) else []),
    ]


def _estimates(standing: Standing) -> list[Estimate]:
    rows = [standing.leader.to_dict(), *standing.others.to_dict("records")]
    remarks = ["the leader", *(verdict.value[1] for verdict in standing.others.verdict)]
    estimates = []
    for row, remark in zip(rows, remarks, strict=True):
        name = f"{row['name']} (leaks)" if row["leaks"] else row["name"]
        facts = [remark] if len(rows) > 1 else []
        if not row["is_baseline"]:
            facts.append(f"coverage {percent(row['coverage'])}")
        estimates.append(Estimate(name, row["value"], row["low"], row["high"], "; ".join(facts)))
    return estimates


def _subtotals(comparison: Comparison, name: str, title: str) -> list[Block]:
    scores = comparison.scores[comparison.scores.level == "group"].dropna(subset="value")
    if scores.empty:
        return []
    order = pd.MultiIndex.from_frame(_overall(comparison.scores)[["within", "name"]])
    grid = scores.pivot(index=["within", "name"], columns="category_group", values="value")
    grid = grid.reindex(order, columns=scores.category_group.unique()).dropna(how="all")
    rows = [f"{within}: {name}" for within, name in grid.index]
    cells = [
        [Cell(f"{v:.3f}", v) if pd.notna(v) else Cell() for v in row] for row in grid.to_numpy()
    ]
    return [Heatmap(name, title, rows, list(grid.columns), cells)]


def _differences(tests: pd.DataFrame) -> Table:
    signed = "{:+z.3f}".format
    columns = {
        "score of": (tests.within + ": " + tests.name).str.removeprefix(": "),
        "minus that of": tests.versus,
        "difference": tests.value.map(signed),
        "95% interval": tests.low.map(signed) + " to " + tests.high.map(signed),
        "Holm p": tests.p_holm.map("{:.3f}".format).mask(tests.p_holm < 0.001, "<0.001"),
        "significant": tests.significant,
    }
    return Table.of(pd.DataFrame(columns), "", ["The intervals are not corrected."])
