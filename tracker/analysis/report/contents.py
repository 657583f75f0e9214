"""The report's sections, in order."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version

import pandas as pd
from sqlalchemy import Label, String, func, select

from tracker.analysis.comparison.frames import MOST_RUNS
from tracker.analysis.comparison.replicates import row_names
from tracker.analysis.remarks import method_label
from tracker.analysis.report.blocks import Block, Finding, Folded, Section
from tracker.analysis.report.ranking import ranking
from tracker.analysis.report.scores import curves, score_table, stored_scores
from tracker.analysis.selection import FinishedRun, revision_notes
from tracker.storage.database import Database
from tracker.storage.metadata import Param
from tracker.storage.tables import Dataset, Run, StoredModel
from tracker.storage.workspace import Workspace
from tracker.table import Table
from tracker.wording import counted

HASH = 12  # characters shown
MOST_COMPARED = 30  # rows of a comparison, and methods


def contents(workspace: Workspace, runs: Sequence[FinishedRun]) -> list[Section]:
    """A section for each dataset, and then what was run."""
    by_dataset = defaultdict(list)
    for run in runs:
        by_dataset[run.kind, run.dataset].append(run)
    sections = [_dataset_section(workspace, each) for each in by_dataset.values()]
    return [*sections, Section("What was run", _provenance(workspace.db, runs))]


def summary(runs: Sequence[FinishedRun]) -> str:
    models, datasets = len({run.model for run in runs}), len({run.dataset for run in runs})
    return (
        f"{counted(len(runs), 'run')} of {counted(models, 'model')} on "
        f"{counted(datasets, 'dataset')}. Written by tracker {version('embedding-tracker')}, "
        f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC."
    )


def _dataset_section(workspace: Workspace, runs: list[FinishedRun]) -> Section:
    """The comparison, and what the task adds, on the latest revision that was run."""
    revision = max(run.revision for run in runs)
    latest = [run for run in runs if run.revision == revision]
    notes = revision_notes(latest)
    if stale := ", ".join(str(run.run_id) for run in runs if run.revision < revision):
        notes.append(f"This is revision {revision}. Runs on earlier ones are left out: {stale}.")
    task = workspace.evaluations[runs[0].kind]
    scores = stored_scores(workspace.db, latest, task.shown)
    if len(held := _without_freed_steps(workspace.db, latest)) < len(latest):
        notes.append("Steps whose vectors were freed are only in the curves and in “Every score”.")
    compared, left_out = _shortlist(held, scores)
    comparison, best_first = ranking(workspace, compared)
    names = row_names(compared)
    examples = {names[run.model]: run.model for run in reversed(best_first)}
    if len(examples) < len(names):
        notes.append("After the comparison and curves, one model stands for its replicates.")
    blocks = [
        Section("Comparison", [*left_out, *comparison, Folded("Every score", score_table(scores))]),
        Section("Curves", curves(workspace.db, scores, runs[0].dataset)),
        *task.report(workspace, [run for run in best_first if run.model in examples.values()]),
    ]
    return Section(f"{runs[0].kind.capitalize()}: {runs[0].dataset}", [*notes, *blocks])


def _without_freed_steps(db: Database, runs: list[FinishedRun]) -> list[FinishedRun]:
    """Such steps cannot be searched again on shared words, which would leave everyone untested."""
    held = {name for (name,) in db.rows(select(StoredModel.name).where(StoredModel.has_vectors))}
    steps = {(run.group, run.step) for run in runs if run.group and run.model in held}
    groups = {group for group, _ in steps}
    return [run for run in runs if run.group not in groups or (run.group, run.step) in steps]


def _shortlist(
    runs: list[FinishedRun], scores: pd.DataFrame
) -> tuple[list[FinishedRun], list[Block]]:
    """As many of the best runs as can be compared and read, and a finding if that is not all."""
    names, models = row_names(runs), defaultdict(list)
    for model, name in names.items():
        models[name].append(model)
    scores = scores[scores.name.isin(models)]
    rows, methods = list(dict.fromkeys([*scores.name, *models])), scores.method.unique()
    if len(rows) > MOST_COMPARED:
        rows = list(scores.name[~scores.group.fillna(scores.name).duplicated()]) or rows
    rows, surplus = rows[:MOST_COMPARED], set(methods[MOST_COMPARED:])
    replicates = MOST_RUNS // (len(rows) + len({method_label(run) for run in runs} - surplus))
    chosen = {model for name in rows for model in models[name][:replicates]}
    kept = [run for run in runs if run.model in chosen and method_label(run) not in surplus]
    text = (
        f"Only {len(kept):,} of {len(runs):,} runs are compared: the best scores on the whole "
        f"dataset, with at most {replicates} replicates each. The tests ignore that choice."
    )
    return kept, [Finding(text)] if len(kept) < len(runs) else []


def _provenance(db: Database, chosen: Sequence[FinishedRun]) -> list[Block]:
    run_ids, m, d = {run.run_id for run in chosen}, StoredModel, Dataset
    runs = [run for run in db.rows(select(Run).order_by(Run.id)) if run.id in run_ids]
    named = select(m.name.label("model")).where(m.id.in_({r.model_id for r in runs})).order_by(m.id)
    about = named.add_columns(m.model_group.label("group"), m.step.cast(String))
    about = about.add_columns(m.params, m.metrics, m.tags, m.note)
    files = named.add_columns(m.words, m.dim.label("dimensions"), m.tagged)
    files = files.add_columns(m.has_subwords.label("subwords"), m.origin, _hash(m))
    datasets = select(d.name.label("dataset"), d.kind, d.revision, d.size, d.origin, _hash(d))
    versions = sorted({f"{name} {each}" for run in runs for name, each in run.versions.items()})
    rows = [(str(r.id), r.name, f"{r.timings['compute']:.1f}", r.tags, r.note) for r in runs]
    listed = Table(["run", "name", "seconds", "tags", "note"], rows)
    unfinished = select(Run.status, func.count()).where(Run.status != "finished")
    counts = db.rows(unfinished.group_by(Run.status).order_by(Run.status))
    scope = "The report holds the current run of each configuration."
    if counts:
        scope += f" Runs that it leaves out: {', '.join(f'{n} {status}' for status, n in counts)}."
    return [
        scope,
        db.table(datasets.where(d.id.in_({r.dataset_id for r in runs})).order_by(d.id), "Datasets"),
        Folded("The models' params, tags and notes", [_plain(db.table(about))]),
        Folded("The models' sizes and origins", [db.table(files)]),
        Folded(counted(len(runs), "run"), [_plain(listed)]),
        f"Computed with {', '.join(versions)}.",
    ]


def _plain(table: Table) -> Table:
    """With JSON as text, and without the columns that are empty."""
    frame = table.frame().fillna("").map(_text)
    return Table.of(frame.loc[:, frame.ne("").any()])


def _text(value: str | list[str] | dict[str, Param]) -> str:
    if isinstance(value, dict):
        value = [f"{k}={v:g}" if type(v) is float else f"{k}={v}" for k, v in sorted(value.items())]
    return value if isinstance(value, str) else ", ".join(value)


def _hash(table: type[StoredModel | Dataset]) -> Label[str]:
    return func.substr(table.digest, 1, HASH).label("content hash")
