"""Bringing another database's finished runs, datasets and models into this one."""

import re
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote
from uuid import uuid4

from sqlalchemy import Connection, Row, delete, func, select, update
from sqlalchemy.exc import DBAPIError

from tracker.errors import TrackerError
from tracker.redaction import one_line
from tracker.storage.copying import RowCopier
from tracker.storage.database import Database
from tracker.storage.datasets import set_up
from tracker.storage.model_files import is_whole
from tracker.storage.models import BUILTIN
from tracker.storage.postgres import advisory_lock
from tracker.storage.store import Store
from tracker.storage.tables import Dataset, RemovedRun, Run, StoredModel, StudyRun
from tracker.storage.workspace import Workspace
from tracker.table import Table
from tracker.task import Evaluation, ModelTask
from tracker.text.names import check_name
from tracker.tracking.mirror.background import Mirror
from tracker.tracking.queue import name_columns
from tracker.wording import counted


def merge(
    workspace: Workspace, source: str | Path, *, prefix: str = "", store: str | Path | None = None
) -> Table:
    """Add what another folder or database has and this one lacks: all of it, or nothing.

    `prefix` goes before the names of new models, their groups, and datasets whose name is taken.
    `store` is the source's store, if it is not beside its database.
    """
    if prefix:
        check_name(prefix)
    theirs, their_store = _locate(workspace, str(source), store)
    with workspace.store.scratch() as scratch, workspace.observer.task(f"Merging {theirs}"):
        set_up(workspace)
        with workspace.db.write() as target, theirs.snapshot() as origin:
            for topic in ("enqueue", "models", "datasets"):
                advisory_lock(target, topic)
            merger = _Merger(workspace, origin, target, prefix)
            try:
                merger.add_rows()
                merger.add_files(their_store, scratch)
            except DBAPIError as error:
                raise TrackerError(f"Nothing was merged: {one_line(error)}") from None
    with Mirror(workspace):
        return merger.summary()


def _locate(workspace: Workspace, source: str, store: str | Path | None) -> tuple[Database, Store]:
    if "://" not in source:
        path = Path(source).expanduser().resolve()
        file = path / "tracker.db" if path.is_dir() else path
        db = Database(f"sqlite:///{quote(str(file))}", Path(), workspace.store, read_only=True)
    else:
        db = Database(source, Path.cwd(), workspace.store, read_only=True)
    if not db.exists():
        raise TrackerError(f"There is no tracker database at {db}.")
    if str(db) == str(workspace.db):
        raise TrackerError(f"{db} is the database that would be merged into: name another.")
    if store and not Path(store).is_dir():
        raise TrackerError(f"There is no store at {store}.")
    beside = db.file.with_name("tracker-store") if db.file else workspace.store.root
    return db, Store(Path(store or beside))


class _Merger:
    """Decides what each of the source's models, datasets and runs is here, and adds the new."""

    def __init__(
        self, workspace: Workspace, source: Connection, target: Connection, prefix: str
    ) -> None:
        self.workspace, self.source, self.target, self.prefix = workspace, source, target, prefix
        self.copier = RowCopier(source, target)
        self.models = source.execute(select(StoredModel).order_by(StoredModel.id)).all()
        finished = select(Run).filter_by(status="finished").order_by(Run.id)
        self.runs = source.execute(finished).all()
        self.names: dict[str, str] = {}  # of the source's models and groups, here
        self.datasets: dict[int, Row[Any]] = {}  # the source's, here
        self.tokens: dict[str, str] = {}  # of the source's runs, here
        self.notes: list[str] = []
        # They become paths in the stores.
        keys = [*(model.digest for model in self.models), *(run.token for run in self.runs)]
        if not all(re.fullmatch("[0-9a-f]+", key) for key in keys):
            raise TrackerError(
                "The source is damaged: a model's digest or a run's token is no hash."
            )

    def add_rows(self) -> None:
        self._add_models()
        self._add_datasets()
        self._add_runs()
        self.copier.copy_dependents()

    def add_files(self, theirs: Store, scratch: Path) -> None:
        """Last, so that little can fail once the store has changed."""
        ours, owner = self.workspace.store, self.workspace.db.owner
        missing = []
        for model in self.models:
            if not model.has_vectors:
                continue
            if not is_whole(self.workspace, model):
                if not is_whole(replace(self.workspace, store=theirs), model):
                    missing.append(self.names[model.name])
                    continue
                (copy := scratch / model.digest).mkdir()
                for file in filter(Path.is_file, theirs.model(model.digest).iterdir()):
                    shutil.copyfile(file, copy / file.name)
                ours.put_model(copy, model.digest)
            owner.hold(ours.model(model.digest))
            this = update(StoredModel).filter_by(name=self.names[model.name])
            self.target.execute(this.values(has_vectors=True))
        for their_token, token in self.tokens.items():
            for file in (theirs.classifier(their_token), ours.classifier(their_token)):
                if file.exists() and not ours.classifier(token).exists():
                    owner.put_classifier(shutil.copyfile(file, scratch / "classifier"), token)
            if ours.classifier(token).exists():  # as in a store that both databases use
                owner.hold(ours.classifier(token))
        if missing:
            self.notes.append(
                f"No vectors were found for {counted(len(missing), 'model')}, such as "
                f"{missing[0]}: the results are here, and --store names where the vectors are."
            )

    def summary(self) -> Table:
        ids, added = self.copier.ids, self.copier.added
        rows = [
            [table, len(added[table]), len(ids[table]) - len(added[table])]
            for table in ("models", "datasets", "runs")
        ]
        return Table(["what", "added", "already_here"], rows, notes=self.notes)

    def _add_models(self) -> None:
        """A model is here already if one of its name has the same vectors."""
        ours = {model.name: model for model in self.target.execute(select(StoredModel))}
        digests = {name: model.digest for name, model in ours.items()}
        groups = {model.model_group for model in ours.values()}
        new, shared_groups = [], set()
        for model in self.models:
            is_builtin = model.name == BUILTIN and BUILTIN not in ours
            keeps_name = is_builtin or digests.get(model.name) == model.digest
            name = self.names[model.name] = model.name if keeps_name else self.prefix + model.name
            for group in filter(None, [model.model_group, model.params.get("sweep")]):
                self.names.setdefault(group, f"{self.prefix}{group}")  # `sweep` may be a number
            if digests.get(name) == model.digest:
                self.copier.ids["models"][model.id] = ours[name].id
                shared_groups.add((model.model_group, ours[name].model_group))
            else:
                new.append(model)
        for model in new:
            name, group = self.names[model.name], self.names.get(model.model_group)
            if name in ours or name in groups:
                raise self._clash("model or group", name)
            if group and (model.model_group, group) not in shared_groups:
                members = [each for each in ours.values() if each.model_group == group]
                if group in ours or (members and not _is_replicate(model, members)):
                    raise self._clash("model or group", group)
            check_name(name)
            changes = {"name": name, "model_group": group, "made_by": None, "has_vectors": False}
            if self.prefix and (sweep := model.params.get("sweep")):
                changes["params"] = model.params | {"sweep": self.names[sweep]}
            self.copier.add(StoredModel, model, changes)

    def _add_datasets(self) -> None:
        """A revision is here already if any dataset has the same content, whatever its name."""
        ours = self.target.execute(select(Dataset).order_by(Dataset.id)).all()
        latest = {dataset.name: dataset for dataset in ours}
        theirs = self.source.execute(select(Dataset).order_by(Dataset.id)).all()
        needed = {run.dataset_id for run in self.runs}
        needed |= {dataset.id for dataset in {each.name: each for each in theirs}.values()}
        earlier: set[tuple[str, int]] = set()  # the source's names, with their revisions here
        for dataset in theirs:
            names = dataset.name, self.prefix + dataset.name
            equal = [d for d in ours if (d.kind, d.digest) == (dataset.kind, dataset.digest)]
            # A new revision may follow only one that it follows in the source too.
            free = [n for n in names if n not in latest or (dataset.name, latest[n].id) in earlier]
            if equal:
                here = max(
                    equal, key=lambda d: (d.name in names, d.revision == dataset.revision, d.id)
                )
                self.copier.ids["datasets"][dataset.id] = here.id
            elif free:
                revision = latest[free[0]].revision + 1 if free[0] in latest else 1
                here = self.copier.add(Dataset, dataset, {"name": free[0], "revision": revision})
                latest[here.name] = here
                # If the source went back to an earlier content, that must become the latest again.
                ours = [each for each in ours if each.name != here.name]
            elif dataset.id in needed:
                raise self._clash("dataset", names[1])
            else:
                continue
            self.datasets[dataset.id] = here
            earlier.add((dataset.name, here.id))

    def _add_runs(self) -> None:
        """They count as asked for now, unless a run here has a newer algorithm or revision."""
        last_request = self.target.scalar(select(func.max(Run.request))) or 0
        if unknown := {run.kind for run in self.runs} - set(self.workspace.tasks):
            raise TrackerError(
                f"The source has runs of kind {min(unknown)!r}: merge from Python, with that task."
            )
        used_tokens = set(self.target.scalars(select(Run.token).union(select(RemovedRun.token))))
        for run in self.runs:
            columns = self._columns(run)
            found = self.target.execute(select(Run).filter_by(identity=columns["identity"])).first()
            if found and found.status == "finished":
                self.copier.ids["runs"][run.id] = found.id
                self.tokens[run.token] = found.token
                continue
            newer = select(Run.id).filter_by(
                configuration=columns["configuration"], status="finished"
            )
            newer = newer.where(Run.request <= last_request).where(
                (Run.version > run.version) | (Run.dataset_id > (columns["dataset_id"] or 0))
            )
            columns["request"] = 0 if self.target.scalar(newer) else last_request + run.request
            if found:
                columns |= self._finish_in_place(found, run)
            elif run.token in used_tokens:
                columns["token"] = uuid4().hex
            self.tokens[run.token] = self.copier.add(Run, run, columns).token
        for model in self.models:
            if model.id in self.copier.added["models"]:
                made_by = self.copier.ids["runs"].get(model.made_by)
                this = update(StoredModel).filter_by(name=self.names[model.name])
                self.target.execute(this.values(made_by=made_by))

    def _finish_in_place(self, unfinished: Row[Any], run: Row[Any]) -> dict[str, Any]:
        """The columns that a run of ours keeps when it gets the result of theirs."""
        coming = self.source.scalars(select(StudyRun.study).filter_by(run_id=run.id)).all()
        memberships = delete(StudyRun).filter_by(run_id=unfinished.id)
        self.target.execute(memberships.where(StudyRun.study.in_(coming)))
        return {
            "id": unfinished.id,
            "token": unfinished.token,
            "attempt": unfinished.attempt + 1,  # fences its worker
            "tags": sorted({*unfinished.tags, *run.tags}),
            "note": unfinished.note or run.note,
        }

    def _columns(self, run: Row[Any]) -> dict[str, Any]:
        """Those of a run's columns that depend on the database that it is in."""
        task = self.workspace.task_of(run).renamed(self.names)
        dataset = self.datasets.get(run.dataset_id)
        if dataset and isinstance(task, Evaluation):
            task = replace(task, dataset=dataset.name, revision=dataset.revision)
        if isinstance(task, ModelTask):
            # The names of the models that it made begin with its own, which need not be a group's.
            made = next((model.name for model in self.models if model.id == run.model_id), "")
            task = replace(
                task,
                name=self.names.get(made, "").removesuffix(made) + run.spec["name"],
                group=task.group and self.names.get(task.group, task.group),
                sweep=task.sweep and self.names.get(task.sweep, task.sweep),
            )
        return name_columns(task, run.version) | {
            "model_id": self.copier.ids["models"].get(run.model_id),
            "dataset_id": dataset and dataset.id,
            "mirrored": None,
        }

    def _clash(self, what: str, name: str) -> TrackerError:
        remedy = "another" if self.prefix else "a"
        return TrackerError(
            f"A different {what} is already named {name!r}: give the source's names {remedy} "
            "--prefix. Nothing was merged."
        )


def _is_replicate(model: Row[Any], others: list[Row[Any]]) -> bool:
    """Whether a model records a seed, and apart from that the same params as one of the others.

    A group's models are averaged, so having a group of the same name is not enough to join it.
    """
    seedless = [other.params | {"seed": None} for other in others]
    return "seed" in model.params and model.params | {"seed": None} in seedless
