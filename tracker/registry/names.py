"""Names that users give, and names that they choose among."""

import os
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from pathlib import Path

from tracker.errors import TrackerError

LONGEST_NAME = 100


def check_name(name: str) -> None:
    if not (0 < len(name) <= LONGEST_NAME and name.isprintable() and name == name.strip()):
        raise TrackerError(
            f"{name[:LONGEST_NAME]!r} cannot be a name: use 1 to {LONGEST_NAME} printable "
            "characters, with no space at either end."
        )


def file_name(path: str | Path) -> str:
    """A file's name as text that can be stored, whatever bytes the file system has for it."""
    return os.fsencode(Path(path).absolute().name).decode(errors="replace")


def unknown(what: str, name: str, known: Collection[str]) -> TrackerError:
    """The error for a name that is not among `known`."""
    if len(known) > 12:
        known = get_close_matches(name, known, n=5, cutoff=0)
    remedy = f"choose from {', '.join(known)}" if known else "none is stored yet"
    return TrackerError(f"There is no {what} {name!r}: {remedy}.")


def chosen(what: str, names: str | Iterable[str], known: Collection[str]) -> list[str]:
    """The names, each once, after checking that all are known."""
    names = list(dict.fromkeys([names] if isinstance(names, str) else names))
    for name in names:
        if name not in known:
            raise unknown(what, name, known)
    return names
