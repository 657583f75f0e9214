"""Fitting one classifier without a fold, and predicting that fold."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np

from tracker.arrays import Floats, Ints
from tracker.errors import Unanswerable
from tracker.tasks.probing.features import Inputs, fit_encoder
from tracker.tasks.probing.fitted import Fitted
from tracker.tasks.probing.problem import Problem
from tracker.tasks.probing.settings import CLASSIFIERS, Classifier
from tracker.tasks.probing.training import Fit, Training


class FoldResult(NamedTuple):
    """What a classifier made of the fold that it never saw."""

    rows: Ints
    predicted: Ints
    score: Floats
    choice: Any  # from the classifier's grid


@dataclass(frozen=True)
class Learner:
    """A classifier and its features, ready to be fitted on any part of a problem."""

    problem: Problem
    inputs: Inputs
    classifier: Classifier
    function: Fit

    @classmethod
    def of(cls, problem: Problem, classifier: str, features: str) -> "Learner":
        kind = CLASSIFIERS[classifier]
        inputs = Inputs.of(features, problem.keys, problem.vectors)
        return cls(problem, inputs, kind, resolve_name(kind.fit))

    def predict_fold(self, fold: int, tick: Callable[[], None]) -> FoldResult:
        """Scale, select, tune and fit on the other folds, then predict this one."""
        fitted, columns = self._fit(fold, self.classifier.grid, tick)
        rows = np.flatnonzero(self.problem.folds == fold)
        found = fitted.predict(self.inputs.vectors[rows], self.inputs.counts[rows][:, columns])
        return FoldResult(rows, *found, getattr(fitted.estimator, self.classifier.parameter))

    def fit_all(self, choice: Any, tick: Callable[[], None]) -> Fitted:
        """Fit on every labelled word, with one value of the grid."""
        return self._fit(None, (choice,), tick)[0]

    def _fit(
        self, fold: int | None, grid: tuple[Any, ...], tick: Callable[[], None]
    ) -> tuple[Fitted, Ints]:
        problem, inputs = self.problem, self.inputs
        rows = problem.training_rows(fold)
        encoder, columns = fit_encoder(inputs, rows, problem.y[rows], self.classifier.linear)
        dense, sparse = encoder.encode(inputs.vectors[rows], inputs.counts[rows][:, columns])
        if not self.classifier.linear and not dense.shape[1]:
            raise Unanswerable("No two words share a character n-gram: use --features vectors.")
        training = Training(dense, sparse, problem.y[rows], problem.classes, problem.seed, tick)
        return Fitted(encoder, self.function(training, grid)), columns
