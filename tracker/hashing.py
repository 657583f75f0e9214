"""Naming things by what they hold."""

import hashlib
import json


def content_hash(value: object) -> str:
    """A hash of plain values and dataclasses that is the same in every process and release."""
    text = json.dumps(value, sort_keys=True, default=vars)
    return hashlib.sha256(text.encode()).hexdigest()
