"""A run of one model on one similarity set."""

from dataclasses import dataclass
from math import isnan
from typing import Any

from sqlalchemy import Connection, Row, select

from tracker.storage.bulk import insert_rows
from tracker.storage.workspace import Workspace
from tracker.task import EvaluationSpec, Record
from tracker.tasks import steps
from tracker.tasks.scores import similarity_scores
from tracker.tasks.similarity.evaluation import Similarity, cosines
from tracker.tasks.similarity.tables import PairCosine, RatedPair, SimilarityRun
from tracker.text.formats import csv_file
from tracker.vectors.store import open_model


@dataclass(frozen=True)
class SimilaritySpec(EvaluationSpec):
    kind = "similarity"
    version = 1
    libraries = ("scipy",)
    compute = staticmethod(steps.similarity)
    scores = staticmethod(similarity_scores)
    shown = ("spearman", "pearson", "coverage")

    @property
    def configuration(self) -> tuple[str, ...]:
        return self.model, self.dataset

    def check(self, workspace: Workspace) -> None:
        folder, pairs = self.subject(workspace)
        cosines(open_model(folder), pairs)

    def gather(self, workspace: Workspace) -> tuple[Any, ...]:
        return self.subject(workspace)

    def save(
        self, workspace: Workspace, connection: Connection, run: Row[Any], result: Similarity
    ) -> None:
        found = [None if isnan(cosine) else cosine for cosine in result.cosines.tolist()]
        counts = len(found), len(found) - found.count(None)
        insert_rows(connection, SimilarityRun, [(run.id, *counts, result.spearman, result.pearson)])
        insert_rows(connection, PairCosine, ((run.id, *each) for each in enumerate(found)))

    def record(self, workspace: Workspace, run: Row[Any]) -> Record:
        (scores,) = similarity_scores(workspace.db, [run.id]).records()
        pairs = workspace.db.table(
            select(RatedPair.word1, RatedPair.word2, RatedPair.rating, PairCosine.cosine)
            .join(PairCosine, PairCosine.position == RatedPair.position)
            .where(RatedPair.dataset_id == run.dataset_id, PairCosine.run_id == run.id)
            .order_by(RatedPair.position)
        )
        return Record({name: scores[name] for name in self.shown}, {"pairs.csv": csv_file(pairs)})
