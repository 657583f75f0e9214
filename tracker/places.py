"""Where this user may write, when the install, the working folder or the home is read-only."""

import os
from pathlib import Path
from tempfile import gettempdir, mkdtemp

from platformdirs import user_cache_path


def is_writable(path: Path) -> bool:
    """Whether this user may write to a file or folder, or create it if it is missing."""
    nearest = next(place for place in (path, *path.absolute().parents) if os.access(place, os.F_OK))
    return os.access(nearest, os.W_OK)


def user_cache() -> Path:
    """A folder of this user's own: in the home if that is writable, else a temporary one."""
    if is_writable(folder := user_cache_path("embedding-tracker")):
        return folder
    (folder := Path(gettempdir(), f"embedding-tracker-{os.getuid()}")).mkdir(0o700, exist_ok=True)
    # Compiled code is loaded from here, so a folder that another user made will not do.
    return folder if folder.lstat().st_uid == os.getuid() else Path(mkdtemp())
