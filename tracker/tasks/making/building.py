"""The last step of a computation that makes a model."""

from pathlib import Path
from typing import NamedTuple

from tracker.compute import ComputeContext
from tracker.vectors.source import Source
from tracker.vectors.store import Summary, write_model


class BuiltModel(NamedTuple):
    """A model written in a scratch folder."""

    folder: Path
    summary: Summary
    facts: dict[str, int]
    notes: list[str]


def build(source: Source, context: ComputeContext, **facts: int) -> BuiltModel:
    folder = context.scratch / "model"
    return BuiltModel(folder, write_model(source, folder, context), facts, source.notes)
