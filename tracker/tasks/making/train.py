"""A run that trains word2vec or fastText on a corpus."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from sqlalchemy import Connection, bindparam, text

from tracker.compute import ComputeContext
from tracker.errors import TrackerError, Unanswerable
from tracker.storage.database import Database
from tracker.storage.metadata import Metadata
from tracker.storage.workspace import Workspace
from tracker.table import Table
from tracker.task import Computation, ModelShape, Shapes, incidental, resolved
from tracker.tasks.analogies.methods import PAPER_METHODS
from tracker.tasks.analogies.task import Analogies
from tracker.tasks.making.task import BuiltModel, MakeModel, build
from tracker.text.names import file_name, validate_choices
from tracker.tracking.removal import free_checkpoint
from tracker.tracking.requests import evaluate
from tracker.vectors.limits import MAX_WORDS
from tracker.vectors.training.settings import SUBWORD_OPTIONS, Training

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, kw_only=True)
class Train(Training, MakeModel):
    kind = "train"
    libraries = ("gensim", "numba", "pymorphy3", "razdel")
    live = True
    needs_corpus = True

    corpus: str = incidental("")  # only its content matters
    encoding: str | None = incidental(None)  # the digest covers it
    threads: int | None = None  # on one thread, a training repeats bit for bit
    checkpoints: bool = False  # each epoch is a model, and is scored
    keep: Literal["last", "all"] = incidental("last")  # which epochs' vectors stay after that
    corpus_digest: str = resolved("")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.threads is not None and self.threads < 1:
            raise TrackerError(f"--threads is 1 or more, not {self.threads}.")
        validate_choices("value of --keep", self.keep, ("last", "all"))

    @property
    def models(self) -> list[str]:
        return []

    @property
    def summary(self) -> str:
        return f"on {file_name(self.corpus)}"

    @property
    def origin(self) -> str:
        return f"trained {self.summary}"

    def makes(self, shapes: Shapes) -> Shapes:
        epochs = [f"{self.name}-epoch{epoch}" for epoch in range(1, self.epochs + 1)]
        shape = ModelShape(MAX_WORDS, self.dim, True, self.subwords)
        return dict.fromkeys(epochs if self.checkpoints else [self.name], shape)

    def keeps(self) -> list[str]:
        return super().keeps()[-1:] if self.keep == "last" else super().keeps()

    @property
    def model_group(self) -> str | None:
        return self.group or (self.name if self.checkpoints else None)

    def check(self, workspace: Workspace, shapes: Shapes) -> None:
        from tracker.vectors.training.corpus import check_corpus

        super().check(workspace, shapes)
        if not self.corpus:
            raise TrackerError(f"{self.name} is to be trained: give its corpus with --corpus.")
        check_corpus(Path(self.corpus), self, self.encoding)

    def resolve(self, workspace: Workspace) -> Self:
        from tracker.vectors.training.corpus import corpus_digest

        corpus = Path(self.corpus)
        digest = corpus_digest(corpus, self.encoding)
        task = replace(self, corpus=str(corpus.resolve()), corpus_digest=digest)
        task.claim_names(workspace)
        return task

    def prepare(self, workspace: Workspace) -> Computation:
        self.claim_names(workspace)
        cache = workspace.store.cache_dir("corpora")

        def compute(context: ComputeContext) -> list[BuiltModel]:
            from tracker.vectors.training.corpus import prepare
            from tracker.vectors.training.trainer import train_by_epoch

            path, digest, preparing = Path(self.corpus), self.corpus_digest, context.part(0, 0.1)
            corpus = prepare(path, digest, self, cache, context.scratch, preparing, self.encoding)
            training = replace(context.part(0.1, 1), threads=self.threads or context.threads)
            names, built = list(self.makes({})), list[BuiltModel]()
            for epoch, source in enumerate(train_by_epoch(corpus, self, training), 1):
                if self.checkpoints or epoch == self.epochs:
                    model = build(source, context, sentences=corpus.sentences, tokens=corpus.tokens)
                    step = Metadata(step=epoch if self.checkpoints else None)
                    built.append(model._replace(name=names[len(built)], metadata=step))
            return built

        return compute

    def follow_up(self, workspace: Workspace) -> list[str]:
        """Score the checkpoints on every analogy suite, then free those not to be kept."""
        epochs = [model for model in self.stored_models(workspace) if model.has_vectors]
        if not (self.checkpoints and epochs):
            return []
        stored = [model.name for model in epochs]
        try:
            failures = evaluate(workspace, Analogies, stored, (), PAPER_METHODS, all=True).failures
        except Unanswerable as cause:
            workspace.observer.note(f"The epochs are not scored, and all are kept. {cause}")
            return []
        # Asking again without `--keep all` must not free what the training was told to keep.
        if not failures and epochs[0].spec.get("keep") != "all":
            for name in set(stored) - set(self.keeps()):
                free_checkpoint(workspace, name)
        return list(failures)

    @classmethod
    def tables(cls, db: Database, results: "pd.DataFrame") -> list[Table]:
        """The models, and the curve of any checkpoints."""
        query = text(
            "SELECT step AS epoch, dataset || ', ' || method AS run, value FROM scores "
            "WHERE is_current AND metric = 'strict_accuracy' AND step > 0 AND model IN :models"
        ).bindparams(bindparam("models", results["name"].tolist(), expanding=True))
        if (scores := db.table(query).frame()).empty:
            return super().tables(db, results)
        curve = scores.pivot_table("value", "epoch", "run").reset_index()
        return [*super().tables(db, results), Table.of(curve, "Strict accuracy by epoch")]

    def model_params(self, connection: Connection) -> dict[str, Any]:
        params = super().model_params(connection) | {"corpus": file_name(self.corpus)}
        if self.symmetric:
            params["window"] = self.sides[0]  # a number, to plot against
        unused = ("encoding", "checkpoints", "keep", *(() if self.subwords else SUBWORD_OPTIONS))
        return {name: value for name, value in params.items() if name not in unused}

    def params(self, workspace: Workspace) -> dict[str, object]:
        return super().params(workspace) | {"corpus": file_name(self.corpus)}
