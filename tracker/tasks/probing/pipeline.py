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
from sklearn.svm import LinearSVC

from tracker.arrays import Floats, Ints
from tracker.errors import Unanswerable
from tracker.tasks.probing.folds import INNER_FOLDS, inner_splits
from tracker.tasks.probing.settings import Classifier

MAX_DENSE_NGRAMS = 1000  # a bound on memory and time: 4 kB a word
# liblinear has one random generator for the whole process, so its fits must take turns.
_LIBLINEAR = Lock()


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
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=seed)
    transformer = make_features(features, classifier.linear)
    try:
        x = transformer.fit_transform(inputs, y)
    except ValueError as error:  # the vectors are finite, so it is the empty vocabulary
        raise Unanswerable(
            "No two words share a character n-gram: use --features vectors."
        ) from error
    with _LIBLINEAR if isinstance(estimator, LinearSVC) else nullcontext():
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


def predict_with_scores(estimator: Any, x: Any) -> tuple[Ints, Floats]:
    """Each row's position in `classes_`, and that class's probability or else its margin."""
    if hasattr(estimator, "predict_proba"):
        scores = estimator.predict_proba(x)
    else:
        scores = estimator.decision_function(x)
    if scores.ndim == 1:  # the margin of the second class over the first
        scores = np.column_stack([-scores, scores])
    return scores.argmax(axis=1), scores.max(axis=1)
