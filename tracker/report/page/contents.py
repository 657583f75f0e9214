"""The report's sections, in order."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version

from sqlalchemy import distinct, func, select

from tracker.db.database import Database
from tracker.db.views import view
from tracker.report.page import accuracy, averaging, geometry, mistakes, offsets, provenance
from tracker.report.page.blocks import Block, Section, percent
from tracker.report.page.grammemes import task_parts
from tracker.report.page.ranking import ranking
from tracker.report.page.suite import suite_runs
from tracker.report.scores import similarity_scores
from tracker.report.selection import Entrant, current_runs
from tracker.table import Table
from tracker.wording import counted
from tracker.workspace import Workspace


def contents(workspace: Workspace) -> list[Section]:
    """A section for each dataset, as it was last revised, and then what was run."""
    by_dataset = defaultdict(list)
    for run in current_runs(workspace.db):
        by_dataset[run.dataset].append(run)
    sections = []
    for name, runs in by_dataset.items():
        revision = max(run.revision for run in runs)
        latest = [run for run in runs if run.revision == revision]
        stale = ", ".join(str(run.run_id) for run in runs if run.revision < revision)
        note = f"This is revision {revision}. Runs on earlier ones are in no figure: {stale}."
        heading, parts = _KINDS[runs[0].kind]
        blocks = [*[note] * bool(stale), *parts(workspace, latest)]
        sections.append(Section(f"{heading}: {name}", blocks))
    return [*sections, Section("What was run", provenance.what_was_run(workspace.db))]


def summary(db: Database) -> str:
    runs = view(db, "current_runs").c
    query = select(func.count(), *(func.count(distinct(c)) for c in (runs.model, runs.dataset)))
    ((n, models, datasets),) = db.rows(query)
    now = f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"
    return (
        f"{counted(n, 'run')} of {counted(models, 'model')} on {counted(datasets, 'dataset')}. "
        f"Written by tracker {version('embedding-tracker')}, {now}."
    )


def _analogies(workspace: Workspace, runs: Sequence[Entrant]) -> list[Block]:
    suite = suite_runs(workspace.db, runs)
    return [
        Section("Comparison", ranking(workspace, runs)),
        Section("Accuracy by category", accuracy.by_category(suite)),
        Section("What averaging gains", averaging.gains(workspace.db, suite)),
        Section("Why questions failed", mistakes.why_failed(workspace, suite)),
        Section("Geometry of the offsets", geometry.geometry(workspace.db, suite)),
        Section("Arrows", offsets.arrows(workspace, suite)),
    ]


def _similarity(workspace: Workspace, runs: Sequence[Entrant]) -> list[Block]:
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
