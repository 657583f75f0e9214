"""Choosing the runs that `compare` and `failures` read."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import column, func, select, table
from sqlalchemy.orm import aliased

from tracker.errors import TrackerError
from tracker.storage.database import Database
from tracker.storage.tables import Dataset, StoredModel
from tracker.tasks.analogies.methods import METHODS
from tracker.tasks.analogies.tables import AnalogyRun, StoredCategory
from tracker.tasks.probing.settings import CLASSIFIERS
from tracker.tasks.probing.tables import ClassificationRun
from tracker.text.names import validate_choices

KINDS = ("analogies", "classify", "similarity")


class FinishedRun(NamedTuple):
    """A finished evaluation."""

    run_id: int
    kind: str
    model: str
    vocabulary: int
    dataset: str
    dataset_id: int
    revision: int
    newest: int  # the dataset's latest revision, run or not
    method: str  # or classifier; empty for similarity
    features: str | None
    unseen: bool | None

    @property
    def variant(self) -> str:
        """The method, or the classifier with what sets it apart: `svm+spelling+unseen`."""
        features = self.features if self.features != "vectors" else None
        return "+".join(filter(None, [self.method, features, "unseen" * bool(self.unseen)]))


def current_runs(db: Database) -> list[FinishedRun]:
    """By kind, dataset, method and model."""
    methods = ["", *METHODS, *CLASSIFIERS]
    return sorted(
        _entrants(db, "current_runs"),
        key=lambda run: (KINDS.index(run.kind), run.dataset_id, methods.index(run.method)),
    )


def finished_run(db: Database, run_id: int) -> FinishedRun:
    """Current or superseded."""
    return _entrants(db, "finished_runs", run_id=run_id)[0]


def _entrants(db: Database, view: str, **filters: int) -> list[FinishedRun]:
    names = "run_id", "kind", "model", "model_id", "dataset", "dataset_id"
    r, c, revised = table(view, *map(column, names)).c, ClassificationRun, aliased(Dataset)
    newest = select(func.max(revised.revision)).where(revised.name == r.dataset)
    query = (
        select(r.run_id, r.kind, r.model, StoredModel.words, r.dataset, r.dataset_id)
        .filter_by(**filters)
        .add_columns(Dataset.revision, newest.scalar_subquery())
        .add_columns(func.coalesce(AnalogyRun.method, c.classifier, ""), c.features, c.unseen)
        .join(StoredModel, StoredModel.id == r.model_id)
        .join(Dataset, Dataset.id == r.dataset_id)
        .outerjoin(AnalogyRun, AnalogyRun.run_id == r.run_id)
        .outerjoin(c, c.run_id == r.run_id)
        .order_by(r.model_id)
    )
    return list(map(FinishedRun._make, db.rows(query)))


def narrow(
    db: Database,
    runs: list[FinishedRun],
    models: Sequence[str],
    kind: str | None = None,
    datasets: Sequence[str] = (),
    methods: Sequence[str] = (),
    categories: Sequence[str] = (),
) -> list[FinishedRun]:
    """The runs that pass every filter given. A name that selects nothing is a mistake."""
    if kind:
        validate_choices("kind of run", kind, KINDS)
        runs = [run for run in runs if run.kind == kind]
    if not runs:
        raise TrackerError(
            f"No {kind or 'evaluation'} run has finished: "
            f"start with `tracker run {kind or 'analogies'} --all`."
        )
    if datasets:
        datasets = _among("dataset", datasets, [run.dataset for run in runs])
        runs = [run for run in runs if run.dataset in datasets]
    if categories:
        of_runs = StoredCategory.dataset_id.in_({run.dataset_id for run in runs})
        stored = db.rows(select(StoredCategory).where(of_runs).order_by(StoredCategory.id))
        categories = _among("category", categories, [category.name for category in stored])
        holders = {category.dataset_id for category in stored if category.name in categories}
        runs = [run for run in runs if run.dataset_id in holders]
    if methods:
        known = [name for run in runs for name in (run.method, run.variant) if name]
        methods = _among("method or classifier", methods, known)
        runs = [run for run in runs if run.method in methods or run.variant in methods]
    if models:
        models = _among("model", models, [run.model for run in runs])
        runs = [run for run in runs if run.model in models]
    return runs


def revision_notes(runs: Sequence[FinishedRun]) -> list[str]:
    """A note for each dataset that was revised after some of these runs."""
    stale = defaultdict(list)
    for run in runs:
        if run.revision < run.newest:
            stale[run.dataset, run.newest].append(str(run.run_id))
    return [
        f"{dataset} is now at revision {newest}, and different revisions are never compared. Ask "
        f"again for the runs on earlier ones: {', '.join(run_ids)}."
        for (dataset, newest), run_ids in stale.items()
    ]


def listed(names: Sequence[str]) -> list[str]:
    """Several names, or one given alone."""
    return [names] if isinstance(names, str) else list(names)


def _among(what: str, names: Sequence[str], known: list[str]) -> list[str]:
    return validate_choices(what, names, dict.fromkeys(known), "with such results")
