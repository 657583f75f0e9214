"""Runs on one dataset, scored on the material that they share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from sqlalchemy import select

from tracker.analysis import predictions, statistics
from tracker.analysis.predictions import Layout
from tracker.analysis.selection import FinishedRun
from tracker.analysis.statistics import Scores
from tracker.arrays import Bools, Ints
from tracker.storage.database import Database
from tracker.tasks.analogies.methods import METHODS
from tracker.tasks.analogies.outcomes import Outcome
from tracker.tasks.analogies.results import HEADLINE_PAIRS, enters_mean
from tracker.tasks.analogies.tables import PairMatch
from tracker.tasks.similarity.evaluation import FEWEST_PAIRS
from tracker.tasks.similarity.tables import PairCosine, RatedPair
from tracker.text.keys import key


class Result(NamedTuple):
    """How a contest went in one category, or as a whole. Arrays have one entry for each run."""

    scores: Scores | None  # None if nothing is shared
    scored: Ints  # questions, words or pairs behind the score
    answerable: Ints  # those that the run could answer, shared or not
    asked: Ints
    category: Layout | None = None
    in_mean: bool | None = None


@dataclass(frozen=True)
class PairedComparison:
    runs: list[FinishedRun]
    headline: Result
    categories: list[Result] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


Groups = Sequence[list[FinishedRun]]


def analogies(
    db: Database, groups: Groups, names: Sequence[str], unscored: Sequence[Outcome] = (Outcome.oov,)
) -> list[PairedComparison]:
    """A question counts unless its outcome in some run of the group is among `unscored`."""
    layouts = predictions.layouts(db, groups[0][0].dataset_id, names)
    numbers: dict[str, int] = {}
    sources = {
        c.id: np.array(
            [numbers.setdefault(key(pair.source.text), len(numbers)) for pair in c.pairs]
        )
        for c in layouts
    }
    a_run_of = {run.model: run for runs in groups for run in runs}
    known = {model: _answerable_pairs(db, run) for model, run in a_run_of.items()}
    contests = []
    for runs in groups:
        outcomes = [predictions.outcomes(db, run) for run in runs]
        results, entered, thin, unanswered = [], {}, [], {}
        for c in layouts:
            result = _category(c, runs, [each[c.id] for each in outcomes], unscored)
            shared = set.intersection(*(known[run.model].get(c.id, set()) for run in runs))
            if result.scores and enters_mean(len(shared), len(c.pairs)):
                entered[c.id] = result.scores
            elif result.answerable.all():
                thin.append(c.name)
            else:
                unanswered[c.name] = _unable(runs, result.answerable)
            results.append(result._replace(in_mean=c.id in entered))
        headline = Result(
            statistics.mean_over([*entered.values()], [sources[i] for i in entered])
            if entered
            else None,
            np.sum([result.scored * bool(result.in_mean) for result in results], axis=0),
            np.sum([result.answerable for result in results], axis=0),
            np.sum([result.asked for result in results], axis=0),
        )
        contests.append(PairedComparison(runs, headline, results, _left_out(thin, unanswered)))
    return contests


def classification(db: Database, groups: Groups, _: Sequence[str]) -> list[PairedComparison]:
    found = predictions.classified(db, [run for runs in groups for run in runs])
    contests = []
    for runs in groups:
        labelled = found.labels >= 0
        labels, predicted = found.labels[labelled], np.array([found.predicted[r] for r in runs])
        predicted = predicted[:, labelled]
        shared = (predicted >= 0).all(axis=0)
        scores = (
            statistics.weighted_f1(labels[shared], predicted[:, shared]) if shared.any() else None
        )
        contests.append(_whole(runs, scores, predicted >= 0, "no labelled word is known to all"))
    return contests


def similarity(db: Database, groups: Groups, _: Sequence[str]) -> list[PairedComparison]:
    rated = select(RatedPair.rating).filter_by(dataset_id=groups[0][0].dataset_id)
    ratings = np.array([rating for (rating,) in db.rows(rated.order_by(RatedPair.position))])
    found = select(PairCosine.cosine).order_by(PairCosine.position)
    contests = []
    for runs in groups:
        cosines = np.array(
            [[cosine for (cosine,) in db.rows(found.filter_by(run_id=run.run_id))] for run in runs],
            float,
        )
        shared = ~np.isnan(cosines).any(axis=0)
        theirs, ours = ratings[shared], cosines[:, shared]
        varied = len(theirs) >= FEWEST_PAIRS and np.ptp(theirs) and np.ptp(ours, axis=1).all()
        scores = statistics.spearman(theirs, ours) if varied else None
        why = f"it takes {FEWEST_PAIRS} pairs known to all, whose ratings and cosines vary"
        contests.append(_whole(runs, scores, ~np.isnan(cosines), why))
    return contests


class Kind(NamedTuple):
    contests: Callable[[Database, Groups, Sequence[str]], list[PairedComparison]]
    measure: str
    material: str


KINDS = {
    "analogies": Kind(analogies, "accuracy", "questions"),
    "classify": Kind(classification, "weighted F1", "words"),
    "similarity": Kind(similarity, "Spearman", "pairs"),
}


def _whole(
    runs: list[FinishedRun], scores: Scores | None, covered: Bools, why_not: str
) -> PairedComparison:
    """From (runs, items): what each run covers."""
    each = np.ones(len(runs), int)
    shared, asked = covered.all(axis=0).sum(), covered.shape[1]
    result = Result(scores, each * shared, covered.sum(axis=1), each * asked)
    return PairedComparison(
        runs, result, notes=[] if scores else [f"There is no score: {why_not}."]
    )


def _category(
    c: Layout, runs: list[FinishedRun], outcomes: list[Ints], unscored: Sequence[Outcome]
) -> Result:
    answerable = [np.all([each != outcome.value for outcome in unscored], 0) for each in outcomes]
    pairwise = np.array([METHODS[run.method].pairwise for run in runs])
    targets = np.ones(len(c.pairs), bool)
    for i in np.flatnonzero(~pairwise):
        targets &= answerable[i]
    shared, asked = targets[:0], statistics.Questions(*np.empty((2, 0), int))
    if pairwise.any():
        example, target = c.pairwise
        shared = np.all([targets[target], *(answerable[i] for i in np.flatnonzero(pairwise))], 0)
        asked = statistics.Questions(target[shared], example[shared])
        targets = np.bincount(asked.target, minlength=len(targets)) > 0
    hits = [
        (each == Outcome.correct.value)[shared if is_pairwise else targets]
        for each, is_pairwise in zip(outcomes, pairwise, strict=True)
    ]
    return Result(
        statistics.accuracy(hits, pairwise, asked, targets) if targets.any() else None,
        np.array([len(each) for each in hits]),
        np.array([np.count_nonzero(each) for each in answerable]),
        np.array([len(each) for each in outcomes]),
        c,
    )


def _answerable_pairs(db: Database, run: FinishedRun) -> dict[int, set[int]]:
    """Positions by category id. They are the same for every run of a model."""
    m, found = PairMatch, dict[int, set[int]]()
    known = m.has_source, m.has_target, m.target_frequency_rank.is_not(None)
    query = select(m.category_id, m.position).where(m.run_id == run.run_id, *known)
    for category_id, position in db.rows(query):
        found.setdefault(category_id, set()).add(position)
    return found


def _unable(runs: list[FinishedRun], answerable: Ints) -> str:
    """The models that can answer nothing, or the methods if their model can by another."""
    able = {run.model for run, count in zip(runs, answerable, strict=True) if count}
    unable = (run for run, count in zip(runs, answerable, strict=True) if not count)
    return ", ".join({run.method if run.model in able else run.model: None for run in unable})


def _left_out(thin: list[str], unanswered: dict[str, str]) -> list[str]:
    by_models: dict[str, list[str]] = {}
    for category, models in unanswered.items():
        by_models.setdefault(models, []).append(category)
    notes = [
        f"Left out of the mean, since {models} can answer nothing there: {', '.join(categories)}."
        for models, categories in by_models.items()
    ]
    if thin:
        notes.append(
            f"Left out of the mean, with fewer than {HEADLINE_PAIRS} (or all) of their pairs "
            f"to score on: {', '.join(thin)}."
        )
    return notes
