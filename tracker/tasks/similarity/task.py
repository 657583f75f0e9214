"""A run of one model on one similarity set."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import isnan
from typing import TYPE_CHECKING, Any, Self

from sqlalchemy import Connection, Row, insert, select

from tracker.storage.bulk import insert_rows
from tracker.storage.database import Database
from tracker.storage.datasets import dataset_words
from tracker.storage.workspace import Workspace
from tracker.task import Computation, Evaluation, Metrics, Record, resolved
from tracker.tasks.similarity.dataset import SimilaritySets
from tracker.tasks.similarity.evaluation import SimilarityResult, cosines, evaluate
from tracker.tasks.similarity.tables import PairCosine, RatedPair, SimilarityRun
from tracker.text.formats import csv_file
from tracker.text.keys import matching_rule

if TYPE_CHECKING:
    import pandas as pd

    from tracker.analysis.comparison import PairedComparison
    from tracker.analysis.report.blocks import Block
    from tracker.analysis.selection import FinishedRun


@dataclass(frozen=True, kw_only=True)
class Similarity(Evaluation):
    kind = "similarity"
    libraries = ("scipy",)
    shown = ("strict_accuracy", "spearman", "coverage")
    dataset_kind = SimilaritySets()

    matching: str = resolved("")

    def resolve(self, workspace: Workspace) -> Self:
        matching = matching_rule(dataset_words(workspace, self.dataset))
        return replace(super().resolve(workspace), matching=matching)

    def check_answerable(self, workspace: Workspace) -> None:
        cosines(*self.inputs(workspace))

    def prepare(self, workspace: Workspace) -> Computation:
        return partial(evaluate, *self.inputs(workspace))

    def save(
        self, workspace: Workspace, connection: Connection, run: Row[Any], result: SimilarityResult
    ) -> Metrics:
        found = [None if isnan(cosine) else cosine for cosine in result.cosines.tolist()]
        covered = len(found) - found.count(None)
        metrics = {
            "strict_accuracy": result.strict_accuracy,
            "spearman": result.spearman,
            "pearson": result.pearson,
            "coverage": covered / len(found),
        }
        if result.average_precision is not None:
            metrics["average_precision"] = result.average_precision
        summary = {"run_id": run.id, "pairs": len(found), "covered": covered, **metrics}
        connection.execute(insert(SimilarityRun), summary)
        rows = ((run.id, *each) for each in enumerate(found))
        insert_rows(connection, PairCosine, ["run_id", "position", "cosine"], rows)
        return metrics

    def record(self, workspace: Workspace, run: Row[Any]) -> Record:
        pairs = workspace.db.table(
            select(RatedPair.word1, RatedPair.word2, RatedPair.rating, PairCosine.cosine)
            .join(PairCosine, PairCosine.position == RatedPair.position)
            .where(RatedPair.dataset_id == run.dataset_id, PairCosine.run_id == run.id)
            .order_by(RatedPair.position)
        )
        return Record({}, {"pairs.csv": csv_file(pairs)})

    @classmethod
    def compare(
        cls, workspace: Workspace, runs: Sequence["FinishedRun"], categories: Sequence[str]
    ) -> "PairedComparison":
        from tracker.tasks.similarity.comparison import compare

        return compare(workspace, runs)

    @classmethod
    def report(cls, workspace: Workspace, runs: Sequence["FinishedRun"]) -> list["Block"]:
        from tracker.tasks.similarity.report import report

        return report(workspace, runs)

    @classmethod
    def results(cls, db: Database, run_ids: Sequence[int]) -> "pd.DataFrame":
        """One row a run."""
        s = SimilarityRun
        columns = s.pairs, s.covered, s.coverage, s.spearman, s.pearson, s.strict_accuracy
        query = cls.select_runs(run_ids).join(s).add_columns(*columns, s.average_precision)
        found = db.table(query).frame()
        return found if found.average_precision.count() else found.drop(columns="average_precision")
