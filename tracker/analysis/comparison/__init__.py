"""`tracker compare`: is this model, or this method, really better?"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import pandas as pd

from tracker.analysis.comparison.frames import Comparison, compare_runs
from tracker.analysis.comparison.paired import PairedComparison
from tracker.analysis.comparison.replicates import row_names
from tracker.analysis.comparison.tables import tables
from tracker.analysis.comparison.wide import wide_results
from tracker.analysis.selection import FinishedRun, revision_notes, select_runs, with_categories
from tracker.errors import TrackerError
from tracker.storage.workspace import Workspace
from tracker.table import Results, Table
from tracker.text.names import validate_choices

__all__ = ["Comparison", "PairedComparison", "compare", "compare_runs"]

ROWS_AT_ONCE = 10_000  # as Python's objects, which take much more room
COLUMNS = [
    *("kind", "dataset", "revision", "category", "model", "method", "versus_model"),
    *("versus_method", "measure", "value", "low", "high", "p", "p_holm", "significant"),
    *("scored", "coverage", "vocabulary", "in_mean", "run_id"),
    *("level", "category_group", "is_baseline", "model_group", "step", "replicates", "sd"),
]


def compare(
    workspace: Workspace,
    models: Sequence[str] = (),
    *,
    kind: str | None = None,
    datasets: Sequence[str] = (),
    methods: Sequence[str] = (),
    categories: Sequence[str] = (),
    across: str | None = None,
    baseline: str | None = None,
    own: bool = False,
    detail: bool = False,
    wide: bool = False,
) -> Results:
    """Scores with 95% intervals, and their paired differences, on the words that all models have.

    `across` is `models`, or `methods` (and classifiers), which is the default for a single model.
    Every run is set against every other, or against the model or method `baseline`. With `own`,
    each is scored on all that it can answer. A row with no `category` is a headline, and one with
    a `versus_model` is a difference. `wide` gives a row for each model instead. A group's name
    stands for its models, and replicates are one row.
    """
    if across:
        validate_choices("axis to compare across", across, ("models", "methods"))
    if baseline and (own or wide):
        raise TrackerError(f"{'--own' if own else '--wide'} takes no --baseline: drop one.")
    runs = select_runs(workspace, models, kind, datasets, methods, baselines=True)
    runs, categories = with_categories(workspace, runs, categories)
    models_on = Counter(dataset for dataset, _ in {(run.dataset, run.model) for run in runs})
    if models and len({run.model for run in runs}) > 1 and max(models_on.values()) == 1:
        raise TrackerError("These models share no dataset: run them on the same one first.")
    comparisons = {}
    for name, same in _by_revision(runs).items():
        kin = [run for run in runs if run.dataset == same[0].dataset]
        axis = across or ("models" if wide or len({*row_names(kin).values()}) > 1 else "methods")
        if not (wide or any(run.method for run in same)):
            axis = "models"
        comparisons[name] = compare_runs(
            workspace, same, axis, categories=categories, baseline=baseline, own=own
        )
    if baseline:
        _check_baseline(baseline, list(comparisons.values()))
    shown = comparisons
    if not (methods or own or detail):
        shown = {name: _with_rivals(each) for name, each in comparisons.items()}
    if wide:
        results = wide_results(shown, detail)
        rows, grids = results.rows, results.grids
    else:
        notes = [f"{name}: {note}" for name, each in comparisons.items() for note in each.notes]
        rows = _rows(list(comparisons.values())).noting(*notes)
        grids = [
            table
            for name, each in shown.items()
            for table in tables(each, name, detail=detail, narrowed=bool(categories))
        ]
    revised = revision_notes(runs)
    return Results(rows.noting(*revised), [*grids[:-1], grids[-1].noting(*revised)])


def _by_revision(runs: list[FinishedRun]) -> dict[str, list[FinishedRun]]:
    """Runs by the name to show for their dataset. Items mean nothing across its revisions."""
    revised, found = {run.dataset for run in runs if run.revision < run.newest}, defaultdict(list)
    for run in runs:
        suffix = f" (revision {run.revision})" if run.dataset in revised else ""
        found[run.dataset + suffix].append(run)
    return found


def _check_baseline(baseline: str, comparisons: list[Comparison]) -> None:
    if not any(each.has_baseline for each in comparisons):
        scores = pd.concat([each.scores for each in comparisons])
        names = scores["name"].mask(scores["is_baseline"], scores["method"])
        validate_choices("compared model or method", baseline, dict.fromkeys(names))


def _with_rivals(found: Comparison) -> Comparison:
    """Without the methods that just one model ran, which would bury the rankings of several."""
    sizes = (
        found.scores[~found.scores["is_baseline"]].groupby("within", sort=False)["name"].nunique()
    )
    alone = sizes.index[sizes == 1]
    if found.across != "models" or len(alone) in (0, len(sizes)):
        return found
    return replace(
        found,
        scores=found.scores[~found.scores["within"].isin(alone)],
        basis={within: text for within, text in found.basis.items() if within not in alone},
        notes=[*found.notes, f"Just one model ran {', '.join(alone)}: --detail adds those."],
    )


def _rows(comparisons: list[Comparison]) -> Table:
    """The headlines with their differences, then the parts with theirs. Made only when read."""
    columns = [*COLUMNS, *dict.fromkeys(name for found in comparisons for name in found.extras)]

    def rows() -> Iterator[Sequence[object]]:
        for found in comparisons:
            run, measure = found.run, found.measure.lower().replace(" ", "_")
            for is_whole, frame in product((True, False), (found.scores, found.differences)):
                own = frame[(frame["level"] == "dataset") == is_whole]
                own = own.assign(kind=run.kind, dataset=run.dataset, revision=run.revision)
                own = own.assign(measure=measure).reindex(columns=columns)
                for start in range(0, len(own), ROWS_AT_ONCE):
                    yield from Table.of(own[start : start + ROWS_AT_ONCE]).rows

    return Table(columns, rows())
