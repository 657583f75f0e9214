"""The report's sections, in order."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version

from sqlalchemy import Label, func, select

from tracker.analysis.report.blocks import Block, Folded, Section
from tracker.analysis.report.ranking import ranking
from tracker.analysis.selection import FinishedRun, revision_notes
from tracker.storage.database import Database
from tracker.storage.tables import Dataset, Run, StoredModel
from tracker.storage.workspace import Workspace
from tracker.table import Table
from tracker.wording import counted

HASH = 12  # characters shown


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
    comparison, best_first = ranking(workspace, latest)
    details = workspace.evaluations[runs[0].kind].report(workspace, best_first)
    title = f"{runs[0].kind.capitalize()}: {runs[0].dataset}"
    return Section(title, [*notes, Section("Comparison", comparison), *details])


def _provenance(db: Database, chosen: Sequence[FinishedRun]) -> list[Block]:
    runs = db.rows(select(Run).where(Run.id.in_(run.run_id for run in chosen)).order_by(Run.id))
    m, d = StoredModel, Dataset
    models = select(m.name.label("model"), m.words, m.dim.label("dimensions"), m.tagged)
    models = models.add_columns(m.has_subwords.label("subwords"), m.origin, _hash(m))
    datasets = select(d.name.label("dataset"), d.kind, d.revision, d.size, d.origin, _hash(d))
    versions = sorted({f"{name} {each}" for run in runs for name, each in run.versions.items()})
    listed = [(str(r.id), r.kind, r.name, r.seed, f"{r.timings['compute']:.1f}") for r in runs]
    unfinished = select(Run.status, func.count()).where(Run.status != "finished")
    counts = db.rows(unfinished.group_by(Run.status).order_by(Run.status))
    about = "The report holds the current run of each configuration."
    if counts:
        about += f" Runs that it leaves out: {', '.join(f'{n} {status}' for status, n in counts)}."
    return [
        about,
        db.table(models.where(m.id.in_({r.model_id for r in runs})).order_by(m.id), "Models"),
        db.table(datasets.where(d.id.in_({r.dataset_id for r in runs})).order_by(d.id), "Datasets"),
        f"Computed with {', '.join(versions)}.",
        Folded(
            counted(len(runs), "run"), [Table(["run", "kind", "name", "seed", "seconds"], listed)]
        ),
    ]


def _hash(table: type[StoredModel | Dataset]) -> Label[str]:
    return func.substr(table.digest, 1, HASH).label("content hash")
