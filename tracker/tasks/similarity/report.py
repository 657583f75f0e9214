"""The report on a similarity set."""

from collections.abc import Sequence

from tracker.analysis.report.blocks import Block, Section, percent
from tracker.analysis.selection import FinishedRun
from tracker.storage.workspace import Workspace
from tracker.table import Table
from tracker.tasks.similarity.task import Similarity


def report(workspace: Workspace, runs: Sequence[FinishedRun]) -> list[Block]:
    scores = Similarity.results(workspace.db, [run.run_id for run in runs])
    headings = {"spearman": "Spearman", "pearson": "Pearson", "covered": "pairs known"}
    if "average_precision" in scores:
        headings = {"average_precision": "average precision", **headings}
    table = scores[["model", *headings]].assign(coverage=scores.coverage.map(percent))
    about = (
        "Correlations of cosines with people's ratings. Here each model is scored on all the pairs "
        "that it knows, so these scores do not rank models."
    )
    return [Section("Scores", [about, Table.of(table.rename(columns=headings))])]
