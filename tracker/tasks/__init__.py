"""The kinds of run. A new one is a `Spec` in a module here, and an entry in `KINDS`."""

from typing import Any

from sqlalchemy import Row

from tracker.errors import TrackerError
from tracker.task import Spec
from tracker.tasks.analogies.task import AnalogySpec
from tracker.tasks.making.task import DeriveSpec, TrainSpec
from tracker.tasks.probing.task import ClassifySpec
from tracker.tasks.similarity.task import SimilaritySpec

KINDS: dict[str, type[Spec]] = {
    spec.kind: spec for spec in (AnalogySpec, ClassifySpec, SimilaritySpec, TrainSpec, DeriveSpec)
}


def spec_of(run: Row[Any]) -> Spec:
    if run.kind not in KINDS:
        raise TrackerError(f"this tracker does not know runs of kind {run.kind!r}: upgrade it")
    return KINDS[run.kind](**run.spec)
