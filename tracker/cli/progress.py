"""Progress on standard error: bars on a terminal, and in a log a line now and then."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from tracker.observer import Observer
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
    def task(self, label: str) -> Iterator[Callable[[float], None]]:
        with (self._bar if sys.stderr.isatty() else self._lines)(shown(label)) as report:
            yield report

    @cached_property
    def _bars(self) -> "Progress":
        from rich.console import Console
        from rich.progress import (
            BarColumn,
            Progress,
            TaskProgressColumn,
            TextColumn,
            TimeElapsedColumn,
        )

        label = TextColumn("{task.description}", markup=False)
        columns = label, BarColumn(20), TaskProgressColumn(), TimeElapsedColumn()
        return Progress(
            *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
        )

    @contextmanager
    def _bar(self, label: str) -> Iterator[Callable[[float], None]]:
        bars = self._bars
        task = bars.add_task(label, total=None)
        bars.start()
        try:
            yield lambda share: bars.update(task, total=1, completed=share)
        finally:
            bars.remove_task(task)
            if not bars.tasks:
                bars.stop()

    @contextmanager
    def _lines(self, label: str) -> Iterator[Callable[[float], None]]:
        logged = time.monotonic()

        def report(share: float) -> None:
            nonlocal logged
            if time.monotonic() - logged > LOG_SECONDS:
                logged = time.monotonic()
                self.note(f"{label}: {share:.0%}")

        yield report
