"""`run train` and `models derive`."""

from pathlib import Path
from typing import Any

from tracker.storage.workspace import Workspace
from tracker.tasks.making.derive import Derive
from tracker.tasks.making.train import Train
from tracker.tracking.batch import Batch
from tracker.tracking.requests import make_model


def train_model(workspace: Workspace, /, name: str, corpus: str | Path, **options: Any) -> Batch:
    """Train word2vec or fastText on a corpus."""
    return make_model(workspace, Train, name=name, corpus=str(corpus), **options)


def derive_model(workspace: Workspace, /, name: str, parent: str, **options: Any) -> Batch:
    """Make a model from another. Asking again repairs one whose files are damaged."""
    return make_model(workspace, Derive, name=name, parent=parent, **options)
