"""Rows with column names: what commands print and the Python API turns into frames."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Table:
    """Plain values, with None for a missing one. `notes` are what a reader must know beside it."""

    columns: Sequence[str]
    rows: Iterable[Sequence[Any]]  # may be a stream, to be read once
    title: str = ""
    notes: Sequence[str] = ()

    @classmethod
    def of(cls, frame: "pd.DataFrame", title: str = "", notes: Sequence[str] = ()) -> "Table":
        """A frame ready to be rendered. Its index is left out."""
        rows = frame.to_numpy(object, na_value=None).tolist()  # type: ignore[arg-type]
        return cls(list(frame.columns), rows, title, notes)

    def records(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]

    def noting(self, *notes: str) -> "Table":
        return replace(self, notes=[*self.notes, *notes])

    def frame(self) -> "pd.DataFrame":
        """The same as a pandas frame, with the notes in `frame.attrs["notes"]`."""
        import pandas as pd

        frame = pd.DataFrame([tuple(row) for row in self.rows], columns=list(self.columns))
        frame.attrs["notes"] = list(self.notes)
        return frame


@dataclass(frozen=True)
class Results:
    """The same findings as `rows` for programs, and laid out as `grids` for people."""

    rows: Table
    grids: list[Table]
    failures: Sequence[str] = ()  # a line on each run that was asked for and has no result
