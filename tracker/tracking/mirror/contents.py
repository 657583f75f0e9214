"""What MLflow should show of a run, and of a group's runs as curves over its steps."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from statistics import fmean
from typing import Any, NamedTuple
from zlib import crc32

from sqlalchemy import Row, select

from tracker.hashing import content_hash
from tracker.storage.database import Database
from tracker.storage.tables import Dataset, Run, RunMetric, StoredModel, StudyRun
from tracker.tracking.mirror import target

GROUP_PARAM = "model_group"
GROUP_TAG = "tracker.curve_of"  # a hash of the group's name, which is safe in a search filter
# How the keys begin that an edit can take away. Any other may have been added in MLflow, and stays.
EDITABLE = ("model.", GROUP_PARAM, "model_step", "model_tags", "model_note", "run_tags", "run_note")
LONGEST_VALUE = 6000
_STATUS = {
    "queued": "SCHEDULED",
    "running": "RUNNING",
    "finished": "FINISHED",
    "failed": "FAILED",
    "cancelled": "KILLED",
}


class Point(NamedTuple):
    metric: str
    step: int
    value: float


@dataclass(frozen=True)
class Contents:
    """One MLflow run, apart from its artifacts and the scores that never change."""

    kind: str
    token: str
    name: str
    params: dict[str, str]
    tags: dict[str, str] = field(default_factory=dict)
    points: frozenset[Point] = frozenset()
    status: str = "FINISHED"
    start_time: int | None = None  # in milliseconds
    end_time: int | None = None


def of_run(db: Database, run: Row[Any], task_params: Mapping[str, object]) -> Contents:
    """`run` has the column `current` besides its own."""
    params = {**task_params, "version": run.version}
    studies = [study for (study,) in db.rows(select(StudyRun.study).filter_by(run_id=run.id))]
    tags = {"tracker.run_id": run.id, "study": ", ".join(sorted(studies))}
    tags |= run.traits  # as params they would be the axes that MLflow's plots open on
    tags |= {"run_tags": ", ".join(run.tags), "run_note": run.note}
    tags |= {f"version.{name}": version for name, version in (run.versions or {}).items()}
    points = []
    if run.dataset_id:
        (model,) = db.rows(select(StoredModel).filter_by(id=run.model_id))
        params |= _of_model(model.params)
        if model.model_group:
            params |= {GROUP_PARAM: model.model_group}
        if model.step is not None:
            params |= {"model_step": model.step}
        tags |= {"model_tags": ", ".join(model.tags), "model_note": model.note}
        tags |= {"current": "true" if run.current else "false"}
        points = [Point(safe_key(k), 0, v) for k, v in _of_model(model.metrics).items()]
    return Contents(
        run.kind,
        run.token,
        run.name,
        as_strings(params),
        as_strings({name: value for name, value in tags.items() if value}),
        frozenset(points),
        _STATUS[run.status],
        _milliseconds(run.started_at),
        _milliseconds(run.finished_at),
    )


def of_group(db: Database, group: str) -> list[Contents]:
    """A curve for each dataset and method, from current runs. Replicates give their mean."""
    model = StoredModel.step, StoredModel.params, StoredModel.metrics
    query = select(Run.id, Run.method, Dataset.name.label("dataset"), *model)
    query = query.select_from(Run).join(StoredModel).join(Dataset).where(target.is_current())
    query = query.where(StoredModel.model_group == group, StoredModel.step.is_not(None))
    scores: dict[int, dict[str, float]] = defaultdict(dict)
    for row in db.rows(
        select(RunMetric).where(RunMetric.run_id.in_(query.with_only_columns(Run.id)))
    ):
        scores[row.run_id][row.metric] = row.value
    by_curve = defaultdict(list)
    for run in db.rows(query):
        by_curve[run.dataset, run.method].append(run)

    curves = []
    for (dataset, method), runs in by_curve.items():
        values = defaultdict(list)
        for run in runs:
            for metric, value in (scores[run.id] | _of_model(run.metrics)).items():
                values[safe_key(metric), run.step].append(value)
        shared = {
            k: v for k, v in runs[0].params.items() if all(r.params.get(k) == v for r in runs)
        }
        params = {GROUP_PARAM: group, "dataset": dataset, "method": method, **_of_model(shared)}
        curves.append(
            Contents(
                target.CURVES,
                content_hash([group, dataset, method]),
                " · ".join(filter(None, [method, group, dataset])),
                as_strings(params),
                {GROUP_TAG: content_hash(group)},
                frozenset(Point(*place, fmean(found)) for place, found in values.items()),
            )
        )
    return curves


def as_strings(values: Mapping[str, object]) -> dict[str, str]:
    return {safe_key(key): str(value)[:LONGEST_VALUE] for key, value in values.items()}


def safe_key(key: str) -> str:
    """A key that MLflow takes, and that stays apart from all others."""
    safe = re.sub(r"[^\w/. -]|^/|/(?=/|$)|(?<!\w)\.|\.(?!\w)", "_", key)[:240]
    return key if safe == key else f"{safe} {crc32(key.encode()):08x}"


def _of_model(values: dict[str, Any]) -> dict[str, Any]:
    """The prefix tells a model's seed from its evaluation's."""
    return {f"model.{name}": value for name, value in values.items()}


def _milliseconds(moment: datetime | None) -> int | None:
    return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000) if moment else None
