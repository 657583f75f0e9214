"""Predicting each fold from the others, or a test split from its train split, on threads."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from tracker.arrays import Floats, Ints
from tracker.compute import ComputeContext
from tracker.tasks.probing.probe import (
    Probe,
    count_fits,
    fit_probe,
    fitting,
    predict_with_scores,
)
from tracker.tasks.probing.problem import ProbingDataset
from tracker.tasks.probing.settings import Classifier


@dataclass(frozen=True)
class CrossValidation:
    """What a classifier made of words that it never saw. Those of train and dev splits have 0."""

    predicted: Ints  # (words,) positions in the dataset's classes
    score: Floats  # (words,)
    parameters: list[dict[str, Any]]  # what tuning chose in each fold
    final: Probe | None  # fitted on all training words, and predicting the labels' names


def cross_validate(
    data: ProbingDataset,
    classifier: Classifier,
    features: str,
    context: ComputeContext,
    fit_final: bool = False,
) -> CrossValidation:
    predicted, score = np.zeros_like(data.y), np.zeros(len(data.y))
    fits_done, fits = count(1), count_fits(classifier) * (len(data.scored_folds) + fit_final)

    def after_fit() -> None:
        context.report(next(fits_done) / fits)

    def fit(y: Any, fold: int | None = None) -> Probe:
        return fit_probe(classifier, features, data, y, data.training_rows(fold), after_fit)

    def predict_fold(fold: int) -> dict[str, Any]:
        (transformer, estimator), test = fit(data.y, fold), np.flatnonzero(data.folds == fold)
        columns = transformer.columns(data, test)
        predicted[test], score[test] = predict_with_scores(estimator, columns)
        return {name: getattr(estimator, name, None) for name in classifier.grid}

    with fitting(), ThreadPoolExecutor(context.threads) as pool:
        final = pool.submit(fit, data.classes[data.y]) if fit_final else None
        parameters = list(pool.map(predict_fold, data.scored_folds))
        # Some libraries' estimators refuse names for classes. skops would not trust those anyway.
        saved = final.result() if final and not isinstance(final.exception(), ValueError) else None
        return CrossValidation(predicted, score, parameters, saved)
