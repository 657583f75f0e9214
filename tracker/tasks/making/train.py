"""A run that trains word2vec or fastText on a corpus."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from sqlalchemy import Connection

from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.storage.workspace import Workspace
from tracker.task import Computation, ModelShape, Shapes, incidental, resolved
from tracker.tasks.making.building import BuiltModel, build
from tracker.tasks.making.task import MakeModel
from tracker.text.names import file_name
from tracker.vectors.limits import MAX_WORDS
from tracker.vectors.training.settings import VERSION, Training


@dataclass(frozen=True, kw_only=True)
class Train(Training, MakeModel):
    kind = "train"
    libraries = ("gensim", "numba", "pymorphy3", "razdel")
    live = True
    needs_corpus = True

    corpus: str = incidental("")  # only its content matters
    encoding: str | None = incidental(None)  # the digest covers it
    corpus_digest: str = resolved("")

    @property
    def version(self) -> int:
        return VERSION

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
        return {self.name: ModelShape(MAX_WORDS, self.dim, True, self.subwords)}

    def check(self, workspace: Workspace, shapes: Shapes) -> None:
        from tracker.vectors.training.corpus import check_corpus

        super().check(workspace, shapes)
        if not self.corpus:
            raise TrackerError(f"{self.name} is to be trained: give its corpus with --corpus.")
        check_corpus(Path(self.corpus), self.encoding)

    def resolve(self, workspace: Workspace) -> Self:
        from tracker.vectors.training.corpus import corpus_digest

        corpus = Path(self.corpus)
        digest = corpus_digest(corpus, self.encoding)
        task = replace(self, corpus=str(corpus.resolve()), corpus_digest=digest)
        task.claim_names(workspace)
        return task

    def repair(self, workspace: Workspace) -> None:
        raise TrackerError(
            f"The store's files of {self.name} are damaged, and no training gives the same vectors "
            "twice: restore them, or use `tracker models remove` and train again."
        )

    def prepare(self, workspace: Workspace) -> Computation:
        self.claim_names(workspace)
        cache = workspace.store.cache_dir("corpora")

        def compute(context: ComputeContext) -> list[BuiltModel]:
            from tracker.vectors.training.corpus import prepare
            from tracker.vectors.training.trainer import train

            path, digest, preparing = Path(self.corpus), self.corpus_digest, context.part(0, 0.1)
            corpus = prepare(
                path, digest, self.lemmas, cache, context.scratch, preparing, self.encoding
            )
            source = train(corpus, self, context.part(0.1, 1))
            return [build(source, context, sentences=corpus.sentences, tokens=corpus.tokens)]

        return compute

    def model_params(self, connection: Connection) -> dict[str, Any]:
        params = super().model_params(connection) | {"corpus": file_name(self.corpus)}
        if self.symmetric:
            params["window"] = self.sides[0]  # a number, to plot against
        unused = ("encoding",) if self.subwords else ("encoding", "buckets", "min_n", "max_n")
        return {name: value for name, value in params.items() if name not in unused}

    def params(self, workspace: Workspace) -> dict[str, object]:
        return super().params(workspace) | {"corpus": file_name(self.corpus)}
