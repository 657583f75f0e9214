"""The stored scores of analogy runs, as frames and as the tables that a run prints."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sqlalchemy import select

from tracker.storage.database import Database
from tracker.storage.tables import Dataset, Run, StoredModel
from tracker.table import Table
from tracker.tasks.analogies.results import HEADLINE_PAIRS, RATES
from tracker.tasks.analogies.tables import AnalogyResult, AnalogyRun, StoredCategory

if TYPE_CHECKING:
    import pandas as pd

METHODS_A_TABLE = 5  # what fits 80 columns beside the titles and the coverage
NEEDS_FORMS = "Needs word forms, which a lemmatised model lacks."


def category_scores(db: Database, run_ids: Sequence[int]) -> "pd.DataFrame":
    """One row for each run and category."""
    s, c = AnalogyResult, StoredCategory
    query = (
        select(Run.id.label("run_id"), StoredModel.name.label("model"), Dataset.name.label("suite"))
        .add_columns(c.name.label("category"), c.title, Run.method)
        .add_columns(s.questions, s.answerable, s.correct, *(getattr(s, name) for name in RATES))
        .add_columns(s.in_mean, c.needs_forms, c.category_group)
        .join_from(Run, StoredModel)
        .join(Dataset)
        .join(s, s.run_id == Run.id)
        .join(c, c.id == s.category_id)
    )
    scores = db.table(query.where(Run.id.in_(run_ids)).order_by(Run.id, c.position)).frame()
    return scores.astype(dict.fromkeys(RATES, float))


def accuracy_tables(db: Database, scores: "pd.DataFrame") -> list[Table]:
    """Accuracy as category x method, for each model and suite."""
    query = select(AnalogyRun, Run.traits).join(Run).where(Run.id.in_(set(scores.run_id.tolist())))
    summaries = db.table(query).frame().set_index("run_id")
    summaries["is_baseline"] = [traits.get("baseline", False) for traits in summaries.traits]
    tables = []
    for (model, suite), rows in scores.groupby(["model", "suite"], sort=False):
        # Methods that were asked the same questions share one column of coverage.
        runs = summaries.loc[rows.run_id.unique()].sort_values("is_baseline", kind="stable")
        alike = [group for _, group in runs.groupby(["questions", "answerable"], sort=False)]
        fits = len(runs) + len(alike) <= METHODS_A_TABLE
        for groups in [alike] if fits else [[group] for group in alike]:
            tables.append(_accuracy_table(f"{model} on {suite}: accuracy", rows, groups))
    return tables


def _accuracy_table(title: str, scores: "pd.DataFrame", groups: list["pd.DataFrame"]) -> Table:
    """From the summaries of runs, grouped by their coverage."""
    import pandas as pd

    columns = []
    for runs in groups:
        for run_id, summary in runs.iterrows():
            column = _column(scores[scores.run_id == run_id], summary)
            heading = f"{summary.method} baseline" if summary.is_baseline else summary.method
            columns.append(column.accuracy.rename(heading))
        columns.append(column.coverage)
    runs, categories = pd.concat(groups), scores.category.nunique()
    notes = [
        f"{run.method} leaks: the answer is inside its mean offset, so its accuracy is inflated."
        for _, run in runs.iterrows()
        if run.traits.get("leaks")
    ]
    notes += [
        f"{run.method} is a baseline that uses no vectors: its score is not the model's."
        for _, run in runs.iterrows()
        if run.is_baseline
    ]
    if runs.categories.min() < categories:
        counts = " or ".join(map(str, sorted(runs.categories.unique())))
        notes.append(
            f"The mean is over {counts} of {categories} categories: those with at least "
            f"{HEADLINE_PAIRS}, or all, of their pairs answerable. Coverage counts them all."
        )
    notes.append("Strict accuracy counts unanswerable questions as wrong, in all categories.")
    if scores.needs_forms.any():
        notes.append(f"* {NEEDS_FORMS}")
    return Table.of(pd.concat(columns, axis=1).reset_index(names="category"), title, notes)


def _column(rows: "pd.DataFrame", summary: "pd.Series[float]") -> "pd.DataFrame":
    """One run's accuracy and coverage: by category, by group, and overall."""
    import pandas as pd

    marks = rows.needs_forms.map({True: "*", False: ""})
    categories = rows.set_index((rows.category + " " + rows.title).str.strip() + marks)
    totals = pd.DataFrame(
        {"accuracy": [summary.accuracy, summary.strict_accuracy]}, ["mean", "strict accuracy"]
    ).assign(coverage=[summary.coverage, float("nan")])
    parts = categories, means(rows, ["category_group"]).rename(index="mean of {}".format), totals
    return pd.concat([part[["accuracy", "coverage"]].astype(float) for part in parts])


def means(scores: "pd.DataFrame", by: list[str]) -> "pd.DataFrame":
    """From `category_scores`: the mean accuracy of the categories that count, and the coverage."""
    groups = scores.assign(accuracy=scores.accuracy.where(scores.in_mean)).groupby(by, sort=False)
    coverage = groups.answerable.sum() / groups.questions.sum()
    return groups[["accuracy"]].mean().assign(coverage=coverage)
