"""How long work tells its user what is going on."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

REDRAW_SECONDS = 1


class Observer:
    """Sends notes to the `tracker` logger and shows no progress. The CLI has a livelier one."""

    def note(self, text: str) -> None:
        """Something the user should know that is not a result."""
        logging.getLogger("tracker").warning(text)

    @contextmanager
    def task(self, label: str) -> Iterator[Callable[[float], None]]:
        """A piece of work, with a function that takes its finished share."""
        yield lambda share: None

    def done(self, text: str) -> None:
        """A run has its result."""
        logging.getLogger("tracker").info(text)


class NotebookObserver(Observer):
    """Shows the progress of long work on one line, and wipes it afterwards. It needs no widgets."""

    @contextmanager
    def task(self, label: str) -> Iterator[Callable[[float], None]]:
        line, drawn = "", time.monotonic()

        def report(share: float) -> None:
            nonlocal line, drawn
            if time.monotonic() - drawn > REDRAW_SECONDS:
                line, drawn = f"{label}: {share:4.0%}", time.monotonic()
                print(line, end="\r", flush=True)

        try:
            yield report
        finally:
            if line:
                print(" " * len(line), end="\r", flush=True)
