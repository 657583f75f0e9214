"""The store: the folder for what is too large for the database."""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from filelock import BaseFileLock, FileLock

from tracker.places import is_writable
from tracker.text.writing import publish


@dataclass(frozen=True)
class Store:
    root: Path

    @property
    def is_shared(self) -> bool:
        """Whether a copy of the working folder would use this store, and not a copy of it."""
        return Path(os.getenv("TRACKER_STORE", "")).expanduser().is_absolute()

    @property
    def is_writable(self) -> bool:
        return is_writable(self.root)

    @property
    def owners(self) -> Path:
        return self.root / "owners"

    def items(self) -> list[Path]:
        """Every model's folder and every classifier's file."""
        return [*self.root.glob("models/*"), *self.root.glob("classifiers/*")]

    def old_marks(self) -> Iterator[Path]:
        return self.root.glob("models/*/holders/*")

    def held(self, ignoring: Collection[Path] = ()) -> set[Path]:
        """The items that any database has marked, apart from those with these folders of marks."""
        names = {mark.name for mark in self.owners.glob("*/*") if mark.parent not in ignoring}
        names |= (old := {mark.parent.parent.name for mark in self.old_marks()})
        # Version 0.1 marked only models, so a database that still does may hold any classifier.
        return {item for item in self.items() if item.name in names or (old and item.is_file())}

    def model(self, digest: str) -> Path:
        return self.root / "models" / digest

    def classifier(self, run_token: str) -> Path:
        return self.root / "classifiers" / f"{run_token}.skops"

    def cache_dir(self, name: str) -> Path:
        """A folder of things kept only to save time. In a read-only store it may be missing."""
        with suppress(OSError):
            (self.root / "cache" / name).mkdir(parents=True, exist_ok=True)
        return self.root / "cache" / name

    def write_cache(self, name: str, key: str, content: bytes) -> None:
        """Save `cache_dir(name) / key` whole, or not at all if the store is read-only or full."""
        with suppress(OSError), self.scratch() as scratch:
            (scratch / key).write_bytes(content)
            (scratch / key).replace(self.cache_dir(name) / key)

    def lock(self, name: str, timeout: float = -1) -> BaseFileLock:
        """A lock among processes, which the system frees if its holder dies."""
        return FileLock(self.root / "locks" / name, timeout=timeout)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder to build things in, gone afterwards. Those of killed processes go first."""
        if not is_writable(self.root / "scratch"):
            with TemporaryDirectory(prefix="tracker-") as elsewhere:
                yield Path(elsewhere)
            return
        folder = self.root / "scratch" / uuid4().hex
        owner = FileLock(folder / "owner")
        with self.lock("scratch"):
            self._sweep_scratch()
            owner.acquire()
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            owner.release()

    def is_busy(self) -> bool:
        """Whether any process, on any database, still has a scratch folder here."""
        with self.lock("scratch"):
            return self._sweep_scratch()

    def _sweep_scratch(self) -> bool:
        """Delete the scratch folders of killed processes. Gives whether any other is left."""
        in_use = False
        for folder in self.root.glob("scratch/*"):
            try:
                with FileLock(folder / "owner", timeout=0):
                    pass
                shutil.rmtree(folder, ignore_errors=True)
            except OSError:
                in_use = True
        return in_use

    def put_model(self, built: Path, digest: str) -> None:
        """Move a written model into place, replacing any damaged files of the same content."""
        with self.lock("models"):
            for file in built.iterdir():
                publish(file, self.model(digest) / file.name)
