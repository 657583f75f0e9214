"""Who may delete what, when a database and its copies share a store or an MLflow.

The rule: a database marks everything that it refers to, and a thing is deleted only by the removal
that takes away its last mark. A copy has the same rows as its original, so a database is known by
where it lives and never by its content. A copy that has not been opened yet has marked nothing:
where there may be one, unmarked files wait for `tracker db compact`.
"""

import json
import os
import shutil
import socket
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Row, select

from tracker.hashing import content_hash
from tracker.storage.store import Store
from tracker.storage.tables import Run, StoredModel
from tracker.text.writing import publish

LOCATION_FILE = "database.json"


@dataclass(frozen=True)
class Owner:
    """One database, as a holder of files in its store."""

    store: Store
    address: str  # without secrets
    file: Path | None  # on SQLite
    # What a move or a new name keeps and a copy does not: a file's inode, or on Postgres the
    # numbers of the server and the database, and the schema.
    identity: tuple[int | str, ...]

    def id_at(self, place: Path | None) -> str:
        """This database's name in the store or MLflow at `place`; None stands for a server.

        What lies in a SQLite file's own folder is copied with it, and then belongs to the copy.
        """
        if self.file and place and self.is_beside(place):
            return content_hash(os.path.relpath(self.file.resolve(), place.resolve()))[:16]
        return content_hash(self.identity)[:16]

    def is_beside(self, place: Path) -> bool:
        return bool(self.file and place.resolve().is_relative_to(self.file.parent.resolve()))

    def made(self, model: Row[Any]) -> bool:
        """Whether a model was first stored at this address, and not in a database it copies."""
        return bool(model.token == self.token(model.name))

    def token(self, model_name: str) -> str:
        return content_hash([self.address, model_name])

    @property
    def marks(self) -> Path:
        """The folder with an empty file for each model and classifier that this database holds."""
        return self.store.owners / self.id_at(self.store.root)

    def hold(self, item: Path) -> None:
        """Mark a model's folder or a classifier's file. Call it before putting that in place."""
        if not self.marks.is_dir():
            self._note_location()
        (self.marks / item.name).touch()

    def put_classifier(self, file: Path, run_token: str) -> None:
        self.hold(place := self.store.classifier(run_token))
        publish(file, place)

    def hold_all(self, connection: Connection) -> None:
        """Mark all that the database refers to, and note where the database is now."""
        with suppress(OSError):  # in a read-only store nothing can be deleted either
            if not self.store.root.is_dir():
                return
            self._note_location()
            for item in self.references(connection) - self.marked():
                self.hold(item)
            if any(self.store.old_marks()):
                self._drop_old_marks(connection)

    def marked(self) -> set[Path]:
        names = {mark.name for mark in self.marks.glob("*")}
        return {item for item in self.store.items() if item.name in names}

    def references(self, connection: Connection) -> set[Path]:
        """The store's models and classifiers that this database's rows refer to."""
        digests = connection.scalars(select(StoredModel.digest).where(StoredModel.has_vectors))
        models = map(self.store.model, digests)
        classifiers = map(self.store.classifier, connection.scalars(select(Run.token)))
        return {*models, *classifiers} & set(self.store.items())

    def release(self, connection: Connection, items: list[Path], *, temporary: bool) -> set[Path]:
        """Delete those items that nobody refers to any more. Gives the ones left for `compact`.

        `temporary` ones were never meant to stay, so no copy of the database can count on them.
        """
        with self.store.lock("models"):
            unused = set(items) - self.references(connection)
            for item in unused:
                (self.marks / item.name).unlink(missing_ok=True)
            unused = set(filter(Path.exists, unused)) - self.store.held()
            if not temporary and self._may_have_unopened_copy():
                return unused
            for item in unused:
                delete(item)
        return set()

    def _note_location(self) -> None:
        """Save what `compact` needs to find out whether this database still exists."""
        file = self.file and str(self.file)
        host: str | None = socket.gethostname()  # elsewhere, a path or localhost means another
        if self.file and self.is_beside(self.store.root):
            file, host = os.path.relpath(self.file, self.store.root), None
        location = {"address": self.address, "identity": self.identity, "file": file, "host": host}
        saved = self.marks / LOCATION_FILE
        if not saved.exists() or saved.read_text() != json.dumps(location):
            self.marks.mkdir(parents=True, exist_ok=True)
            saved.write_text(json.dumps(location))

    def _may_have_unopened_copy(self) -> bool:
        if not self.file:
            return True  # a dump or a replica on another server leaves no trace here
        neighbours = {file.name for file in self.file.parent.glob(f"*{self.file.suffix}")}
        others = neighbours - {self.file.name, "mlflow.db"}
        return self.store.is_shared or not self.is_beside(self.store.root) or bool(others)

    def _drop_old_marks(self, connection: Connection) -> None:
        """Take back what version 0.1 wrote for this database. Its clones had the same marks."""
        place = self.file and os.path.relpath(self.file, self.store.root)
        for model in connection.execute(select(StoredModel)):
            if self.file or self.made(model):
                mark = content_hash([model.token, place])[:32]
                (self.store.model(model.digest) / "holders" / mark).unlink(missing_ok=True)


def delete(item: Path) -> None:
    if item.is_dir():
        shutil.rmtree(item)
    else:
        item.unlink(missing_ok=True)
