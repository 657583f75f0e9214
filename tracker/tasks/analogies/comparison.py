"""Analogy runs on one suite, scored on the questions and the candidates that they share."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from sqlalchemy import select

from tracker.analysis import statistics
from tracker.analysis.comparison import equal_terms
from tracker.analysis.comparison.paired import PairedComparison, Result
from tracker.analysis.selection import FinishedRun
from tracker.arrays import Bools, Ints
from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.storage.database import Database
from tracker.storage.workspace import Workspace
from tracker.tasks.analogies import stored
from tracker.tasks.analogies.outcomes import Outcome
from tracker.tasks.analogies.results import HEADLINE_PAIRS, enters_mean
from tracker.tasks.analogies.stored import Layout
from tracker.tasks.analogies.suite import Suite
from tracker.tasks.analogies.tables import PairMatch
from tracker.text.keys import key
from tracker.vectors.cut import CutModel

if TYPE_CHECKING:
    from tracker.tasks.analogies.task import Analogies


class Answers(NamedTuple):
    """A run's results, in the order of the suite."""

    answerable: Bools  # (questions,)
    correct: Bools  # (questions,)
    answerable_pairs: Bools  # (pairs,) those that can be asked about
    example_pairs: Bools  # (pairs,) those with both vectors, if only from subwords
    unlisted_pairs: Bools  # (pairs,) those of them with a word outside the vocabulary


def compare(
    workspace: Workspace,
    runs: Sequence[FinishedRun],
    categories: Sequence[str] = (),
    unscored: Sequence[Outcome] = (Outcome.oov,),
) -> PairedComparison:
    """A question counts unless its stored outcome in some run is among `unscored`."""
    layouts = stored.layouts(workspace.db, runs[0].dataset_id)
    own = {run: _stored_answers(workspace.db, run, layouts, unscored) for run in runs}
    tested = True
    try:
        shared, notes = _on_shared_candidates(workspace, own, tuple(c.category for c in layouts))
    except TrackerError as error:
        shared, notes, tested = list(own.values()), [equal_terms.untested_note(error)], False
    own_parts = [_by_category(own[run], run, layouts) for run in runs]
    shared_parts = [
        _by_category(each, run, layouts) for run, each in zip(runs, shared, strict=True)
    ]
    numbers: dict[str, int] = {}
    results, sources = [], {}
    for i, layout in enumerate(layouts):
        if layout.is_among(categories):
            own_answers, answers = ([each[i] for each in x] for x in (own_parts, shared_parts))
            results.append(_category(layout, runs, answers, own_answers))
            keys = (key(pair.source.text) for pair in layout.pairs)
            sources[layout.name] = np.array([numbers.setdefault(k, len(numbers)) for k in keys])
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
    workspace: Workspace, own: dict[FinishedRun, Answers], suite: Suite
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
        or (not alike and not run.traits["pairwise"] and own[run].unlisted_pairs.any())
    ]
    tasks, notes = equal_terms.tasks_to_repeat(workspace, sources, changed)
    again = {}
    for run, task in tasks.items():
        kept = shared.kept_of(workspace, run) if run in changed else np.empty(0, bool)
        search = partial(_search, workspace, run, task, suite, kept)
        again[run] = Answers(**equal_terms.repeat(workspace, task, kept, search))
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
    """The fields of `Answers`, from the `kept` entries. An empty mask leaves the model whole."""
    from tracker.tasks.analogies.evaluation import find_correct
    from tracker.tasks.analogies.pairs import embed_pairs

    whole = equal_terms.vectors_of(workspace, run)
    model = CutModel(whole, kept) if len(kept) else whole
    answerable, correct = find_correct(model, suite, task.find_method(), task.seed, context)
    pairs = embed_pairs(model, suite)
    return Answers(
        answerable, correct, pairs.answerable, pairs.known, np.zeros_like(pairs.known)
    )._asdict()


def _stored_answers(
    db: Database, run: FinishedRun, layouts: list[Layout], unscored: Sequence[Outcome]
) -> Answers:
    by_category = stored.outcomes(db, run)
    outcomes = np.concatenate([by_category[layout.id] for layout in layouts])
    m = PairMatch
    ranks = m.source_frequency_rank, m.target_frequency_rank
    query = select(m.has_source & m.has_target, *(rank.is_not(None) for rank in ranks))
    query = query.filter_by(run_id=run.run_id).order_by(m.category_id, m.position)
    known, source, target = np.array(list(map(tuple, db.rows(query))), bool).T
    answerable = np.all([outcomes != outcome.value for outcome in unscored], axis=0)
    correct = outcomes == Outcome.correct.value
    return Answers(answerable, correct, known & target, known, known & ~(source & target))


def _by_category(answers: Answers, run: FinishedRun, layouts: list[Layout]) -> list[Answers]:
    questions = np.cumsum([len(layout.questions(run)[1]) for layout in layouts])[:-1]
    pairs = np.cumsum([len(layout.pairs) for layout in layouts])[:-1]
    return list(map(Answers, *map(np.split, answers, [questions] * 2 + [pairs] * 3)))


def _category(
    layout: Layout, runs: Sequence[FinishedRun], answers: list[Answers], own: list[Answers]
) -> Result:
    """Scores from `answers`, and coverage from the runs' `own` results."""
    pairwise = np.array([run.traits["pairwise"] for run in runs])
    targets = np.ones(len(layout.pairs), bool)
    for i in np.flatnonzero(~pairwise):
        targets &= answers[i].answerable
    shared, questions = targets[:0], statistics.Questions(*np.empty((2, 0), int))
    if pairwise.any():
        example, target = layout.pairwise
        answerable = (answers[i].answerable for i in np.flatnonzero(pairwise))
        shared = np.all([targets[target], *answerable], axis=0)
        questions = statistics.Questions(target[shared], example[shared])
        targets = np.bincount(questions.target, minlength=len(targets)) > 0
    hits = [
        each.correct[shared if is_pairwise else targets]
        for each, is_pairwise in zip(answers, pairwise, strict=True)
    ]
    pairs = np.all([each.answerable_pairs for each in answers], axis=0)
    return Result(
        statistics.accuracy(hits, pairwise, questions, targets) if targets.any() else None,
        np.array([len(each) for each in hits]),
        np.array([np.count_nonzero(each.answerable) for each in own]),
        np.array([len(each.answerable) for each in own]),
        "category",
        layout.name,
        layout.category.group or None,
        bool(targets.any()) and enters_mean(int(pairs.sum()), len(pairs)),
    )


def _mean(categories: list[Result], sources: dict[str, Ints]) -> Result:
    """`sources` numbers the source words of each category's pairs."""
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
