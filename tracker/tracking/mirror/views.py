"""An experiment's saved views and description. Without a view, MLflow's table shows no scores."""

import json
import re
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Experiment
from sqlalchemy import func, select

from tracker.hashing import content_hash
from tracker.storage.tables import Dataset, Run
from tracker.storage.workspace import Workspace
from tracker.tracking.mirror.target import CURVES

# The tags' format is internal to MLflow's interface. A browser test holds us to it.
VIEW_TAG = "mlflow.sharedViewState."
DESCRIPTION_TAG = "mlflow.note.content"
NAME_COLUMN, DATE_COLUMN = "attributes.`Run Name`", "runDateAndNestInfo"
TABLE_PIXELS = 950  # the room for columns in a window 1280 px wide
CHARACTER_PIXELS = 6.2

HEADLINE = "Mirrored from tracker's database."
ADVICE = """

- Back and reload drop the score columns. Pick the view again at the top right, or press *Override \
saved view* to keep it. If the Assistant's panel covers columns, close it.
- Superseded runs, and runs on an earlier revision of a dataset, have the tag `current` = `false`. \
Clear the search box to see them.
- The sort score counts what a model cannot answer as wrong. Other scores are over what each model \
can answer, so they favour small vocabularies: `tracker compare` tests models on equal terms.
- A baseline, or a method that has seen its answers, has no sort score and comes last.
- A score with no answers is NaN, and the parallel plot then leaves the run out. A run that lacks \
a metric altogether is drawn at the top, as if it were the best.
"""


def lay_out(
    workspace: Workspace, client: MlflowClient, experiment: Experiment, kind: str
) -> dict[str, str]:
    """Give each dataset a view of its current runs. Gives each view's name and link."""
    shown = workspace.tasks[kind].shown if kind in workspace.tasks else ()
    query = select(Dataset.name, func.max(func.length(Run.name))).select_from(Run)
    query = query.outerjoin(Dataset).where(Run.kind == kind).group_by(Dataset.name)
    datasets = workspace.db.rows(query.order_by(func.count().desc(), Dataset.name))
    views: dict[str, str] = {}
    for dataset, longest_name in [tuple(row) for row in datasets] or [(None, 60)]:
        state = json.dumps(_view_state(dataset, shown, longest_name))
        views.setdefault(f"{VIEW_TAG}main", state)  # the busiest dataset, for links without one
        if dataset:
            saved = {"name": dataset, "createdAt": experiment.creation_time, "state": state}
            views[f"{VIEW_TAG}dataset-{content_hash(dataset)[:12]}"] = json.dumps(saved)
    for key, value in experiment.tags.items():
        if key.startswith(f"{VIEW_TAG}dataset-") and key not in views:
            condition = _current_runs_on(json.loads(value)["name"])
            if client.search_runs([experiment.experiment_id], condition, max_results=1):
                views[key] = value  # of another database that shares the experiment
            else:
                client.delete_experiment_tag(experiment.experiment_id, key)

    table = f"#/experiments/{experiment.experiment_id}/runs?workflowType=machine_learning"
    if kind == CURVES:
        table += "&compareRunsMode=CHART"
    names = {key: json.loads(value).get("name") for key, value in views.items()}
    links = {
        name or "": f"{table}&viewStateShareKey={key.removeprefix(VIEW_TAG)}"
        for key, name in names.items()
        if name or len(views) == 1
    }
    description = _description(experiment.tags.get(DESCRIPTION_TAG, HEADLINE), links)
    for key, value in (views | {DESCRIPTION_TAG: description}).items():
        if experiment.tags.get(key) != value:
            client.set_experiment_tag(experiment.experiment_id, key, value)
    return links


def _view_state(dataset: str | None, shown: tuple[str, ...], longest_name: int) -> dict[str, Any]:
    """The run's name holds its method, model and dataset, and gets the room that scores leave."""
    metrics = [f"metrics.`{metric}`" for metric in shown]
    leading = [*metrics, "params.`model_words`"] if dataset else metrics
    columns = [*leading, "tags.`study`"]
    widths = {column: 40 + _pixels(len(column.split("`")[1])) for column in columns}
    widths[DATE_COLUMN] = 40 if dataset else 150  # it cannot be hidden; 40 leaves the status
    room = TABLE_PIXELS - sum(widths[column] for column in [DATE_COLUMN, *leading])
    widths[NAME_COLUMN] = min(room, 48 + _pixels(longest_name))
    return {
        "selectedColumns": columns,
        "columnOrder": [NAME_COLUMN, DATE_COLUMN, *columns],
        "columnWidths": widths,
        "searchFilter": _current_runs_on(dataset) if dataset else "",
        "orderByKey": metrics[0] if dataset and metrics else "attributes.start_time",
        "orderByAsc": False,
    }


def _pixels(characters: int) -> int:
    return round(CHARACTER_PIXELS * characters)


def _current_runs_on(dataset: str) -> str:
    pattern = re.sub(r"['\\]", "_", dataset)  # MLflow's filters have no escapes
    operator = "=" if pattern == dataset else "LIKE"
    return f"params.dataset {operator} '{pattern}' and tags.current = 'true'"


def _description(present: str, links: dict[str, str]) -> str:
    """Only the line of links is ever rewritten, so what a user adds stays."""
    if "" in links:
        line = f"{HEADLINE} [Open the runs.]({links['']})"
    else:
        listed = ", ".join(f"[{_as_text(name)}]({link})" for name, link in links.items())
        line = f"{HEADLINE} Current runs, best first: {listed}."
        if present.startswith(HEADLINE) and "\n" not in present:
            present += ADVICE
    return re.sub(f"{re.escape(HEADLINE)}.*", lambda _: line, present)


def _as_text(name: str) -> str:
    """A name that Markdown shows as it is."""
    return re.sub(r"[^\w .:-]|_", lambda found: f"&#{ord(found[0])};", name)
