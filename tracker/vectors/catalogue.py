"""Published models that can be fetched by name."""

import os
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tracker.errors import TrackerError
from tracker.resources import SEEDS


@dataclass(frozen=True)
class CatalogueEntry:
    """Where a model is published."""

    name: str
    url: str = field(repr=False)  # may hold a password or a token
    description: str = ""
    licence: str | None = None
    sha256: str | None = None  # of the file at `url`
    encoding: str = "utf-8"  # of its words


def read_catalogue() -> dict[str, CatalogueEntry]:
    """The shipped catalogue, or the file that `TRACKER_CATALOGUE` names."""
    path = Path(os.environ.get("TRACKER_CATALOGUE") or SEEDS / "models.toml")
    try:
        tables = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise TrackerError(f"Cannot read the catalogue {path}: {cause}.") from error
    return {name: _entry(path, name, table) for name, table in tables.items()}


def _entry(path: Path, name: str, table: Any) -> CatalogueEntry:
    try:
        if all(isinstance(value, str) for value in table.values()):
            return CatalogueEntry(name, **table)
    except (AttributeError, TypeError):
        pass
    raise TrackerError(
        f"{path}: {name!r} must be a table of strings with url and, if you like, description, "
        "licence, sha256 and encoding."
    )
