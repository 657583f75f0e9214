"""`run classify` and `label`."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from importlib.metadata import version
from itertools import islice
from typing import TYPE_CHECKING, Any

from sqlalchemy import Row

from tracker.errors import TrackerError
from tracker.storage.model_files import load_model
from tracker.storage.workspace import Workspace
from tracker.table import Results, Table
from tracker.tasks.probing.task import Classify
from tracker.tracking.queue import require_run
from tracker.tracking.requests import evaluate

if TYPE_CHECKING:
    from tracker.tasks.probing.labelling import Labeller

WORDS_AT_ONCE = 8192
UNKNOWN_WORDS_NAMED = 10


def run_classify(
    workspace: Workspace,
    /,
    models: Sequence[str] = (),
    tasks: Sequence[str] = (),
    classifiers: Any = (),
    **options: Any,
) -> Results:
    """Predict labels from vectors, by cross-validation. Gives one row a run.

    A classifier is a name or a scikit-learn estimator. A dict gives estimators their names.
    """
    return evaluate(workspace, Classify, models, tasks, classifiers, **options)


def label(workspace: Workspace, run_id: int, words: Iterable[str]) -> Table:
    """Apply a run's classifier to words, as a stream. A word with no vector gets no label."""
    run = require_run(workspace, run_id)
    if (run.kind, run.status, run.spec.get("keep")) != (Classify.kind, "finished", True):
        raise TrackerError(
            f"Run {run_id} has no classifier: name a finished run of `tracker run classify`."
        )
    if run.spec.get("in_context"):
        raise TrackerError(f"Run {run_id} classified tokens in sentences, and cannot label words.")
    labeller = _labeller(workspace, run)

    def rows(stream: Iterator[str]) -> Iterator[tuple[str, str | None, float | None]]:
        unknown = []
        while batch := list(islice(stream, WORDS_AT_ONCE)):
            if odd := [word for word in batch if not isinstance(word, str)]:
                raise TrackerError(f"{odd[0]!r} is not a word: drop missing values first.")
            for word, (predicted, score) in zip(batch, labeller.label(batch), strict=True):
                if predicted is None:
                    unknown.append(word)
                yield word, predicted, score
        if unknown:
            named = ", ".join(unknown[:UNKNOWN_WORDS_NAMED])
            if len(unknown) > UNKNOWN_WORDS_NAMED:
                named += f" and {len(unknown) - UNKNOWN_WORDS_NAMED:,} more"
            workspace.observer.note(f"No vector, so no label, for: {named}.")

    return Table(
        ["word", "label", "score"], rows(iter([words] if isinstance(words, str) else words))
    )


def _labeller(workspace: Workspace, run: Row[Any]) -> "Labeller":
    """The run's saved classifier. One that an upgrade of scikit-learn broke is fitted again."""
    from tracker.tasks.probing.labelling import DamagedClassifier, Labeller

    model, file = load_model(workspace, run.spec["model"]), workspace.store.classifier(run.token)
    if run.spec.get("plugin_digest") and not file.exists():
        raise TrackerError(
            f"Run {run.id} kept no classifier: {run.spec['classifier']} holds types that skops "
            "does not trust, so loading it could run any code."
        )
    then, now = (run.versions or {}).get("scikit-learn"), version("scikit-learn")
    refitted = f"{run.token}-{now}.skops"
    for each in (file, workspace.store.cache_dir("refitted") / refitted):
        with suppress(FileNotFoundError, DamagedClassifier):
            return Labeller(each.read_bytes(), model)
    if then == now or not file.exists():
        raise TrackerError(
            f"The store file {file} is missing or damaged: `tracker runs remove {run.id}`, and "
            "classify again."
        )
    workspace.observer.note(
        f"The classifier was saved by scikit-learn {then} and does not work in {now}, so it is "
        "fitted again on the same words."
    )
    with workspace.computing(run.name) as context:
        content = workspace.task_of(run).prepare(workspace)(context).classifier
    workspace.store.write_cache("refitted", refitted, content)
    return Labeller(content, model)
