"""The scores of given runs: one row a score for programs, and grids of them for people."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Double, Select, func, select

from tracker.analysis.remarks import NEEDS_FORMS, category_label, leak_notes
from tracker.storage.database import Database
from tracker.storage.tables import Dataset, Run, StoredModel
from tracker.table import Table
from tracker.tasks.analogies.results import HEADLINE_PAIRS, RATES, CategoryScore, headline
from tracker.tasks.analogies.tables import AnalogyResult, AnalogyRun, StoredCategory
from tracker.tasks.probing.tables import ClassificationRun
from tracker.tasks.similarity.tables import SimilarityRun

METHODS_A_GRID = 5  # what fits 80 columns beside the titles and the coverage


def analogy_scores(db: Database, run_ids: Sequence[int]) -> Table:
    """One row for each run and category."""
    s, c = AnalogyResult, StoredCategory
    query = (
        _of_runs(run_ids, "suite")
        .join(AnalogyRun, AnalogyRun.run_id == Run.id)
        .join(s, s.run_id == Run.id)
        .join(c, c.id == s.category_id)
        .add_columns(c.name.label("category"), c.title, AnalogyRun.method)
        .add_columns(s.questions, s.answerable, s.correct, *(getattr(s, rate) for rate in RATES))
        .add_columns(_share(s.answerable, s.questions), s.in_mean, c.needs_forms)
    )
    return _in_order(db.table(query.order_by(c.position)), run_ids)


def classification_scores(db: Database, run_ids: Sequence[int]) -> Table:
    """One row a run."""
    columns = [c for c in ClassificationRun.__table__.c if c.name not in ("run_id", "parameters")]
    query = _of_runs(run_ids, "task").join(ClassificationRun).add_columns(*columns)
    return _in_order(db.table(query), run_ids)


def similarity_scores(db: Database, run_ids: Sequence[int]) -> Table:
    """One row a run."""
    s = SimilarityRun
    query = _of_runs(run_ids, "dataset").join(s)
    query = query.add_columns(s.pairs, s.covered, _share(s.covered, s.pairs), s.spearman, s.pearson)
    return _in_order(db.table(query), run_ids)


def made_models(db: Database, run_ids: Sequence[int]) -> Table:
    """One row for each run that made a model."""
    m = StoredModel
    query = select(Run.id.label("run_id"), m.name, m.words, m.dim, m.has_subwords.label("subwords"))
    return _in_order(
        db.table(query.add_columns(m.origin).join(m).where(Run.id.in_(run_ids))), run_ids
    )


def overall(categories: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """The headline of one run's rows of `analogy_scores`, with its coverage."""
    scores = [CategoryScore(*map(row.__getitem__, CategoryScore._fields)) for row in categories]
    mean: dict[str, Any] = headline(scores)
    return mean | {"coverage": mean["answerable"] / mean["questions"]}


def analogy_grids(scores: Table) -> list[Table]:
    """Accuracy as category x method, for each model and suite."""
    runs: dict[tuple[str, str], dict[str, list[dict[str, Any]]]] = defaultdict(dict)
    for row in scores.records():
        runs[row["model"], row["suite"]].setdefault(row["method"], []).append(row)
    grids = []
    for (model, suite), by_method in runs.items():
        # Methods that were asked the same questions share one column of coverage.
        alike = defaultdict(list)
        for method, rows in by_method.items():
            alike[tuple((row["questions"], row["answerable"]) for row in rows)].append(method)
        groups = [[by_method[method] for method in methods] for methods in alike.values()]
        together = len(by_method) + len(groups) <= METHODS_A_GRID
        parts = [groups] if together else [[group] for group in groups]
        grids += [_analogy_grid(f"{model} on {suite}: accuracy", part) for part in parts]
    return grids


def classification_grids(scores: Table) -> list[Table]:
    """Weighted F1 as task x classifier, beside the baselines on the same words."""
    rows = scores.records()
    for row in rows:
        row["model"] += " +unseen" * row["unseen"]
    axes = [
        a for a in ("task", "model", "features") if a == "task" or len({r[a] for r in rows}) > 1
    ]
    classifiers = list(dict.fromkeys(row["classifier"] for row in rows))
    tasks = list(dict.fromkeys(row["task"] for row in rows))
    lines = defaultdict(list)
    for row in sorted(rows, key=lambda row: tasks.index(row["task"])):
        lines[*(row[axis] for axis in axes), row["words"], row["spelling_f1"]].append(row)
    grid = []
    for (*names, words, spelling), runs in lines.items():
        f1 = {run["classifier"]: run["weighted_f1"] for run in runs}
        baselines = runs[0]["majority_f1"], spelling
        grid.append([*names, *map(f1.get, classifiers), *baselines, words, runs[0]["coverage"]])
    fixed = ", ".join(rows[0][axis] for axis in ("model", "features") if axis not in axes)
    return [
        Table(
            [*axes, *classifiers, "majority", "spelling", "words", "coverage"],
            grid,
            f"{fixed}: weighted F1, out of fold",
            ["Baselines on the same words: the majority class, and a linear SVM on spelling."],
        )
    ]


def _analogy_grid(title: str, groups: list[list[list[dict[str, Any]]]]) -> Table:
    """Groups of runs with one coverage, each run as its categories' rows."""
    first = groups[0][0]
    names = [
        category_label(row["category"], row["title"]) + "*" * row["needs_forms"] for row in first
    ]
    header, columns, counts = ["category"], [[*names, "mean"]], set()
    for group in groups:
        for rows in group:
            mean = overall(rows)
            header.append(rows[0]["method"])
            columns.append([row["accuracy"] for row in (*rows, mean)])
            counts.add(mean["categories"])
        header.append("coverage")
        columns.append([row["coverage"] for row in (*rows, mean)])
    notes = leak_notes(header)
    counted = f"The mean is over {' or '.join(map(str, sorted(counts)))} of {len(first)} categories"
    if min(counts) < len(first):
        counted += f": those with at least {HEADLINE_PAIRS}, or all, of their pairs answerable"
    notes.append(f"{counted}. Its coverage is of all questions.")
    if any(row["needs_forms"] for row in first):
        notes.append(f"* {NEEDS_FORMS}")
    return Table(header, list(zip(*columns, strict=True)), title, notes)


def _of_runs(run_ids: Sequence[int], dataset: str) -> Select[*tuple[Any, ...]]:
    return (
        select(Run.id.label("run_id"), StoredModel.name.label("model"), Dataset.name.label(dataset))
        .select_from(Run)
        .join(StoredModel)
        .join(Dataset)
        .where(Run.id.in_(run_ids))
    )


def _share(part: Any, whole: Any) -> Any:
    return (part.cast(Double) / func.nullif(whole, 0, type_=Double)).label("coverage")


def _in_order(table: Table, run_ids: Sequence[int]) -> Table:
    place = {run_id: i for i, run_id in enumerate(run_ids)}
    return Table(table.columns, sorted(table.rows, key=lambda row: place[row[0]]))
