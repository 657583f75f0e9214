"""Which model or method is better on one dataset, in sentences and in figures."""

from collections.abc import Sequence

import pandas as pd

from tracker.analysis.comparison import Comparison, compare_runs
from tracker.analysis.comparison.replicates import row_names
from tracker.analysis.comparison.tables import difference_tables
from tracker.analysis.inference import ALPHA
from tracker.analysis.report.blocks import (
    Block,
    Cell,
    Finding,
    Folded,
    Heatmap,
    Intervals,
    enumerated,
    percent,
    with_sd,
)
from tracker.analysis.selection import FinishedRun
from tracker.storage.workspace import Workspace

TESTS = (
    f"Tests are paired, at {ALPHA:.0%} after Holm's correction, so a difference can be significant "
    "although the intervals overlap."
)
AHEAD, TIE, UNTESTED = (
    "is significantly ahead of",
    "ties exactly with",
    "could not be tested against",
)


def ranking(
    workspace: Workspace, runs: Sequence[FinishedRun]
) -> tuple[list[Block], list[FinishedRun]]:
    """Models against each other, and each model's methods. Also gives the runs, best first."""
    names = row_names(runs)  # replicates share a row
    ranked = [run for run in runs if not run.is_baseline] or runs
    several_methods = len({run.method for run in ranked}) > 1
    one_model = len({names[run.model] for run in ranked}) == 1
    across = "methods" if one_model and several_methods else "models"
    runs = sorted(runs, key=lambda run: -run.vocabulary)  # of two that tie, the larger comes first
    comparison = compare_runs(workspace, runs, across, test_parts=False)
    rows = _standings(comparison)
    scores = rows[~rows.is_baseline].set_index("run_id").value
    runs = sorted(runs, key=lambda r: (r.is_baseline, r.ranked_apart, -scores.get(r.run_id, -2)))
    model = names[runs[0].model]
    # The verdict on models comes from the best method that several of them ran.
    contested = set(rows.within[~(rows.is_leader | rows.is_baseline | rows.ranked_apart)])
    first = next((run for run in runs if run.method in contested), runs[0])

    findings = _findings(comparison, first.method if across == "models" else model)
    blocks = _figures(comparison)
    if several_methods and not one_model:
        leaders = rows[rows.is_leader & ~rows.ranked_apart]
        with_another_leader = leaders.within[leaders.name != names[first.model]]
        findings += [_findings(comparison, method)[0] for method in with_another_leader]
        comparison = compare_runs(workspace, runs, "methods", test_parts=False)
        if len({r.method for r in ranked if names[r.model] == model and not r.ranked_apart}) > 1:
            findings.append(_findings(comparison, model)[0])
        blocks.append(Folded("Methods compared on each model", _figures(comparison)))
    return [*map(Finding, findings), *blocks], runs


def _standings(comparison: Comparison) -> pd.DataFrame:
    """The overall scores, each with the `verdict` on the leader of its ranking against it."""
    significant = {
        (test.within, frozenset([test.name, test.versus])): bool(test.significant)
        for test in comparison.differences.query("level == 'dataset'").itertuples()
    }
    rows = comparison.scores.query("level == 'dataset'").dropna(subset="value")
    leaders = rows.groupby("within")[["name", "value"]].transform("first")
    pairs = map(frozenset, zip(leaders.name, rows.name, strict=True))
    tests = map(significant.get, zip(rows.within, pairs, strict=True))
    return rows.assign(
        verdict=list(map(_verdict, leaders.value - rows.value, tests)),
        score=list(map(with_sd, rows.value, rows.sd)),
        is_leader=rows.name == leaders.name,
    )


def _verdict(lead: float, significant: bool | None) -> str:
    if significant is None:
        return "could not be tested, but is behind" if lead < 0 else UNTESTED
    if lead > 0:
        return AHEAD if significant else "is not significantly ahead of"
    if lead < 0:
        return "is significantly behind" if significant else "is not significantly behind"
    return TIE


def _findings(comparison: Comparison, within: str) -> list[str]:
    """Who leads and whether that is significant, and then what the baselines reach."""
    rows = _standings(comparison)
    if (rows := rows[rows.within == within]).empty:
        return [" ".join(["There is no overall score.", *comparison.notes])]
    leader, rivals = rows.iloc[0], rows[1:].dropna(subset="rank")
    verdicts, place = set(rivals.verdict), "has the highest score,"
    if verdicts <= {AHEAD}:
        place = "leads with" if verdicts else "scores"
    elif TIE in verdicts:
        place = "shares the highest score,"
    subject = f"With {within}, {leader['name']}" if within else leader["name"]
    basis = f"{comparison.measure}, {comparison.basis[within]}"
    if leader.replicates > 1:
        basis += f"; mean ± SD of {leader.replicates} replicates"
    findings = [f"{subject} {place} {leader.score} ({basis})."]
    if verdicts:
        findings[0] += f" It {_clauses(rivals)}."
    if UNTESTED in verdicts:
        findings += comparison.notes  # they say why
    elif comparison.across == "models" and leader.replicates == 1 and 1 in set(rivals.replicates):
        findings[0] += " A verdict between single trainings does not cover retraining."
    if len(baselines := rows[1:].query("is_baseline")):
        named = baselines.assign(name="the " + baselines.name)
        findings.append(f"{leader['name']} {_clauses(named)}.")
    return findings


def _clauses(rows: pd.DataFrame) -> str:
    """`is significantly ahead of a (0.310) and b (0.305), and ties exactly with c (0.412)`"""
    named = (rows.name + " (" + rows.score + ")").groupby(rows.verdict, sort=False)
    return ", and ".join(f"{verdict} {enumerated(names)}" for verdict, names in named)


def _figures(comparison: Comparison) -> list[Block]:
    """Scores with their intervals, their subtotals, and every paired difference."""
    if (rows := _standings(comparison)).empty:
        return [*comparison.notes]
    notes = [TESTS, *comparison.notes] if len(comparison.differences) else [*comparison.notes]
    notes.append(f"Coverage is the share of all {comparison.unit} that a run can answer.")
    rows = rows.assign(
        heading=(rows.within + ": " + rows.within.map(comparison.basis)).str.removeprefix(": "),
        name=rows.name.mask(rows.leaks, rows.name + " (leaks)"),
        remark=rows.apply(_remark, axis="columns"),
    )
    measure = comparison.measure[0].upper() + comparison.measure[1:]
    dataset, across = comparison.run.dataset, comparison.across
    title = f"{measure} on {dataset}, with 95% intervals"
    return [
        Intervals(f"ranking {dataset} {across}", title, rows, notes=notes),
        *_subtotals(comparison, f"groups {dataset} {across}", f"{measure} by category group"),
        Folded("Every paired difference", difference_tables(comparison, dataset, "dataset", True)),
    ]


def _remark(row: pd.Series) -> str:
    facts = [] if row.is_leader else [f"the leader {row.verdict} it"]
    if pd.notna(row.sd):
        facts.append(f"SD {row.sd:.3f} over {row.replicates} replicates")
    if not row.is_baseline:
        facts.append(f"coverage {percent(row.coverage)}")
    return "; ".join(facts)


def _subtotals(comparison: Comparison, name: str, title: str) -> list[Block]:
    scores = comparison.scores[comparison.scores.level == "group"].dropna(subset="value")
    cells = {
        (s["within"], s["name"], s["category"]): Cell(with_sd(s["value"], s["sd"]), s["value"])
        for s in scores.to_dict("records")
    }
    rows = {
        (s.within, s.name): f"{s.within}: {s.name}" for s in _standings(comparison).itertuples()
    }
    groups = list(scores.category.unique())
    grid = [[cells.get((*row, group), Cell()) for group in groups] for row in rows]
    return [Heatmap(name, title, list(rows.values()), groups, grid)] if groups else []
