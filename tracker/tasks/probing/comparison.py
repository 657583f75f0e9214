"""Classification runs on one label set, fitted and scored on the words that they share."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from sqlalchemy import select

from tracker.analysis import statistics
from tracker.analysis.comparison.paired import PairedComparison, Result, baseline_of
from tracker.analysis.comparison.vocabulary import (
    Arrays,
    SharedVocabulary,
    stand_ins,
    untested_note,
)
from tracker.analysis.selection import FinishedRun
from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.storage.datasets import load_dataset
from tracker.storage.workspace import Workspace
from tracker.tasks.probing.stored import StoredLabels
from tracker.tasks.probing.tables import ClassificationRun
from tracker.vectors.model import Vectors

if TYPE_CHECKING:
    from tracker.tasks.probing.task import Classify

BASELINES = ("spelling", "majority")


def compare(workspace: Workspace, runs: Sequence[FinishedRun]) -> PairedComparison:
    """A model that knows more words would also train on more, so it is fitted again without."""
    task = StoredLabels(workspace.db, runs[0].dataset_id)
    labelled = task.labels >= 0
    own = {run: task.predictions(run) for run in runs}
    covered = np.array([predicted >= 0 for predicted in own.values()]) & labelled
    shared = covered.all(axis=0)
    sources, again, notes, tested = stand_ins(workspace, runs), {}, [], True
    if len({run.model_digest for run in runs}) > 1 and shared.any() and (covered != shared).any():
        larger = [run for run in sources if (covered[runs.index(run)] != shared).any()]
        try:
            vocabulary = SharedVocabulary.of(workspace, runs)
            again = vocabulary.evaluate(sources, larger, partial(_fit, workspace, task))
            notes.append("Every classifier learns from just the words that all the models have.")
        except TrackerError as error:
            sources, notes, tested = list(runs), [untested_note(error)], False
    predicted = [again[run]["predicted"] if run in again else own[run] for run in sources]

    # The baselines too must have learnt from the shared words alone.
    smallest = min(runs, key=lambda run: (covered[runs.index(run)].sum(), -run.run_id))
    refitted = next(iter(again.values()), None)
    baselines = {n: refitted[n] if refitted else task.baseline(smallest, n) for n in BASELINES}
    baselines = {name: each for name, each in baselines.items() if (each >= 0).any()}
    references = {} if baselines else _stored_f1(workspace, smallest)
    if references:
        notes.append(
            f"The baselines are not tested: only their F1 on the words of run {smallest.run_id} is "
            "stored."
        )
    scores, guesses = None, np.array([*predicted, *baselines.values()])
    if (shared := shared & (guesses >= 0).all(axis=0)).any():
        scores = statistics.weighted_f1(task.labels[shared], guesses[:, shared])
    else:
        notes.append("There is no score: no labelled word is known to all.")
    return PairedComparison(
        [*runs, *(baseline_of(smallest, name) for name in baselines)],
        "weighted F1",
        "words",
        Result.of(scores, np.array([*covered, *[labelled] * len(baselines)])[:, labelled]),
        notes=notes,
        tested=tested,
        references=references,
    )


def _fit(
    workspace: Workspace,
    stored: StoredLabels,
    task: "Classify",
    model: Vectors,
    context: ComputeContext,
) -> Arrays:
    from tracker.tasks.probing.evaluation import evaluate

    labels = load_dataset(workspace, task.dataset, task.revision)
    settings, cache = (
        replace(task, keep=False, unseen=False),
        workspace.store.cache_dir("baselines"),
    )
    result = evaluate(model, labels, settings, context, cache)
    predictions = {name: baseline.predicted for name, baseline in result.baselines.items()}
    predictions["predicted"] = result.predicted
    found = {name: np.full(stored.size, -1) for name in predictions}
    for name, predicted in predictions.items():
        found[name][result.indices] = list(map(stored.classes.index, predicted))
    return found


def _stored_f1(workspace: Workspace, run: FinishedRun) -> dict[str, float]:
    query = select(ClassificationRun.spelling_f1, ClassificationRun.majority_f1)
    return dict(
        zip(BASELINES, workspace.db.rows(query.filter_by(run_id=run.run_id))[0], strict=True)
    )
