"""What was run on what."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import func, select

from tracker.analysis.report.blocks import Block, Folded
from tracker.analysis.selection import FinishedRun
from tracker.storage.database import Database
from tracker.storage.tables import Dataset, Run, StoredModel
from tracker.table import Table
from tracker.wording import counted

HASH = 12  # characters shown


def what_was_run(db: Database, chosen: Sequence[FinishedRun]) -> list[Block]:
    runs = db.rows(select(Run).where(Run.id.in_(run.run_id for run in chosen)).order_by(Run.id))
    m, d = StoredModel, Dataset
    models = db.rows(select(m).where(m.id.in_({run.model_id for run in runs})).order_by(m.id))
    datasets = db.rows(select(d).where(d.id.in_({run.dataset_id for run in runs})).order_by(d.id))
    versions = defaultdict(set)
    for run in runs:
        for library, version in run.versions.items():
            versions[library].add(version)
    libraries = (
        f"{name} {' and '.join(sorted(found))}" for name, found in sorted(versions.items())
    )
    listed = [
        (str(run.id), run.kind, run.name, run.spec.get("seed"), f"{run.timings['compute']:.1f}")
        for run in runs
    ]
    return [
        "The report holds the latest finished run of each configuration.",
        *_unfinished(db),
        Table(
            ["model", "words", "dimensions", "tagged", "subwords", "origin", "content hash"],
            [
                (x.name, x.words, x.dim, x.tagged, x.has_subwords, x.origin, x.digest[:HASH])
                for x in models
            ],
            "Models",
        ),
        Table(
            ["dataset", "kind", "revision", "pairs or words", "origin", "content hash"],
            [(x.name, x.kind, x.revision, x.size, x.origin, x.digest[:HASH]) for x in datasets],
            "Datasets",
        ),
        f"Computed with {', '.join(libraries)}.",
        Folded(
            counted(len(runs), "run"), [Table(["run", "kind", "name", "seed", "seconds"], listed)]
        ),
    ]


def _unfinished(db: Database) -> list[str]:
    query = select(Run.status, func.count()).where(Run.status != "finished").group_by(Run.status)
    counts = ", ".join(f"{n} {status}" for status, n in db.rows(query.order_by(Run.status)))
    return [f"Runs that it leaves out: {counts}."] if counts else []
