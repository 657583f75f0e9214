"""The Python API: the commands' own functions, with pandas frames for their tables."""

import re
import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial, wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from tracker import reporting
from tracker.analysis.comparison import compare
from tracker.analysis.failures import Failures, failures
from tracker.checkpoints import gensim_callback
from tracker.cli import repeating
from tracker.errors import TrackerError
from tracker.observer import Observer
from tracker.redaction import one_line
from tracker.storage import compaction, datasets, model_files, model_listing
from tracker.storage.queries import run_query
from tracker.storage.workspace import Workspace
from tracker.table import Results, Table
from tracker.task import Evaluation, Task
from tracker.tasks import all_tasks
from tracker.tasks.analogies.commands import neighbours, run_analogies, solve
from tracker.tasks.analogies.task import Analogies
from tracker.tasks.making.commands import derive_model, encode_model, train_model
from tracker.tasks.making.derive import Derive
from tracker.tasks.making.encode import Encode
from tracker.tasks.making.train import Train
from tracker.tasks.probing.commands import label, run_classify
from tracker.tasks.probing.task import Classify
from tracker.tasks.similarity.commands import run_similarity
from tracker.tasks.similarity.task import Similarity
from tracker.tracking import editing, listing, merging, queue, removal, requests, worker
from tracker.tracking.mirror import background
from tracker.tracking.studies import running

P = ParamSpec("P")
T = TypeVar("T")

# Commands in backticks and users' text in quotes stay as they are.
_OPTION = re.compile(r"`[^`]*`|(?<!\w)'[^']*'|(?<![\w-])--(?P<option>[a-z]+(?:-[a-z]+)*)")
_OTHER_NAMES = {
    "category": ["categories"],
    "classifier": ["methods"],
    "from": ["parent", "source"],
    "suite": ["datasets"],
    "task": ["datasets"],
}


def _native(value: object) -> object:
    """Numbers and columns taken from frames, as Python's own numbers and lists."""
    if isinstance(value, np.generic | np.ndarray | pd.Series | pd.Index | ExtensionArray):
        return value.tolist()
    return value


def _in_python_terms(text: str, arguments: Collection[str]) -> str:
    """A message with each option of the command named as the argument that stands for it."""

    def argument(match: re.Match[str]) -> str:
        if not match["option"]:
            return match[0]
        name = match["option"].replace("-", "_")
        others = f"{name}s", *_OTHER_NAMES.get(name, ())
        return f"`{next((each for each in (name, *others) if each in arguments), name)}`"

    return _OPTION.sub(argument, text)


def _signature(function: Callable[..., object], task: type[Task] | None) -> Signature:
    """A function's signature, with the options of its task spelt out in place of `**options`."""
    own = signature(function)
    if task is None:
        return own
    request = requests.evaluate if issubclass(task, Evaluation) else requests.make_model
    known = {**signature(task).parameters, **signature(request).parameters}
    names = [name for name in task.options() if known[name].default is not Parameter.empty]
    names += [name for name in ("all", "enqueue_only") if name in known]
    added = [
        known[n].replace(kind=Parameter.KEYWORD_ONLY) for n in names if n not in own.parameters
    ]
    return own.replace(parameters=[*list(own.parameters.values())[:-1], *added])


def _plain(
    function: Callable[Concatenate[Workspace, P], T],
) -> Callable[Concatenate["Tracker", P], T]:
    """A method that calls the function on the tracker's workspace."""

    @wraps(function)
    def method(self: "Tracker", /, *arguments: P.args, **options: P.kwargs) -> T:
        call: Callable[..., T] = function
        try:
            named = {name: _native(value) for name, value in options.items()}
            return call(self.workspace, *map(_native, arguments), **named)
        except TrackerError as error:
            error.args = (_in_python_terms(str(error), signature(function).parameters),)
            raise error.with_traceback(None)  # noqa: B904 (the message says all, not our frames)
        except OSError as error:
            raise TrackerError(one_line(error)) from error

    return method


def _framed(
    function: Callable[Concatenate[Workspace, P], Table | Results | Failures],
    task: type[Task] | None = None,
) -> Callable[Concatenate["Tracker", P], pd.DataFrame]:
    """The same, giving the function's rows as a frame."""
    shown = _signature(function, task).replace(return_annotation=pd.DataFrame)

    @wraps(function)
    def framed(workspace: Workspace, /, *arguments: P.args, **options: P.kwargs) -> pd.DataFrame:
        result = function(workspace, *arguments, **options)
        if isinstance(result, Results) and result.failures:
            raise TrackerError(" ".join(result.failures))
        table = result if isinstance(result, Table) else result.rows
        notes = [_in_python_terms(note, shown.parameters) for note in table.notes]
        return replace(table, notes=notes).frame()

    vars(framed)["__signature__"] = shown
    return _plain(framed)


def _observer() -> Observer:
    if "ipykernel" in sys.modules:
        from tracker.notebook import NotebookObserver

        return NotebookObserver()
    return Observer()


class Tracker:
    """The experiments of one working folder. A mistake or a failed run raises `TrackerError`."""

    def __init__(
        self, folder: str | Path = ".", *, db: str | None = None, tasks: Sequence[type[Task]] = ()
    ) -> None:
        """`db` is a URL, as in TRACKER_DB. `tasks` are kinds of run of your own, for `evaluate`."""
        self.workspace = Workspace.locate(folder, _observer(), partial(all_tasks, tasks), db)

    def __repr__(self) -> str:
        return f"Tracker({str(self.workspace.folder)!r})"

    def sql(self, query: str) -> pd.DataFrame:
        """The rows of one SELECT."""
        return run_query(self.workspace.db, query).frame()

    run_analogies = _framed(run_analogies, Analogies)
    run_classify = _framed(run_classify, Classify)
    run_similarity = _framed(run_similarity, Similarity)
    evaluate = _framed(requests.evaluate)
    run_study = _framed(running.run_study)
    solve = _framed(solve)
    neighbours = _framed(neighbours)
    label = _framed(label)
    compare = _framed(compare)
    failures = _framed(failures)
    report = _plain(reporting.write_report)

    models = _framed(model_listing.list_models)
    add_model = _framed(model_files.add_model)
    gensim_callback = _plain(gensim_callback)
    edit_model = _framed(editing.edit_model)
    load_vectors = _plain(model_files.load_vectors)
    pull_model = _framed(model_files.pull_model)
    train_model = _framed(train_model, Train)
    derive_model = _framed(derive_model, Derive)
    encode_model = _framed(encode_model, Encode)
    export_model = _plain(model_files.export_model)
    remove_model = _plain(removal.remove_model)

    import_dataset = _framed(background.then_mirror(datasets.import_dataset))
    export_dataset = _plain(datasets.export_dataset)
    remove_dataset = _plain(removal.remove_dataset)
    datasets = _framed(datasets.list_datasets)

    runs = _framed(listing.list_runs)
    show_run = _framed(repeating.show_run)
    edit_run = _plain(editing.edit_run)
    cancel_run = _plain(queue.cancel_run)
    retry_run = _plain(queue.retry_run)
    remove_run = _plain(removal.remove_run)
    work = _plain(worker.work)
    sync = _plain(background.sync)
    merge = _framed(merging.merge)
    compact = _framed(compaction.compact)
