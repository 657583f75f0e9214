"""`run train`, `models derive` and `models encode`."""

from pathlib import Path
from typing import Any

from tracker.storage.workspace import Workspace
from tracker.table import Results
from tracker.tasks.making.derive import Derive
from tracker.tasks.making.encode import Encode
from tracker.tasks.making.train import Train
from tracker.tracking.requests import make_model


def train_model(workspace: Workspace, /, name: str, corpus: str | Path, **options: Any) -> Results:
    """Train word2vec or fastText on a corpus."""
    return make_model(workspace, Train, name=name, corpus=str(corpus), **options)


def derive_model(workspace: Workspace, /, name: str, parent: str, **options: Any) -> Results:
    """Make a model from another. Asking again repairs one whose files are damaged."""
    return make_model(workspace, Derive, name=name, parent=parent, **options)


def encode_model(
    workspace: Workspace, /, name: str, encoder: str | Path, **options: Any
) -> Results:
    """Make a group of models from the layers of a transformer, on the hub or in a folder."""
    if isinstance(encoder, Path):  # as text, it could pass for a name on the hub
        encoder = encoder.expanduser().absolute()
    return make_model(workspace, Encode, name=name, encoder=encoder, **options)
