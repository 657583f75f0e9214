"""Copying runs from the database to MLflow. Any step may be cut short and done again."""

import time
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from shutil import copyfile
from typing import Any

import sqlalchemy as sa
from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag, ViewType
from mlflow.entities import Run as Copy
from mlflow.store.artifact.artifact_repo import ArtifactRepository
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from tracker.errors import TrackerError
from tracker.storage.tables import RemovedRun, Run, StudyRun
from tracker.storage.workspace import Workspace
from tracker.tracking.mirror import target
from tracker.tracking.mirror.client import PREFIX, experiment, opened, safe_key, table_link

BACKLOG_SECONDS = 1.5  # what a command spends on runs that are not its own
_STATUS = {
    "queued": "SCHEDULED",
    "running": "RUNNING",
    "finished": "FINISHED",
    "failed": "FAILED",
    "cancelled": "KILLED",
}


def update(workspace: Workspace, own: Collection[int]) -> None:
    """Mirror a command's own runs, and a little of any backlog."""
    with opened(workspace, patient=False) as client:
        _forget_removed(workspace, client)
        showing_progress = target.is_mirrored(workspace) & (Run.status == "running")
        runs = workspace.db.rows(
            sa.select(Run).where(target.is_behind(workspace) | showing_progress)
        )
        copier, spent = _Copier(workspace, client), 0.0
        for run in sorted(runs, key=lambda run: (run.id not in own, run.id)):
            if spent > BACKLOG_SECONDS:
                raise TrackerError("it has earlier runs to catch up on")
            began = time.monotonic()
            copies = _copies(client, [copier.experiment_id(run.kind)], run.token)
            copier.copy(run, copies[run.token])
            spent += 0 if run.id in own else time.monotonic() - began


def sync(workspace: Workspace) -> int:
    """Check every run, also those that were mirrored once."""
    with opened(workspace, patient=True) as client:
        _forget_removed(workspace, client)
        runs = workspace.db.rows(
            sa.select(Run).where(target.is_mirrored(workspace)).order_by(Run.id)
        )
        copier = _Copier(workspace, client)
        copies = _copies(client, [copier.experiment_id(kind) for kind in {r.kind for r in runs}])
        for run in runs:
            copier.copy(run, copies[run.token])
        return len(runs)


def links(workspace: Workspace) -> dict[str, str]:
    """For each kind of run that MLflow shows, the end of the URL of its table."""
    with suppress(TrackerError):
        update(workspace, own=())
    with opened(workspace, patient=True) as client:
        found = {
            kind: client.get_experiment_by_name(PREFIX + kind)
            for kind in (*workspace.tasks, "reports")
        }
        return {
            kind: table_link(e) for kind, e in found.items() if e and e.lifecycle_stage == "active"
        }


def open_reports(workspace: Workspace) -> None:
    with opened(workspace, patient=False) as client:
        experiment(workspace, client, "reports")


def publish(workspace: Workspace, name: str, folder: Path) -> None:
    with opened(workspace, patient=False) as client:
        reports = experiment(workspace, client, "reports")
        run_id = client.create_run(reports.experiment_id, run_name=name).info.run_id
        client.log_artifacts(run_id, str(folder))
        client.set_terminated(run_id)


class _Copier:
    def __init__(self, workspace: Workspace, client: MlflowClient) -> None:
        self.workspace, self.client = workspace, client
        self.experiment_id = cache(
            lambda kind: (
                experiment(workspace, client, kind, workspace.tasks[kind].shown).experiment_id
            )
        )

    def copy(self, run: sa.Row[Any], copies: list[Copy]) -> None:
        """Make one whole copy out of those that MLflow has, if any."""
        client, copy = self.client, self._one_copy(run, copies)
        run_id, status = copy.info.run_id, _STATUS[run.status]
        studies = self.workspace.db.rows(sa.select(StudyRun.study).filter_by(run_id=run.id))
        study = ", ".join(sorted(name for (name,) in studies))
        if study != copy.data.tags.get("study", ""):
            client.set_tag(run_id, "study", study)
        # The status is set last, so a finished copy is a whole one unless its files are lost.
        if not (
            copy.info.status == status == "FINISHED"
            and _files(self.workspace, copy).list_artifacts()
        ):
            self._fill(run, copy)
            if run.finished_at:
                client.set_terminated(run_id, status, _milliseconds(run.finished_at))
            else:
                client.update_run(run_id, status)
        mirrored = target.mark(self.workspace) + run.status
        if run.mirrored != mirrored:
            with self.workspace.db.write() as connection:
                connection.execute(sa.update(Run).filter_by(id=run.id).values(mirrored=mirrored))

    def _one_copy(self, run: sa.Row[Any], copies: list[Copy]) -> Copy:
        if not copies:
            tags = {"tracker.token": run.token, "tracker.run_id": str(run.id)}
            return self.client.create_run(
                self.experiment_id(run.kind), _milliseconds(run.started_at), tags, run.name
            )
        first, *twins = sorted(copies, key=lambda copy: copy.info.lifecycle_stage != "active")
        if first.info.lifecycle_stage != "active":
            self.client.restore_run(first.info.run_id)
        for twin in twins:  # a server can still act on a request that was given up on
            if twin.info.lifecycle_stage == "active":
                self.client.delete_run(twin.info.run_id)
        return first

    def _fill(self, run: sa.Row[Any], copy: Copy) -> None:
        spec, run_id = self.workspace.task_of(run), copy.info.run_id
        params = [
            Param(name, str(value))
            for name, value in spec.params(self.workspace).items()
            if name not in copy.data.params
        ]
        tags = [RunTag(f"version.{name}", value) for name, value in (run.versions or {}).items()]
        when = _milliseconds(run.finished_at or datetime.now(UTC))
        metrics = []
        if spec.live:
            metrics.append(Metric("progress", run.progress, when, round(100 * run.progress)))
        if run.status == "finished":
            record = spec.record(self.workspace, run)
            values = record.metrics | {"seconds": run.timings["compute"]}
            metrics += [Metric(safe_key(k), v, when, 0) for k, v in values.items() if v is not None]
            with self.workspace.store.scratch() as scratch:
                (folder := scratch / "artifacts").mkdir()
                for name, content in record.artifacts.items():
                    if isinstance(content, bytes):
                        (folder / name).write_bytes(content)
                    elif content.exists():
                        copyfile(content, folder / name)
                self.client.log_artifacts(run_id, str(folder))
        self.client.log_batch(run_id, metrics, params, tags)


def _forget_removed(workspace: Workspace, client: MlflowClient) -> None:
    for (token,) in workspace.db.rows(sa.select(RemovedRun.token)):
        ours = client.search_experiments(filter_string=f"name LIKE '{PREFIX}%'")
        for copy in _copies(client, [found.experiment_id for found in ours], token)[token]:
            with suppress(Exception):  # not every server lets a client delete files
                _files(workspace, copy).delete_artifacts()
            if copy.info.lifecycle_stage == "active":
                client.delete_run(copy.info.run_id)
        with workspace.db.write() as connection:
            connection.execute(sa.delete(RemovedRun).filter_by(token=token))


def _copies(
    client: MlflowClient, experiment_ids: list[str], token: str | None = None
) -> dict[str, list[Copy]]:
    """MLflow's runs, deleted ones too, by the token of the run that they copy: one, or all."""
    wanted = f"tags.`tracker.token` = '{token}'" if token else ""
    found, page = defaultdict(list), None
    while experiment_ids:
        copies = client.search_runs(experiment_ids, wanted, ViewType.ALL, page_token=page)
        for copy in copies:
            found[copy.data.tags.get("tracker.token", "")].append(copy)
        if not (page := copies.token):
            break
    return found


def _files(workspace: Workspace, copy: Copy) -> ArtifactRepository:
    return get_artifact_repository(copy.info.artifact_uri, workspace.mlflow_uri)


def _milliseconds(moment: datetime) -> int:
    return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000)
