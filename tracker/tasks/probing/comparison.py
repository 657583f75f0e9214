"""Classification runs on one label set, fitted and scored on the words that they share."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sqlalchemy import Row, select

from tracker.analysis import statistics
from tracker.analysis.comparison import equal_terms
from tracker.analysis.comparison.equal_terms import Arrays
from tracker.analysis.comparison.paired import PairedComparison, Result, baseline_of
from tracker.analysis.selection import FinishedRun
from tracker.arrays import Bools
from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.storage.model_files import load_model
from tracker.storage.tables import Run
from tracker.storage.workspace import Workspace
from tracker.tasks.probing.settings import GROUPED_FOLDS_VERSION, IN_CONTEXT
from tracker.tasks.probing.stored import StoredLabels
from tracker.tasks.probing.tables import ClassificationRun
from tracker.tasks.probing.task import Classify

BASELINES = ("spelling", "frequency", "majority")
MEASURES = ("compression", "selectivity")


def compare(workspace: Workspace, runs: Sequence[FinishedRun]) -> PairedComparison:
    """A model that knows more words would also train on more, so it is fitted again without."""
    stored, rows = StoredLabels(workspace.db, runs[0].dataset_id), _stored_rows(workspace, runs)
    found = {run: _stored(stored, run, rows[run]) for run in runs}
    used = {run: _used_words(stored, found[run], rows[run]) for run in runs}
    shared = np.all(list(used.values()), axis=0)
    covered = np.array([(found[run]["predicted"] >= 0) for run in runs])
    # In context, a layer is not the vectors that are stored for it.
    sources = [
        run if IN_CONTEXT in {*run.traits, *source.traits} else source
        for run, source in zip(runs, equal_terms.stand_ins(workspace, runs), strict=True)
    ]

    changed, notes, tested = [], [], True
    if len({(run.model_digest, IN_CONTEXT in run.traits) for run in runs}) > 1:
        changed = [run for run in sources if (used[run] != shared).any()]
    if changed:
        notes.append("Every classifier learns from just the words that all the models have.")
    if stored.groups.max(axis=1).min() + 1 < stored.size:  # some rows share a lemma or a sentence
        changed += [run for run in sources if rows[run].version < GROUPED_FOLDS_VERSION]
    again = {}
    try:
        if shared.any():
            tasks, more = equal_terms.tasks_to_repeat(workspace, sources, changed)
            again = {run: _fit(workspace, stored, task, shared) for run, task in tasks.items()}
            notes += more
    except TrackerError as error:
        sources, notes, tested = list(runs), [equal_terms.untested_note(error)], False
    results = [(found | again)[run] for run in sources]

    # The baselines too must have learnt from the shared words alone. They are the latest run's.
    smallest = min(sources, key=lambda r: ((shared if r in again else used[r]).sum(), -r.run_id))
    refitted = again.get(smallest)
    baselines = {n: refitted[n] if refitted else stored.baseline(smallest, n) for n in BASELINES}
    baselines = {name: each for name, each in baselines.items() if (each >= 0).any()}
    references = {}
    if not baselines:
        references = {
            "spelling": rows[smallest].spelling_f1,
            "majority": rows[smallest].majority_f1,
        }
        notes.append(
            f"The baselines are not tested: only their F1 on the words of run {smallest.run_id} is "
            "stored."
        )
    scores, labelled = None, stored.labels >= 0
    answers = np.array([*(each["predicted"] for each in results), *baselines.values()])
    if (scored := labelled & (answers >= 0).all(axis=0)).any():
        scores = statistics.weighted_f1(
            stored.labels[scored], answers[:, scored], stored.groups[:, scored]
        )
        if not rows[smallest].training_positions:  # which only fixed splits have
            scores = statistics.cross_validated(scores)
    else:
        notes.append("There is no score: no labelled word is known to all.")
    measures = {
        name: np.array([*(each[name] for each in results), *[np.nan] * len(baselines)])
        for name in MEASURES
    }
    headline = Result.of(scores, np.array([*covered, *[labelled] * len(baselines)])[:, labelled])
    return PairedComparison(
        [*runs, *(baseline_of(smallest, name) for name in baselines)],
        "weighted F1",
        stored.unit,
        replace(headline, scored=np.full(len(answers), scored.sum())),  # a class may have got rare
        notes=notes,
        tested=tested,
        references=references,
        extras={name: values for name, values in measures.items() if not np.isnan(values).all()},
    )


def _stored_rows(workspace: Workspace, runs: Sequence[FinishedRun]) -> dict[FinishedRun, Row[Any]]:
    query = select(ClassificationRun, Run.version).join(Run)
    rows = workspace.db.rows(query.where(Run.id.in_(run.run_id for run in runs)))
    by_id = {row.run_id: row for row in rows}
    return {run: by_id[run.run_id] for run in runs}


def _stored(stored: StoredLabels, run: FinishedRun, row: Row[Any]) -> Arrays:
    measures = {name: np.array(getattr(row, name), float) for name in MEASURES}
    return {"predicted": stored.predictions(run), **measures}


def _used_words(stored: StoredLabels, found: Arrays, row: Row[Any]) -> Bools:
    """The labelled words that a run was fitted, tuned or scored on."""
    used = (found["predicted"] >= 0) & (stored.labels >= 0)
    used[np.frombuffer(row.training_positions or b"", "<i4")] = True
    return np.asarray(used)


def _fit(workspace: Workspace, stored: StoredLabels, task: Classify, among: Bools) -> Arrays:
    task = replace(task, keep=False)

    def fit(context: ComputeContext) -> Arrays:
        model = load_model(workspace, task.model)
        result = task.computation(workspace, model, stored.label_set, among)(context)
        predictions = {name: baseline.predicted for name, baseline in result.baselines.items()}
        found = {name: np.array(result.measures.get(name), float) for name in MEASURES}
        for name, predicted in {"predicted": result.predicted, **predictions}.items():
            found[name] = np.full(stored.size, -1)
            found[name][result.indices] = list(map(stored.classes.index, predicted))
        return found

    return equal_terms.repeat(workspace, task, among, fit)
