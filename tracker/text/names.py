"""Names that users give, and names that they choose among."""

import os
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from pathlib import Path

from tracker.errors import TrackerError

LONGEST_NAME = 100
MOST_CHOICES = 20
_AS_LATIN = str.maketrans("АВЕКМНОРСТУХ", "ABEKMHOPCTYX")


def check_name(name: str) -> None:
    if not (0 < len(name) <= LONGEST_NAME and name.isprintable() and name == name.strip()):
        raise TrackerError(
            f"{name[:LONGEST_NAME]!r} cannot be a name: use 1 to {LONGEST_NAME} printable "
            "characters, with no space at either end."
        )


def file_name(path: str | os.PathLike[str]) -> str:
    """A file's name as text that can be stored, whatever bytes the file system has for it."""
    return os.fsencode(Path(path).absolute().name).decode(errors="replace")


def unknown(what: str, name: str, known: Collection[str], where: str = "") -> TrackerError:
    """The error for a name that is not among `known`."""
    by_appearance = {_appearance(each): each for each in known}
    if lookalike := by_appearance.get(_appearance(name)):
        remedy = f"write {lookalike}, minding capitals and Latin letters"
    elif len(known) > MOST_CHOICES:
        closest = get_close_matches(name, known, n=5, cutoff=0)
        remedy = f"the closest of {len(known):,} are {', '.join(closest)}"
    else:
        remedy = f"choose from {', '.join(known)}" if known else "none is stored yet"
    return TrackerError(f"There is no {what} {name!r}{where and f' {where}'}: {remedy}.")


def listed(names: str | Iterable[str] | None) -> list[str]:
    """Several names, or one given alone."""
    return [names] if isinstance(names, str) else list(names or ())


def validate_choices(
    what: str, names: str | Iterable[str], known: Collection[str], where: str = ""
) -> list[str]:
    """The names, each once, after checking that all are known."""
    names = list(dict.fromkeys(listed(names)))
    for name in names:
        if name not in known:
            raise unknown(what, name, known, where)
    return names


def _appearance(name: str) -> str:
    """The same for names that differ by case, or by the keyboard layout that A1 was typed in."""
    return name.upper().translate(_AS_LATIN)
