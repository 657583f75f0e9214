"""Opening MLflow safely, and our experiments in it. For the mirror's helper process only."""

import json
import logging
import re
import sqlite3
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from uuid import uuid4
from zlib import crc32

from filelock import Timeout
from mlflow import MlflowClient
from mlflow.entities import Experiment
from sqlalchemy import update

from tracker.errors import TrackerError
from tracker.storage.tables import Run
from tracker.storage.workspace import Workspace
from tracker.text.writing import publish
from tracker.tracking.mirror import target

ARTIFACTS = "mlflow-artifacts"
PREFIX = "tracker-"
BUSY_SECONDS = 2


@contextmanager
def opened(workspace: Workspace, *, patient: bool) -> Iterator[MlflowClient]:
    """A client that no other tracker process is using, so that no run is mirrored twice."""
    logging.disable(logging.CRITICAL)  # MLflow's logs would repeat addresses, passwords and all
    warnings.simplefilter("ignore")
    file = target.local_file(workspace)
    being_made = file and not file.exists()
    try:
        with workspace.store.lock("mlflow", -1 if patient or being_made else BUSY_SECONDS):
            yield _open_file(workspace, file) if file else MlflowClient(workspace.mlflow_uri)
    except Timeout:
        raise TrackerError("another tracker process is writing to it") from None


def experiment(
    workspace: Workspace, client: MlflowClient, kind: str, shown: Sequence[str] = ()
) -> Experiment:
    """The experiment for a kind of run, made or restored if need be, with its table laid out."""
    name = PREFIX + kind
    found = client.get_experiment_by_name(name)
    if found is None:
        file = target.local_file(workspace)
        beside = (file.parent if file else workspace.folder) / ARTIFACTS / kind
        location = None if target.is_server(workspace) else beside.as_uri()
        found = client.get_experiment(client.create_experiment(name, location))
    if found.lifecycle_stage != "active":
        client.restore_experiment(found.experiment_id)
    if "mlflow.note.content" not in found.tags:
        # MLflow's own format for a shared view. Without one its table shows no metrics.
        columns = [f"metrics.`{metric}`" for metric in shown]
        view = {
            "selectedColumns": [*columns, "tags.`study`"],
            "orderByKey": columns[0] if columns else "attributes.start_time",
            "orderByAsc": False,
        }
        note = f"Mirrored from tracker's database. [Open the table of runs.]({table_link(found)})"
        client.set_experiment_tag(
            found.experiment_id, "mlflow.sharedViewState.main", json.dumps(view)
        )
        client.set_experiment_tag(found.experiment_id, "mlflow.note.content", note)
    return found


def table_link(experiment: Experiment) -> str:
    return (
        f"#/experiments/{experiment.experiment_id}/runs"
        "?workflowType=machine_learning&viewStateShareKey=main"
    )


def safe_key(key: str) -> str:
    """A metric's name that MLflow takes, and that stays apart from all others."""
    safe = re.sub(r"[^\w/ -]|/(?=/|$)", "_", key)[:240]
    return key if safe == key else f"{safe} {crc32(key.encode()):08x}"


def _open_file(workspace: Workspace, file: Path) -> MlflowClient:
    if not file.exists():
        _create(workspace, file)
    _follow_move(file)
    return MlflowClient(target.file_uri(file))


def _create(workspace: Workspace, file: Path) -> None:
    """Build the file under another name: an interrupted or shared creation ruins it for good."""
    with workspace.db.write() as connection:
        connection.execute(update(Run).values(mirrored=None))
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f"{file.name}.draft-{uuid4().hex}")
    for stale in file.parent.iterdir():
        if stale.name.startswith(f"{file.name}.draft-"):
            stale.unlink()
    MlflowClient(target.file_uri(draft)).search_experiments()
    publish(draft, file)


def _follow_move(file: Path) -> None:
    """Point artifacts at where the folder now is. MLflow has no call for this."""
    here = (file.parent / ARTIFACTS).as_uri()
    with closing(sqlite3.connect(file, timeout=BUSY_SECONDS)) as database, database:
        database.execute("BEGIN IMMEDIATE")  # also finds out at once if another program holds it
        experiments = database.execute(
            "SELECT experiment_id, name, artifact_location FROM experiments"
        )
        for experiment_id, name, old in experiments.fetchall():
            kind = name.removeprefix(PREFIX)
            new = f"{here}/{kind}"
            if name != kind and old != new and old.endswith(f"/{ARTIFACTS}/{kind}"):
                for table, column in (
                    ("experiments", "artifact_location"),
                    ("runs", "artifact_uri"),
                ):
                    database.execute(
                        f"UPDATE {table} SET {column} = replace({column}, ?, ?) "
                        "WHERE experiment_id = ?",
                        (old, new, experiment_id),
                    )
