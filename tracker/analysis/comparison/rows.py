"""Contests as rows: each run's score, and the differences between runs."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from tracker.analysis.comparison.contests import PairedComparison, Result
from tracker.analysis.selection import FinishedRun
from tracker.analysis.statistics import ALPHA, Interval, holm


class Line(NamedTuple):
    """A run's score or, with `versus`, its lead over another run."""

    run: FinishedRun
    result: Result
    place: int  # of the run in the result's arrays
    interval: Interval | None
    versus: FinishedRun | None = None
    p: float | None = None
    p_holm: float | None = None

    @property
    def holds(self) -> bool | None:
        return None if self.p_holm is None else self.p_holm < ALPHA

    @property
    def scored(self) -> int:
        return int(self.result.scored[self.place])

    @property
    def coverage(self) -> float | None:
        asked = self.result.asked[self.place]
        return float(self.result.answerable[self.place] / asked) if asked else None


def scores(contest: PairedComparison, result: Result) -> list[Line]:
    return ranked(
        Line(run, result, i, result.scores.interval(i) if result.scores else None)
        for i, run in enumerate(contest.runs)
    )


def ranked(lines: Iterable[Line]) -> list[Line]:
    """Best first."""
    return sorted(lines, key=lambda line: -line.interval.value if line.interval else 0)


def differences(
    results: Sequence[tuple[PairedComparison, Result]], baselines: set[FinishedRun] | None
) -> list[Line]:
    """The differences of one table, with Holm's correction over all of them."""
    lines = [line for each in results for line in _differences(*each, baselines)]
    adjusted = holm([line.p or 0 for line in lines])
    return [line._replace(p_holm=p) for line, p in zip(lines, adjusted, strict=True)]


def _differences(
    contest: PairedComparison, result: Result, baselines: set[FinishedRun] | None
) -> Iterator[Line]:
    if not (found := result.scores):
        return
    runs = contest.runs
    ranking = sorted(range(len(runs)), key=lambda i: -found.shares[i])
    pairs = list(combinations(ranking, 2))
    if baselines is not None:
        pairs = [(i, j) for i in ranking for j in ranking if i != j and runs[j] in baselines]
    for i, j in pairs:
        interval, p = found.difference(i, j)
        yield Line(runs[i], result, i, interval, runs[j], p)


COLUMNS = (
    *("kind", "dataset", "revision", "category", "model", "method", "versus_model"),
    *("versus_method", "measure", "value", "low", "high", "p", "p_holm", "significant"),
    *("scored", "coverage", "vocabulary", "in_mean", "run_id"),
)


def flat(line: Line, measure: str) -> tuple[object, ...]:
    """The values of `COLUMNS`."""
    run, other, category = line.run, line.versus, line.result.category
    return (
        *(run.kind, run.dataset, run.revision, category and category.name),
        *(run.model, run.variant or None, other and other.model, (other and other.variant) or None),
        measure.lower().replace(" ", "_"),
        *(line.interval or [None] * 3),
        *(line.p, line.p_holm, line.holds, line.scored),
        *([None] * 2 if other else [line.coverage, run.vocabulary]),
        *(line.result.in_mean, run.run_id),
    )
