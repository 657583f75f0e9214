"""Progress in a Jupyter notebook. It needs no widgets, and leaves no trace in the saved file."""

from collections.abc import Iterator
from contextlib import contextmanager
from html import escape

from IPython import get_ipython
from IPython.display import DisplayHandle

from tracker.observer import Observer, Report, at_most_every

REDRAW_SECONDS = 0.3


class NotebookObserver(Observer):
    """Draws a bar for each piece of work that is under way, all in one output of the cell."""

    def __init__(self) -> None:
        self._shares: dict[str, float | None] = {}  # by label; None until the work reports one
        self._output = DisplayHandle()
        self._cell: int | None = None  # the one that has that output

    def score(self, text: str) -> None:
        print(text, flush=True)

    @contextmanager
    def task(self, label: str) -> Iterator[Report]:
        def report(share: float | None) -> None:
            self._shares[label] = share
            self._draw()

        report(None)
        try:
            yield at_most_every(REDRAW_SECONDS, report)
        finally:
            self._shares.pop(label, None)
            self._draw()

    def _draw(self) -> None:
        if not (shell := get_ipython()):  # a script, or a process that a notebook has spawned
            return
        shares = self._shares.copy()  # other threads report too
        bars = [f"<div>{_bar(share)} {escape(label)}</div>" for label, share in shares.items()]
        content = {"text/html": "".join(bars), "text/plain": "\n".join(shares)}
        if shell.execution_count == self._cell:
            self._output.update(content, raw=True)
        else:
            self._cell, self._output = shell.execution_count, DisplayHandle()
            self._output.display(content, raw=True)


def _bar(share: float | None) -> str:
    if share is None:
        return "<progress></progress>"
    return f'<progress value="{share:.2f}"></progress> {share:.0%}'
