"""Failures laid out for people."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from tracker.table import Table

AXES = ("suite", "task", "model", "method", "classifier", "category")


def counts(table: Table) -> list[Table]:
    """Counts by run, summed along each axis that has several values."""
    rows = table.records()
    axes = [axis for axis in AXES if axis in table.columns]
    varying = [axis for axis in axes if len({row[axis] for row in rows}) > 1]
    fixed = ", ".join(rows[0][axis] for axis in axes if axis not in varying)
    measures = [c for c in table.columns if c not in (*axes, "run_id")]
    if "oov" not in measures:
        measures = [measure for measure in measures if measure != "questions"]
    failed, grids = measures.index("failed"), []
    for axis in varying or axes[-1:]:
        sums: dict[str, Any] = defaultdict(int)
        for row in rows:
            sums[row[axis]] += np.array([row[measure] for measure in measures])
        if axis == "category":  # a filter often leaves most of them with nothing to say
            sums = {name: each for name, each in sums.items() if each[failed]}
        grids.append(
            Table(
                [axis, *(measure.replace("_", " ") for measure in measures)],
                [(name, *each.tolist()) for name, each in sums.items()],
                f"{fixed}: failures by {axis}" if fixed else f"Failures by {axis}",
            )
        )
    return grids


def trimmed(table: Table, constant: Collection[str]) -> Table:
    """Without the columns that the selection fixes, and those meant for programs."""
    rows = table.records()
    kept = [c for c in table.columns if c not in (*constant, "predicted_entry")]
    return replace(table, columns=kept, rows=[[row[c] for c in kept] for row in rows])


def questions(table: Table, constant: Collection[str]) -> Table:
    axes = [axis for axis in ("suite", "model", "method", "category") if axis not in constant]
    rows = [
        (
            " ".join(row[axis] for axis in axes),
            (f"{row['a']} : {row['a_star']} :: " if row["a"] else "")
            + f"{row['b']} : {row['expected']}",
            f"lacks {row['missing']}" if row["missing"] else row["predicted"],
            row["expected_rank"],
            row["outcome"].replace("_", " "),
        )
        for row in table.records()
    ]
    columns = ["where", "question : expected", "predicted", "rank", "outcome"]
    notes = ["The rank is that of the expected word.", *table.notes] if rows else []
    return trimmed(Table(columns, rows, table.title, notes), [] if axes else ["where"])


def words(table: Table, constant: Collection[str]) -> Table:
    shown = "model", "task", "classifier", "features", "word", "label", "predicted", "score"
    return trimmed(table, [*constant, *(c for c in table.columns if c not in shown)])
