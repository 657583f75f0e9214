"""Naming things by what they hold."""

import hashlib
import json
from pathlib import Path


def content_hash(value: object) -> str:
    """A hash of plain values and dataclasses that is the same in every process and release."""
    text = json.dumps(value, sort_keys=True, default=vars)
    return hashlib.sha256(text.encode()).hexdigest()


def file_hash(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
