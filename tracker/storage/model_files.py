"""Bringing models into the store from files and links, opening them, and writing them out."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from sqlalchemy import Row

from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.hashing import content_hash
from tracker.redaction import public_address
from tracker.storage.datasets import set_up
from tracker.storage.metadata import Metadata
from tracker.storage.model_listing import describe_model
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
from tracker.vectors.source import Source
from tracker.vectors.store import DamagedModel, StoredVectors, open_model, write_model


def add_model(
    workspace: Workspace,
    source: Any,
    name: str,
    *,
    encoding: str | None = None,
    params: Mapping[str, Any] | None = None,
    tags: Sequence[str] = (),
    note: str | None = None,
    metrics: Mapping[str, float] | None = None,
    group: str | None = None,
    step: int | None = None,
) -> Table:
    """Store a model, with what it carries of its experiment. The source is not needed afterwards.

    `source` is a path to any supported format; gensim's KeyedVectors, Word2Vec or FastText;
    `(words, matrix)`, with an array or a tensor; a frame indexed by word; or a dict of vectors.
    """
    check_new_name(name)
    metadata = Metadata(params or {}, tags, note, metrics or {}, group, step)
    with workspace.computing(f"Storing {name}") as context:
        if isinstance(source, str | PathLike):
            (path := Path(source)).stat()  # a mistyped path should not leave a new database behind
            _store(workspace, name, path, file_name(path), metadata, context, encoding)
        else:
            from tracker.vectors.memory import read_object

            vectors = read_object(source, context)
            vectors.origin = name
            origin = f"from Python ({type(source).__name__})"
            _store(workspace, name, vectors, origin, metadata, context)
    return describe_model(workspace, name)


def load_vectors(workspace: Workspace, name: str) -> Any:
    """A stored model as gensim's KeyedVectors."""
    from tracker.vectors.memory import to_keyed_vectors

    return to_keyed_vectors(load_model(workspace, name))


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
        origin, details = public_address(entry.url), {"sha256": sha256}
        with workspace.computing(f"Storing {name}") as context:
            _store(workspace, name, path, origin, Metadata(), context, entry.encoding, details)
    return describe_model(workspace, name)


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
                from tracker.vectors.builtin import read_builtin

                with workspace.computing(f"Storing {name}") as context:
                    _store(workspace, name, read_builtin(), "built in", Metadata(), context)
    return require_model(workspace, name)


def load_model(workspace: Workspace, name: str) -> StoredVectors:
    if not (model := ready_model(workspace, name)).has_vectors:
        raise TrackerError(f"Only the results of {name} were kept: add its vectors again.")
    return open_model(workspace.store.model(model.digest))


def is_whole(workspace: Workspace, model: Row[Any]) -> bool:
    try:
        open_model(workspace.store.model(model.digest))
    except DamagedModel:
        return False
    return bool(model.has_vectors)


def _has_builtin(workspace: Workspace) -> bool:
    model = stored_model(workspace, BUILTIN)
    return bool(model and is_whole(workspace, model))


def _store(
    workspace: Workspace,
    name: str,
    source: Path | Source,
    origin: str,
    metadata: Metadata,
    context: ComputeContext,
    encoding: str | None = None,
    details: dict[str, str] | None = None,
) -> None:
    set_up(workspace)
    with workspace.store.scratch() as scratch:
        if isinstance(source, Path):
            from tracker.vectors.formats.importing import import_model

            (scratch / "unpacked").mkdir()
            read = import_model(source, scratch / "model", scratch / "unpacked", context, encoding)
            summary, params, notes = read.summary, read.params, read.notes
            origin = f"{origin} ({read.format})"
        else:
            summary = write_model(source, scratch / "model", context)
            params, notes = source.params, source.notes
        with workspace.db.write() as connection:
            built = scratch / "model", summary, origin, metadata.over(params)
            register(workspace, connection, name, *built, details=details or {})
    for note in notes:
        workspace.observer.note(note)
