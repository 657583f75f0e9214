"""Stored datasets by name, each in revisions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Row, func, insert, select

from tracker.errors import TrackerError
from tracker.hashing import content_hash
from tracker.resources import SEEDS
from tracker.storage.postgres import advisory_lock
from tracker.storage.tables import Dataset
from tracker.storage.workspace import Workspace
from tracker.table import Table
from tracker.tasks import dataset_rows as rows
from tracker.tasks.analogies import files as analogy_files
from tracker.tasks.analogies.suite import Suite, count_questions
from tracker.tasks.probing import files as label_files
from tracker.tasks.probing.grammemes import GRAMMEMES, describe, dictionary_labels
from tracker.tasks.probing.labels import LabelSet
from tracker.tasks.similarity import files as similarity_files
from tracker.text.names import check_name, file_name, unknown, validate_choices
from tracker.text.reading import Reading

BUILTIN_SUITE = "ru-analogies"
BUILTIN = {"analogies": [BUILTIN_SUITE], "labels": list(GRAMMEMES), "similarity": []}


@dataclass(frozen=True)
class _Kind:
    read: Callable[[Path], Reading[Any]]
    write: Callable[[Any, Path], None]
    store: Callable[[Connection, int, Any], None]
    load: Callable[[Connection, int], Any]
    counts: Callable[[Any], dict[str, int]]  # the first is the dataset's size


def _read_labels(path: Path) -> Reading[LabelSet]:
    read = label_files.read_labels(path)
    return Reading(describe(read.content), read.format, read.notes)


_KINDS = {
    "analogies": _Kind(
        analogy_files.read_analogies,
        analogy_files.write_analogies,
        rows.store_suite,
        rows.load_suite,
        lambda suite: {
            "pairs": sum(len(category.pairs) for category in suite),
            "categories": len(suite),
            "questions": sum(map(count_questions, suite)),
        },
    ),
    "labels": _Kind(
        _read_labels,
        lambda labels, path: label_files.write_labels([w[:2] for w in labels.words], path),
        rows.store_labels,
        rows.load_labels,
        lambda labels: {
            "words": len(labels.words),
            "classes": len({word.label for word in labels.words} - {None}),
        },
    ),
    "similarity": _Kind(
        similarity_files.read_similarity,
        similarity_files.write_similarity,
        rows.store_similarity,
        rows.load_similarity,
        lambda pairs: {"pairs": len(pairs)},
    ),
}


def set_up(workspace: Workspace) -> None:
    """Create or migrate the database, and seed it."""
    if workspace.db.created:
        return
    if backup := workspace.db.create():
        workspace.observer.note(f"Upgraded the database. Its backup is {backup}.")
    with workspace.db.read() as connection:
        seeded = _latest(connection, BUILTIN_SUITE)
    if not seeded:
        _store_seed(workspace)


def import_dataset(workspace: Workspace, kind: str, path: str | Path, name: str) -> Table:
    """Store `analogies`, `labels` or `similarity`. Changed content becomes a new revision."""
    validate_choices("kind of dataset", kind, _KINDS)
    check_name(name)
    if any(name in names for names in BUILTIN.values()):
        raise TrackerError(f"{name} is a built-in dataset: choose another name.")
    read = _KINDS[kind].read(Path(path))
    set_up(workspace)
    changed = _save(workspace, kind, name, read.content, file_name(path))
    counts = _KINDS[kind].counts(read.content)
    return Table(
        ["name", "revision", "format", *counts],
        [[name, require_dataset(workspace, name).revision, read.format, *counts.values()]],
        notes=[*read.notes, *([] if changed else ["The same content was already stored."])],
    )


def export_dataset(workspace: Workspace, name: str, path: str | Path) -> None:
    """Write a dataset's latest revision in the format that the path's ending names."""
    if workspace.db.exists():
        _store_builtin(workspace, [name])
    dataset = require_dataset(workspace, name)
    _KINDS[dataset.kind].write(load_dataset(workspace, name, dataset.revision), Path(path))


def list_datasets(workspace: Workspace) -> Table:
    """Each dataset's latest revision. Its size is in pairs, or in words for a label set."""
    d = Dataset
    latest = select(func.max(d.id)).group_by(d.name)
    query = select(d.name, d.kind, d.revision, d.size, d.origin).where(d.id.in_(latest))
    table = workspace.db.table(query.order_by(d.kind, d.name))
    waiting = [name for name in GRAMMEMES if name not in {row[0] for row in table.rows}]
    notes = [f"Built in and stored on first use: {', '.join(waiting)}."] if waiting else []
    return Table(table.columns, table.rows, notes=notes)


def dataset_names(workspace: Workspace, kind: str) -> list[str]:
    """All that can be used, built in or stored."""
    query = select(Dataset.name).where(Dataset.kind == kind).order_by(Dataset.id)
    stored = workspace.db.peek(query)
    return list(dict.fromkeys([*BUILTIN[kind], *(name for (name,) in stored)]))


def ready_datasets(workspace: Workspace, names: Sequence[str]) -> list[Row[Any]]:
    """The latest revisions. Built-in datasets are stored if need be."""
    _store_builtin(workspace, names)
    return [require_dataset(workspace, name) for name in names]


def require_dataset(workspace: Workspace, name: str) -> Row[Any]:
    with workspace.db.read() as connection:
        if dataset := _latest(connection, name):
            return dataset
        raise unknown("dataset", name, connection.scalars(select(Dataset.name).distinct()).all())


def load_dataset(workspace: Workspace, name: str, revision: int) -> Any:
    """A Suite, a LabelSet or a SimilaritySet."""
    with workspace.db.read() as connection:
        query = select(Dataset).where(Dataset.name == name, Dataset.revision == revision)
        dataset = connection.execute(query).one()
        return _KINDS[dataset.kind].load(connection, dataset.id)


def _store_builtin(workspace: Workspace, names: Sequence[str]) -> None:
    """An edited seed becomes a new revision. Label sets are drawn from the dictionary once."""
    if BUILTIN_SUITE in names:
        set_up(workspace)
        _store_seed(workspace)
    if wanted := [name for name in names if name in GRAMMEMES]:
        set_up(workspace)
        with workspace.db.read() as connection:
            missing = [name for name in wanted if not _latest(connection, name)]
        if missing:
            with workspace.observer.task(f"Listing {', '.join(missing)} from the dictionary"):
                for name, labels in dictionary_labels(missing).items():
                    _save(workspace, "labels", name, labels, "OpenCorpora dictionary")


def _store_seed(workspace: Workspace) -> None:
    _save(workspace, "analogies", BUILTIN_SUITE, _seed(SEEDS / BUILTIN_SUITE), "built in")


@cache
def _seed(folder: Path) -> Suite:
    return analogy_files.read_analogies(folder).content


def _latest(connection: Connection, name: str) -> Row[Any] | None:
    query = select(Dataset).where(Dataset.name == name).order_by(Dataset.revision.desc())
    return connection.execute(query).first()


def _save(workspace: Workspace, kind: str, name: str, content: Any, origin: str) -> bool:
    """Add a revision, unless the latest one holds the same."""
    digest = content_hash(content)
    with workspace.db.write() as connection:
        advisory_lock(connection, "datasets")
        latest = _latest(connection, name)
        if latest and latest.kind != kind:
            raise TrackerError(f"{name!r} already holds {latest.kind}: choose another name.")
        if latest and latest.digest == digest:
            return False
        added = insert(Dataset).values(
            kind=kind,
            name=name,
            revision=latest.revision + 1 if latest else 1,
            digest=digest,
            size=next(iter(_KINDS[kind].counts(content).values())),
            origin=origin,
        )
        _KINDS[kind].store(
            connection, connection.scalars(added.returning(Dataset.id)).one(), content
        )
    return True
