"""One turn at writing to MLflow: all that the helper process does there."""

import logging
import time
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from math import inf
from pathlib import Path

from filelock import Timeout
from mlflow.entities import ViewType
from mlflow.exceptions import MlflowException
from sqlalchemy import ColumnElement, delete, select

from tracker.errors import TrackerError
from tracker.redaction import one_line
from tracker.storage.tables import RemovedRun, Run
from tracker.storage.workspace import Workspace
from tracker.tracking.mirror import target, views
from tracker.tracking.mirror.connection import BUSY_SECONDS, open_client
from tracker.tracking.mirror.copies import DISCARDED, UNFINISHED, Copier, as_strings
from tracker.tracking.mirror.experiments import Experiments

BACKLOG_SECONDS = 1.5  # what a command spends on runs that are not its own


class Session:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.client = workspace, open_client(workspace)
        self.experiments = Experiments(workspace, self.client)
        self.copier = Copier(self.experiments)
        self._failures: list[str] = []

    def update(self, own: Collection[int], backlog_seconds: float = BACKLOG_SECONDS) -> None:
        """Mirror a command's own runs, and a little of any backlog."""
        in_progress = target.is_mirrored(self.workspace) & (Run.status == "running")
        self._mirror(target.is_behind(self.workspace) | in_progress, own, backlog_seconds)

    def sync(self) -> int:
        """Check every run, also those that were mirrored once. Gives their number."""
        return self._mirror(target.is_mirrored(self.workspace), (), inf)

    def links(self) -> dict[str, str]:
        """Catch up, and give the end of the URL of each view."""
        with suppress(TrackerError):  # what it has is still worth seeing
            self.update((), inf)
        return {
            f"{kind} {dataset}".strip(): link
            for kind in (*self.workspace.tasks, target.REPORTS)
            for dataset, link in self._lay_out(kind).items()
        }

    def prepare_reports(self) -> None:
        self.experiments.ensure(target.REPORTS)
        self._lay_out(target.REPORTS)
        self._delete_revived()

    def publish(self, name: str, folder: Path, params: dict[str, str]) -> None:
        reports = self.experiments.ensure(target.REPORTS)
        report = self.client.create_run(reports, run_name=name)
        self.copier.log(report, params=as_strings(params))
        status = "FAILED"
        try:
            self.client.log_artifacts(report.info.run_id, str(folder))
            status = "FINISHED"
        finally:
            self.client.set_terminated(report.info.run_id, status)

    def _mirror(self, which: ColumnElement[bool], own: Collection[int], seconds: float) -> int:
        query = select(Run.id, Run.kind, Run.mirrored).where(which).order_by(Run.id)
        runs, mark = self.workspace.db.rows(query), target.mark(self.workspace)
        # A run that this MLflow has needs only a tag or a status. One that failed before goes last.
        urgent = {r.id for r in runs if r.id in own or (r.mirrored or "").startswith(mark)}
        runs.sort(key=lambda run: (run.id not in urgent, run.mirrored == UNFINISHED))
        self._forget_removed()
        for run in runs:
            if seconds < 0:
                self._failures.append("it has earlier runs to catch up on")
                break
            began = time.monotonic()
            with self._noting_failure(f"run {run.id}"):
                self.copier.mirror(run.id, edited=run.mirrored in (None, UNFINISHED))
            seconds -= 0 if run.id in urgent else time.monotonic() - began
        for kind in {run.kind for run in runs}:
            self._lay_out(kind)
        self._empty_moved_experiments()
        self._delete_revived()
        if self._failures:
            first, *others = self._failures
            raise TrackerError(f"{first} (and {len(others)} more)" if others else first)
        return len(runs)

    @contextmanager
    def _noting_failure(self, subject: str) -> Iterator[None]:
        """One run's failure holds up no other, unless MLflow itself is gone or refuses us."""
        try:
            yield
        except Exception as error:
            if _is_denied(error):
                raise
            self.experiments.refresh()
            self._failures.append(f"{subject}: {one_line(error)[:200].rstrip('.')}")

    def _forget_removed(self) -> None:
        for (token,) in self.workspace.db.rows(select(RemovedRun.token)):
            with self._noting_failure("a removed run"):
                for copy in filter(self.copier.owns, self.copier.copies(token)):
                    self.copier.discard(copy)
                with self.workspace.db.write() as connection:
                    connection.execute(delete(RemovedRun).filter_by(token=token))

    def _delete_revived(self) -> None:
        while revived := self.copier.copies(DISCARDED, ViewType.ACTIVE_ONLY):
            for copy in revived:
                self.client.delete_run(copy.info.run_id)

    def _empty_moved_experiments(self) -> None:
        """Bring reports along after a move, and delete the experiments that are left empty."""
        for old in self.experiments.all:
            if self.experiments.has_moved(old) and old.lifecycle_stage == "active":
                if old.name.startswith(self.experiments.prefix + target.REPORTS):
                    reports = self.experiments.ensure(target.REPORTS)
                    for report in self.client.search_runs([old.experiment_id]):
                        self.copier.replace(report, reports, report.data.params)
                    self._lay_out(target.REPORTS)
                if not self.client.search_runs([old.experiment_id], max_results=1):
                    self.client.delete_experiment(old.experiment_id)
        self.experiments.refresh()

    def _lay_out(self, kind: str) -> dict[str, str]:
        found = self.experiments.find(kind)
        if not found or found.lifecycle_stage != "active":
            return {}
        return views.lay_out(self.workspace, self.client, found, kind)


@contextmanager
def session(workspace: Workspace, *, patient: bool) -> Iterator[Session]:
    """One process has it at a time, so that no run is mirrored twice."""
    logging.disable(logging.CRITICAL)  # MLflow's logs would repeat addresses, passwords and all
    warnings.simplefilter("ignore")
    address, file = target.address(workspace), target.local_file(workspace)
    being_made = file and not file.exists()
    try:
        with workspace.store.lock("mlflow", -1 if patient or being_made else BUSY_SECONDS):
            yield Session(workspace)
    except Timeout:
        raise TrackerError("another tracker process is writing to it") from None
    except TrackerError:
        raise
    except Exception as error:
        if _is_denied(error):
            raise target.MirrorRefused(
                f"{address} does not let this user write to tracker's experiments: set "
                "TRACKER_MLFLOW_PREFIX, say to `anna-`, to have experiments of your own."
            ) from None
        raise TrackerError(f"{address} failed: {one_line(error)[:200]}") from None
    finally:
        workspace.db.engine.dispose()


def _is_denied(error: Exception) -> bool:
    return isinstance(error, MlflowException) and error.get_http_status_code() == 403
