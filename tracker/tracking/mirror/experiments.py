"""Our experiments in MLflow, one for each kind of run, and where their artifacts lie."""

import re
from pathlib import Path, PurePosixPath

from mlflow import MlflowClient
from mlflow.entities import Experiment, Run, ViewType
from mlflow.store.artifact.artifact_repo import ArtifactRepository
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from tracker.storage.workspace import Workspace
from tracker.tracking.mirror import target
from tracker.variables import mlflow_prefix


class Experiments:
    """Those whose names have our prefix, deleted ones too."""

    def __init__(self, workspace: Workspace, client: MlflowClient) -> None:
        self.workspace, self.client, self.prefix = workspace, client, mlflow_prefix()
        self._file = target.local_file(workspace)
        self._root = (self._file.parent if self._file else workspace.folder) / target.ARTIFACTS
        self.refresh()

    def refresh(self) -> None:
        named = f"name LIKE '{self.prefix}%'"
        self.all = list(self.client.search_experiments(ViewType.ALL, filter_string=named))

    def find(self, kind: str) -> Experiment | None:
        return next((each for each in self.all if each.name == self.prefix + kind), None)

    def ensure(self, kind: str) -> str:
        """The id of the experiment that takes new runs of a kind, made or restored if need be."""
        name = self.prefix + kind
        if found := self.find(kind):
            self.restore(found.experiment_id)
            if not self.has_moved(found):
                return str(found.experiment_id)
            # MLflow cannot change where an experiment keeps its files, so a new one takes over.
            former = f"{name} (before move {found.experiment_id})"
            self.client.rename_experiment(found.experiment_id, former)
        folder = self._root / re.sub(r"[^\w-]", "_", name)
        location = None if target.is_server(self.workspace) else folder.as_uri()
        created = self.client.create_experiment(name, location, found.tags if found else None)
        self.refresh()
        return str(created)

    def restore(self, experiment_id: str) -> None:
        (found,) = (each for each in self.all if each.experiment_id == experiment_id)
        if found.lifecycle_stage != "active":
            self.client.restore_experiment(experiment_id)
            self.refresh()

    def has_moved(self, experiment: Experiment) -> bool:
        """Whether it was made beside the SQLite file, before that was moved or copied here."""
        root = experiment.artifact_location.rpartition("/")[0]
        is_beside = root.startswith("file:") and root.endswith(target.ARTIFACTS)
        return bool(self._file) and is_beside and root != self._root.as_uri()

    def artifacts(self, run: Run) -> ArtifactRepository:
        """A run's files. In a copied folder they are the copy's, though MLflow names the others."""
        uri = run.info.artifact_uri
        if any(self.has_moved(e) for e in self.all if e.experiment_id == run.info.experiment_id):
            uri = Path(self._root, *PurePosixPath(uri).parts[-3:]).as_uri()
        return get_artifact_repository(uri, self.workspace.mlflow_uri)
