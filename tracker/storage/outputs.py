"""Writing reports, figures and exports without replacing anybody's own file.

A file is replaced only if tracker wrote it, as the same kind of output, and nobody has changed it
since. The store keeps the hash of each output for that, or the user's cache if it is read-only.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from tracker.errors import TrackerError
from tracker.hashing import content_hash, file_hash
from tracker.places import is_writable, user_cache
from tracker.storage.store import Store
from tracker.text.writing import replacing


class NotOurFile(TrackerError):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"Will not replace {path}, which was edited or holds something else: remove it first, "
            "or choose another name."
        )


@contextmanager
def output(store: Store, path: Path, kind: str) -> Iterator[Path]:
    """Where to write a file or folder which, if all goes well, becomes `path`."""
    with replacing(path) as draft:
        try:
            yield draft
        except TrackerError as error:
            raise TrackerError(str(error).replace(str(draft), str(path))) from None
        if draft.is_file():
            digest = file_hash(draft)
            if not may_replace(store, path, kind) and file_hash(path) != digest:
                raise NotOurFile(path)
            records = next(filter(is_writable, _records(store, path, kind)))
            records.mkdir(parents=True, exist_ok=True)
            (records / digest).touch()


def may_replace(store: Store, path: Path, kind: str) -> bool:
    if not (path.is_file() and path.stat().st_size):
        return True
    digest = file_hash(path)
    return any((records / digest).exists() for records in _records(store, path, kind))


def was_ever_written(store: Store, path: Path, kind: str) -> bool:
    """Whether an output of this name is on record, whatever the file holds now."""
    return any(records.exists() for records in _records(store, path, kind))


def set_aside(path: Path) -> Path:
    """Rename report.html to report.old.html, or to the first such name that is free."""
    names = (path.with_stem(f"{path.stem}.old{n or ''}") for n in count())
    return path.rename(next(name for name in names if not name.exists()))


def _records(store: Store, path: Path, kind: str) -> Iterator[Path]:
    """The folders with the hashes of this output. They go by its name, so that it can be moved."""
    name = content_hash([kind, path.name])[:32]
    yield (in_store := store.root / "outputs" / name)
    if not is_writable(in_store):
        yield user_cache() / "outputs" / name
