"""The report's sections, in order."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version

from tracker.analysis.report import accuracy, averaging, geometry, mistakes, offsets, provenance
from tracker.analysis.report.blocks import Block, Section, percent
from tracker.analysis.report.grammemes import task_parts
from tracker.analysis.report.ranking import ranking
from tracker.analysis.report.suite import suite_runs
from tracker.analysis.selection import FinishedRun, revision_notes
from tracker.storage.workspace import Workspace
from tracker.table import Table
from tracker.tasks.scores import similarity_scores
from tracker.wording import counted


def contents(workspace: Workspace, chosen: Sequence[FinishedRun]) -> list[Section]:
    """A section for each dataset, as it was last revised, and then what was run."""
    by_dataset = defaultdict(list)
    for run in chosen:
        by_dataset[run.dataset].append(run)
    sections = []
    for name, runs in by_dataset.items():
        revision = max(run.revision for run in runs)
        latest = [run for run in runs if run.revision == revision]
        stale = ", ".join(str(run.run_id) for run in runs if run.revision < revision)
        notes = revision_notes(latest)
        if stale:
            notes.append(
                f"This is revision {revision}. Runs on earlier ones are in no figure: {stale}."
            )
        heading, parts = _KINDS[runs[0].kind]
        blocks = [*notes, *parts(workspace, latest)]
        sections.append(Section(f"{heading}: {name}", blocks))
    return [*sections, Section("What was run", provenance.what_was_run(workspace.db, chosen))]


def summary(runs: Sequence[FinishedRun]) -> str:
    n, models, datasets = len(runs), len({r.model for r in runs}), len({r.dataset for r in runs})
    now = f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"
    return (
        f"{counted(n, 'run')} of {counted(models, 'model')} on {counted(datasets, 'dataset')}. "
        f"Written by tracker {version('embedding-tracker')}, {now}."
    )


def _analogies(workspace: Workspace, runs: Sequence[FinishedRun]) -> list[Block]:
    suite = suite_runs(workspace.db, runs)
    return [
        Section("Comparison", ranking(workspace, runs)),
        Section("Accuracy by category", accuracy.by_category(suite)),
        Section("What averaging gains", averaging.gains(workspace.db, suite)),
        Section("Why questions failed", mistakes.why_failed(workspace, suite)),
        Section("Geometry of the offsets", geometry.geometry(workspace.db, suite)),
        Section("Arrows", offsets.arrows(workspace, suite)),
    ]


def _similarity(workspace: Workspace, runs: Sequence[FinishedRun]) -> list[Block]:
    scores = similarity_scores(workspace.db, [run.run_id for run in runs]).records()
    table = Table(
        ["model", "Spearman", "Pearson", "pairs known", "coverage"],
        [
            (s["model"], s["spearman"], s["pearson"], s["covered"], percent(s["coverage"]))
            for s in scores
        ],
    )
    about = "Correlations of cosines with people's ratings, each model on the pairs that it knows."
    return [Section("Scores", [about, table]), Section("Comparison", ranking(workspace, runs))]


_KINDS = {
    "analogies": ("Analogies", _analogies),
    "classify": ("Classification", task_parts),
    "similarity": ("Similarity", _similarity),
}
