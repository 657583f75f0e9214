"""Bringing models into the store from files and links, opening them, and writing them out."""

from pathlib import Path
from typing import Any

from sqlalchemy import Row

from tracker.hashing import content_hash
from tracker.redaction import public_address
from tracker.storage.datasets import set_up
from tracker.storage.models import (
    BUILTIN,
    check_new_name,
    name_taken,
    register,
    require_model,
    stored_model,
)
from tracker.storage.outputs import output
from tracker.storage.workspace import Workspace
from tracker.table import Table
from tracker.text.names import file_name, validate_choices
from tracker.vectors.store import DamagedModel, StoredVectors, open_model, write_model


def add_model(
    workspace: Workspace, path: str | Path, name: str, encoding: str | None = None
) -> Table:
    """Store a model file of any supported format. The file is not needed afterwards."""
    check_new_name(name)
    return _import(workspace, Path(path), name, file_name(path), {}, encoding)


def pull_model(workspace: Workspace, name: str) -> Table:
    """Download and store a model of the catalogue, unless it is here already."""
    from tracker.vectors.catalogue import read_catalogue
    from tracker.vectors.download import download

    catalogue = read_catalogue()
    validate_choices("catalogue model", name, catalogue)
    check_new_name(name)
    set_up(workspace)
    if model := stored_model(workspace, name):
        if "sha256" not in model.details:
            raise name_taken(name)
        if is_whole(workspace, model):
            return describe_model(workspace, name)
    entry, store, key = catalogue[name], workspace.store, content_hash(name)
    with store.scratch() as scratch:
        with store.lock(key), workspace.computing(f"Downloading {name}") as context:
            path, sha256 = download(entry, store.cache_dir("downloads") / key, scratch, context)
        origin = public_address(entry.url)
        return _import(workspace, path, name, origin, {"sha256": sha256}, entry.encoding)


def list_catalogue() -> Table:
    """The models that can be pulled."""
    from tracker.vectors.catalogue import read_catalogue

    rows = [(entry.name, entry.description, entry.licence) for entry in read_catalogue().values()]
    return Table(["name", "description", "licence"], rows)


def export_model(workspace: Workspace, name: str, path: str | Path) -> None:
    """Write a model in word2vec's format: binary if `path` ends in .bin, else text."""
    from tracker.vectors.export import export_word2vec

    model = load_model(workspace, name)
    with (
        output(workspace.store, Path(path), "model") as draft,
        workspace.computing(f"Writing {name}") as context,
    ):
        export_word2vec(model, draft, context)


def ready_model(workspace: Workspace, name: str) -> Row[Any]:
    """A model's row. The built-in one is stored, or repaired, if need be."""
    if name == BUILTIN and not (workspace.db.is_current() and _has_builtin(workspace)):
        set_up(workspace)
        with workspace.store.lock("builtin"):
            if not _has_builtin(workspace):
                _store_builtin(workspace)
    return require_model(workspace, name)


def load_model(workspace: Workspace, name: str) -> StoredVectors:
    return open_model(workspace.store.model(ready_model(workspace, name).digest))


def is_whole(workspace: Workspace, model: Row[Any]) -> bool:
    try:
        open_model(workspace.store.model(model.digest))
    except DamagedModel:
        return False
    return True


def describe_model(workspace: Workspace, name: str) -> Table:
    model = require_model(workspace, name)
    return Table(
        ["name", "words", "dim", "tagged", "subwords", "origin"],
        [[name, model.words, model.dim, model.tagged, model.has_subwords, model.origin]],
    )


def _import(
    workspace: Workspace,
    path: Path,
    name: str,
    origin: str,
    details: dict[str, Any],
    encoding: str | None,
) -> Table:
    from tracker.vectors.formats.importing import import_model

    path.stat()  # a mistyped path should not leave a new database behind
    set_up(workspace)
    with workspace.store.scratch() as scratch, workspace.computing(f"Storing {name}") as context:
        (scratch / "unpacked").mkdir()
        read = import_model(path, scratch / "model", scratch / "unpacked", context, encoding)
        origin, details = f"{origin} ({read.format})", read.details | details
        with workspace.db.write() as connection:
            register(workspace, connection, name, scratch / "model", read.summary, origin, details)
    for note in read.notes:
        workspace.observer.note(note)
    return describe_model(workspace, name)


def _has_builtin(workspace: Workspace) -> bool:
    model = stored_model(workspace, BUILTIN)
    return bool(model and is_whole(workspace, model))


def _store_builtin(workspace: Workspace) -> None:
    from tracker.vectors.builtin import read_builtin

    with workspace.store.scratch() as scratch, workspace.observer.task(f"Storing {BUILTIN}"):
        summary = write_model(read_builtin(), scratch / "model")
        with workspace.db.write() as connection:
            register(workspace, connection, BUILTIN, scratch / "model", summary, "built in", {})
