"""Predicting each fold from the others, with a thread for each fit."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from threadpoolctl import threadpool_limits

from tracker.arrays import Floats, Ints
from tracker.compute import ComputeContext
from tracker.tasks.probing.pipeline import (
    count_fits,
    fit_pipeline,
    input_frame,
    predict_with_scores,
)
from tracker.tasks.probing.problem import ProbingDataset
from tracker.tasks.probing.settings import FOLDS, Classifier


@dataclass(frozen=True)
class CrossValidation:
    """What a classifier made of words that it never saw."""

    predicted: Ints  # (words,) positions in the dataset's classes
    score: Floats  # (words,)
    parameters: list[dict[str, Any]]  # what tuning chose in each fold
    final: Pipeline | None  # fitted on every labelled word, and predicting the labels' names


def cross_validate(
    data: ProbingDataset,
    classifier: Classifier,
    features: str,
    context: ComputeContext,
    fit_final: bool = False,
) -> CrossValidation:
    inputs = input_frame(data.keys, data.vectors)
    predicted, score = np.empty_like(data.y), np.empty(len(data.y))
    fits_done, fits = count(1), count_fits(classifier) * (FOLDS + fit_final)

    def after_fit() -> None:
        context.report(next(fits_done) / fits)

    def fit(rows: Ints, y: Any) -> Pipeline:
        return fit_pipeline(classifier, features, inputs.iloc[rows], y, data.seed, after_fit)

    def predict_fold(fold: int) -> dict[str, Any]:
        train, test = data.training_rows(fold), np.flatnonzero(data.folds == fold)
        pipeline = fit(train, data.y[train])
        columns = pipeline["features"].transform(inputs.iloc[test])
        predicted[test], score[test] = predict_with_scores(pipeline["estimator"], columns)
        return {name: pipeline["estimator"].get_params()[name] for name in classifier.grid}

    # One BLAS thread for each fit, so that no sum depends on the number of threads.
    # The warnings are of rare classes and iteration limits. scikit-learn swaps their filters in
    # each thread, so they are recorded too, in case one gets through.
    with (
        threadpool_limits(1),
        warnings.catch_warnings(record=True, action="ignore"),
        ThreadPoolExecutor(context.threads) as pool,
    ):
        rows = data.training_rows()
        # Some libraries' estimators take only numbers, and skops would not trust those anyway.
        final = pool.submit(fit, rows, data.classes[data.y[rows]]) if fit_final else None
        parameters = list(pool.map(predict_fold, range(FOLDS)))
        saved = final.result() if final and not isinstance(final.exception(), ValueError) else None
        return CrossValidation(predicted, score, parameters, saved)
