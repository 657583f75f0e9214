"""Scoring a gensim model after each epoch of the user's own training."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any, Literal

from sqlalchemy import text

from tracker.redaction import one_line
from tracker.storage.datasets import set_up
from tracker.storage.metadata import Metadata, flat_params
from tracker.storage.model_files import add_model
from tracker.storage.models import check_new_name, model_groups, require_model, stored_model
from tracker.storage.workspace import Workspace
from tracker.tasks.analogies.commands import run_analogies
from tracker.tasks.analogies.task import Analogies
from tracker.text.names import validate_choices
from tracker.tracking.removal import free_checkpoint
from tracker.tracking.requests import grid, model_shapes
from tracker.vectors.formats.gensim_save import gensim_params


def gensim_callback(
    workspace: Workspace,
    group: str,
    methods: Sequence[Any] = (),
    suites: Sequence[str] = (),
    keep: Literal["last", "all"] = "last",
    params: Mapping[str, Any] | None = None,
) -> "EpochScorer":
    """A callback for gensim that stores each epoch as a step of `group`, and scores it.

    Only the last epoch's vectors stay on disk, unless `keep` is "all". Training again with the same
    corpus and hyperparameters adds a replicate. The loss is recorded if gensim computes it.
    """
    check_new_name(group)
    Metadata(params or {})  # checks them
    validate_choices("value of --keep", keep, ("last", "all"))
    set_up(workspace)
    shapes = model_shapes(workspace)
    for task in grid(workspace, Analogies, list(shapes)[:1], suites, methods, False, {}):
        task.check(workspace, shapes)  # now, and not once the first epoch is lost
    return EpochScorer(workspace, group, methods, suites, keep, params or {})


class EpochScorer:
    """It has the methods of gensim's `CallbackAny2Vec`, and never changes the model."""

    def __init__(
        self,
        workspace: Workspace,
        group: str,
        methods: Sequence[Any],
        suites: Sequence[str],
        keep: str,
        params: Mapping[str, Any],
    ) -> None:
        self._workspace, self._group, self._keep, self._params = workspace, group, keep, params
        self._methods, self._suites = methods, suites
        self._model: Any = None
        self._epochs: list[str] = []  # the names of this training's models
        self._step, self._loss = 0, 0.0

    def on_train_begin(self, model: Any) -> None:
        if model is not self._model:  # else its training goes on
            self._model, self._epochs, self._step = model, [], 0
        self._loss = 0.0

    def on_epoch_begin(self, model: Any) -> None:
        pass

    def on_epoch_end(self, model: Any) -> None:
        self._step += 1
        try:
            self._store(model)
            runs = run_analogies(self._workspace, self._epochs[-1:], self._methods, self._suites)
            failures = runs.failures
            self._show_scores()
        except Exception as error:  # hours of training matter more than one score
            failures = [one_line(error)]
        for failure in failures:
            self._workspace.observer.note(f"Epoch {self._step} was not scored. {failure}")

    def on_train_end(self, model: Any) -> None:
        pass

    def _show_scores(self) -> None:
        query = text(
            "SELECT model, dataset, method, value FROM scores "
            "WHERE model = :model AND metric = 'accuracy' ORDER BY run_id"
        ).bindparams(model=self._epochs[-1])
        for model, suite, method, accuracy in self._workspace.db.rows(query):
            self._workspace.observer.score(f"{model}: accuracy {accuracy:.3f}, {method} on {suite}")

    def _store(self, model: Any) -> None:
        so_far = model.get_latest_training_loss()  # gensim adds it up over the epochs
        metrics, self._loss = {"loss": so_far - self._loss} if so_far else {}, so_far
        # The corpus is part of the recipe, and its size is all that gensim knows of it.
        params = {"corpus_words": model.corpus_total_words, **self._params}
        if not self._epochs:
            self._own_group, self._prefix = self._choose_names(model, params)
        name = f"{self._prefix}-epoch{self._step}"
        carried: dict[str, Any] = {"params": params, "metrics": metrics, "step": self._step}
        add_model(self._workspace, model, name, group=self._own_group, **carried)
        if self._keep == "last" and self._epochs:
            free_checkpoint(self._workspace, self._epochs[-1])
        self._epochs.append(name)

    def _choose_names(self, model: Any, params: Mapping[str, Any]) -> tuple[str, str]:
        """The group, which holds one recipe only, and the start of this training's names."""
        workspace, groups = self._workspace, model_groups(self._workspace)
        recipe = {**gensim_params(vars(model.wv) | vars(model)), "dim": model.vector_size}
        recipe = flat_params({**recipe, **params, "seed": None})
        recipe = {key: value for key, value in recipe.items() if value is not None}
        for group in _numbered(self._group, "-v"):
            if group not in groups and not stored_model(workspace, group):
                break
            first = require_model(workspace, groups.get(group, [group])[0])
            if first.model_group and recipe.items() <= first.params.items():
                break
        if group != self._group:
            workspace.observer.note(f"{self._group} holds another recipe, so this one is {group}.")
        taken = {name.rpartition("-epoch")[0] for name in model_shapes(workspace)}
        return group, next(each for each in _numbered(group, "-run") if each not in taken)


def _numbered(name: str, infix: str) -> Iterator[str]:
    return (f"{name}{infix}{n}" if n > 1 else name for n in count(1))
