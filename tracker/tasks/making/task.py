"""What the runs that make a model share."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, Row, select, update

from tracker.storage.database import Database
from tracker.storage.model_files import is_whole
from tracker.storage.models import check_new_name, name_taken, register, stored_model
from tracker.storage.tables import Run, StoredModel
from tracker.storage.workspace import Workspace
from tracker.table import Table
from tracker.task import Metrics, ModelTask, Record, Shapes
from tracker.tasks.making.building import BuiltModel
from tracker.text.formats import csv_file

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, kw_only=True)
class MakeModel(ModelTask):
    """The model gets its name only with the run's result, so there is never half of one."""

    shown = ("words", "dim", "seconds")

    @property
    @abstractmethod
    def origin(self) -> str:
        """How the model was made, as `models list` shows it."""

    @abstractmethod
    def repair(self, workspace: Workspace) -> None:
        """Deal with damaged files of the model that this task made."""

    def check(self, workspace: Workspace, shapes: Shapes) -> None:
        check_new_name(self.name)
        super().check(workspace, shapes)
        if (maker := self._maker(workspace)) and not (
            maker.kind == self.kind and type(self)(**maker.spec)._recipe() == self._recipe()
        ):
            raise name_taken(self.name)

    def claim_name(self, workspace: Workspace) -> None:
        """Refuse a name that is taken, and see that a model made before is still whole."""
        if maker := self._maker(workspace):
            if maker.identity != self.identity():
                raise name_taken(self.name)
            if (model := stored_model(workspace, self.name)) and not is_whole(workspace, model):
                self.repair(workspace)

    def save(
        self, workspace: Workspace, connection: Connection, run: Row[Any], result: BuiltModel
    ) -> Metrics:
        model_id = register(
            workspace, connection, self.name, result.folder, result.summary, self.origin, {}
        )
        connection.execute(update(Run).filter_by(id=run.id).values(model_id=model_id))
        for note in result.notes:
            workspace.observer.note(note)
        return {"words": result.summary.words, "dim": result.summary.dim, **result.facts}

    def params(self, workspace: Workspace) -> dict[str, object]:
        params = super().params(workspace)
        return {"model": params.pop("name"), **params}

    def record(self, workspace: Workspace, run: Row[Any]) -> Record:
        model = csv_file(Table.of(self.results(workspace.db, [run.id])))
        return Record(super().record(workspace, run).metrics, {"model.csv": model})

    @classmethod
    def results(cls, db: Database, run_ids: Sequence[int]) -> "pd.DataFrame":
        """One row for each model made."""
        m = StoredModel
        columns = m.name, m.words, m.dim, m.has_subwords.label("subwords"), m.origin
        query = select(Run.id.label("run_id"), *columns).join(m).where(Run.id.in_(run_ids))
        return db.table(query).frame()

    def _recipe(self) -> dict[str, Any]:
        return {k: v for k, v in self.identity_fields().items() if k in self.options()}

    def _maker(self, workspace: Workspace) -> Row[Any] | None:
        """If the name is taken, the run that made that model: all NULL if none did."""
        made_it = (Run.model_id == StoredModel.id) & Run.dataset_id.is_(None)
        query = select(Run.kind, Run.spec, Run.identity).select_from(StoredModel)
        query = query.outerjoin(Run, made_it).where(StoredModel.name == self.name)
        return next(iter(workspace.db.peek(query)), None)
