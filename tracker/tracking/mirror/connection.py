"""Opening MLflow. Left to itself, it migrates any older store that it is pointed at."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from pathlib import Path
from uuid import uuid4

import mlflow.db
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from mlflow import MlflowClient
from sqlalchemy import Connection, NullPool, create_engine, text, update

from tracker.storage import sqlite
from tracker.storage.tables import Run
from tracker.storage.workspace import Workspace
from tracker.text.writing import publish
from tracker.tracking.mirror import target

BUSY_SECONDS = 2
CREATED_TAG = "tracker.created_store"
# Version 0.1 set no such tag. Its stores hold nothing but its own experiments.
_MADE_BY_TRACKER = text(f"""
    WITH old AS (
        SELECT experiment_id FROM experiments
        WHERE name LIKE 'tracker-%'
          AND artifact_location LIKE '%/{target.ARTIFACTS}/' || substr(name, 9)
    )
    SELECT EXISTS (SELECT 1 FROM experiment_tags WHERE key = '{CREATED_TAG}')
        OR EXISTS (SELECT 1 FROM old)
           AND NOT EXISTS (SELECT 1 FROM runs WHERE experiment_id NOT IN old)
""")


def open_client(workspace: Workspace) -> MlflowClient:
    """Call it under the store's `mlflow` lock."""
    file = target.local_file(workspace)
    if file and not (file.exists() and file.stat().st_size):
        _create(workspace, file)
    elif target.is_database(workspace):
        _check_schema(workspace, file)
    return MlflowClient(target.uri(workspace))


def connect(workspace: Workspace) -> Connection:
    """To MLflow's own database."""
    options = {"timeout": BUSY_SECONDS} if target.local_file(workspace) else {}
    return create_engine(target.uri(workspace), poolclass=NullPool, connect_args=options).connect()


def _check_schema(workspace: Workspace, file: Path | None) -> None:
    """This also fails at once on a wrong password or a lock, where MLflow tries for minutes."""
    with connect(workspace) as connection:
        if file:
            connection.execute(text("BEGIN IMMEDIATE"))
        revision = MigrationContext.configure(connection).get_current_revision()
        head, *older = _revisions()
        if revision == head or not (revision or file):  # MLflow fills an empty database
            return
        is_ours = file and revision in older and connection.scalar(_MADE_BY_TRACKER)
    where = target.address(workspace)
    elsewhere = "set MLFLOW_TRACKING_URI=sqlite:///tracker-mlflow.db to mirror elsewhere"
    if revision not in older:
        raise target.MirrorRefused(
            f"{where} is not a store that MLflow {mlflow.__version__} knows: {elsewhere}, or "
            "upgrade MLflow if a newer one made it."
        )
    if not (file and is_ours):
        raise target.MirrorRefused(
            f"{where} is from an older MLflow, and tracker upgrades only a store that it made: "
            f"{elsewhere}, or back it up and run `python -m mlflow db upgrade "
            f"{target.uri(workspace) if file else where}`, after which the older MLflow cannot "
            "open it."
        )
    _upgrade(file, str(revision))


@cache
def _revisions() -> list[str]:
    """The schema versions that the installed MLflow knows, newest first."""
    scripts = ScriptDirectory(str(files("mlflow.store.db_migrations")))
    return [script.revision for script in scripts.walk_revisions()]


def _create(workspace: Workspace, file: Path) -> None:
    with workspace.db.write() as connection:
        connection.execute(update(Run).values(mirrored=None))
    with _draft_of(file) as draft:
        MlflowClient(target.file_uri(draft)).set_experiment_tag("0", CREATED_TAG, "true")


def _upgrade(file: Path, revision: str) -> None:
    with _draft_of(file) as draft:
        sqlite.back_up(file, draft)
        shutil.copymode(file, draft)
        shutil.copy(draft, file.with_name(f"{file.name}.{revision}.bak"))
        mlflow.db.upgrade.main([target.file_uri(draft)], standalone_mode=False)


@contextmanager
def _draft_of(file: Path) -> Iterator[Path]:
    """Work under another name, since a migration that is interrupted ruins a store for good."""
    file.parent.mkdir(parents=True, exist_ok=True)
    for stale in file.parent.iterdir():
        if stale.name.startswith(f"{file.name}.draft-"):
            stale.unlink()
    yield (draft := file.with_name(f"{file.name}.draft-{uuid4().hex}"))
    publish(draft, file)
