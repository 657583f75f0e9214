"""A task from outside the package, in one module: do the words of a list have long vectors?"""

from dataclasses import dataclass

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Mapped

from tracker.analysis.comparison import PairedComparison
from tracker.storage.bulk import insert_rows
from tracker.storage.datasets import DatasetKind
from tracker.storage.tables import Base, DatasetKey, Key, RunKey
from tracker.task import Evaluation
from tracker.text.keys import Word
from tracker.text.reading import Reading


class ListedWord(Base):
    __tablename__ = "toy_words"

    dataset_id: Mapped[DatasetKey]
    position: Mapped[Key]
    word: Mapped[str]


class Verdict(Base):
    __tablename__ = "toy_verdicts"

    run_id: Mapped[RunKey]
    position: Mapped[Key]
    is_long: Mapped[bool]


class WordLists(DatasetKind):
    name = "words"
    noun = "word list"

    def read(self, path, encoding):
        return Reading(path.read_text(encoding).split(), "text", ())

    def counts(self, content):
        return {"words": len(content)}

    def store(self, connection, dataset_id, content):
        Base.metadata.create_all(connection, [ListedWord.__table__, Verdict.__table__])
        rows = [(dataset_id, *each) for each in enumerate(content)]
        insert_rows(connection, ListedWord, ["dataset_id", "position", "word"], rows)

    def load(self, connection, dataset_id):
        query = select(ListedWord.word).filter_by(dataset_id=dataset_id).order_by("position")
        return connection.scalars(query).all()


@dataclass(frozen=True, kw_only=True)
class Length(Evaluation):
    kind = "length"
    shown = ("share_long",)
    dataset_kind = WordLists()

    threshold: float = 1.0

    def prepare(self, workspace):
        model, words = self.inputs(workspace)
        threshold, words = self.threshold, list(map(Word, words))
        return lambda context: np.linalg.norm(model.embed(words).vectors, axis=1) > threshold

    def save(self, workspace, connection, run, result):
        rows = [(run.id, *each) for each in enumerate(result.tolist())]
        insert_rows(connection, Verdict, ["run_id", "position", "is_long"], rows)
        return {"share_long": float(result.mean())}

    @classmethod
    def compare(cls, workspace, runs, categories):
        query = select(Verdict.is_long).order_by(Verdict.position)
        found = [[x for (x,) in workspace.db.rows(query.filter_by(run_id=r.run_id))] for r in runs]
        return PairedComparison.of_items(runs, found, "share of long vectors", "words")
