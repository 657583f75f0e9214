"""How long work tells its user what is going on."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager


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
