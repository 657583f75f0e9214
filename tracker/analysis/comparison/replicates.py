"""Replicates, the models of one group at one step, as one row of a comparison."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tracker.analysis import statistics
from tracker.analysis.comparison.paired import PairedComparison, Result
from tracker.analysis.selection import FinishedRun


def row_names(runs: Sequence[FinishedRun]) -> dict[str, str]:
    """For each model, the name of its row: its own, or its group's if it has replicates here."""
    replicates = defaultdict(set)
    for run in runs:
        replicates[run.group, run.step].add(run.model)
    names = {run.model: run.model for run in runs}
    for (group, step), models in replicates.items():
        if group and len(models) > 1:
            names |= dict.fromkeys(models, group if step is None else f"{group} step {step}")
    return names


def pooled(paired: PairedComparison, names: dict[str, str]) -> PairedComparison:
    """With one run for each row, which has the row's name as its model."""
    found = defaultdict(list)
    for i, run in enumerate(paired.runs):
        found[names[run.model], run.method, run.is_baseline].append(i)
    members, runs = list(found.values()), []
    for (name, *_), own in found.items():
        vocabulary = min(paired.runs[i].vocabulary for i in own)
        first = paired.runs[own[0]]
        runs.append(replace(first, model=name, vocabulary=vocabulary, replicates=len(own)))
    if len(runs) == len(paired.runs):
        return replace(paired, runs=runs)
    trained = np.array([not run.is_baseline for run in runs])

    def pool(result: Result) -> Result:
        scored, answerable, total = (
            np.array([round(counts[own].mean()) for own in members])
            for counts in (result.scored, result.answerable, result.total)
        )
        scores = result.scores and statistics.mean_of_replicates(result.scores, members, trained)
        return replace(result, scores=scores, scored=scored, answerable=answerable, total=total)

    parts = list(map(pool, paired.parts))
    extras = {
        name: np.array([values[own].mean() for own in members])
        for name, values in paired.extras.items()
    }
    return replace(paired, runs=runs, headline=pool(paired.headline), parts=parts, extras=extras)
