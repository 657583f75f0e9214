"""One turn at writing to MLflow: all that the helper process does there."""

import logging
import time
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from math import inf, nan
from pathlib import Path
from typing import Any
from uuid import uuid4

from filelock import Timeout
from mlflow.entities import Run as Copy
from mlflow.entities import ViewType
from mlflow.exceptions import MlflowException
from sqlalchemy import ColumnElement, Row, delete, select, update

from tracker.errors import TrackerError
from tracker.hashing import content_hash
from tracker.redaction import one_line
from tracker.storage.tables import RANKED_APART, RemovedRun, Run, RunMetric
from tracker.storage.workspace import Workspace
from tracker.task import Task
from tracker.tracking.mirror import contents, scrubbing, target, views
from tracker.tracking.mirror.connection import BUSY_SECONDS, open_client
from tracker.tracking.mirror.contents import GROUP_PARAM, GROUP_TAG, Contents, Point
from tracker.tracking.mirror.copies import OWNER_TAG, TOKEN_TAG, Copies
from tracker.tracking.mirror.experiments import Experiments

UNFINISHED = "unfinished"  # in `runs.mirrored`, while a run is copied and if that fails


class Session:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.db, self.client = workspace, workspace.db, open_client(workspace)
        self.experiments = Experiments(workspace, self.client)
        self.copies = Copies(self.experiments)
        self._level_groups: set[str] = set()
        self._failures: list[str] = []
        self._is_scrubbed = False
        self._found: dict[str, list[Copy]] = {}  # by token, if they were read ahead
        state, current = target.state(workspace), target.is_current()
        self._runs = select(Run, state.label("state"), current.label("current"))

    def update(self, own: Collection[int], backlog_seconds: float) -> None:
        """Mirror a command's own runs, and for some seconds any others that lag."""
        in_progress = target.is_mirrored(self.workspace) & (Run.status == "running")
        self._mirror_all(target.is_behind(self.workspace) | in_progress, own, backlog_seconds)

    def sync(self) -> tuple[int, list[str]]:
        """Check every run, also those that were mirrored once.

        Gives their number, and the ids of deleted copies whose secrets a server will not erase.
        """
        self._scrub()
        for copy in self.copies.search(""):  # far quicker than a search for each run
            self._found.setdefault(copy.data.tags.get(TOKEN_TAG, ""), []).append(copy)
        count = self._mirror_all(target.is_mirrored(self.workspace), (), inf)
        return count, [copy.info.run_id for copy in scrubbing.exposed(self.copies)]

    def links(self) -> dict[str, str]:
        """Catch up, and give the end of the URL of each view."""
        with suppress(TrackerError):  # what it has is still worth seeing
            self.update((), inf)
        return {
            f"{kind} {dataset}".strip(): link
            for kind in (*self.workspace.tasks, target.CURVES, target.REPORTS)
            for dataset, link in self._lay_out(kind).items()
        }

    def publish(self, name: str, folder: Path, params: Mapping[str, object]) -> None:
        wanted = Contents(target.REPORTS, uuid4().hex, name, contents.as_strings(params))
        if copy := self.copies.write(wanted, []):
            self.client.log_artifacts(copy.info.run_id, str(folder))
        self._tidy([target.REPORTS])

    def _mirror_all(self, which: ColumnElement[bool], own: Collection[int], seconds: float) -> int:
        runs = self.db.rows(select(Run.id, Run.kind, Run.mirrored).where(which).order_by(Run.id))
        # A run that this MLflow has needs only a tag or a status. One that failed before goes last.
        mark = target.mark(self.workspace)
        urgent = {r.id for r in runs if r.id in own or (r.mirrored or "").startswith(mark)}
        runs.sort(key=lambda run: (run.id not in urgent, run.mirrored == UNFINISHED))
        for (token,) in self.db.rows(select(RemovedRun.token)):
            with self._noting_failure("a removed run"):
                self._forget(token)
        for run in runs:
            if seconds < 0:
                self._failures.append("it has earlier runs to catch up on")
                break
            began = time.monotonic()
            with self._noting_failure(f"run {run.id}"):
                self._mirror(run.id)
            seconds -= 0 if run.id in urgent else time.monotonic() - began
        self._tidy({run.kind for run in runs})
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

    def _scrub(self) -> None:
        self._is_scrubbed = True
        with self._noting_failure("the links that version 0.1 logged"):
            scrubbing.scrub(self.copies)

    def _mirror(self, run_id: int) -> None:
        this = update(Run).filter_by(id=run_id)
        with self.db.write() as connection:
            connection.execute(this.values(mirrored=UNFINISHED))
        for run in self.db.rows(self._runs.where(Run.id == run_id)):  # none if it was just removed
            self._write(run)
            with self.db.write() as connection:  # an edit made meanwhile leaves it behind
                connection.execute(this.filter_by(mirrored=UNFINISHED).values(mirrored=run.state))

    def _write(self, run: Row[Any]) -> None:
        found = self._found.pop(run.token, None) or self.copies.find(run.token)
        if not self._is_scrubbed and any(OWNER_TAG not in copy.data.tags for copy in found):
            self._scrub()  # version 0.1 made it
            found = self.copies.find(run.token)
        task = self.workspace.task_of(run) if run.kind in self.workspace.tasks else None
        if task:
            params = task.params(self.workspace)
        else:  # keep what was logged where the task is installed
            params = dict(found[0].data.params) if found else run.spec
        wanted = contents.of_run(self.db, run, params)
        self._write_curves([wanted.params, *(copy.data.params for copy in found)])
        if not (copy := self.copies.write(wanted, found)):
            return
        if task and task.live and copy.data.metrics.get("progress") != run.progress:
            self.copies.log(copy, [Point("progress", round(100 * run.progress), run.progress)])
        if run.status == "finished" and not self.copies.has_all_files(copy):
            self._write_results(run, task, copy)

    def _write_results(self, run: Row[Any], task: Task | None, copy: Copy) -> None:
        stored = self.db.rows(select(RunMetric).filter_by(run_id=run.id))
        scores: dict[str, float | None] = {row.metric: row.value for row in stored}
        scores["seconds"] = (run.timings or {}).get("compute")
        if task and run.dataset_id:
            ranking = task.shown[0]
            if ranking in scores and any(map(run.traits.get, RANKED_APART)):
                scores[f"unranked_{ranking}"] = scores.pop(ranking)
            scores.setdefault(ranking, None)
        try:
            if record := task and task.record(self.workspace, run):
                scores = record.metrics | scores
        finally:  # a fault in the details costs no main score
            # None goes as NaN, since the parallel plot would draw a missing score as the best.
            values = {contents.safe_key(k): nan if v is None else v for k, v in scores.items()}
            new = [Point(k, 0, v) for k, v in values.items() if copy.data.metrics.get(k) != v]
            self.copies.log(copy, new)
        if record:
            self.copies.upload(copy, record.artifacts)

    def _write_curves(self, params_of_runs: Iterable[Mapping[str, str]]) -> None:
        """Call it before a run's copy changes, since only that knows the group it was in."""
        groups = {params[GROUP_PARAM] for params in params_of_runs if GROUP_PARAM in params}
        for group in groups - self._level_groups:
            curves = contents.of_group(self.db, group)
            for curve in curves:
                self.copies.write(curve, self.copies.find(curve.token))
            tokens = {curve.token for curve in curves}
            for copy in self.copies.find(content_hash(group), GROUP_TAG, ViewType.ACTIVE_ONLY):
                if copy.data.tags[TOKEN_TAG] not in tokens and self.copies.owns(copy):
                    self.copies.discard(copy)
            self._level_groups.add(group)

    def _forget(self, token: str) -> None:
        found = self.copies.find(token)
        self._write_curves(copy.data.params for copy in found)
        for copy in filter(self.copies.owns, found):
            self.copies.discard(copy)
        with self.db.write() as connection:
            connection.execute(delete(RemovedRun).filter_by(token=token))

    def _tidy(self, kinds: Collection[str]) -> None:
        """After a move, bring reports along and delete the experiments that are left empty."""
        self.copies.delete_revived()
        for old in self.experiments.all:
            if self.experiments.has_moved(old) and old.lifecycle_stage == "active":
                if old.name.startswith(self.experiments.prefix + target.REPORTS):
                    reports = self.experiments.ensure(target.REPORTS)
                    for report in self.client.search_runs([old.experiment_id]):
                        self.copies.replace(report, reports, report.data.params)
                if not self.client.search_runs([old.experiment_id], max_results=1):
                    self.client.delete_experiment(old.experiment_id)
        self.experiments.refresh()
        for kind in {*kinds, target.CURVES} if self._level_groups else kinds:
            self._lay_out(kind)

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
