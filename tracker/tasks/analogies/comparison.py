"""Analogy runs on one suite, scored on the questions and the candidates that they share."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from sqlalchemy import select

from tracker.analysis import statistics
from tracker.analysis.comparison import equal_terms
from tracker.analysis.comparison.paired import PairedComparison, Result
from tracker.analysis.inference import Scores
from tracker.analysis.selection import FinishedRun
from tracker.arrays import Bools, Ints
from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.storage.database import Database
from tracker.storage.workspace import Workspace
from tracker.tasks.analogies import stored
from tracker.tasks.analogies.outcomes import Outcome
from tracker.tasks.analogies.packing import OUTCOME, pack
from tracker.tasks.analogies.results import HEADLINE_PAIRS, enters_mean
from tracker.tasks.analogies.stored import Layout
from tracker.tasks.analogies.suite import Suite, count_questions
from tracker.tasks.analogies.tables import AnalogyResult, PairMatch
from tracker.vectors.cut import CutModel

if TYPE_CHECKING:
    from tracker.tasks.analogies.task import Analogies


class Answers(NamedTuple):
    """A run's results."""

    outcomes: dict[int, bytes]  # packed, by category id
    answerable_pairs: Bools  # (pairs,) in the order of the suite: those that can be asked about
    example_pairs: Bools  # (pairs,) those with both vectors, if only from subwords
    has_unlisted: bool = False  # one of those has a word outside the vocabulary


def compare(
    workspace: Workspace,
    runs: Sequence[FinishedRun],
    categories: Sequence[str] = (),
    unscored: Sequence[Outcome] = (Outcome.oov,),
) -> PairedComparison:
    """A question counts unless its stored outcome in some run is among `unscored`."""
    layouts = stored.layouts(workspace.db, runs[0].dataset_id)
    own = {run: _stored_answers(workspace.db, run) for run in runs}
    tested = True
    try:
        shared, notes = _on_shared_candidates(workspace, own, layouts)
    except TrackerError as error:
        shared, notes, tested = list(own.values()), [equal_terms.untested_note(error)], False
    counts = _counts(workspace.db, runs)
    answerable_pairs = np.all([each.answerable_pairs for each in shared], axis=0)
    ends = np.cumsum([len(layout.category.pairs) for layout in layouts])
    results, sources = [], {}
    for layout, pairs in zip(layouts, np.split(answerable_pairs, ends[:-1]), strict=True):
        if layout.is_among(categories):
            name, group = layout.category.name, layout.category.group or None
            scores, scored = _scores(layout, runs, shared, unscored)
            in_mean = scores is not None and enters_mean(int(pairs.sum()), len(pairs))
            answerable, total = counts[layout.id]
            results.append(
                Result(scores, scored, answerable, total, "category", name, group, in_mean)
            )
            sources[name] = layout.source_keys
    groups = defaultdict(list)
    for result in results:
        groups[result.category_group].append(result)
    subtotals = [
        replace(_mean(members, sources), level="group", category=group, category_group=group)
        for group, members in groups.items()
        if group and len(groups) > 1
    ]
    notes += _left_out(runs, results)
    headline, parts = _mean(results, sources), [*subtotals, *results]
    return PairedComparison(runs, "accuracy", "questions", headline, parts, notes, tested)


def _on_shared_candidates(
    workspace: Workspace, own: dict[FinishedRun, Answers], layouts: list[Layout]
) -> tuple[list[Answers], list[str]]:
    """What the runs would have given, had their models been cut to the words that all have."""
    shared = equal_terms.SharedVocabulary.of(workspace, list(own))
    sources = shared.stand_ins(list(own))
    # Subwords may give a model examples that the others lack, or will lack once they are cut.
    examples = [own[run].example_pairs for run in sources]
    alike = shared.equal and all(np.array_equal(each, examples[0]) for each in examples)
    changed = [
        run
        for run in sources
        if shared.loses_entries(run)
        or (not alike and not run.traits["pairwise"] and own[run].has_unlisted)
    ]
    tasks, notes = equal_terms.tasks_to_repeat(workspace, sources, changed)
    again, suite = {}, tuple(layout.category for layout in layouts)
    for run, task in tasks.items():
        kept = shared.kept_of(workspace, run) if run in changed else np.empty(0, bool)
        search = partial(_search, workspace, run, task, suite, kept)
        found = equal_terms.repeat(workspace, task, kept, search)
        sizes = [count_questions(c) if run.traits["pairwise"] else len(c.pairs) for c in suite]
        parts = zip(layouts, np.split(found["outcomes"], np.cumsum(sizes)[:-1]), strict=True)
        outcomes = {layout.id: pack(part, OUTCOME) for layout, part in parts}
        again[run] = Answers(outcomes, found["answerable_pairs"], found["example_pairs"])
    if not shared.equal:
        notes.append(
            f"Every model answers from among the {shared.words:,} words that all of them have."
        )
    return [(own | again)[run] for run in sources], notes


def _search(
    workspace: Workspace,
    run: FinishedRun,
    task: "Analogies",
    suite: Suite,
    kept: Bools,
    context: ComputeContext,
) -> equal_terms.Arrays:
    """Answer from the `kept` entries, or with an empty mask from all. Mistakes are all `wrong`."""
    from tracker.tasks.analogies.evaluation import find_correct
    from tracker.tasks.analogies.pairs import embed_pairs

    whole = equal_terms.vectors_of(workspace, run)
    model = CutModel(whole, kept) if len(kept) else whole
    answerable, correct = find_correct(model, suite, task.find_method(), task.seed, context)
    outcomes = np.full(len(correct), Outcome.oov.value, OUTCOME)
    outcomes[answerable], outcomes[correct] = Outcome.wrong, Outcome.correct
    found = [(p.answerable, p.known) for p in (embed_pairs(model, (c,)) for c in suite)]
    answerable_pairs, known = np.concatenate(found, axis=1)
    return {"outcomes": outcomes, "answerable_pairs": answerable_pairs, "example_pairs": known}


def _stored_answers(db: Database, run: FinishedRun) -> Answers:
    m = PairMatch
    ranks = m.source_frequency_rank, m.target_frequency_rank
    query = select(m.has_source & m.has_target, *(rank.is_not(None) for rank in ranks))
    query = query.filter_by(run_id=run.run_id).order_by(m.category_id, m.position)
    known, source, target = np.array(list(map(tuple, db.rows(query))), bool).T
    has_unlisted = bool((known & ~(source & target)).any())
    return Answers(stored.packed(db, run), known & target, known, has_unlisted)


def _counts(db: Database, runs: Sequence[FinishedRun]) -> dict[int, Ints]:
    """By category id, (2, runs): the questions that each run can answer on its own, and all."""
    r, found = AnalogyResult, defaultdict(list)
    for run in runs:
        query = select(r.category_id, r.answerable, r.questions).filter_by(run_id=run.run_id)
        for category_id, *counts in db.rows(query):
            found[category_id].append(counts)
    return {category_id: np.array(counts).T for category_id, counts in found.items()}


def _scores(
    layout: Layout, runs: Sequence[FinishedRun], answers: list[Answers], unscored: Sequence[Outcome]
) -> tuple[Scores | None, Ints]:
    """Accuracies in one category, and the number of questions behind each."""
    hits, shared = [], np.ones((1, 1), bool)
    for run, each in zip(runs, answers, strict=True):
        outcomes = layout.outcomes(run, each.outcomes[layout.id])
        hits.append(outcomes == Outcome.correct.value)
        # A set method's one column spreads over all the examples of its target.
        shared = reduce(np.logical_and, (outcomes != o.value for o in unscored), shared)
    questions, targets = np.count_nonzero(shared), np.count_nonzero(shared.any(axis=1))
    scored = np.array([questions if run.traits["pairwise"] else targets for run in runs])
    return statistics.accuracy(hits, shared) if questions else None, scored


def _mean(categories: list[Result], sources: dict[str, list[str]]) -> Result:
    """`sources` has the source words of each category's pairs."""
    entered = {c.category: c.scores for c in categories if c.in_mean and c.scores and c.category}
    words = [sources[name] for name in entered]
    return Result(
        statistics.mean_over(list(entered.values()), words) if entered else None,
        np.sum([c.scored * bool(c.in_mean) for c in categories], axis=0),
        np.sum([c.answerable for c in categories], axis=0),
        np.sum([c.total for c in categories], axis=0),
    )


def _left_out(runs: Sequence[FinishedRun], categories: list[Result]) -> list[str]:
    reasons = defaultdict(list)
    for category in categories:
        if not category.answerable.all():
            reason = f"since {_unable(runs, category.answerable)} can answer nothing there"
            reasons[reason].append(str(category.category))
        elif not category.in_mean:
            reason = f"with fewer than {HEADLINE_PAIRS} (or all) of their pairs to score on"
            reasons[reason].append(str(category.category))
    return [f"Left out of the mean, {why}: {', '.join(names)}." for why, names in reasons.items()]


def _unable(runs: Sequence[FinishedRun], answerable: Ints) -> str:
    """The models that can answer nothing, or the methods if their model can by another."""
    able = {run.model for run, count in zip(runs, answerable, strict=True) if count}
    unable = (run for run, count in zip(runs, answerable, strict=True) if not count)
    return ", ".join({run.method if run.model in able else run.model: None for run in unable})
