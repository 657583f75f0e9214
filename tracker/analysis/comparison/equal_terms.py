"""Putting runs on equal terms: the same words, seed and code. What that takes is cached."""

import io
import zlib
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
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
from tracker.redaction import one_line
from tracker.storage.tables import Run
from tracker.storage.workspace import Workspace
from tracker.task import Evaluation
from tracker.vectors.cut import is_top_of, shared_entries
from tracker.vectors.model import Vectors
from tracker.vectors.store import open_model

CACHE = "comparisons"

Arrays: TypeAlias = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class SharedVocabulary:
    """What some models have in common. They are named by their digests."""

    words: int
    equal: bool  # no model has a word that another lacks
    kept: dict[str, Bools]  # (entries,) what `derive --vocab-of` would keep; by default all
    tops: dict[str, str]  # the smallest of the models that is a model's `derive --top`, or itself

    @classmethod
    def of(cls, workspace: Workspace, runs: Sequence[FinishedRun]) -> "SharedVocabulary":
        """Raises `TrackerError` if that is nothing, or is not cached and vectors are gone."""
        if len({run.vocabulary_digest or run.model_digest for run in runs}) == 1:
            return cls(runs[0].vocabulary, equal=True, kept={}, tops={})
        by_size = sorted(runs, key=lambda run: (run.vocabulary, run.model_digest))
        owners = {run.model_digest: run for run in by_size}
        digests = list(owners)

        def compute() -> Arrays:
            with workspace.observer.task("Finding the words that the models share"):
                models = [vectors_of(workspace, run) for run in owners.values()]
                kept, words = shared_entries(models)
                tops = [
                    next((i for i in range(j) if is_top_of(models[i], model)), j)
                    for j, model in enumerate(models)
                ]
            usable = (model.vocabulary.usable for model in models)
            equal = all(map(np.array_equal, kept, usable))
            summary = {"words": np.array(words), "equal": np.array(equal), "tops": np.array(tops)}
            return summary | dict(zip(owners, kept, strict=True))

        arrays = _cached(workspace, "words", digests, compute)
        if not arrays["words"]:
            raise TrackerError("The models share no word.")
        tops = {digest: digests[top] for digest, top in zip(digests, arrays["tops"], strict=True)}
        kept = {digest: arrays[digest] for digest in digests}
        return cls(int(arrays["words"]), bool(arrays["equal"]), kept, tops)

    def stand_ins(self, runs: Sequence[FinishedRun]) -> list[FinishedRun]:
        """For each run, the run that gives its results on the shared words.

        A model and its own most frequent entries are the same vectors there. One run serves for
        both, so that no seed, and no rare second spelling of a shared word, sets them apart.
        """
        found = {(run.model_digest, run.method): run for run in runs}
        return [found.get((self.tops.get(run.model_digest, ""), run.method), run) for run in runs]

    def loses_entries(self, run: FinishedRun) -> bool:
        return not self.equal and not self.kept[run.model_digest].all()

    def kept_of(self, workspace: Workspace, run: FinishedRun) -> Bools:
        if self.kept:
            return self.kept[run.model_digest]
        return vectors_of(workspace, run).vocabulary.usable


def stand_ins(workspace: Workspace, runs: Sequence[FinishedRun]) -> list[FinishedRun]:
    """For tasks whose results need no vectors to be compared: without them, the runs themselves."""
    if len({run.vocabulary for run in runs}) > 1:
        with suppress(TrackerError):
            return SharedVocabulary.of(workspace, runs).stand_ins(runs)
    return list(runs)


def tasks_to_repeat(
    workspace: Workspace, runs: Sequence[FinishedRun], changed: Collection[FinishedRun]
) -> tuple[dict[FinishedRun, Any], list[str]]:
    """The tasks of the `changed` runs, and of any that differ by more than their model; and notes.

    A seed, an edited plug-in or a newer algorithm moves a score as a better model would. So the
    runs of a method all get the seed and the plug-in of the one that was last asked for.
    """
    query = select(Run).where(Run.id.in_(run.run_id for run in runs)).order_by(Run.request)
    rows = {row.id: row for row in workspace.db.rows(query)}
    own: dict[int, Any] = {run_id: workspace.task_of(row) for run_id, row in rows.items()}
    last = {row.method: own[row.id] for row in rows.values()}
    tasks = {}
    for run in runs:
        seed, plugin_digest = last[run.method].seed, last[run.method].plugin_digest
        tasks[run] = replace(own[run.run_id], seed=seed, plugin_digest=plugin_digest)
    unlike = [run for run, task in tasks.items() if task != own[run.run_id]]
    versions = {(row.method, row.version) for row in rows.values()}
    if changed or unlike or len(versions) > len(last):
        unlike += [run for run, task in tasks.items() if rows[run.run_id].version != task.version]
    models = ", ".join(dict.fromkeys(run.model for run in unlike))
    note = f"Evaluated again with the current code and one seed for all: {models}."
    repeated = {run: task for run, task in tasks.items() if run in changed or run in unlike}
    return repeated, [note] if unlike else []


def repeat(
    workspace: Workspace,
    task: Evaluation,
    kept: Bools,
    evaluate: Callable[[ComputeContext], Arrays],
) -> Arrays:
    """What `evaluate` gives, computed once for each task and mask of the words that it keeps."""

    def compute() -> Arrays:
        with workspace.computing(f"{task.title}, on the shared words") as context:
            try:
                return evaluate(context)
            except Exception as error:
                if not task.plugin_digest:
                    raise
                raise TrackerError(f"{task.title} failed: {one_line(error)}") from error

    return _cached(workspace, "run", [task.identity(), np.packbits(kept).tobytes().hex()], compute)


def untested_note(error: TrackerError) -> str:
    return (
        "No difference is tested: the runs may differ in their words, seed or code, and could not "
        f"be repeated on equal terms ({str(error).rstrip('.')})."
    )


def vectors_of(workspace: Workspace, run: FinishedRun) -> Vectors:
    if not (folder := workspace.store.model(run.model_digest)).exists():
        raise TrackerError(f"The vectors of {run.model} are not in the store.")
    return open_model(folder)


def _cached(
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
