"""How long work tells its user what is going on."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Report = Callable[[float], None]  # takes the finished share of some work, 0 to 1


class Observer:
    """Sends notes to the `tracker` logger and shows no progress. The CLI has a livelier one."""

    def note(self, text: str) -> None:
        """Something the user should know that is not a result."""
        logging.getLogger("tracker").warning(text)

    @contextmanager
    def task(self, label: str) -> Iterator[Report]:
        """A piece of work, with a function that takes its finished share."""
        yield lambda share: None

    def done(self, text: str) -> None:
        """A run has its result."""
        logging.getLogger("tracker").info(text)

    def score(self, text: str) -> None:
        """A result that no call returns, such as an epoch's."""
        self.done(text)


def at_most_every(seconds: float, report: Report) -> Report:
    """The same function, which drops the calls that come sooner than this after the last."""
    last = time.monotonic()

    def throttled(share: float) -> None:
        nonlocal last
        if time.monotonic() - last > seconds:
            last = time.monotonic()
            report(share)

    return throttled
