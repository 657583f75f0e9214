"""Fitting one probe. Its features, its tuning and its estimator never see the scored words."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from tracker.arrays import Floats, Ints
from tracker.errors import Unanswerable
from tracker.tasks.probing.folds import INNER_FOLDS, inner_splits
from tracker.tasks.probing.problem import ProbingDataset
from tracker.tasks.probing.scores import weighted_f1
from tracker.tasks.probing.settings import Classifier

MAX_DENSE_NGRAMS = 1000  # a bound on memory and time: 4 kB a word
PAST_PEAK = 0.005  # tuning stops when F1 is this far below its best
_ONE_AT_A_TIME = Lock()


class _Split(NamedTuple):
    """Columns and classes to fit on, and those held out to score the fit."""

    x: Any
    y: Any
    held_x: Any
    held_y: Any


def with_ends_marked(keys: Iterable[str]) -> list[str]:
    """`<word>`, so that an n-gram can tell a prefix or a suffix."""
    return [f"<{key}>" for key in keys]


def ngram_counter(**options: Any) -> CountVectorizer:
    return CountVectorizer(analyzer="char", ngram_range=(2, 5), dtype=np.float32, **options)


def join_columns(vectors: Floats, counts: Any, linear: bool) -> Any:
    """Vectors beside counts of n-grams: sparse for a linear classifier, and else dense."""
    columns = sparse.hstack([sparse.csr_array(vectors), counts], "csr")
    return columns if linear else columns.toarray()


class Features:
    """Standardised vectors, counts of character n-grams, or both side by side."""

    def __init__(self, features: str, linear: bool) -> None:
        self.linear = linear
        self.scaler = StandardScaler() if features != "spelling" else None
        # An n-gram of one word alone would only let a non-linear classifier memorise that word.
        selected = make_pipeline(ngram_counter(min_df=2), SelectKBest(chi2, k=MAX_DENSE_NGRAMS))
        self.counter = None if features == "vectors" else ngram_counter() if linear else selected

    def columns(self, data: ProbingDataset, rows: Ints, fit_to: Any = None) -> Any:
        """The columns of some rows. Given their classes, it is first fitted to those rows."""

        def apply(step: Any, x: Any) -> Any:
            return step.transform(x) if fit_to is None else step.fit_transform(x, fit_to)

        vectors = np.empty((len(rows), 0), np.float32)
        if self.scaler:
            vectors = apply(self.scaler, data.vectors[rows])
        if not self.counter:
            return vectors
        try:
            counts = apply(self.counter, with_ends_marked(data.keys[row] for row in rows))
        except ValueError as error:  # the empty vocabulary
            raise Unanswerable(
                "No two words share a character n-gram: use --features vectors."
            ) from error
        return join_columns(vectors, counts, self.linear)


class Probe(NamedTuple):
    """An estimator and its features, fitted on the same rows."""

    features: Features
    estimator: Any


def count_fits(classifier: Classifier) -> int:
    """How often `fit_probe` calls `after_fit`: once for each fit that it may need."""
    return 1 + (INNER_FOLDS * len(ParameterGrid(classifier.grid)) if classifier.grid else 0)


@contextmanager
def fitting() -> Iterator[None]:
    """One BLAS thread for each fit, so that no sum depends on the number of threads.

    The warnings are of rare classes and iteration limits. scikit-learn swaps their filters in each
    thread, so they are recorded too, in case one gets through.
    """
    with threadpool_limits(1), warnings.catch_warnings(record=True, action="ignore"):
        yield


def fit_probe(
    classifier: Classifier,
    features: str,
    data: ProbingDataset,
    y: Any,
    train: Ints,
    after_fit: Callable[[], None] = lambda: None,
) -> Probe:
    """Fit on some rows, after tuning on the dev split or else on inner folds of those rows."""
    transformer = Features(features, classifier.linear)
    x = transformer.columns(data, train, fit_to=y[train])
    if len(np.unique(y[train])) == 1:  # in a control task, or a code's first block
        classifier = Classifier(DummyClassifier)
    estimator = classifier.make_estimator()
    for name, value in getattr(estimator, "get_params", dict)().items():
        if name.endswith("random_state") and value is None:
            estimator.set_params(**{name: data.seed})

    def splits() -> Iterator[_Split]:
        if len(dev := data.rows_in("dev")):
            yield _Split(x, y[train], transformer.columns(data, dev), y[dev])
            return
        own, limit = y[train], classifier.max_tuning_words
        for fitted, held_out in inner_splits(own, data.groups[:, train], data.seed, limit):
            yield _Split(x[fitted], own[fitted], x[held_out], own[held_out])

    with nullcontext() if classifier.thread_safe else _ONE_AT_A_TIME:
        if classifier.grid:
            estimator.set_params(**_tune(estimator, classifier.grid, list(splits()), after_fit))
        estimator.fit(x, y[train])
    after_fit()
    return Probe(transformer, estimator)


def _tune(
    estimator: Any,
    grid: Mapping[str, Sequence[Any]],
    splits: Sequence[_Split],
    after_fit: Callable[[], None],
) -> dict[str, Any]:
    """The parameters with the best mean weighted F1. The first wins a tie.

    Each fit starts from the last one on its split. The larger values of C, which take most of the
    time, are not tried once F1 is perfect or has clearly passed its peak.
    """
    warm = {"warm_start": True} if "warm_start" in estimator.get_params() else {}
    probes = [clone(estimator).set_params(**warm) for _ in splits]
    candidates, f1 = list(ParameterGrid(grid)), []
    for parameters in candidates:
        scores = []
        for probe, split in zip(probes, splits, strict=True):
            predicted = probe.set_params(**parameters).fit(split.x, split.y).predict(split.held_x)
            scores.append(weighted_f1(split.held_y, predicted))
            after_fit()
        f1.append(sum(scores) / max(len(scores), 1))
        if f1[-1] < max(f1) - PAST_PEAK or f1[-1] == 1:
            break
    for _ in range(INNER_FOLDS * len(candidates) - len(splits) * len(f1)):
        after_fit()
    return dict(candidates[np.argmax(f1)])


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
