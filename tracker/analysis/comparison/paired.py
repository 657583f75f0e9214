"""What a task gives `compare`: some runs on one dataset, scored on the items that they share."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from tracker.analysis import statistics
from tracker.analysis.inference import Scores
from tracker.analysis.selection import FinishedRun
from tracker.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Result:
    """Scores on a whole dataset or a part of it. The arrays have an entry for each run."""

    scores: Scores | None  # None if too little is shared
    scored: Ints  # the items behind the score
    answerable: Ints  # those that the run could answer, shared or not
    total: Ints
    level: Literal["dataset", "group", "category"] = "dataset"
    category: str | None = None  # or the name of the group
    category_group: str | None = None
    in_mean: bool | None = None  # for a category: whether the dataset's score counts it

    @classmethod
    def of(cls, scores: Scores | None, covered: Bools) -> Self:
        """From (runs, items): what each run has an answer for."""
        each = np.ones(len(covered), int)
        shared, total = covered.all(axis=0).sum(), covered.shape[1]
        return cls(scores, each * shared, covered.sum(axis=1), each * total)


@dataclass(frozen=True)
class PairedComparison:
    runs: Sequence[FinishedRun]  # those asked for, and any baselines that the task adds
    measure: str  # weighted F1
    unit: str  # what an item is: words
    headline: Result
    parts: Sequence[Result] = ()
    notes: Sequence[str] = ()
    tested: bool = True  # False if a difference would be unfair, and a note says why
    # Baselines of which only the score is stored, by name. They get no interval and no test.
    references: dict[str, float] = field(default_factory=dict)
    # Further measures by name, each (runs,) with NaN for none. They are shown, and not tested.
    extras: dict[str, Floats] = field(default_factory=dict)

    @classmethod
    def of_items(
        cls, runs: Sequence[FinishedRun], values: ArrayLike, measure: str, unit: str
    ) -> Self:
        """From (runs, items): a score from 0 to 1 for each independent item, or NaN for none."""
        scores = np.asarray(values, float)
        if (scores < 0).any() or (scores > 1).any():
            raise ValueError(f"{measure} must lie between 0 and 1")
        covered = ~np.isnan(scores)
        shared = scores[:, covered.all(axis=0)]
        mean = statistics.mean(shared) if shared.size else None
        return cls(runs, measure, unit, Result.of(mean, covered))


def baseline_of(run: FinishedRun, name: str) -> FinishedRun:
    """A baseline whose predictions were stored with a run, as a run of its own."""
    return replace(run, method=name, traits={"baseline": True})
