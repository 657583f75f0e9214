"""`tracker failures`: what went wrong, and why?"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from tracker.analysis.failures import grids, questions, words
from tracker.analysis.failures.questions import FailedQuestions
from tracker.analysis.failures.words import FailedWords
from tracker.analysis.selection import FinishedRun, current_runs, listed, narrow, revision_notes
from tracker.errors import TrackerError
from tracker.storage.workspace import Workspace
from tracker.table import Table
from tracker.text.names import validate_choices
from tracker.text.tags import split_tag

SUMMARIES = {
    "analogies": ("outcome", "target", "example", "answer"),
    "classify": ("outcome", "answer", "word"),
}
LINES = 10  # of each list, for people
ROWS = 10_000  # for programs


@dataclass(frozen=True)
class Part:
    """The failures of one kind of run."""

    kind: str
    found: FailedQuestions | FailedWords
    constant: list[str]

    def table(self, by: str | None, limit: int) -> Table:
        found = self.found
        if by is None:
            return found.listed(limit)
        if by == "outcome":
            return found.by_outcome()
        if by == "answer":
            return found.by_answer(limit)
        return found.by_word(limit) if isinstance(found, FailedWords) else found.by_pair(by, limit)

    def laid_out(self, by: str | None, limit: int) -> list[Table]:
        table = self.table(by, limit)
        if by == "outcome":
            return grids.counts(table)
        if by:
            return [grids.trimmed(table, self.constant)]
        return [
            (grids.questions if self.kind == "analogies" else grids.words)(table, self.constant)
        ]


@dataclass(frozen=True)
class Failures:
    """`rows` for programs and `grids` for people, each worked out when it is first asked for."""

    parts: list[Part]
    by: str | None
    limit: int | None
    notes: list[str]

    @cached_property
    def rows(self) -> Table:
        first, *others = self.parts
        table = first.table(self.by, ROWS if self.limit is None else self.limit)
        if others:
            table = table.noting("These are analogy questions: --kind classify gives words.")
        return table.noting(*self.notes)

    @cached_property
    def grids(self) -> list[Table]:
        first, *others = (
            table
            for part in self.parts
            for by in ([self.by] if self.by else [*SUMMARIES[part.kind], None])
            for table in part.laid_out(by, LINES if self.limit is None else self.limit)
        )
        return [first.noting(*self.notes), *(t for t in others if t.rows)]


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
        validate_choices("kind of run with failures", kind, SUMMARIES)
    outcomes = validate_choices("outcome of a failure", outcomes, ["oov", *questions.WRONG])
    db, categories = workspace.db, listed(categories)
    evaluations = current_runs(db)
    stored = [run for run in evaluations if run.kind in SUMMARIES]
    if evaluations and not stored:
        raise TrackerError("Only similarity runs have finished: they have scores, but no failures.")
    runs = narrow(db, stored, models, kind, datasets, methods, categories)
    kinds = [
        each
        for each, summaries in SUMMARIES.items()
        if any(run.kind == each for run in runs)
        and by in (None, *summaries)
        and (each == "analogies" or not outcomes)
    ]
    if not kinds:
        if by:
            validate_choices("summary of these runs by", by, SUMMARIES[runs[0].kind])
        raise TrackerError("Only analogy questions have outcomes: drop --outcome.")
    solvers = _solvers([run for run in runs if run.kind in kinds], stored, solved_by)
    parts: list[Part] = []
    for each in kinds:
        if own := {run: solver for run, solver in solvers.items() if run.kind == each}:
            found = (
                questions.find(db, own, categories, outcomes, word)
                if each == "analogies"
                else words.find(db, own, word)
            )
            parts.append(Part(each, found, _constant(list(own), categories)))
    notes = revision_notes(list(solvers))
    if word and (holding := [p for p in parts if any(b.among.any() for b in p.found.blocks)]):
        parts = holding
        notes.append(f"Only what has the word {word} is counted.")
    elif word:
        parts = parts[:1]
        notes.append(f"These runs neither scored the word {word} nor gave it as an answer.")
    if solved_by:
        notes.append(f"Only failures that {solved_by} gets right.")
    return Failures(parts, by, limit, notes)


def _solvers(
    runs: list[FinishedRun], stored: list[FinishedRun], model: str | None
) -> dict[FinishedRun, FinishedRun | None]:
    """For each run, that of `model` by the same method on the same revision of the dataset."""
    if not model:
        return dict.fromkeys(runs)
    validate_choices(
        "model", model, dict.fromkeys(run.model for run in stored), "with such results"
    )
    theirs = {(run.dataset_id, run.variant): run for run in stored if run.model == model}
    found: dict[FinishedRun, FinishedRun | None] = {
        run: solver
        for run in runs
        if run.model != model and (solver := theirs.get((run.dataset_id, run.variant)))
    }
    if not found:
        raise TrackerError(
            f"No other model has a run like one of {model}'s: run both by the same method on the "
            "same revision of a dataset."
        )
    return found


def _constant(runs: list[FinishedRun], categories: list[str]) -> list[str]:
    """The columns that would say the same in every row."""
    values = {
        "model": {run.model for run in runs},
        "suite task": {run.dataset for run in runs},
        "method classifier": {run.method for run in runs},
        "features": {str(run.features) for run in runs},
        "category": set(categories),
    }
    return [name for names, own in values.items() if len(own) == 1 for name in names.split()]
