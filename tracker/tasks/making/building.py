"""The last step of a computation that makes a model."""

from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from tracker.compute import ComputeContext
from tracker.storage.metadata import Metadata
from tracker.vectors.source import Source
from tracker.vectors.store import Summary, write_model


class BuiltModel(NamedTuple):
    """A model written in a scratch folder."""

    folder: Path | None  # None if only its record is to be kept
    summary: Summary
    facts: dict[str, int]
    notes: list[str]
    name: str | None = None  # if not the task's own, as where a run makes several
    metadata: Metadata = Metadata()


def build(source: Source, context: ComputeContext, **facts: int) -> BuiltModel:
    folder = Path(mkdtemp(dir=context.scratch), "model")
    return BuiltModel(folder, write_model(source, folder, context), facts, source.notes)
