"""A run of one analogy method on one model and suite."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Row, insert, select

from tracker.storage.bulk import insert_rows
from tracker.storage.workspace import Workspace
from tracker.task import EvaluationSpec, Record
from tracker.tasks import steps
from tracker.tasks.analogies import tables as t
from tracker.tasks.analogies.methods import METHODS
from tracker.tasks.analogies.packing import MODEL_ROW, OUTCOME, pack
from tracker.tasks.analogies.questions import ask
from tracker.tasks.analogies.results import RATES, Evaluation, Predictions, Shape, headline
from tracker.tasks.analogies.samples import category_geometry, failure_sample
from tracker.tasks.dataset_rows import category_ids
from tracker.tasks.scores import analogy_grids, analogy_scores
from tracker.text.formats import csv_file
from tracker.vectors.store import open_model

ROWS_AT_ONCE = 50_000


@dataclass(frozen=True)
class AnalogySpec(EvaluationSpec):
    kind = "analogies"
    version = 1
    libraries = ("numba", "pymorphy3")
    compute = staticmethod(steps.analogies)
    scores = staticmethod(analogy_scores)
    grids = staticmethod(analogy_grids)
    shown = ("accuracy", "coverage", "categories", "mrr", "hits_at_10", "accuracy_unexcluded")

    method: str
    seed: int  # 0 for a method that draws nothing, so that asking with another seed reuses it

    @property
    def configuration(self) -> tuple[str, ...]:
        return self.model, self.dataset, self.method

    @property
    def checked(self) -> tuple[object, ...]:
        return *super().checked, METHODS[self.method].pairwise, METHODS[self.method].leaks

    def check(self, workspace: Workspace) -> None:
        folder, suite = self.subject(workspace)
        method = METHODS[self.method]
        ask(open_model(folder), suite, method.pairwise, method.leaks, self.seed)

    def gather(self, workspace: Workspace) -> tuple[Any, ...]:
        return *self.subject(workspace), self.method, self.seed

    def save(
        self, workspace: Workspace, connection: Connection, run: Row[Any], result: Evaluation
    ) -> None:
        ids = category_ids(connection, run.dataset_id)
        connection.execute(
            insert(t.AnalogyRun).values(
                run_id=run.id, method=self.method, **headline(result.scores)
            )
        )
        connection.execute(
            insert(t.AnalogyResult),
            [
                {"run_id": run.id, "category_id": category_id, **score._asdict()}
                for category_id, score in zip(ids, result.scores, strict=True)
            ],
        )
        shapes = ((run.id, ids[g.category], *g.shape) for g in result.geometry)
        offsets = (
            (run.id, ids[g.category], *offset) for g in result.geometry for offset in g.offsets
        )
        insert_rows(connection, t.CategoryGeometry, shapes)
        insert_rows(connection, t.PairGeometry, offsets)
        insert_rows(connection, t.PairMatch, ((run.id, ids[c], *rest) for c, *rest in result.pairs))
        insert_rows(connection, t.PredictedEntry, ((run.id, *answer) for answer in result.answers))
        insert_rows(connection, t.Prediction, _rows(run.id, ids, result.predictions))
        insert_rows(connection, t.PackedPredictions, _packed(run.id, ids, result.predictions))

    def params(self, workspace: Workspace) -> dict[str, object]:
        return super().params(workspace) | {"leaks": METHODS[self.method].leaks}

    def record(self, workspace: Workspace, run: Row[Any]) -> Record:
        (summary,) = workspace.db.rows(select(t.AnalogyRun).filter_by(run_id=run.id))
        metrics = {name: getattr(summary, name) for name in (*RATES, "categories", "questions")}
        metrics["coverage"] = summary.answerable / summary.questions
        scores = analogy_scores(workspace.db, [run.id])
        geometry = category_geometry(workspace.db, run.id)
        for table, names in ((scores, (*RATES, "coverage")), (geometry, Shape._fields[1:])):
            for row in table.records():
                metrics |= {f"{name}/{row['category']}": row[name] for name in names}
        tables = {"scores.csv": scores, "failures.csv": failure_sample(workspace.db, run.id)}
        if geometry.rows:
            tables["geometry.csv"] = geometry
        return Record(metrics, {name: csv_file(table) for name, table in tables.items()})


def _packed(run_id: int, category_ids: list[int], p: Predictions) -> Iterator[tuple[Any, ...]]:
    starts = np.searchsorted(p.category, range(1, len(category_ids)))
    parts = zip(category_ids, np.split(p.outcome, starts), np.split(p.row, starts), strict=True)
    for category_id, outcomes, rows in parts:
        yield run_id, category_id, pack(outcomes, OUTCOME), pack(rows, MODEL_ROW)


def _rows(run_id: int, category_ids: list[int], p: Predictions) -> Iterator[tuple[Any, ...]]:
    def or_null(values: NDArray[Any], absent: NDArray[np.bool_]) -> list[Any]:
        objects = values.astype(object)
        objects[absent] = None
        return list(objects.tolist())

    for start in range(0, len(p.target), ROWS_AT_ONCE):
        part = slice(start, start + ROWS_AT_ONCE)
        scores = p.score[part].round(7), p.expected_score[part].round(7)  # float32 holds no more
        yield from zip(
            [run_id] * len(p.target[part]),
            np.take(category_ids, p.category[part]).tolist(),
            p.target[part].tolist(),
            p.example[part].tolist(),
            or_null(p.row[part], p.row[part] < 0),
            or_null(p.rank[part], p.rank[part] == 0),
            *(or_null(score, np.isnan(score)) for score in scores),
            p.outcome[part].tolist(),
            strict=True,
        )
