"""What a long computation is given by whoever runs it."""

import gc
import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import gettempdir


@dataclass(frozen=True)
class ComputeContext:
    """The cores a computation may keep busy, and where it says how far it has come.

    Computations use threads, never processes: a Dask worker cannot have children. `report` takes
    the finished share, 0 to 1, from any thread. It is cheap, and raises once the work is no
    longer wanted.
    """

    threads: int = 1
    report: Callable[[float], None] = lambda share: None
    scratch: Path = field(default_factory=lambda: Path(gettempdir()))  # a run gets its own

    def part(self, start: float, end: float) -> "ComputeContext":
        """The context for a step that takes the whole from `start` to `end`."""
        return replace(self, report=lambda share: self.report(start + share * (end - start)))


def cores() -> int:
    """The cores this process may use, minding its affinity and its container's quota."""
    from joblib import cpu_count

    return int(cpu_count())


def tune_process() -> None:
    """For processes that are ours alone, before they import NumPy."""
    gc.set_threshold(1_000_000)  # imports and bulk rows make many objects and few cycles
    # Our own threads share out the work. BLAS would start one for each core, only to spin.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
