"""What the runs that make a model share."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import mkdtemp
from typing import TYPE_CHECKING, Any, NamedTuple

from sqlalchemy import Connection, Row, select, update

from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.storage.database import Database
from tracker.storage.metadata import Metadata
from tracker.storage.model_files import is_whole
from tracker.storage.models import (
    check_new_name,
    name_taken,
    named_like_group,
    named_like_model,
    register,
)
from tracker.storage.tables import Run, StoredModel
from tracker.storage.workspace import Workspace
from tracker.table import Table
from tracker.task import Metrics, ModelTask, Record, Shapes
from tracker.text.formats import csv_file
from tracker.vectors.source import Source
from tracker.vectors.store import Summary, write_model

if TYPE_CHECKING:
    import pandas as pd


class BuiltModel(NamedTuple):
    """A model written in a scratch folder."""

    folder: Path | None  # None if only its record is to be kept
    summary: Summary
    facts: dict[str, int]
    notes: list[str]
    name: str | None = None  # if not the task's own, as where a run makes several
    metadata: Metadata = Metadata()


def build(source: Source, context: ComputeContext, **facts: int) -> BuiltModel:
    folder = Path(mkdtemp(dir=context.scratch), "model")
    return BuiltModel(folder, write_model(source, folder, context), facts, source.notes)


@dataclass(frozen=True, kw_only=True)
class MakeModel(ModelTask):
    """The model gets its name only with the run's result, so there is never half of one."""

    shown = ("words", "dim", "seconds")

    @property
    @abstractmethod
    def origin(self) -> str:
        """How the model was made, as `models list` shows it."""

    def repair(self, workspace: Workspace) -> None:
        """Make a damaged model's files anew, if the task is sure to give the very same vectors."""
        raise TrackerError(
            f"The store's files of {self.name} are damaged: restore them, or use "
            f"`tracker models remove {self.name}` and make it again."
        )

    def model_params(self, connection: Connection) -> dict[str, Any]:
        """What its models record of how they were made."""
        given = {name: self.spec[name] for name in self.options() if name not in ("name", "group")}
        return given | {"sweep": self.sweep}

    def check(self, workspace: Workspace, shapes: Shapes) -> None:
        super().check(workspace, shapes)
        made, groups = self.makes(shapes), list(filter(None, [self.model_group, self.sweep]))
        for name in (self.name, *made, *groups):
            check_new_name(name)
        # Saving would refuse these names too, but only once the work is done.
        for group in groups:
            if group in shapes or group in made:
                raise named_like_model(group)
        taken = select(StoredModel.model_group).where(StoredModel.model_group.in_(made))
        if found := workspace.db.peek(taken.limit(1)):
            raise named_like_group(found[0].model_group)
        for model in self.stored_models(workspace):
            if model.kind != self.kind or type(self)(**model.spec)._recipe() != self._recipe():
                raise name_taken(model.name)

    def claim_names(self, workspace: Workspace) -> None:
        """Refuse a name that is taken, and see that a model made before is still whole."""
        for model in self.stored_models(workspace):
            if model.identity != self.identity():
                raise name_taken(model.name)
            if self.lacks_files(workspace, model):
                self.repair(workspace)

    def lacks_files(self, workspace: Workspace, model: Row[Any]) -> bool:
        return model.has_vectors and not is_whole(workspace, model)

    def save(
        self, workspace: Workspace, connection: Connection, run: Row[Any], result: list[BuiltModel]
    ) -> Metrics:
        params = self.model_params(connection)
        for built in result:
            model_id = register(
                workspace,
                connection,
                built.name or self.name,
                built.folder,
                built.summary,
                self.origin,
                replace(built.metadata, group=self.model_group).over(params),
                made_by=run.id,
            )
            for note in built.notes:
                workspace.observer.note(note)
        connection.execute(update(Run).filter_by(id=run.id).values(model_id=model_id))
        return {"words": built.summary.words, "dim": built.summary.dim, **built.facts}

    def params(self, workspace: Workspace) -> dict[str, object]:
        params = super().params(workspace)
        return {"model": params.pop("name"), **params}

    def record(self, workspace: Workspace, run: Row[Any]) -> Record:
        model = csv_file(Table.of(self.results(workspace.db, [run.id])))
        return Record({}, {"model.csv": model})

    @classmethod
    def results(cls, db: Database, run_ids: Sequence[int]) -> "pd.DataFrame":
        """One row for each model made."""
        m = StoredModel
        columns = m.name, m.words, m.dim, m.has_subwords.label("subwords"), m.origin
        query = select(m.made_by.label("run_id"), *columns).where(m.made_by.in_(run_ids))
        return db.table(query.order_by(m.id)).frame()

    def _recipe(self) -> dict[str, Any]:
        return {k: v for k, v in self.identity_fields().items() if k in self.options()}

    def stored_models(self, workspace: Workspace) -> list[Row[Any]]:
        """The models that have the names it will give, each with the run that made it, if any."""
        m = StoredModel
        query = select(m.name, m.digest, m.has_vectors, Run.kind, Run.spec, Run.identity)
        query = query.outerjoin(Run, Run.id == m.made_by).where(m.name.in_(self.makes({})))
        return workspace.db.peek(query.order_by(m.id))
