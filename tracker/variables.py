"""The environment variables that are more than a path or an address."""

import os
import re

from tracker.errors import TrackerError


def mirrors() -> bool:
    """Whether commands keep MLflow level, or leave that to `tracker sync`."""
    text = os.getenv("TRACKER_MIRROR") or "on"
    if text not in ("on", "off"):
        raise TrackerError(f"TRACKER_MIRROR is {text!r}: set it to on or off.")
    return text == "on"


def mlflow_prefix() -> str:
    """What the names of our MLflow experiments begin with."""
    text = os.getenv("TRACKER_MLFLOW_PREFIX") or "tracker-"
    if not re.fullmatch(r"[\w./@-]+", text):
        raise TrackerError(
            f"TRACKER_MLFLOW_PREFIX is {text!r}: use only letters, digits and the signs . / @ - _"
        )
    return text


def lease_seconds() -> float:
    text = os.getenv("TRACKER_LEASE_SECONDS") or "60"
    if not text.replace(".", "", 1).isdecimal() or not float(text):
        raise TrackerError(f"TRACKER_LEASE_SECONDS is {text!r}: set it to a number above 0.")
    return float(text)
