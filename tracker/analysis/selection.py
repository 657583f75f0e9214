"""Choosing the runs that `compare`, `failures` and the report read."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Select, column, func, select, table
from sqlalchemy.orm import aliased

from tracker.errors import TrackerError
from tracker.storage.database import Database
from tracker.storage.models import expand_groups, model_groups
from tracker.storage.tables import RANKED_APART, Dataset, Run, StoredModel
from tracker.storage.workspace import Workspace
from tracker.text.names import validate_choices

_CURRENT = Run.id.in_(select(table("current_runs", column("run_id"))))


@dataclass(frozen=True)
class FinishedRun:
    """A finished evaluation, as it was stored: reading it needs none of the code that made it."""

    run_id: int
    kind: str
    model: str
    model_digest: str
    vocabulary: int
    vocabulary_digest: str | None
    group: str | None
    step: int | None
    dataset: str
    dataset_id: int
    revision: int
    newest: int  # the dataset's latest revision, run or not
    method: str  # or classifier, such as `svm+spelling`; empty for a task with one method
    traits: Mapping[str, bool] = field(hash=False)
    replicates: int = 1  # more where it stands for the mean of several

    @property
    def leaks(self) -> bool:
        return self.traits.get("leaks", False)

    @property
    def ranked_apart(self) -> bool:
        """Whether its score says too little about the vectors to be ranked among other methods'."""
        return any(map(self.traits.get, RANKED_APART))

    @property
    def is_baseline(self) -> bool:
        """Whether its method does without the model's vectors."""
        return self.traits.get("baseline", False)


def select_runs(
    workspace: Workspace,
    models: Sequence[str] = (),
    kind: str | None = None,
    datasets: Sequence[str] = (),
    methods: Sequence[str] = (),
    *,
    baselines: bool = False,
) -> list[FinishedRun]:
    """The current runs that pass every filter given, by kind, dataset, method and model.

    A name that selects nothing is a mistake. With `baselines`, `methods` never leaves those out.
    A group's name stands for those of its models that have such runs.
    """
    db, kinds = workspace.db, list(workspace.evaluations)
    if kind:
        kinds = validate_choices("kind of run", kind, kinds)
    query = _query().where(_CURRENT, Run.kind.in_(kinds))
    if not db.rows(query.limit(1)):
        raise TrackerError(
            f"No {kind or 'evaluation'} run has finished: "
            f"start with `tracker run {kinds[0]} --all`."
        )
    for what, names, name, groups in (
        ("dataset", datasets, Dataset.name, {}),
        ("method or classifier", methods, Run.method, {}),
        ("model", models, StoredModel.name, model_groups(workspace) if models else {}),
    ):
        if names:
            known = query.with_only_columns(name).where(name != "").group_by(name)
            known = known.order_by(None).order_by(func.min(Run.id))
            choices = dict.fromkeys(choice for (choice,) in db.rows(known))
            choices |= {group: None for group, own in groups.items() if choices.keys() & own}
            names = validate_choices(what, names, choices, "with such results")
            query = query.where(name.in_(expand_groups(names, groups)))
    runs = [FinishedRun(*row) for row in db.rows(query)]
    if baselines and methods:
        runs += _other_baselines(db, runs)
    first: dict[str, int] = {}
    for run in sorted(runs, key=lambda run: run.run_id):
        first.setdefault(run.method, run.run_id)
    return sorted(runs, key=lambda run: (kinds.index(run.kind), run.dataset_id, first[run.method]))


def finished_run(db: Database, run_id: int) -> FinishedRun:
    """Current or superseded."""
    return FinishedRun(*db.rows(_query().where(Run.id == run_id))[0])


def with_categories(
    workspace: Workspace, runs: list[FinishedRun], names: Sequence[str]
) -> tuple[list[FinishedRun], list[str]]:
    """The runs on datasets that have these categories or groups, and the names, each once."""
    if not names:
        return runs, []
    groups = {
        dataset_id: workspace.evaluations[run.kind].category_groups(workspace.db, dataset_id)
        for dataset_id, run in {run.dataset_id: run for run in runs}.items()
    }
    known = [group for each in groups.values() for group in each.values() if group]
    known += [category for each in groups.values() for category in each]
    names = validate_choices("category", names, dict.fromkeys(known), "with such results")
    holders = {number for number, each in groups.items() if {*each, *each.values()} & {*names}}
    return [run for run in runs if run.dataset_id in holders], names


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


def _other_baselines(db: Database, runs: list[FinishedRun]) -> list[FinishedRun]:
    """The current baseline runs of these runs' models and datasets that are not among them."""
    query = _query().where(
        _CURRENT,
        Run.dataset_id.in_({run.dataset_id for run in runs}),
        Run.method.not_in({run.method for run in runs}),
        Run.traits["baseline"].as_boolean(),
    )
    subjects = {(run.model, run.dataset_id) for run in runs}
    found = (FinishedRun(*row) for row in db.rows(query))
    return [run for run in found if (run.model, run.dataset_id) in subjects]


def _query() -> Select[*tuple[Any, ...]]:
    """The fields of `FinishedRun`."""
    revised, model = aliased(Dataset), StoredModel
    newest = select(func.max(revised.revision)).where(revised.name == Dataset.name)
    return (
        select(Run.id, Run.kind, model.name, model.digest, model.words)
        .add_columns(model.vocabulary_digest, model.model_group, model.step)
        .add_columns(Dataset.name, Dataset.id, Dataset.revision, newest.scalar_subquery())
        .add_columns(Run.method, Run.traits)
        .select_from(Run)
        .join(model, model.id == Run.model_id)
        .join(Dataset, Dataset.id == Run.dataset_id)
        .order_by(model.id)
    )
