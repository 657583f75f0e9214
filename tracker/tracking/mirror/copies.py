"""Making MLflow's copy of a run match the database. Any step may be cut short and done again."""

import json
import re
import time
from contextlib import suppress
from datetime import UTC, datetime
from math import nan
from shutil import copyfile
from typing import Any, NamedTuple
from zlib import crc32

import sqlalchemy as sa
from mlflow.entities import Metric, Param, RunTag, ViewType
from mlflow.entities import Run as Copy

from tracker.errors import TrackerError
from tracker.redaction import one_line
from tracker.storage.tables import Run, RunMetric, StoredModel, StudyRun
from tracker.task import Task
from tracker.tracking.mirror import target
from tracker.tracking.mirror.experiments import Experiments

TOKEN_TAG = "tracker.token"
OWNER_TAG = "tracker.owner"  # the database that made the copy, which alone may change it
KEYS_TAG = "tracker.keys"  # which params and tags are ours, as against those added in MLflow
FILES_TAG = "tracker.artifacts"  # each artifact's size, set once all are uploaded
DISCARDED = "discarded"  # in place of the token, on a copy that must stay deleted
UNFINISHED = "unfinished"  # in `runs.mirrored`, while a run is copied and if that fails
LONGEST_VALUE = 6000
_STATUS = {
    "queued": "SCHEDULED",
    "running": "RUNNING",
    "finished": "FINISHED",
    "failed": "FAILED",
    "cancelled": "KILLED",
}


class Description(NamedTuple):
    """What a run's copy should have, apart from its results."""

    experiment_id: str
    name: str
    params: dict[str, str]
    tags: dict[str, str]

    def fits(self, copy: Copy) -> bool:
        return (
            (copy.info.experiment_id, copy.info.run_name) == (self.experiment_id, self.name)
            and copy.info.lifecycle_stage == "active"
            and self.params.items() <= copy.data.params.items()
            and self.tags.items() <= copy.data.tags.items()
        )


class Copier:
    def __init__(self, experiments: Experiments) -> None:
        self.experiments, self.client = experiments, experiments.client
        self.workspace, self.db = experiments.workspace, experiments.workspace.db
        self._file = target.local_file(self.workspace)
        # With both ids, a copy stays ours when a file is later reached through a server.
        self._owner_ids = sorted({self.db.owner.id_at(self._file), self.db.owner.id_at(None)})

    def copies(self, token: str, view: int = ViewType.ALL) -> list[Copy]:
        ids = [each.experiment_id for each in self.experiments.all]
        condition = f"tags.`{TOKEN_TAG}` = '{token}'"
        return list(self.client.search_runs(ids, condition, view)) if ids else []

    def mirror(self, run_id: int, *, edited: bool) -> None:
        """Bring one run level. If `edited`, its metrics and artifacts are written again."""
        this = sa.update(Run).filter_by(id=run_id)
        with self.db.write() as connection:
            connection.execute(this.values(mirrored=UNFINISHED))
        state, current = target.state(self.workspace), target.is_current()
        query = sa.select(Run, state.label("state"), current.label("current"))
        for run in self.db.rows(query.where(Run.id == run_id)):  # none if it was just removed
            self._mirror(run, edited)
            with self.db.write() as connection:  # an edit made meanwhile leaves it behind
                connection.execute(this.filter_by(mirrored=UNFINISHED).values(mirrored=run.state))

    def _mirror(self, run: sa.Row[Any], edited: bool) -> None:
        experiment_id, copies = self.experiments.ensure(run.kind), self.copies(run.token)
        try:
            task = self.workspace.task_of(run)
            params = task.params(self.workspace) | {"version": run.version, **(run.traits or {})}
        except TrackerError:  # its task is not installed here
            task, params = None, copies[0].data.params if copies else run.spec
        wanted = Description(experiment_id, run.name, as_strings(params), self._tags(run))
        status, own = _STATUS[run.status], list(filter(self.owns, copies))
        if not own and any(wanted.fits(copy) and copy.info.status == status for copy in copies):
            return  # the database that this one was copied from shows the run already

        if own:
            copy = self._one_of(own)
        else:
            tags = {TOKEN_TAG: run.token, OWNER_TAG: " ".join(self._owner_ids)}
            started = _milliseconds(run.started_at)
            copy = self.client.create_run(experiment_id, started, tags, run.name)
        copy = self._describe(copy, wanted)
        if task and task.live and copy.info.status != "FINISHED":
            self.log(copy, metrics={"progress": run.progress}, step=round(100 * run.progress))
        if status != copy.info.status and run.finished_at:
            self.client.set_terminated(copy.info.run_id, status, _milliseconds(run.finished_at))
        elif status != copy.info.status:
            self.client.update_run(copy.info.run_id, status)
        if run.status == "finished" and (edited or not self._has_all_files(copy)):
            self._log_results(run, task, copy)

    def _describe(self, copy: Copy, wanted: Description) -> Copy:
        """Set what is wanted, and take away what we set earlier but no longer want."""
        earlier = json.loads(copy.data.tags.get(KEYS_TAG, '{"params": [], "tags": []}'))
        params = {k: v for k, v in copy.data.params.items() if k not in earlier["params"]}
        params |= wanted.params
        # MLflow can change neither a param nor a run's experiment.
        is_outdated = not copy.data.params.items() <= params.items()
        if is_outdated or copy.info.experiment_id != wanted.experiment_id:
            copy = self.replace(copy, wanted.experiment_id, params)
        for key in (copy.data.tags.keys() & earlier["tags"]) - wanted.tags.keys():
            self.client.delete_tag(copy.info.run_id, key)
        keys = json.dumps({"params": sorted(wanted.params), "tags": sorted(wanted.tags)})
        tags = wanted.tags | {KEYS_TAG: keys, OWNER_TAG: " ".join(self._owner_ids)}
        self.log(copy, params=params, tags=tags)
        if copy.info.run_name != wanted.name:
            self.client.update_run(copy.info.run_id, name=wanted.name)
        return copy

    def _tags(self, run: sa.Row[Any]) -> dict[str, str]:
        tags: dict[str, object] = {TOKEN_TAG: run.token, "tracker.run_id": run.id}
        tags |= {f"version.{name}": version for name, version in (run.versions or {}).items()}
        if studies := self.db.rows(sa.select(StudyRun.study).filter_by(run_id=run.id)):
            tags["study"] = ", ".join(sorted(name for (name,) in studies))
        if run.dataset_id:
            tags["current"] = "true" if run.current else "false"
        return as_strings(tags)

    def _log_results(self, run: sa.Row[Any], task: Task | None, copy: Copy) -> None:
        """Metrics go first, so that an artifact that cannot be made or sent costs only itself."""
        stored = sa.select(RunMetric.metric, RunMetric.value).filter_by(run_id=run.id)
        metrics = {row.metric: row.value for row in self.db.rows(stored)}
        self.log(copy, metrics=metrics | {"seconds": (run.timings or {}).get("compute")})
        if task is None:
            return
        record = task.record(self.workspace, run)
        self.log(copy, metrics={k: v for k, v in record.metrics.items() if k not in metrics})
        sizes, failures = {}, []
        with self.workspace.store.scratch() as scratch:
            (folder := scratch / "artifacts").mkdir()
            for name, content in record.artifacts.items():
                if isinstance(content, bytes):
                    (folder / name).write_bytes(content)
                elif content.exists():
                    copyfile(content, folder / name)
            for file in sorted(folder.iterdir()):
                sizes[file.name] = file.stat().st_size
                try:
                    self.experiments.artifacts(copy).log_artifact(str(file))
                except Exception as error:  # each kind of artifact store has its own
                    failures.append(f"{file.name} could not be uploaded: {one_line(error)}")
        if failures:
            raise TrackerError(failures[0])
        self.log(copy, tags={FILES_TAG: json.dumps(sizes)})

    def _has_all_files(self, copy: Copy) -> bool:
        if FILES_TAG not in copy.data.tags:
            return False
        found = {f.path: f.file_size for f in self.experiments.artifacts(copy).list_artifacts()}
        return bool(json.loads(copy.data.tags[FILES_TAG]).items() <= found.items())

    def log(
        self,
        copy: Copy,
        *,
        metrics: dict[str, float | None] | None = None,
        params: dict[str, str] | None = None,
        tags: dict[str, str] | None = None,
        step: int = 0,
    ) -> None:
        """Log what the copy lacks. The parallel plot would draw a missing metric as the best."""
        now, data = round(1000 * time.time()), copy.data
        values = {_safe_key(k): nan if v is None else v for k, v in (metrics or {}).items()}
        self.client.log_batch(
            copy.info.run_id,
            [Metric(k, v, now, step) for k, v in values.items() if data.metrics.get(k) != v],
            [Param(k, v) for k, v in (params or {}).items() if k not in data.params],
            [RunTag(k, v) for k, v in (tags or {}).items() if data.tags.get(k) != v],
        )

    def owns(self, copy: Copy) -> bool:
        """Whether this database made the copy, by the rule of `storage.ownership`."""
        if ids := copy.data.tags.get(OWNER_TAG):
            return not set(ids.split()).isdisjoint(self._owner_ids)
        # Version 0.1 named no owner.
        if self._file and self.db.owner.is_beside(self._file):
            return True
        model = sa.select(StoredModel).filter_by(name=copy.data.params.get("model"))
        return any(map(self.db.owner.made, self.db.rows(model)))

    def _one_of(self, copies: list[Copy]) -> Copy:
        """The most complete copy. A server can still act on a request that was given up on."""
        best, *twins = sorted(copies, key=lambda copy: copy.info.status != "FINISHED")
        for twin in twins:
            self.discard(twin)
        self._restore(best)
        return best

    def replace(self, old: Copy, experiment_id: str, params: dict[str, str]) -> Copy:
        """A new run with the old one's metrics, tags and files, including those a user added."""
        new = self.client.create_run(experiment_id, old.info.start_time, old.data.tags)
        self.log(new, metrics=old.data.metrics, params=params)
        if (files := self.experiments.artifacts(old)).list_artifacts():
            with self.workspace.store.scratch() as scratch:
                (folder := scratch / "artifacts").mkdir()
                files.download_artifacts("", str(folder))
                self.experiments.artifacts(new).log_artifacts(str(folder))
        if old.info.end_time:
            self.client.set_terminated(new.info.run_id, old.info.status, old.info.end_time)
        self.discard(old)
        return self.client.get_run(new.info.run_id)

    def discard(self, copy: Copy) -> None:
        """Delete a copy with its files, and tag it, since restoring its experiment revives it."""
        self._restore(copy)
        with suppress(Exception):  # not every server lets a client delete files
            self.experiments.artifacts(copy).delete_artifacts()
        self.client.set_tag(copy.info.run_id, TOKEN_TAG, DISCARDED)
        self.client.delete_run(copy.info.run_id)

    def _restore(self, copy: Copy) -> None:
        self.experiments.restore(copy.info.experiment_id)
        if self.client.get_run(copy.info.run_id).info.lifecycle_stage != "active":
            self.client.restore_run(copy.info.run_id)


def as_strings(values: dict[str, Any]) -> dict[str, str]:
    return {_safe_key(key): str(value)[:LONGEST_VALUE] for key, value in values.items()}


def _safe_key(key: str) -> str:
    """A key that MLflow takes, and that stays apart from all others."""
    safe = re.sub(r"[^\w/. -]|^/|/(?=/|$)|(?<!\w)\.|\.(?!\w)", "_", key)[:240]
    return key if safe == key else f"{safe} {crc32(key.encode()):08x}"


def _milliseconds(moment: datetime) -> int:
    return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000)
