"""Runs that make a model: training one, or deriving it from another."""

from abc import abstractmethod
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Row, update

from tracker.errors import TrackerError
from tracker.storage.model_files import is_whole, ready_model
from tracker.storage.models import name_taken, register, require_model, stored_model
from tracker.storage.tables import Run
from tracker.storage.workspace import Workspace
from tracker.task import Record, Spec
from tracker.tasks import steps
from tracker.tasks.scores import made_models
from tracker.text.formats import csv_file
from tracker.text.names import file_name
from tracker.vectors.recipe import Recipe
from tracker.vectors.training.settings import VERSION, Training


@dataclass(frozen=True)
class MakingSpec(Spec):
    """The model gets its name only with the run's result, so there is never half of one."""

    scores = staticmethod(made_models)
    shown = ("words", "dim", "seconds")

    name: str

    @property
    def configuration(self) -> tuple[str, ...]:
        return (self.name,)

    @property
    @abstractmethod
    def origin(self) -> str: ...

    def require_free_name(self, workspace: Workspace) -> None:
        model = stored_model(workspace, self.name)
        if model and model.details.get("identity") != self.identity:
            raise name_taken(self.name)

    @abstractmethod
    def repair(self, workspace: Workspace) -> None:
        """Deal with damaged files of the model that this spec made."""

    def prepare(self, workspace: Workspace) -> None:
        """Refuse a name that is taken, and see that a model made before is still whole."""
        self.require_free_name(workspace)
        if (model := stored_model(workspace, self.name)) and not is_whole(workspace, model):
            self.repair(workspace)

    def save(
        self, workspace: Workspace, connection: Connection, run: Row[Any], result: steps.BuiltModel
    ) -> None:
        details = {"identity": self.identity, "recipe": asdict(self), "facts": result.facts}
        model_id = register(
            workspace, connection, self.name, result.folder, result.summary, self.origin, details
        )
        connection.execute(update(Run).filter_by(id=run.id).values(model_id=model_id))
        for note in result.notes:
            workspace.observer.note(note)

    def record(self, workspace: Workspace, run: Row[Any]) -> Record:
        model = require_model(workspace, self.name)
        metrics = {"words": model.words, "dim": model.dim, **model.details["facts"]}
        return Record(metrics, {"model.csv": csv_file(made_models(workspace.db, [run.id]))})


@dataclass(frozen=True)
class TrainSpec(MakingSpec):
    kind = "train"
    version = VERSION
    libraries = ("gensim", "numba", "pymorphy3", "razdel")
    compute = staticmethod(steps.train)
    live = True

    corpus: str
    corpus_digest: str
    training: dict[str, Any]

    def identity_fields(self) -> dict[str, Any]:
        return asdict(self) | {"corpus": None}  # where the corpus lies does not matter

    @property
    def origin(self) -> str:
        return f"trained on {file_name(self.corpus)}"

    def repair(self, workspace: Workspace) -> None:
        raise TrackerError(
            f"The store's files of {self.name} are damaged, and no training gives the same vectors "
            "twice: restore them, or use `tracker models remove` and train again."
        )

    def gather(self, workspace: Workspace) -> tuple[Any, ...]:
        self.require_free_name(workspace)
        cache = workspace.store.cache_dir("corpora")
        return Path(self.corpus), self.corpus_digest, Training(**self.training), cache

    def params(self, workspace: Workspace) -> dict[str, object]:
        corpus = {"corpus": file_name(self.corpus), "corpus_digest": self.corpus_digest}
        return {"model": self.name, **corpus, **self.training}


@dataclass(frozen=True)
class DeriveSpec(MakingSpec):
    kind = "derive"
    version = 1
    libraries = ("pymorphy3",)
    compute = staticmethod(steps.derive)

    parent: str
    vocab_of: list[str]
    digests: list[str]  # of the parent, then of `vocab_of`
    recipe: dict[str, Any]

    @property
    def origin(self) -> str:
        plain = asdict(Recipe())
        steps = [f"{step}={value}" for step, value in self.recipe.items() if value != plain[step]]
        return ", ".join([f"from {self.parent}", *steps, *(f"vocab_of={m}" for m in self.vocab_of)])

    def gather(self, workspace: Workspace) -> tuple[Any, ...]:
        self.require_free_name(workspace)
        for name, digest in zip([self.parent, *self.vocab_of], self.digests, strict=True):
            if ready_model(workspace, name).digest != digest:
                raise TrackerError(f"the model {name} has been replaced: derive from it again")
        return Recipe(**self.recipe), *map(workspace.store.model, self.digests)

    def params(self, workspace: Workspace) -> dict[str, object]:
        sources = {"from": self.parent, "from_digest": self.digests[0]}
        return {"model": self.name, **sources, "vocab_of": ", ".join(self.vocab_of), **self.recipe}

    def repair(self, workspace: Workspace) -> None:
        with (
            workspace.store.scratch() as scratch,
            workspace.computing(f"Repairing {self.name}") as context,
        ):
            made = steps.derive(scratch, context, *self.gather(workspace))
            with workspace.db.write() as connection:
                register(
                    workspace, connection, self.name, made.folder, made.summary, self.origin, {}
                )
