"""A run's compute step, the same in a local process and on a Dask worker."""

import pickle
import platform
import time
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.observer import at_most_every

REPORT_SECONDS = 0.1


@dataclass(frozen=True)
class Computed:
    results: list[Any]  # one for each run of the batch
    seconds: float  # each run's share
    versions: dict[str, str]


def execute(
    computation: bytes, libraries: tuple[str, ...], scratch: Path, threads: int
) -> Computed:
    """Compute, leaving progress in the attempt's scratch folder and stopping once that is gone.

    A file does both jobs because Dask can neither stream from a running task nor stop one. The
    computation comes pickled, so that a model which cannot be opened here fails only its run.
    """
    began = time.monotonic()

    def report(share: float) -> None:
        with (scratch / "progress").open("r+") as file:  # truncating would wait for the disk
            file.write(f"{share:.4f}")

    if not scratch.is_dir():
        raise TrackerError(f"this machine cannot see {scratch}: put the store on a shared path")
    (scratch / "progress").touch()
    own = Path(mkdtemp(dir=scratch))  # Dask may run one task twice
    context = ComputeContext(threads, at_most_every(REPORT_SECONDS, report), own)
    results = pickle.loads(computation)(context)
    versions = {name: version(name) for name in ("embedding-tracker", "numpy", *libraries)}
    seconds = (time.monotonic() - began) / len(results)
    return Computed(results, seconds, versions | {"python": platform.python_version()})


def read_progress(scratch: Path) -> float:
    """The share last reported, or 0 if none can be read just now."""
    try:
        return float((scratch / "progress").read_text())
    except (OSError, ValueError):
        return 0.0
