"""Comparisons as one table for a paper: models down, and datasets or their parts across."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from tracker.analysis.comparison.frames import Comparison, in_step_order
from tracker.analysis.remarks import merged_notes
from tracker.table import Results, Table
from tracker.text.formats import Marked, PaperTable

MARKS = (
    "The best score of each comparison is highlighted, and † marks those that are not "
    "significantly below it (paired two-sided tests at 5%, with Holm's correction)."
)


def wide_results(comparisons: Mapping[str, Comparison], detail: bool) -> Results:
    """From comparisons by the name of their dataset. With `detail`, one dataset's categories."""
    (name, first), *others = comparisons.items()
    if others or (first.scores["level"] == "dataset").all():
        cells = pd.concat([_dataset_cells(*each) for each in comparisons.items()])
    else:
        cells = _part_cells(first, ["category", "group"] if detail else ["group"])
    described: dict[str, list[str]] = {}
    for name, found in comparisons.items():
        basis = " or ".join(dict.fromkeys(found.basis.values()))
        only = [within for within in found.basis if within and len(found.basis) == 1]
        described.setdefault(found.measure, []).append(f"{name} ({', '.join([*only, basis])})")
    title = "; ".join(f"{measure} on {', '.join(names)}" for measure, names in described.items())
    notes = merged_notes({name: found.notes for name, found in comparisons.items()})
    table = _pivot(cells, first.across, f"{title[0].upper()}{title[1:]}.").noting(*notes)
    plain = [[x.value if isinstance(x, Marked) else x for x in row] for row in table.rows]
    return Results(Table(table.columns, plain, notes=notes), [table])


def by_group(found: Comparison, title: str) -> Table:
    """The subtotals of a dataset's groups of categories, beside its score. SDs would not fit."""
    table = _pivot(_part_cells(found, ["group"]).assign(sd=None), found.across, title)
    return Table(table.columns, table.rows, title, table.notes)


def _dataset_cells(name: str, found: Comparison) -> pd.DataFrame:
    """A column for each ranking on a dataset."""
    cells = found.scores[found.scores["level"] == "dataset"]
    labels = cells["within"].where(cells["within"] != "", found.measure)
    return cells.assign(block="", spanner=name, column=name + " " + labels)


def _part_cells(found: Comparison, levels: Sequence[str]) -> pd.DataFrame:
    """A block of rows for each ranking, and a column for each part of the dataset."""
    scores = found.scores
    cells = pd.concat([scores[scores["level"] == level] for level in (*levels, "dataset")])
    # A category and a group may share a name, and either may be called "mean".
    columns = cells["category"].fillna("mean").astype(str)
    shared = cells["level"].groupby(columns).transform("nunique") > 1
    columns = columns.mask(shared, columns + " (" + cells["level"] + ")")
    return cells.assign(block=cells["within"], spanner="", column=columns)


def _pivot(cells: pd.DataFrame, across: str, title: str) -> PaperTable:
    # Rows take the order of the first ranking on a whole dataset.
    keys = ["block", "is_baseline", "name"]
    ranked = cells[cells["level"] == "dataset"].sort_values("is_baseline", kind="stable")
    blocks = (own for _, own in ranked.drop_duplicates(keys).groupby("block", sort=False))
    rows = pd.concat(map(in_step_order, blocks) if across == "models" else blocks)[keys]
    labels, columns = [across[:-1]], [rows["name"].tolist()]
    if rows["block"].nunique() > 1:
        labels.insert(0, "method" if across == "models" else "model")
        columns.insert(0, rows["block"].tolist())
    spanners = [""] * len(labels)
    for (spanner, column), own in cells.groupby(["spanner", "column"], sort=False):
        found = Table.of(rows.merge(own, how="left")).records()
        labels.append(str(column))
        columns.append([_cell(row) for row in found])
        if own["sd"].notna().any():
            labels.append(f"{column} SD")
            columns.append([row["sd"] for row in found])
        spanners += [str(spanner)] * (len(labels) - len(spanners))
    notes = [MARKS] if cells["tied_with_best"].any() else []
    if cells["is_baseline"].any():
        notes.append("Baselines use no vectors, and are not ranked.")
    continued = rows.duplicated(["block", "is_baseline"]).tolist()
    rules = [row for row in range(1, len(rows)) if not continued[row]]
    return PaperTable(labels, list(zip(*columns, strict=True)), title, notes, spanners, rules)


def _cell(row: dict[str, Any]) -> Marked | float | None:
    return Marked(row["value"], best=row["rank"] == 1) if row["tied_with_best"] else row["value"]
