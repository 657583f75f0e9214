"""A linear support vector machine that reaches `LinearSVC`'s optimum several times as fast.

For each class against the rest, both minimise

    |w|² / 2 + C Σ max(0, 1 - y w·x)²,  with a constant 1 among the columns of x.

liblinear copies dense vectors into a sparse float64 matrix and takes one class at a time. This is
the finite Newton method (Keerthi and DeCoste 2005) for all classes at once, on float32 BLAS.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, issparse
from scipy.sparse.linalg import LinearOperator, cg
from sklearn.preprocessing import label_binarize
from sklearn.svm import LinearSVC
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from tracker.arrays import Bools, Floats

FIRST_C = 0.01  # a larger C is approached from here in factors of 10, which takes far fewer steps
TOLERANCE = 1e-5  # on the share of the objective that a Newton step removes
MAX_STEPS = 200
DIRECTIONS = 64  # in the preconditioner, which changes the time taken and not the optimum


class NewtonSVC(LinearSVC):  # type: ignore[misc]
    """`LinearSVC(C=C)` by another solver. It is deterministic, and safe to fit on many threads."""

    def __init__(self, C: float = 1.0, warm_start: bool = False) -> None:
        self.C = C
        self.warm_start = warm_start  # start from the last fit, which was on the same data

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float32)
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        if len(self.classes_) < 2:
            raise ValueError("An SVM needs two classes, and y has one class.")
        signs = label_binarize(y, classes=self.classes_, neg_label=-1).astype(np.float32)
        matrix, is_dense = _split_columns(X)
        start = getattr(self, "weights_", None) if self.warm_start else None
        self.weights_ = weights = _minimise(matrix, signs, self.C, start)
        on_dense, self.intercept_, on_sparse = np.split(weights, is_dense.sum() + np.arange(2))
        self.intercept_ = self.intercept_[0]
        self.coef_ = np.empty((signs.shape[1], X.shape[1]))
        self.coef_[:, is_dense], self.coef_[:, ~is_dense] = on_dense.T, on_sparse.T
        return self

    def as_linear_svc(self) -> LinearSVC:
        """The same fitted model in scikit-learn's class, which loads without this package."""
        svc = LinearSVC(C=self.C)
        svc.coef_, svc.intercept_ = self.coef_, self.intercept_
        svc.classes_, svc.n_features_in_ = self.classes_, self.n_features_in_
        return svc


@dataclass(frozen=True)
class _Matrix:
    """Dense columns, the constant last, and then sparse ones."""

    dense: Floats
    sparse: csr_array

    def take(self, rows: Bools) -> "_Matrix":
        return _Matrix(self.dense[rows], self.sparse[rows])

    def times(self, w: Floats) -> Floats:
        width = self.dense.shape[1]
        return np.asarray(self.dense @ w[:width] + self.sparse @ w[width:])

    def transposed_times(self, r: Floats) -> Floats:
        return np.vstack([self.dense.T @ r, self.sparse.T @ r])


def _split_columns(x: Any) -> tuple[_Matrix, Bools]:
    """Vectors beside n-grams come as one sparse matrix. Take the mostly full columns out of it."""
    rows, columns = x.shape
    if issparse(x):
        is_dense = np.bincount(x.indices, minlength=columns) > rows / 2
        dense, sparse = x[:, is_dense].toarray(), csr_array(x[:, ~is_dense])
    else:
        is_dense = np.ones(columns, bool)
        dense, sparse = x, csr_array((rows, 0), dtype=np.float32)
    with_constant = np.ones((rows, dense.shape[1] + 1), np.float32)
    with_constant[:, :-1] = dense
    return _Matrix(with_constant, sparse), is_dense


def _minimise(x: _Matrix, signs: Floats, final_c: float, start: Floats | None) -> Floats:
    """The weights, (columns, classes), for `signs` of ±1, (rows, classes)."""
    w = np.zeros((x.dense.shape[1] + x.sparse.shape[1], signs.shape[1]), np.float32)
    stages = max(0, int(np.log10(final_c / FIRST_C) + 0.5))
    if start is not None:
        w, stages = start, 0
    slack = 1 - signs * x.times(w)
    path = [final_c / 10**stage for stage in range(stages, -1, -1)]
    precondition = _preconditioner(x, min(final_c, FIRST_C))
    for c in path:
        for _ in range(MAX_STEPS):
            before = _objective(w, slack, c)
            step = _newton_step(x, signs, w, slack, c, precondition)
            change = signs * x.times(step)
            length = _line_search(w, step, slack, change, c)
            w, slack = w + length * step, slack - length * change
            if np.all(before - _objective(w, slack, c) <= TOLERANCE * before):
                break
    return w


def _preconditioner(x: _Matrix, c: float) -> Callable[[Floats], Floats]:
    """Roughly the first Hessian's inverse, at a cost in proportion to the columns.

    Dense columns correlate, so their leading principal directions are found by a random projection
    (Halko, Martinsson and Tropp 2011). The sparse ones get the diagonal.
    """
    width = x.dense.shape[1]
    probes = np.random.default_rng(0).standard_normal((width, min(width, DIRECTIONS)), np.float32)
    basis = np.linalg.qr(x.dense.T @ (x.dense @ probes)).Q
    projected = x.dense @ basis
    variances, rotation = np.linalg.eigh(projected.T @ projected)
    directions, inverses = basis @ rotation, 1 / (1 + 2 * c * variances.clip(min=0)[:, None])
    rest = inverses.max()  # every other direction is taken to be like the weakest of these
    diagonal = 1 + 2 * c * x.sparse.power(2).sum(axis=0)[:, None]

    def precondition(v: Floats) -> Floats:
        dense = rest * v[:width] + directions @ ((inverses - rest) * (directions.T @ v[:width]))
        return np.vstack([dense, v[width:] / diagonal])

    return precondition


def _newton_step(
    x: _Matrix,
    signs: Floats,
    w: Floats,
    slack: Floats,
    c: float,
    precondition: Callable[[Floats], Floats],
) -> Floats:
    """Solve Hessian · step = -gradient roughly. Only rows inside the margin enter either."""
    rows = np.asarray((slack > 0).any(axis=1))
    active, inside = x.take(rows), slack[rows] > 0
    gradient = w - 2 * c * active.transposed_times(inside * signs[rows] * slack[rows])

    def operator(product: Callable[[Floats], Floats]) -> LinearOperator:
        shape = w.size, w.size
        return LinearOperator(shape, lambda v: product(v.reshape(w.shape)).ravel(), dtype=w.dtype)

    hessian = operator(lambda v: v + 2 * c * active.transposed_times(inside * active.times(v)))
    step, _ = cg(hessian, -gradient.ravel(), M=operator(precondition), rtol=0.1, maxiter=MAX_STEPS)
    return np.asarray(step).reshape(w.shape)


def _line_search(w: Floats, step: Floats, slack: Floats, change: Floats, c: float) -> Floats:
    """Each class's best step length. The slope is piecewise linear: Newton's method finds it."""
    length = np.ones(w.shape[1], np.float32)
    along, square = _dot(w, step), _dot(step, step) + np.finfo(np.float32).tiny
    for _ in range(8):
        remaining = slack - length * change
        moving = change * (remaining > 0)
        slope = along + length * square - 2 * c * _dot(moving, remaining)
        correction = slope / (square + 2 * c * _dot(moving, moving))
        length -= correction
        if np.all(np.abs(correction) < 1e-3 * length):
            break
    return length


def _objective(w: Floats, slack: Floats, c: float) -> Floats:
    return _dot(w, w) / 2 + c * _dot(slack, slack.clip(min=0))


def _dot(a: Floats, b: Floats) -> Floats:
    """The dot product of each column of `a` with the same column of `b`."""
    return np.asarray(np.vecdot(a.T, b.T))
