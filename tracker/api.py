"""The Python API: the commands' own functions, with pandas frames for their tables."""

from collections.abc import Callable, Sequence
from functools import partial, wraps
from inspect import signature
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from tracker.analysis.comparison import compare
from tracker.analysis.failures import Failures, failures
from tracker.errors import TrackerError
from tracker.redaction import one_line
from tracker.storage import datasets, model_files, models
from tracker.storage.readonly import run_query
from tracker.storage.workspace import Workspace
from tracker.table import Results, Table
from tracker.task import Task
from tracker.tasks import all_tasks
from tracker.tasks.analogies.commands import run_analogies, solve
from tracker.tasks.making.commands import derive_model, train_model
from tracker.tasks.probing.commands import label, run_classify
from tracker.tasks.similarity.commands import run_similarity
from tracker.tracking import listing, queue, removal, reporting, requests, worker
from tracker.tracking.batch import Batch
from tracker.tracking.mirror import background
from tracker.tracking.studies import running

P = ParamSpec("P")
T = TypeVar("T")


def _native(value: object) -> object:
    """Numbers and columns taken from frames, as Python's own numbers and lists."""
    if isinstance(value, np.generic | np.ndarray | pd.Series | pd.Index | ExtensionArray):
        return value.tolist()
    return value


def _plain(
    function: Callable[Concatenate[Workspace, P], T],
) -> Callable[Concatenate["Tracker", P], T]:
    @wraps(function)
    def method(self: "Tracker", /, *arguments: P.args, **options: P.kwargs) -> T:
        call: Callable[..., T] = function
        try:
            named = {name: _native(value) for name, value in options.items()}
            return call(self.workspace, *map(_native, arguments), **named)
        except OSError as error:
            raise TrackerError(one_line(error)) from error

    return method


def _framed(
    function: Callable[Concatenate[Workspace, P], Table | Results | Failures],
) -> Callable[Concatenate["Tracker", P], pd.DataFrame]:
    @wraps(function)
    def method(self: "Tracker", /, *arguments: P.args, **options: P.kwargs) -> pd.DataFrame:
        result = _plain(function)(self, *arguments, **options)
        if isinstance(result, Table):
            return result.frame()
        if isinstance(result, Batch) and result.failures:
            raise TrackerError(" ".join(result.failures))
        return result.rows.frame()

    vars(method)["__signature__"] = signature(function).replace(return_annotation=pd.DataFrame)
    return method


class Tracker:
    """The experiments of one working folder. A mistake or a failed run raises `TrackerError`."""

    def __init__(self, folder: str | Path = ".", *, tasks: Sequence[type[Task]] = ()) -> None:
        """`tasks` are kinds of run of your own, to be started with `evaluate`."""
        self.workspace = Workspace.locate(folder, list_tasks=partial(all_tasks, tasks))

    def sql(self, query: str) -> pd.DataFrame:
        """The rows of one SELECT."""
        return run_query(self.workspace.db, query).frame()

    run_analogies = _framed(run_analogies)
    run_classify = _framed(run_classify)
    run_similarity = _framed(run_similarity)
    evaluate = _framed(requests.evaluate)
    run_study = _framed(running.run_study)
    solve = _framed(solve)
    label = _framed(label)
    compare = _framed(compare)
    failures = _framed(failures)
    report = _plain(reporting.write_report)

    models = _framed(models.list_models)
    add_model = _framed(model_files.add_model)
    pull_model = _framed(model_files.pull_model)
    train_model = _framed(train_model)
    derive_model = _framed(derive_model)
    export_model = _plain(model_files.export_model)
    remove_model = _plain(removal.remove_model)

    import_dataset = _framed(datasets.import_dataset)
    export_dataset = _plain(datasets.export_dataset)
    remove_dataset = _plain(removal.remove_dataset)
    datasets = _framed(datasets.list_datasets)

    runs = _framed(listing.list_runs)
    show_run = _framed(listing.describe_run)
    cancel_run = _plain(queue.cancel_run)
    retry_run = _plain(queue.retry_run)
    remove_run = _plain(removal.remove_run)
    work = _plain(worker.work)
    sync = _plain(background.sync)
