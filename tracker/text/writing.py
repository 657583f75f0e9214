"""Writing a file so that it is there whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from tracker.errors import TrackerError


def publish(file: Path, place: Path) -> None:
    """Rename a file once it is safely on disk."""
    with file.open("rb") as opened:
        os.fsync(opened.fileno())
    place.parent.mkdir(parents=True, exist_ok=True)
    file.replace(place)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Where to write a file or a folder which, if all goes well, becomes `path`."""
    try:
        target = Path(os.path.realpath(path))  # renaming would replace a link, or a pipe, itself
        if target.exists() and not (target.is_file() or target.is_dir()):
            raise TrackerError(f"Cannot write {path}: it exists and is not an ordinary file.")
        if target.is_file() and not os.access(target, os.W_OK):
            raise TrackerError(f"Cannot write {path}: it is read-only.")
        with TemporaryDirectory(dir=target.parent, prefix=".draft-") as folder:
            yield (draft := Path(folder, path.name))
            if draft.is_dir():
                draft.replace(target)
            else:
                if target.is_file():
                    _copy_permissions(target, draft)
                publish(draft, target)
    except OSError as error:
        raise TrackerError(f"Cannot write {path}: {error.strerror}.") from error


def _copy_permissions(old: Path, new: Path) -> None:
    with suppress(PermissionError):  # only a member may give a file to a group
        shutil.chown(new, group=old.stat().st_gid)
    shutil.copymode(old, new)
