"""The store: the folder for what is too large for the database."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from filelock import BaseFileLock, FileLock

from tracker.text.writing import publish


@dataclass(frozen=True)
class Store:
    root: Path

    def model(self, digest: str) -> Path:
        return self.root / "models" / digest

    def classifier(self, run_token: str) -> Path:
        return self.root / "classifiers" / f"{run_token}.skops"

    def cache_dir(self, name: str) -> Path:
        """A folder of things kept only to save time."""
        (folder := self.root / "cache" / name).mkdir(parents=True, exist_ok=True)
        return folder

    def lock(self, name: str, timeout: float = -1) -> BaseFileLock:
        """A lock among processes, which the system frees if its holder dies."""
        return FileLock(self.root / "locks" / name, timeout=timeout)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder to build things in, gone afterwards. Those of killed processes go first."""
        folder = self.root / "scratch" / uuid4().hex
        owner = FileLock(folder / "owner")
        with self.lock("scratch"):
            for stale in folder.parent.glob("*"):
                with suppress(OSError), FileLock(stale / "owner", timeout=0):
                    shutil.rmtree(stale)
            owner.acquire()
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            owner.release()

    def put_model(self, built: Path, digest: str, holder: str) -> None:
        """Move a written model into place, replacing any damaged files of the same content."""
        with self.lock("models"):
            self.model(digest).mkdir(parents=True, exist_ok=True)
            self.hold_model(digest, holder)
            for file in built.iterdir():
                publish(file, self.model(digest) / file.name)

    def hold_model(self, digest: str, holder: str) -> None:
        """Names, and even databases, can share one copy. The last holder to let go deletes it."""
        (holders := self.model(digest) / "holders").mkdir(exist_ok=True)
        (holders / holder).touch()

    def release_model(self, digest: str, holder: str) -> None:
        folder = self.model(digest)
        with self.lock("models"):
            (folder / "holders" / holder).unlink(missing_ok=True)
            if not any(folder.glob("holders/*")):
                shutil.rmtree(folder, ignore_errors=True)
