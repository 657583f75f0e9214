"""Comparisons as one table for a paper: models down, and datasets or their parts across."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from tracker.analysis.comparison.frames import Comparison, in_step_order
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
    about: dict[str, list[str]] = {}
    for name, found in comparisons.items():
        for note in found.notes:
            about.setdefault(note, []).append(name)
    notes = [f"{', '.join(names)}: {note}" if others else note for note, names in about.items()]
    table = _pivot(cells, first.across, f"{title[0].upper()}{title[1:]}.").noting(*notes)
    plain = [[x.value if isinstance(x, Marked) else x for x in row] for row in table.rows]
    return Results(Table(table.columns, plain, notes=notes), [table])


def by_group(found: Comparison, title: str) -> Table:
    """The subtotals of a dataset's groups of categories, beside its score."""
    table = _pivot(_part_cells(found, ["group"]), found.across, title)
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
    values = [
        Marked(value, best=rank == 1) if tied else value
        for value, rank, tied in cells[["value", "rank", "tied_with_best"]].itertuples(index=False)
    ]
    cells = cells.assign(cell=pd.Series(values, dtype=object).to_numpy())
    spreads = cells[cells["sd"].notna()]
    spreads = spreads.assign(
        cell=spreads["sd"], column=spreads["column"] + " SD", of=spreads["column"]
    )
    cells = pd.concat([cells.assign(of=cells["column"]), spreads])
    columns = cells.iloc[pd.factorize(cells["of"])[0].argsort(kind="stable")]
    spanners = columns.drop_duplicates("column").set_index("column")["spanner"]
    # Rows take the order of the first ranking on a whole dataset.
    order = cells.assign(part=cells["level"] != "dataset").sort_values(["is_baseline", "part"])
    keys = ["block", "is_baseline", "name"]
    blocks = (own for _, own in order.drop_duplicates(keys).groupby("block", sort=False))
    rows = pd.concat(map(in_step_order, blocks) if across == "models" else blocks)[keys]
    grid = cells.pivot(index=keys, columns="column", values="cell")
    grid = grid.reindex(index=pd.MultiIndex.from_frame(rows), columns=spanners.index)
    headings = {"block": "method" if across == "models" else "model", "name": across[:-1]}
    if rows["block"].nunique() == 1:
        del headings["block"]
    body = Table.of(pd.concat([rows[list(headings)].set_axis(grid.index), grid], axis=1))
    starts = rows[["block", "is_baseline"]].duplicated().tolist()
    table = PaperTable(
        [*headings.values(), *spanners.index],
        body.rows,
        title,
        spanners=[""] * len(headings) + spanners.tolist(),
        rules=[row for row, repeated in enumerate(starts) if row and not repeated],
    )
    notes = [MARKS] if cells["tied_with_best"].any() else []
    if cells["is_baseline"].any():
        notes.append("Baselines use no vectors, and are not ranked.")
    return replace(table, notes=notes)
