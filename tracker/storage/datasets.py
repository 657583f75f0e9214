"""Stored datasets by name, each in revisions. What they hold is their task's business."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar, Generic, TypeVar

from sqlalchemy import Connection, Row, func, insert, select

from tracker.errors import TrackerError
from tracker.hashing import content_hash
from tracker.storage.outputs import output
from tracker.storage.postgres import advisory_lock
from tracker.storage.tables import Dataset
from tracker.storage.workspace import Workspace
from tracker.table import Table
from tracker.text.keys import Word
from tracker.text.names import check_name, file_name, unknown, validate_choices
from tracker.text.reading import Reading

T = TypeVar("T")

PART_OF = "part of "  # begins the origin of a dataset that was cut from another for a run


class DatasetKind(ABC, Generic[T]):
    """How one task's datasets, each a `T`, go between files and the database."""

    name: ClassVar[str]  # as in `tracker data import`
    noun: ClassVar[str]  # for messages
    builtin: ClassVar[Sequence[str]] = ()
    builtin_origin: ClassVar[str] = "built in"
    # Built-in datasets that are quick to read are stored at set-up, and the others on first use.
    seeded: ClassVar[bool] = False
    options: ClassVar[Sequence[str]] = ()  # further keyword arguments of `read`

    @abstractmethod
    def read(self, path: Path, encoding: str | None) -> Reading[T]: ...

    def write(self, content: T, path: Path) -> None:
        raise TrackerError(f"A {self.noun} cannot be exported.")

    @abstractmethod
    def store(self, connection: Connection, dataset_id: int, content: T) -> None: ...

    @abstractmethod
    def load(self, connection: Connection, dataset_id: int) -> T: ...

    @abstractmethod
    def counts(self, content: T) -> dict[str, int]:
        """What an import reports. The first is the dataset's size."""

    def words(self, content: T) -> Iterable[Word]:
        """The words that a model needs vectors for."""
        raise TrackerError(f"The words of a {self.noun} cannot be listed.")

    def digest(self, content: T) -> str:
        """A hash of all that can change a result."""
        return content_hash(content)

    def annotate(self, connection: Connection, dataset_id: int, content: T) -> None:
        """Update what the digest leaves out."""

    def read_builtin(self, names: Sequence[str]) -> dict[str, T]:
        """At least the named ones of the built-in datasets."""
        return {}


def set_up(workspace: Workspace) -> None:
    """Create or migrate the database, and seed it. An edited seed becomes a new revision."""
    if workspace.db.created:
        return
    if backup := workspace.db.create():
        workspace.observer.note(f"Upgraded the database. Its backup is {backup}.")
    for kind in _kinds(workspace).values():
        if kind.seeded:
            _store_builtin(workspace, kind, kind.builtin)


def import_dataset(
    workspace: Workspace,
    /,
    kind: str,
    source: Any,
    name: str,
    encoding: str | None = None,
    **options: Any,
) -> Table:
    """Store a dataset from a path or a frame. Changed content becomes a new revision."""
    kinds = _kinds(workspace)
    validate_choices("kind of dataset", kind, kinds)
    check_name(name)
    if any(name in each.builtin for each in kinds.values()):
        raise TrackerError(f"{name} is a built-in dataset: choose another name.")
    options = {option: value for option, value in options.items() if value is not None}
    is_path = isinstance(source, str | PathLike)
    if refused := set(options).difference(kinds[kind].options if is_path else ()):
        raise TrackerError(f"--{min(refused)} does not apply to {kind if is_path else 'a frame'}.")
    if is_path:
        path = Path(source)
        read, origin = kinds[kind].read(path, encoding, **options), file_name(path)
    else:
        read, origin = _read_frame(kinds[kind], source, name), "from Python"
    set_up(workspace)
    changed = save_dataset(workspace, kinds[kind], name, read.content, origin)
    counts = kinds[kind].counts(read.content)
    return Table(
        ["name", "revision", "format", *counts],
        [[name, require_dataset(workspace, name).revision, read.format, *counts.values()]],
        notes=[*read.notes, *([] if changed else ["The same content was already stored."])],
    )


def export_dataset(workspace: Workspace, name: str, path: str | Path) -> None:
    """Write a dataset's latest revision in the format that the path's ending names."""
    dataset = ready_dataset(workspace, name)
    content = load_dataset(workspace, name, dataset.revision)
    with output(workspace.store, Path(path), dataset.kind) as draft:
        _kinds(workspace)[dataset.kind].write(content, draft)


def list_datasets(workspace: Workspace) -> Table:
    """Each dataset's latest revision. Its size is in pairs, or in words for a label set."""
    d = Dataset
    latest = select(func.max(d.id)).group_by(d.name)
    query = select(d.name, d.kind, d.revision, d.size, d.origin).where(d.id.in_(latest))
    table = workspace.db.table(query.order_by(d.kind, d.name))
    stored = {row[0] for row in table.rows}
    waiting = [n for kind in _kinds(workspace).values() for n in kind.builtin if n not in stored]
    if waiting:
        return table.noting(f"Built in and stored on first use: {', '.join(waiting)}.")
    return table


def dataset_names(workspace: Workspace, kind: DatasetKind[Any], *, parts: bool = True) -> list[str]:
    """All that can be used, built in or stored; with `parts`, also those cut from others."""
    query = select(Dataset.name).where(Dataset.kind == kind.name).order_by(Dataset.id)
    if not parts:
        query = query.where(~Dataset.origin.startswith(PART_OF))
    return list(dict.fromkeys([*kind.builtin, *(name for (name,) in workspace.db.peek(query))]))


def ready_dataset(workspace: Workspace, name: str) -> Row[Any]:
    """The latest revision. A built-in dataset is stored if need be.

    A migration has one stored anew, as a further revision, by changing its origin.
    """
    with workspace.db.read() as connection:
        dataset = _latest(connection, name)
    if dataset and workspace.db.is_read_only:
        return dataset
    for kind in _kinds(workspace).values():
        if name in kind.builtin and not (dataset and dataset.origin == kind.builtin_origin):
            with workspace.observer.task(f"Storing {name}"):
                _store_builtin(workspace, kind, [name])
            return require_dataset(workspace, name)
    return dataset or require_dataset(workspace, name)


def require_dataset(workspace: Workspace, name: str) -> Row[Any]:
    with workspace.db.read() as connection:
        if dataset := _latest(connection, name):
            return dataset
        raise unknown("dataset", name, connection.scalars(select(Dataset.name).distinct()).all())


def load_dataset(workspace: Workspace, name: str, revision: int) -> Any:
    """One revision's content, as its kind loads it."""
    with workspace.db.read() as connection:
        query = select(Dataset).where(Dataset.name == name, Dataset.revision == revision)
        dataset = connection.execute(query).one()
        return _kinds(workspace)[dataset.kind].load(connection, dataset.id)


def dataset_words(workspace: Workspace, name: str) -> Iterable[Word]:
    """Those of its latest revision, with repeats."""
    dataset = ready_dataset(workspace, name)
    return _kinds(workspace)[dataset.kind].words(load_dataset(workspace, name, dataset.revision))


def save_dataset(
    workspace: Workspace, kind: DatasetKind[T], name: str, content: T, origin: str
) -> bool:
    """Add a revision, unless the latest one holds the same."""
    digest = kind.digest(content)
    with workspace.db.write() as connection:
        advisory_lock(connection, "datasets")
        latest = _latest(connection, name)
        if latest and latest.kind != kind.name:
            raise TrackerError(f"{name!r} already holds {latest.kind}: choose another name.")
        if latest and latest.digest == digest:
            kind.annotate(connection, latest.id, content)
            return False
        added = insert(Dataset).values(
            kind=kind.name,
            name=name,
            revision=latest.revision + 1 if latest else 1,
            digest=digest,
            size=next(iter(kind.counts(content).values())),
            origin=origin,
        )
        kind.store(connection, connection.scalars(added.returning(Dataset.id)).one(), content)
    return True


def _read_frame(kind: DatasetKind[T], frame: Any, name: str) -> Reading[T]:
    """Through the same reader as a file, so that both give the same dataset and the same errors."""
    if not hasattr(frame, "columns"):
        raise TrackerError(f"A {type(frame).__name__} is no dataset: give a path or a frame.")
    with TemporaryDirectory() as folder:
        file = Path(folder, re.sub(r"[^\w -]", "_", name) + ".csv")  # names a lone category
        has_header = frame.columns.dtype.kind not in "iu"
        # Row numbers under an empty name mark the first line as a header, whatever its words.
        numbered = frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)
        numbered.to_csv(file, index=has_header, header=has_header)
        try:
            return replace(kind.read(file, "utf-8"), format="frame")
        except TrackerError as error:
            raise TrackerError(str(error).replace(str(file), "The frame")) from None


def _kinds(workspace: Workspace) -> dict[str, DatasetKind[Any]]:
    return {task.dataset_kind.name: task.dataset_kind for task in workspace.evaluations.values()}


def _store_builtin(workspace: Workspace, kind: DatasetKind[Any], names: Sequence[str]) -> None:
    for name, content in kind.read_builtin(names).items():
        save_dataset(workspace, kind, name, content, kind.builtin_origin)


def _latest(connection: Connection, name: str) -> Row[Any] | None:
    query = select(Dataset).where(Dataset.name == name).order_by(Dataset.revision.desc())
    return connection.execute(query).first()
