"""`run similarity`."""

from collections.abc import Sequence
from typing import Any

from tracker.storage.workspace import Workspace
from tracker.table import Results
from tracker.tasks.similarity.task import Similarity
from tracker.tracking.requests import evaluate


def run_similarity(
    workspace: Workspace,
    /,
    models: Sequence[str] = (),
    datasets: Sequence[str] = (),
    **options: Any,
) -> Results:
    """Correlate cosines with people's ratings. Gives one row a run."""
    return evaluate(workspace, Similarity, models, datasets, **options)
