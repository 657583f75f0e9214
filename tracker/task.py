"""The protocol of a kind of run. The queue, studies, the mirror and analysis know only this.

A task is a frozen dataclass of options. That one class is the spec stored with a run, the entry in
a study file, and the keyword arguments in Python.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeAlias

from sqlalchemy import Connection, Row, Select, select

from tracker.compute import ComputeContext
from tracker.hashing import content_hash
from tracker.plugins import Plugin, find_plugin
from tracker.storage.database import Database
from tracker.storage.datasets import DatasetKind, dataset_names, load_dataset, ready_dataset
from tracker.storage.model_files import load_model, ready_model
from tracker.storage.models import Groups, expand_groups, require_model
from tracker.storage.tables import IN_MEMORY, Dataset, Run, RunMetric, StoredModel
from tracker.storage.workspace import Workspace
from tracker.table import Table
from tracker.text.names import validate_choices
from tracker.vectors.model import Vectors

if TYPE_CHECKING:
    import pandas as pd

    from tracker.analysis.comparison import PairedComparison
    from tracker.analysis.failures import FailureReader
    from tracker.analysis.report.blocks import Block
    from tracker.analysis.selection import FinishedRun

Metrics: TypeAlias = Mapping[str, float | None]
Computation: TypeAlias = Callable[[ComputeContext], Any]


def resolved(default: Any, *, identity: bool = True) -> Any:
    """A field that tracker fills in, such as a content hash. Users never give it."""
    return field(default=default, metadata={"resolved": True, "identity": identity})


def incidental(default: Any) -> Any:
    """An option that cannot change the result, and so is no part of a run's identity."""
    return field(default=default, metadata={"identity": False})


class ModelShape(NamedTuple):
    """What options are checked against, before a model is opened or even made."""

    words: int  # at most
    dim: int
    has_output: bool
    has_subwords: bool


# Every model that is stored or planned. None where its shape cannot be foreseen.
Shapes: TypeAlias = Mapping[str, ModelShape | None]


@dataclass(frozen=True)
class Record:
    """What MLflow shows of a finished run besides its main metrics."""

    metrics: dict[str, float | None]
    artifacts: dict[str, bytes | Path] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Task(ABC):
    """All that decides a run's result, as plain JSON values.

    A task is validated, resolved and queued. A worker then prepares it, has it computed and saves
    the result.
    """

    kind: ClassVar[str]
    libraries: ClassVar[tuple[str, ...]] = ()  # whose versions the run records
    shown: ClassVar[tuple[str, ...]]  # the metrics in MLflow's table, sorted by the first
    live: ClassVar[bool] = False  # long enough for MLflow to show it while it runs

    @classmethod
    def options(cls) -> list[str]:
        """The fields that users give."""
        return [each.name for each in fields(cls) if not each.metadata.get("resolved")]

    @property
    def spec(self) -> dict[str, Any]:
        return dict(_as_json({each.name: getattr(self, each.name) for each in fields(self)}))

    @property
    def version(self) -> int:
        """Raise it when the same options, or a changed default, would give another result."""
        return 1

    def identity(self, version: int | None = None) -> str:
        """A hash that is the same for runs with the same result, which is how runs are reused."""
        return content_hash([self.kind, version or self.version, self.identity_fields()])

    def identity_fields(self) -> dict[str, Any]:
        """Options at their default are left out, so that a new option keeps old runs in use."""
        defaults = _as_json({f.name: f.default for f in fields(self) if f.default is not MISSING})
        ignored = {f.name for f in fields(self) if not f.metadata.get("identity", True)}
        return {
            name: value
            for name, value in self.spec.items()
            if name not in ignored and value != defaults.get(name, MISSING)
        }

    @property
    @abstractmethod
    def configuration(self) -> tuple[str, ...]:
        """What was run on what. The views show the run of it that was last asked for."""

    @property
    def title(self) -> str:
        return " · ".join(self.configuration)

    @property
    def method_label(self) -> str:
        """What sets this run apart from others on its model and dataset: `svm+spelling`."""
        return ""

    @property
    def traits(self) -> dict[str, bool]:
        """What a reader must know of the method. Stored, since its code may be gone by then."""
        return {}

    @property
    @abstractmethod
    def models(self) -> list[str]:
        """The models that it reads."""

    @abstractmethod
    def renamed(self, names: Mapping[str, str]) -> Self:
        """The same task, with the new names of some models."""

    def expand(self, groups: Groups) -> Sequence[Self]:
        """The task, or one for each model where it names a group."""
        return [self]

    def links(self) -> dict[str, Select[int]]:
        """The `model_id` and `dataset_id` whose removal takes the run with it."""
        return {}

    def check(self, workspace: Workspace, shapes: Shapes) -> None:
        """Refuse unknown names and impossible options. Nothing may be written."""
        validate_choices("model", self.models, shapes)

    def resolve(self, workspace: Workspace) -> Self:
        """The same task with its `resolved` fields filled in."""
        return self

    @abstractmethod
    def prepare(self, workspace: Workspace) -> Computation:
        """Read the inputs, and give the function that computes the result from them.

        That function is pickled, and may run on another machine. It should import what it needs
        in its body, and write only to its context's scratch folder and to caches.
        """

    @property
    def batch_key(self) -> Hashable:
        """Runs on one model and dataset whose keys are equal, and not None, share their work."""
        return None

    @classmethod
    def prepare_batch(cls, workspace: Workspace, tasks: Sequence[Self]) -> Computation:
        """Like `prepare`, for tasks with one `batch_key`. The function gives a list of results."""
        computations = [task.prepare(workspace) for task in tasks]
        return lambda context: [compute(context) for compute in computations]

    @abstractmethod
    def save(
        self, workspace: Workspace, connection: Connection, run: Row[Any], result: Any
    ) -> Metrics:
        """Store the result, in the transaction that finishes the run. Gives its main metrics."""

    def follow_up(self, workspace: Workspace) -> list[str]:
        """What a command does once the run has finished. Gives a line on each failure."""
        return []

    def params(self, workspace: Workspace) -> dict[str, object]:
        """What makes this run comparable with others in MLflow."""
        return dict(self.spec)

    def record(self, workspace: Workspace, run: Row[Any]) -> Record:
        """Rebuild the finished run's details from the database and the store."""
        return Record({})

    @classmethod
    @abstractmethod
    def results(cls, db: Database, run_ids: Sequence[int]) -> "pd.DataFrame":
        """The results of those of some runs that have finished, with a `run_id` column."""

    @classmethod
    def tables(cls, db: Database, results: "pd.DataFrame") -> list[Table]:
        """`results` laid out for reading."""
        return [Table.of(results)]


@dataclass(frozen=True, kw_only=True)
class ModelTask(Task):
    """A run that makes a model. In a study it is the table `[kind.NAME]`."""

    needs_corpus: ClassVar[bool] = False  # takes a study's `--corpus` if it names none

    name: str
    group: str | None = incidental(None)
    sweep: str | None = resolved(None, identity=False)  # the study's entry that it is one of

    @property
    def configuration(self) -> tuple[str, ...]:
        return (self.name,)

    def renamed(self, names: Mapping[str, str]) -> Self:
        return replace(self, name=names.get(self.name, self.name))

    @property
    @abstractmethod
    def summary(self) -> str:
        """Where the model comes from, for a study's plan: `from navec-news`."""

    def makes(self, shapes: Shapes) -> Shapes:
        """The models that it will make."""
        return {self.name: None}

    def keeps(self) -> list[str]:
        """Those of them whose vectors will be stored."""
        return list(self.makes({}))

    @property
    def model_group(self) -> str | None:
        """The group of the models that it makes."""
        return self.group


class Axis(NamedTuple):
    """A field of an evaluation for which one request may name several values."""

    argument: str  # the plural, as Python and study files name it
    field: str
    default: Sequence[str] = ()  # for datasets, none means all
    everything: Sequence[str] = ()  # the methods that `--all` takes
    builtin: Collection[str] = ()  # any other method is a plug-in
    entry_points: str = ""  # the group that installed plug-ins are in, if the task takes any


@dataclass(frozen=True, kw_only=True)
class Evaluation(Task):
    """A run that scores one model on one revision of one dataset. In a study: `[[kind]]`."""

    dataset_kind: ClassVar[DatasetKind[Any]]
    dataset_axis: ClassVar[Axis] = Axis("datasets", "dataset")
    method_axis: ClassVar[Axis | None] = None

    model: str
    dataset: str
    model_digest: str = resolved("")
    revision: int = resolved(0)
    dataset_digest: str = resolved("")
    plugin_digest: str = resolved("")

    @cached_property
    def plugin(self) -> Plugin | None:
        """The user's own code, unless the method is built in. Raises if it cannot be had."""
        if not ((axis := self.method_axis) and axis.entry_points):
            return None
        if (name := getattr(self, axis.field)) in axis.builtin and not self.plugin_digest:
            return None
        return find_plugin(axis.field, axis.entry_points, name, self.plugin_digest, axis.builtin)

    @property
    def traits(self) -> dict[str, bool]:
        return {IN_MEMORY: True} if self.plugin and not self.plugin.is_installed else {}

    @property
    def configuration(self) -> tuple[str, ...]:
        return self.model, self.dataset, *filter(None, [self.method_label])

    @property
    def title(self) -> str:
        # The method leads, because MLflow's table shows only the start of a name.
        model, dataset, *rest = self.configuration
        seeded = [f"seed {seed}"] if (seed := self.spec.get("seed")) else []
        return " · ".join([*rest[:1], model, dataset, *rest[1:], *seeded])

    @property
    def models(self) -> list[str]:
        return [self.model]

    def renamed(self, names: Mapping[str, str]) -> Self:
        return replace(self, model=names.get(self.model, self.model))

    def expand(self, groups: Groups) -> Sequence[Self]:
        return [replace(self, model=name) for name in expand_groups([self.model], groups)]

    def links(self) -> dict[str, Select[int]]:
        model = select(StoredModel.id).filter_by(name=self.model, digest=self.model_digest)
        dataset = select(Dataset.id).filter_by(
            name=self.dataset, revision=self.revision, digest=self.dataset_digest
        )
        return {"model_id": model, "dataset_id": dataset}

    def check(self, workspace: Workspace, shapes: Shapes) -> None:
        super().check(workspace, shapes)
        kind = self.dataset_kind
        validate_choices(kind.noun, self.dataset, dataset_names(workspace, kind))

    def resolve(self, workspace: Workspace) -> Self:
        model, dataset = ready_model(workspace, self.model), ready_dataset(workspace, self.dataset)
        return replace(
            self,
            model_digest=model.digest,
            revision=dataset.revision,
            dataset_digest=dataset.digest,
            plugin_digest=self.plugin.digest if self.plugin else "",
        )

    def inputs(self, workspace: Workspace) -> tuple[Vectors, Any]:
        """The model, and the dataset's content."""
        vectors = load_model(workspace, self.model)
        return vectors, load_dataset(workspace, self.dataset, self.revision)

    def check_answerable(self, workspace: Workspace) -> None:
        """Raise `Unanswerable`, quickly, if the model knows too little of the dataset.

        It is asked once for runs that share their model, their dataset and their traits.
        """

    def params(self, workspace: Workspace) -> dict[str, object]:
        model = require_model(workspace, self.model)
        about = {"model_words": model.words, "model_dim": model.dim, "model_origin": model.origin}
        return {name: v for name, v in self.spec.items() if v not in ("", [])} | about

    @classmethod
    def results(cls, db: Database, run_ids: Sequence[int]) -> "pd.DataFrame":
        """One row a run, with its main metrics."""
        runs = db.table(cls.select_runs(run_ids).add_columns(Run.method)).frame()
        metrics = db.table(select(RunMetric).where(RunMetric.run_id.in_(run_ids))).frame()
        wide = metrics.pivot(index="run_id", columns="metric", values="value")
        return runs.merge(wide, on="run_id")

    @classmethod
    @abstractmethod
    def compare(
        cls, workspace: Workspace, runs: Sequence["FinishedRun"], categories: Sequence[str]
    ) -> "PairedComparison":
        """Score runs on one dataset by the items that they share: see `PairedComparison.of_items`.

        `categories` names the parts of the dataset that count, or their groups. None means all.
        """

    @classmethod
    def report(cls, workspace: Workspace, runs: Sequence["FinishedRun"]) -> list["Block"]:
        """What follows the comparison in the report on one dataset. The best run comes first."""
        return []

    @classmethod
    def failures(cls) -> "type[FailureReader] | None":
        """What counts and lists the failures of its runs, if they have any."""
        return None

    @classmethod
    def category_groups(cls, db: Database, dataset_id: int) -> dict[str, str | None]:
        """The names of a dataset's parts, each with its group."""
        return {}

    @classmethod
    def select_runs(cls, run_ids: Sequence[int]) -> Select[int, str, str]:
        """The start of a query for results: each run's id, model and dataset."""
        dataset = Dataset.name.label(cls.dataset_axis.argument.removesuffix("s"))
        query = select(Run.id.label("run_id"), StoredModel.name.label("model"), dataset)
        return query.select_from(Run).join(StoredModel).join(Dataset).where(Run.id.in_(run_ids))


def _as_json(value: object) -> Any:
    """The value as it comes back from the database: tuples as lists."""
    return json.loads(json.dumps(value))
