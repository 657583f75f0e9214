"""Progress on standard error: bars on a terminal, and in a log a line now and then."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from tracker.observer import Observer, Report, at_most_every
from tracker.text.formats import shown

if TYPE_CHECKING:
    from rich.progress import Progress

LOG_SECONDS = 30


class TerminalObserver(Observer):
    def note(self, text: str) -> None:
        print(shown(text), file=sys.stderr)

    def done(self, text: str) -> None:
        self.note(text)

    @contextmanager
    def task(self, label: str) -> Iterator[Report]:
        if not sys.stderr.isatty():
            yield at_most_every(LOG_SECONDS, lambda share: self.note(f"{label}: {share:.0%}"))
            return
        bars = self._bars
        task = bars.add_task(shown(label), total=None)
        bars.start()
        try:
            yield lambda share: bars.update(task, total=1, completed=share)
        finally:
            bars.remove_task(task)
            if not bars.tasks:
                bars.stop()

    @cached_property
    def _bars(self) -> "Progress":
        from rich import progress
        from rich.console import Console

        return progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(20),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
