"""Writing a file so that it is there whole or not at all."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tracker.errors import TrackerError


def is_writable(path: Path) -> bool:
    """Whether this user may write to a file or folder, or create it if it is missing."""
    nearest = next(place for place in (path, *path.absolute().parents) if os.access(place, os.F_OK))
    return os.access(nearest, os.W_OK)


def publish(file: Path, place: Path) -> None:
    """Rename a file once it is safely on disk."""
    with file.open("rb+") as opened:
        os.fsync(opened.fileno())
    place.parent.mkdir(parents=True, exist_ok=True)
    file.replace(place)


@contextmanager
def replacing(path: Path, same_kind: Callable[[Path], bool] = lambda path: True) -> Iterator[Path]:
    """Where to write a file or a folder which, if all goes well, becomes `path`.

    So that a slip of the hand loses nothing, only a file of the `same_kind` is replaced.
    """
    try:
        target = Path(os.path.realpath(path))  # renaming would replace a link, or a pipe, itself
        if target.exists() and not (target.is_file() or target.is_dir()):
            raise TrackerError(f"Cannot write {path}: it exists and is not an ordinary file.")
        if target.is_file() and target.stat().st_size and not same_kind(path):
            raise TrackerError(
                f"Will not replace {path}, which holds something else: remove it first, or choose "
                "another name."
            )
        with TemporaryDirectory(dir=target.parent, prefix=".draft-") as folder:
            yield (draft := Path(folder, path.name))
            if draft.is_dir():
                draft.replace(target)
            else:
                publish(draft, target)
    except OSError as error:
        raise TrackerError(f"Cannot write {path}: {error.strerror}.") from error
