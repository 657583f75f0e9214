"""An analogy run's result, as rows."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Row, insert

from tracker.arrays import Bools
from tracker.storage.bulk import insert_rows, null_value
from tracker.storage.tables import Base
from tracker.tasks.analogies import results, tables
from tracker.tasks.analogies.dataset import category_ids
from tracker.tasks.analogies.packing import MODEL_ROW, OUTCOME, pack

ROWS_AT_ONCE = 50_000
PREDICTION_COLUMNS = (
    *("run_id", "category_id", "target", "example", "model_row"),
    *("expected_rank", "score", "expected_score", "outcome"),
)


def save_evaluation(
    connection: Connection, run: Row[Any], result: results.RunResult
) -> dict[str, float | None]:
    """Store all of it, and give its summary."""
    ids, summary = category_ids(connection, run.dataset_id), results.headline(result.scores)

    def save(table: type[Base], columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        """Each row starts with the position of its category."""
        keyed = ((run.id, ids[category], *rest) for category, *rest in rows)
        insert_rows(connection, table, ["run_id", "category_id", *columns], keyed)

    connection.execute(
        insert(tables.AnalogyRun).values(run_id=run.id, method=run.method, **summary)
    )
    columns = *results.CategoryScore._fields, "strict_accuracy", "coverage"
    scores = ((i, *s, s.strict_accuracy, s.coverage) for i, s in enumerate(result.scores))
    save(tables.AnalogyResult, columns, scores)
    shapes = ((each.category, *each.shape) for each in result.geometry)
    save(tables.CategoryGeometry, results.Shape._fields, shapes)
    offsets = ((each.category, *offset) for each in result.geometry for offset in each.offsets)
    save(tables.PairGeometry, results.Offset._fields, offsets)
    save(tables.PairMatch, results.PairMatch._fields[1:], result.pairs)
    answers = ((run.id, *answer) for answer in result.answers)
    insert_rows(connection, tables.PredictedEntry, ["run_id", *results.Answer._fields], answers)
    for block in result.predictions():
        rows = chain.from_iterable(_rows(run.id, ids, block, null_value(connection)))
        insert_rows(connection, tables.Prediction, PREDICTION_COLUMNS, rows)
    save(tables.PackedPredictions, ["outcomes", "model_rows"], _packed(result))
    return summary


def _packed(result: results.RunResult) -> Iterator[tuple[int, bytes, bytes]]:
    count = sum(score.questions for score in result.scores)
    outcomes, rows, start = np.empty(count, OUTCOME), np.empty(count, MODEL_ROW), 0
    for block in result.predictions():
        own = slice(start, start + len(block.row))
        outcomes[own], rows[own], start = block.outcome, block.row, own.stop
    ends = np.cumsum([score.questions for score in result.scores])
    for category, own in enumerate(map(slice, [0, *ends], ends)):
        yield category, pack(outcomes[own], OUTCOME), pack(rows[own], MODEL_ROW)


def _rows(
    run_id: int, ids: list[int], block: results.Predictions, null: float | None
) -> Iterator[Iterable[Sequence[object]]]:
    """A block's rows, a part at a time, since Python's numbers take much more room."""

    def or_null(values: NDArray[Any], absent: Bools) -> Any:
        return np.where(absent, np.array(null), values).tolist()

    for start in range(0, len(block.target), ROWS_AT_ONCE):
        part = slice(start, start + ROWS_AT_ONCE)
        row, rank = block.row[part], block.rank[part]
        # Float32 holds no more digits.
        scores = block.score[part].round(7), block.expected_score[part].round(7)
        yield zip(
            [run_id] * len(row),
            np.take(ids, block.category[part]).tolist(),
            block.target[part].tolist(),
            block.example[part].tolist(),
            or_null(row, row < 0),
            or_null(rank, rank == 0),
            *(or_null(score, np.isnan(score)) for score in scores),
            block.outcome[part].tolist(),
            strict=True,
        )
