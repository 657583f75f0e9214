"""The scikit-learn pipeline from words to classes. All its steps see training words only."""

from collections.abc import Callable, Iterable
from contextlib import nullcontext
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from tracker.arrays import Floats
from tracker.errors import Unanswerable
from tracker.tasks.probing.folds import INNER_FOLDS, inner_splits
from tracker.tasks.probing.settings import Classifier

MAX_DENSE_NGRAMS = 1000  # a bound on memory and time: 4 kB a word
_ONE_AT_A_TIME = Lock()


def spellings(keys: Iterable[str]) -> list[str]:
    """Words with their ends marked, so that an n-gram can tell a prefix or a suffix."""
    return [f"<{key}>" for key in keys]


def ngram_counter(**options: Any) -> CountVectorizer:
    return CountVectorizer(analyzer="char", ngram_range=(2, 5), dtype=np.float32, **options)


def input_frame(keys: Iterable[str], vectors: Floats) -> pd.DataFrame:
    """What a pipeline takes: a column for each dimension, and `spelling`."""
    return pd.DataFrame(vectors, copy=False).add_prefix("dim").assign(spelling=spellings(keys))


def make_features(features: str, linear: bool) -> ColumnTransformer:
    """Standardised vectors, counts of character n-grams, or both side by side."""
    parts: list[tuple[str, Any, Any]] = []
    if features != "spelling":
        parts.append(("vectors", StandardScaler(), make_column_selector("^dim")))
    if features != "vectors":
        # An n-gram of one word alone would only let a non-linear classifier memorise that word.
        selected = make_pipeline(ngram_counter(min_df=2), SelectKBest(chi2, k=MAX_DENSE_NGRAMS))
        parts.append(("spelling", ngram_counter() if linear else selected, "spelling"))
    return ColumnTransformer(parts, sparse_threshold=1.0 if linear else 0.0)


def count_fits(classifier: Classifier) -> int:
    """How often `fit_pipeline` fits the estimator."""
    return 1 + (INNER_FOLDS * len(ParameterGrid(classifier.grid)) if classifier.grid else 0)


def fit_pipeline(
    classifier: Classifier,
    features: str,
    inputs: pd.DataFrame,
    y: Any,
    seed: int,
    after_fit: Callable[[], None],
) -> Pipeline:
    """Fit the features, tune on inner folds by weighted F1, and fit the winner on all the rows."""

    def score(estimator: Any, x: Any, true: Any) -> float:
        after_fit()
        return float(f1_score(true, estimator.predict(x), average="weighted", zero_division=0))

    estimator = classifier.make_estimator()
    for name, value in getattr(estimator, "get_params", dict)().items():
        if name.endswith("random_state") and value is None:
            estimator.set_params(**{name: seed})
    transformer = make_features(features, classifier.linear)
    try:
        x = transformer.fit_transform(inputs, y)
    except ValueError as error:  # the vectors are finite, so it is the empty vocabulary
        raise Unanswerable(
            "No two words share a character n-gram: use --features vectors."
        ) from error
    with nullcontext() if classifier.thread_safe else _ONE_AT_A_TIME:
        if classifier.grid:
            splits = inner_splits(y, seed, classifier.max_tuning_words)
            search = GridSearchCV(
                estimator, classifier.grid, scoring=score, cv=splits, error_score="raise"
            )
            estimator = search.fit(x, y).best_estimator_
        else:
            estimator.fit(x, y)
    after_fit()
    return Pipeline([("features", transformer), ("estimator", estimator)])


def predict_with_scores(estimator: Any, x: Any) -> tuple[Any, Floats]:
    """Each row's class, and the highest probability or else margin; 1 where there is neither."""
    predicted = np.ravel(estimator.predict(x))
    if hasattr(estimator, "predict_proba"):
        scores = estimator.predict_proba(x)
    elif hasattr(estimator, "decision_function"):
        scores = estimator.decision_function(x)
    else:
        scores = np.ones(len(predicted))
    # Two classes have one margin, that of the second over the first.
    return predicted, np.abs(scores) if scores.ndim == 1 else scores.max(axis=1)
