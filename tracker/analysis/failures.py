"""`tracker failures`: what went wrong, and why?"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd

from tracker.analysis import selection
from tracker.analysis.remarks import forms_notes
from tracker.analysis.selection import FinishedRun
from tracker.arrays import Bools, Ints
from tracker.errors import TrackerError
from tracker.storage.database import Database
from tracker.storage.models import require_model
from tracker.storage.workspace import Workspace
from tracker.table import Table
from tracker.text.names import listed, validate_choices
from tracker.text.tags import split_tag

LINES = 10  # of each list, for people
ROWS = 10_000  # for programs


@dataclass(frozen=True)
class Filter:
    """Which of some runs' failures are wanted."""

    categories: Sequence[str] = ()  # or their groups
    outcomes: Sequence[str] = ()
    word: str | None = None
    # For each run, another that must have got the item right.
    solvers: Mapping[FinishedRun, FinishedRun] = field(default_factory=dict)


class FailureReader(ABC):
    """The failures of some runs of one task. A `limit` is a number of rows, or 0 for all."""

    summaries: ClassVar[dict[str, str]]  # what `--by` takes besides `outcome`, with titles
    title: ClassVar[str]  # of the list
    outcomes: ClassVar[Sequence[str]] = ()  # what `--outcome` takes

    def __init__(
        self, db: Database, runs: Sequence[FinishedRun], wanted: Filter = Filter()
    ) -> None:
        self.db, self.runs, self.wanted = db, runs, wanted

    @property
    @abstractmethod
    def has_word(self) -> bool:
        """Whether the runs scored, or answered with, the word wanted."""

    @property
    @abstractmethod
    def counts(self) -> pd.DataFrame:
        """A `run_id`, then names that say where, then counts, among them `failed`."""

    @abstractmethod
    def summary(self, by: str, limit: int) -> pd.DataFrame:
        """One of `summaries`, made by `shortened`."""

    @abstractmethod
    def listed(self, limit: int) -> pd.DataFrame:
        """Failures from all over the runs, with their number as `attrs["total"]`."""

    @abstractmethod
    def readable(self, listed: pd.DataFrame) -> pd.DataFrame:
        """The list, in the few columns that fit a terminal."""

    def table(self, by: str | None, limit: int, *, for_people: bool) -> Table:
        frame = self.summary(by, limit) if by else self.listed(limit)
        total, notes = frame.attrs["total"], []
        if len(frame) < total:
            notes.append(f"{len(frame):,} of {total:,} are listed: --limit 0 lists all.")
        if for_people:
            fixed = [name for name in _names(self.counts) if self.counts[name].nunique() == 1]
            frame = frame.drop(columns=[*fixed, *frame.attrs.get("details", [])], errors="ignore")
            frame = frame if by else self.readable(frame)
        return Table.of(frame, self.summaries[by] if by else self.title, notes)


@dataclass(frozen=True)
class Failures:
    """`rows` for programs and `grids` for people, each worked out when it is first asked for."""

    found: dict[str, FailureReader]  # by kind of run
    by: str | None
    limit: int | None
    notes: list[str]

    @cached_property
    def rows(self) -> Table:
        (kind, first), *others = self.found.items()
        limit = ROWS if self.limit is None else self.limit
        if self.by == "outcome":
            table = Table.of(first.counts)
        else:
            table = first.table(self.by, limit, for_people=False)
        more = [f"These are of {kind} runs: --kind {other} gives others." for other, _ in others]
        return table.noting(*more, *self.notes)

    @cached_property
    def grids(self) -> list[Table]:
        limit, tables = LINES if self.limit is None else self.limit, []
        for found in self.found.values():
            for by in [self.by] if self.by else ["outcome", *found.summaries, None]:
                if by == "outcome":
                    tables += _totals(found.counts)
                else:
                    tables.append(found.table(by, limit, for_people=True))
        return [tables[0].noting(*self.notes), *(table for table in tables[1:] if table.rows)]


def failures(
    workspace: Workspace,
    models: Sequence[str] = (),
    *,
    kind: str | None = None,
    datasets: Sequence[str] = (),
    methods: Sequence[str] = (),
    categories: Sequence[str] = (),
    outcomes: Sequence[str] = (),
    word: str | None = None,
    solved_by: str | None = None,
    by: str | None = None,
    limit: int | None = None,
) -> Failures:
    """Failed analogy questions or, with `kind="classify"` or a task named, misclassified words.

    `word` is any word of a question, or its answer. `solved_by` keeps what that model gets right
    by the same method. `by` gives a summary instead of the list: `outcome` (counts for each run
    and category), `target` or `example` (pairs), `answer`, or for classification `word`.
    A list longer than `limit` (10,000; 0 for none) is sampled evenly over runs and categories.
    """
    if limit is not None and limit < 0:
        raise TrackerError(f"--limit is 0 (for all) or more, not {limit}.")
    if word is not None:
        if not (word.strip() and word.isprintable()):
            raise TrackerError(f"--word takes a word, not {word!r}.")
        word = split_tag(word.strip())[0]
    if kind:
        able = [name for name, task in workspace.evaluations.items() if task.failures()]
        validate_choices("kind of run with failures", kind, able)
    runs = selection.select_runs(workspace, models, kind, datasets, methods)
    # A baseline's failures are not the model's, so it is read only when named or alone.
    runs = [run for run in runs if methods or not run.is_baseline] or runs
    runs, categories = selection.with_categories(workspace, runs, categories)
    outcomes = listed(outcomes)
    readers = _readers(workspace, runs, outcomes, by)
    runs, solvers, notes = [run for run in runs if run.kind in readers], {}, []
    if solved_by:
        require_model(workspace, solved_by)  # and not a group
        solvers = _solvers(runs, selection.select_runs(workspace, solved_by))
        runs = list(solvers)
        notes.append(f"Only failures that {solved_by} gets right.")
    wanted = Filter(categories, outcomes, word, solvers)
    found = {
        name: reader(workspace.db, own, wanted)
        for name, reader in readers.items()
        if (own := [run for run in runs if run.kind == name])
    }
    if word and (holding := {name: each for name, each in found.items() if each.has_word}):
        found = holding
        notes.append(f"Only what has the word {word} is counted.")
    elif word:
        found = dict([next(iter(found.items()))])
        notes.append(f"These runs neither scored the word {word} nor gave it as an answer.")
    return Failures(found, by, limit, [*selection.revision_notes(runs), *forms_notes(runs), *notes])


def shortened(frame: pd.DataFrame, limit: int, total: int | None = None) -> pd.DataFrame:
    """The first rows, with the number of all as `attrs["total"]`."""
    short = frame.head(limit or len(frame))
    short.attrs["total"] = len(frame) if total is None else total
    return short


def quotas(counts: Ints, limit: int) -> Ints:
    """`limit` shared as evenly as it can be, with none above its count. With 0, the counts."""
    if not 0 < limit < counts.sum():
        return counts
    given = np.zeros_like(counts)
    while spare := limit - given.sum():
        more = np.flatnonzero(given < counts)
        more = more[_evenly(min(spare, len(more)), len(more))]
        given[more] += np.minimum(spare // len(more), (counts - given)[more])
    return given


def sample(mask: Bools, size: int) -> Ints:
    """Evenly spaced indices from a flattened mask."""
    indices = np.flatnonzero(mask)
    return indices if size == len(indices) else indices[_evenly(size, len(indices))]


def _evenly(some: int, of: int) -> Ints:
    return (2 * np.arange(some) + 1) * of // (2 * some)


def _readers(
    workspace: Workspace, runs: list[FinishedRun], outcomes: Collection[str], by: str | None
) -> dict[str, type[FailureReader]]:
    """By kind of run, the classes that can give what is asked for."""
    tasks = {run.kind: workspace.evaluations[run.kind] for run in runs}
    readers = {kind: reader for kind, task in tasks.items() if (reader := task.failures())}
    if not readers:
        raise TrackerError(f"These are {', '.join(tasks)} runs: they have scores, but no failures.")
    if outcomes:
        readers = {kind: reader for kind, reader in readers.items() if reader.outcomes}
        if not readers:
            raise TrackerError("The failures of these runs have no outcomes: drop --outcome.")
        known = dict.fromkeys(name for reader in readers.values() for name in reader.outcomes)
        validate_choices("outcome of a failure", outcomes, known)
    if by and by != "outcome":
        summaries = (name for reader in readers.values() for name in reader.summaries)
        validate_choices("summary of these runs by", by, dict.fromkeys(["outcome", *summaries]))
        readers = {kind: reader for kind, reader in readers.items() if by in reader.summaries}
    return readers


def _solvers(runs: list[FinishedRun], theirs: list[FinishedRun]) -> dict[FinishedRun, FinishedRun]:
    """For each run, that of another model by the same method on the same revision of a dataset."""
    model, alike = theirs[0].model, {(run.dataset_id, run.method): run for run in theirs}
    found = {
        run: solver
        for run in runs
        if run.model != model and (solver := alike.get((run.dataset_id, run.method)))
    }
    if not found:
        raise TrackerError(
            f"No other model has a run like one of {model}'s: run both by the same method on the "
            "same revision of a dataset."
        )
    return found


def _names(counts: pd.DataFrame) -> list[str]:
    return list(counts.select_dtypes(exclude="number").columns)


def _totals(counts: pd.DataFrame) -> list[Table]:
    """Counts summed along each name that has several values."""
    names = _names(counts)
    varying = [name for name in names if counts[name].nunique() > 1]
    fixed = ", ".join(counts[name].iloc[0] for name in names if name not in varying)
    tables = []
    for name in varying or names[-1:]:
        sums = counts.drop(columns="run_id").groupby(name, sort=False).sum(numeric_only=True)
        if name == "category":  # a filter often leaves most of them with nothing to say
            sums = sums[sums["failed"] > 0]
        sums = sums.rename(columns=lambda column: column.replace("_", " ")).reset_index()
        tables.append(
            Table.of(sums, f"{fixed}: failures by {name}" if fixed else f"Failures by {name}")
        )
    return tables
