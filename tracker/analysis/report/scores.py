"""The runs' stored scores, which need no vectors: as a table, and as curves over steps."""

from collections.abc import Sequence
from functools import partial

import pandas as pd
from matplotlib.axes import Axes
from sqlalchemy import select

from tracker.analysis.comparison.replicates import row_names
from tracker.analysis.remarks import method_label
from tracker.analysis.report.blocks import Block, Finding, Panel, Plots, limit_note, with_sd
from tracker.analysis.report.figures import BLUE, FAINT, RED
from tracker.analysis.selection import FinishedRun
from tracker.storage.database import Database
from tracker.storage.tables import Run, RunMetric, StoredModel
from tracker.table import Table

COLOURS = BLUE, "#e08214", "#3a9b7a", RED, "#8a5fb0", "#56b4e9", "#8c6d31", "#e377c2"
OWN_WORDS = "Each model is scored with all its own words, so a gap here is no verdict."
MOST_METRICS = 8  # of the user's own


def stored_scores(db: Database, runs: list[FinishedRun], metrics: Sequence[str]) -> pd.DataFrame:
    """A row for each name, method and metric, with the `mean` and `std` of its `count` replicates.

    The best by the first metric comes first, and those ranked apart last. Baselines have no row.
    """
    names = row_names(runs)
    columns = ["name", "group", "step", "method", "ranked_apart"]
    rows = {
        r.run_id: (names[r.model], r.group, r.step, method_label(r), r.ranked_apart) for r in runs
    }
    query = select(RunMetric).join(Run).where(Run.dataset_id == runs[0].dataset_id)
    found = db.rows(query.where(RunMetric.metric.in_(metrics)))
    values = [(*rows[row.run_id], row.metric, row.value) for row in found if row.run_id in rows]
    frame = pd.DataFrame(values, columns=[*columns, "metric", "value"])
    scores = _pooled(
        frame.assign(metric=pd.Categorical(frame.metric, categories=list(metrics))), columns
    )
    return scores.sort_values(["metric", "ranked_apart", "mean"], ascending=[True, True, False])


def _pooled(values: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    replicates = values.groupby([*keys, "metric"], dropna=False, observed=True).value
    return replicates.agg(["mean", "std", "count"]).reset_index()


def score_table(scores: pd.DataFrame) -> list[Block]:
    if scores.empty:
        return []
    scores = scores.assign(text=list(map(with_sd, scores["mean"], scores["std"])))
    texts = scores.pivot(index=["name", "method"], columns="metric", values="text")
    table = scores.groupby(["name", "method"], sort=False).agg(replicates=("count", "max"))
    table = table.join(texts.rename(columns=_spaced)).reset_index(names=["model", "method"])
    best, note = scores.iloc[0], f"{OWN_WORDS} Replicates give their mean ± SD."
    subject = " with ".join(filter(None, [best["name"], best.method]))
    lead = f"By {_spaced(best.metric)}, which depends on no other model, {subject} comes first"
    table = table if best.method else table.drop(columns="method")
    return [Finding(f"{lead}: {best.text}."), Table.of(table, "", [note])]


def curves(db: Database, scores: pd.DataFrame, dataset: str) -> list[Block]:
    """For the best groups, a figure for each method, and one of the metrics that the user gave."""
    scores = scores[scores.groupby("metric", observed=True)["mean"].transform("nunique") > 1]
    stepped = scores.dropna(subset=["group", "step"])
    stepped = stepped[stepped.groupby("group").step.transform("nunique") > 1]
    if stepped.empty:
        return []
    groups = stepped.group.unique()
    colours = dict(zip(sorted(groups[: len(COLOURS)]), COLOURS, strict=False))
    m = StoredModel
    models = db.rows(select(m).where(m.model_group.in_(colours), m.step.is_not(None)))
    unit = "layer" if all(row.params.get("layer") == row.step for row in models) else "step"

    def figure(name: str, subject: str, points: pd.DataFrame, notes: list[str]) -> Plots:
        legend = {group: colour for group, colour in colours.items() if group in set(points.group)}
        if points["std"].notna().any():
            notes = [*notes, "A line is the mean of replicates, and its band is ± 1 SD."]
        panels = [
            Panel(_spaced(str(metric)), partial(_draw, own, legend, unit))
            for metric, own in points.groupby("metric", observed=True)
        ]
        title = f"{subject} by {unit}"
        return Plots(f"curves {dataset} {name}", title, panels, notes=notes, legend=legend)

    figures, stepped = [], stepped[stepped.group.isin(colours)]
    for method in stepped.method.unique():
        fixed = scores[scores.step.isna() & (scores.method == method)]
        best = fixed[fixed.name.isin(fixed.name[:1])].assign(group=None)
        notes = [f"Dashed: {name}, the best model without steps." for name in best.name[:1]]
        subject = f"Scores of {method} on {dataset}" if method else f"Scores on {dataset}"
        points = pd.concat([stepped[stepped.method == method], best])
        figures.append(figure(method, subject, points, notes))
    given = [(row.model_group, row.step, *each) for row in models for each in row.metrics.items()]
    if given:
        points = pd.DataFrame(given, columns=["group", "step", "metric", "value"])
        metrics = points.metric.unique()
        points = _pooled(points[points.metric.isin(metrics[:MOST_METRICS])], ["group", "step"])
        notes = limit_note(MOST_METRICS, len(metrics), "metrics")
        figures.insert(1, figure("metrics", "The models' own metrics", points, notes))
    return [OWN_WORDS, *limit_note(len(COLOURS), len(groups), "groups"), *figures]


def _draw(points: pd.DataFrame, colours: dict[str, str], unit: str, axes: Axes) -> None:
    for group, colour in colours.items():
        own = points[points.group == group].sort_values("step")
        step, mean, sd = own[["step", "mean", "std"]].to_numpy(float).T
        axes.plot(step, mean, "o-", color=colour, markersize=3 if len(step) < 30 else 1)
        axes.fill_between(step, mean - sd, mean + sd, color=colour, alpha=0.15, linewidth=0)
    for level in points["mean"][points.group.isna()]:
        axes.axhline(level, color=FAINT, linestyle="--", linewidth=1)
    axes.locator_params("x", integer=True, nbins=6, min_n_ticks=1)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel(unit)


def _spaced(metric: str) -> str:
    return metric.replace("_", " ").replace(" f1", " F1")
