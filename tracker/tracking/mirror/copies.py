"""Making a run in MLflow, a *copy*, match its contents. Any step may be cut short and redone."""

import json
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from shutil import copyfile

from mlflow.entities import Metric, Param, RunTag, ViewType
from mlflow.entities import Run as Copy
from sqlalchemy import select

from tracker.errors import TrackerError
from tracker.redaction import one_line
from tracker.storage.tables import StoredModel
from tracker.tracking.mirror import target
from tracker.tracking.mirror.contents import EDITABLE, GROUP_TAG, Contents, Point
from tracker.tracking.mirror.experiments import Experiments

TOKEN_TAG = "tracker.token"
OWNER_TAG = "tracker.owner"  # the database that made the copy, which alone may change it
FILES_TAG = "tracker.artifacts"  # each artifact's size, set once all are uploaded
DISCARDED = "discarded"  # in place of the token, on a copy that must stay deleted


class Copies:
    def __init__(self, experiments: Experiments) -> None:
        self.experiments, self.client = experiments, experiments.client
        self.workspace, self._owner = experiments.workspace, experiments.workspace.db.owner
        self._file = target.local_file(self.workspace)
        # With both ids, a copy stays ours when a file is later reached through a server.
        self._owner_ids = sorted({self._owner.id_at(self._file), self._owner.id_at(None)})

    def search(self, condition: str, view: int = ViewType.ALL, kind: str = "") -> list[Copy]:
        """The runs that meet a condition, in all our experiments or in those of one kind."""
        named = self.experiments.prefix + kind
        ids = [each.experiment_id for each in self.experiments.all if each.name.startswith(named)]
        found: list[Copy] = []
        token = None
        while ids:
            found += (page := self.client.search_runs(ids, condition, view, page_token=token))
            if not (token := page.token):
                break
        return found

    def find(self, value: str, tag: str = TOKEN_TAG, view: int = ViewType.ALL) -> list[Copy]:
        return self.search(f"tags.`{tag}` = '{value}'", view)

    def owns(self, copy: Copy) -> bool:
        """Whether this database made the copy, by the rule of `storage.ownership`."""
        if ids := copy.data.tags.get(OWNER_TAG):
            return not set(ids.split()).isdisjoint(self._owner_ids)
        # Version 0.1 named no owner.
        if self._file and self._owner.is_beside(self._file):
            return True
        model = select(StoredModel).filter_by(name=copy.data.params.get("model"))
        return any(map(self._owner.made, self.workspace.db.rows(model)))

    def write(self, wanted: Contents, found: list[Copy]) -> Copy | None:
        """Make one copy out of those found. None if another database's shows the same already."""
        experiment_id = self.experiments.ensure(wanted.kind)
        tags = wanted.tags | {TOKEN_TAG: wanted.token, OWNER_TAG: " ".join(self._owner_ids)}
        if own := list(filter(self.owns, found)):
            # A server can still act on a request that was given up on, and so make a twin.
            copy, *twins = sorted(own, key=lambda copy: copy.info.status != "FINISHED")
            for twin in twins:
                self.discard(twin)
            self._restore(copy)
        elif any(self._shows(copy, wanted, experiment_id) for copy in found):
            return None
        else:
            copy = self.client.create_run(experiment_id, wanted.start_time, tags, wanted.name)

        params = {k: v for k, v in copy.data.params.items() if not k.startswith(EDITABLE)}
        params |= wanted.params
        logged = self._points(copy)
        # MLflow can neither change a param, take a point back nor move a run.
        can_stay = copy.data.params.items() <= params.items() and logged <= wanted.points
        if not can_stay or copy.info.experiment_id != experiment_id:
            copy, logged = self.replace(copy, experiment_id, params), set()

        copy_id, info, data = copy.info.run_id, copy.info, copy.data
        for key in data.tags.keys() - tags.keys():
            if key.startswith(EDITABLE):
                self.client.delete_tag(copy_id, key)
        self.client.log_batch(
            copy_id,
            params=[Param(k, v) for k, v in params.items() if k not in data.params],
            tags=[RunTag(k, v) for k, v in tags.items() if data.tags.get(k) != v],
        )
        self.log(copy, wanted.points - logged)
        if info.run_name != wanted.name:
            self.client.update_run(copy_id, name=wanted.name)
        if info.status != wanted.status or wanted.end_time not in (None, info.end_time):
            if wanted.end_time:
                self.client.set_terminated(copy_id, wanted.status, wanted.end_time)
            else:
                self.client.update_run(copy_id, wanted.status)
        return copy

    def log(self, copy: Copy, points: Iterable[Point]) -> None:
        now = round(1000 * time.time())
        metrics = [Metric(point.metric, point.value, now, point.step) for point in points]
        self.client.log_batch(copy.info.run_id, metrics)

    def upload(self, copy: Copy, artifacts: Mapping[str, bytes | Path]) -> None:
        """An artifact that cannot be sent costs only itself."""
        sizes, failures = {}, []
        with self.workspace.store.scratch() as scratch:
            for name, content in artifacts.items():
                if isinstance(content, bytes):
                    (scratch / name).write_bytes(content)
                elif content.exists():
                    copyfile(content, scratch / name)
                else:
                    continue
                sizes[name] = (scratch / name).stat().st_size
                try:
                    self.experiments.artifacts(copy).log_artifact(str(scratch / name))
                except Exception as error:  # each kind of artifact store has its own
                    failures.append(f"{name} could not be uploaded: {one_line(error)}")
        if failures:
            raise TrackerError(failures[0])
        self.client.set_tag(copy.info.run_id, FILES_TAG, json.dumps(sizes))

    def has_all_files(self, copy: Copy) -> bool:
        if FILES_TAG not in copy.data.tags:
            return False
        found = {f.path: f.file_size for f in self.experiments.artifacts(copy).list_artifacts()}
        return bool(json.loads(copy.data.tags[FILES_TAG]).items() <= found.items())

    def replace(self, old: Copy, experiment_id: str, params: dict[str, str]) -> Copy:
        """A new run with the old one's tags and files, including a user's, and no metrics yet."""
        tags = {key: value for key, value in old.data.tags.items() if key != FILES_TAG}
        new = self.client.create_run(experiment_id, old.info.start_time, tags)
        self.client.log_batch(new.info.run_id, params=[Param(*each) for each in params.items()])
        if (files := self.experiments.artifacts(old)).list_artifacts():
            with self.workspace.store.scratch() as scratch:
                (folder := scratch / "artifacts").mkdir()
                files.download_artifacts("", str(folder))
                self.experiments.artifacts(new).log_artifacts(str(folder))
        self.client.update_run(new.info.run_id, old.info.status)
        self.discard(old)
        return self.client.get_run(new.info.run_id)

    def discard(self, copy: Copy) -> None:
        """Delete a copy with its files, and tag it, since restoring its experiment revives it."""
        self._restore(copy)
        with suppress(Exception):  # not every server lets a client delete files
            self.experiments.artifacts(copy).delete_artifacts()
        self.client.set_tag(copy.info.run_id, TOKEN_TAG, DISCARDED)
        self.client.delete_run(copy.info.run_id)

    def delete_revived(self) -> None:
        for copy in self.find(DISCARDED, view=ViewType.ACTIVE_ONLY):
            self.client.delete_run(copy.info.run_id)

    def _restore(self, copy: Copy) -> None:
        self.experiments.restore(copy.info.experiment_id)
        was_deleted = copy.info.lifecycle_stage != "active"  # but its experiment may bring it back
        if was_deleted and self.client.get_run(copy.info.run_id).info.lifecycle_stage != "active":
            self.client.restore_run(copy.info.run_id)

    def _points(self, copy: Copy) -> set[Point]:
        """Those that an edit can change. Only a curve has several for one metric."""
        metrics = copy.data.metrics
        if GROUP_TAG not in copy.data.tags:
            return {Point(key, 0, metrics[key]) for key in metrics if key.startswith(EDITABLE)}
        histories = (self.client.get_metric_history(copy.info.run_id, key) for key in metrics)
        return {Point(each.key, each.step, each.value) for found in histories for each in found}

    def _shows(self, copy: Copy, wanted: Contents, experiment_id: str) -> bool:
        info, data = copy.info, copy.data
        return (
            (info.experiment_id, info.lifecycle_stage) == (experiment_id, "active")
            and (info.run_name, info.status) == (wanted.name, wanted.status)
            and wanted.params.items() <= data.params.items()
            and wanted.tags.items() <= data.tags.items()
            and wanted.points == self._points(copy)
        )
