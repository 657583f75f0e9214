"""Evaluating runs again on the words that their models share, and caching what comes of it."""

import hashlib
import io
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeAlias
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select

from tracker.analysis.selection import FinishedRun
from tracker.arrays import Bools
from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.hashing import content_hash
from tracker.storage.tables import Run
from tracker.storage.workspace import Workspace
from tracker.vectors.cut import CutModel, is_top_of, shared_entries
from tracker.vectors.model import Vectors
from tracker.vectors.store import open_model

CACHE = "comparisons"

Arrays: TypeAlias = dict[str, NDArray[Any]]
# From a run's task and a cut model, to what a comparison needs of the result.
Evaluate: TypeAlias = Callable[[Any, Vectors, ComputeContext], Arrays]


@dataclass(frozen=True)
class SharedVocabulary:
    """What some models have in common. They are named by their digests."""

    workspace: Workspace
    words: int
    equal: bool  # no model has a word that another lacks
    kept: dict[str, Bools]  # (entries,) what `derive --vocab-of` would keep; by default all
    tops: dict[str, str]  # the smallest of the models that is a model's `derive --top`, or itself

    @classmethod
    def of(cls, workspace: Workspace, runs: Sequence[FinishedRun]) -> "SharedVocabulary":
        """Raises `TrackerError` if it is not cached and a model's vectors are gone."""
        first = runs[0].vocabulary_digest
        if first and all(run.vocabulary_digest == first for run in runs):
            return cls(workspace, runs[0].vocabulary, equal=True, kept={}, tops={})
        by_size = sorted(runs, key=lambda run: (run.vocabulary, run.model_digest))
        owners = {run.model_digest: run for run in by_size}

        def compute() -> Arrays:
            with workspace.observer.task("Finding the words that the models share"):
                models = [_open(workspace, run) for run in owners.values()]
                kept, words = shared_entries(models)
                tops = [
                    next((i for i in range(j) if is_top_of(models[i], model)), j)
                    for j, model in enumerate(models)
                ]
            usable = (model.vocabulary.usable for model in models)
            equal = all(map(np.array_equal, kept, usable))
            found = dict(zip(owners, kept, strict=True))
            return {
                "words": np.array(words),
                "equal": np.array(equal),
                "tops": np.array(tops),
            } | found

        arrays, digests = cached(workspace, "words", list(owners), compute), list(owners)
        tops = {digest: digests[top] for digest, top in zip(digests, arrays["tops"], strict=True)}
        kept = {digest: arrays[digest] for digest in digests}
        return cls(workspace, int(arrays["words"]), bool(arrays["equal"]), kept, tops)

    def stand_ins(self, runs: Sequence[FinishedRun]) -> list[FinishedRun]:
        """For each run, the run that gives its results on the shared words.

        A model and its own most frequent entries are the same vectors there. One run serves for
        both, so that no seed, and no rare second spelling of a shared word, sets them apart.
        """
        found = {(run.model_digest, run.method): run for run in runs}
        return [found.get((self.tops.get(run.model_digest, ""), run.method), run) for run in runs]

    def loses_entries(self, run: FinishedRun) -> bool:
        return not self.equal and not self.kept[run.model_digest].all()

    def evaluate(
        self, runs: Sequence[FinishedRun], changed: Sequence[FinishedRun], evaluate: Evaluate
    ) -> dict[FinishedRun, Arrays]:
        """New results for the runs that the cut changes, and then for any made by older code."""
        if not changed:
            return {}
        stored = self.workspace.db.rows(select(Run).where(Run.id.in_(r.run_id for r in runs)))
        rows, found = {row.id: row for row in stored}, {}
        for run in dict.fromkeys(runs):
            task = self.workspace.task_of(row := rows[run.run_id])
            task.check(self.workspace, {run.model: None})  # its method may be gone
            if run in changed or row.version != task.version:
                found[run] = self._evaluate(run, task, evaluate)
        return found

    def _evaluate(self, run: FinishedRun, task: Any, evaluate: Evaluate) -> Arrays:
        kept = self.kept.get(run.model_digest)
        if kept is None:
            kept = _open(self.workspace, run).vocabulary.usable

        def compute() -> Arrays:
            with self.workspace.computing(f"{task.title}, on the shared words") as context:
                return evaluate(task, CutModel(_open(self.workspace, run), kept), context)

        key = [task.identity(), hashlib.sha256(np.packbits(kept).data).hexdigest()]
        return cached(self.workspace, "run", key, compute)


def stand_ins(workspace: Workspace, runs: Sequence[FinishedRun]) -> list[FinishedRun]:
    """For tasks whose results need no vectors to be compared: without them, the runs themselves."""
    if len({run.vocabulary for run in runs}) > 1:
        with suppress(TrackerError):
            return SharedVocabulary.of(workspace, runs).stand_ins(runs)
    return list(runs)


def untested_note(error: TrackerError) -> str:
    return (
        "No difference is tested: the models may know different words, and could not be evaluated "
        f"again on those that they share. {str(error).rstrip('.')}."
    )


def _open(workspace: Workspace, run: FinishedRun) -> Vectors:
    if not (folder := workspace.store.model(run.model_digest)).exists():
        raise TrackerError(f"The vectors of {run.model} are not in the store.")
    return open_model(folder)


def cached(
    workspace: Workspace, what: str, key: list[str], compute: Callable[[], Arrays]
) -> Arrays:
    name = f"{what}-{content_hash(key)}.npz"
    with (
        suppress(OSError, ValueError, EOFError, BadZipFile, zlib.error),  # missing or damaged
        (workspace.store.cache_dir(CACHE) / name).open("rb") as file,
    ):
        return dict(np.load(file))
    arrays = compute()
    np.savez_compressed(packed := io.BytesIO(), **arrays)  # type: ignore[arg-type]
    workspace.store.write_cache(CACHE, name, packed.getvalue())
    return arrays
