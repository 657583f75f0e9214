"""Support vector machines.

The linear one minimises what `LinearSVC` does, one class against the rest:

    |w|² / 2 + C Σ max(0, 1 - y w·x)²,  with a constant 1 as the last column of x.

liblinear would copy the vectors into a sparse float64 matrix and start afresh for each C. This is
the finite Newton method (Keerthi and DeCoste 2005) on BLAS, each C starting from the one before.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy.linalg import cho_solve
from scipy.sparse.linalg import LinearOperator, cg
from sklearn.svm import SVC, LinearSVC

from tracker.arrays import Floats
from tracker.tasks.probing.fitted import best_classes
from tracker.tasks.probing.training import INNER_FOLDS, Training

ONE_SPLIT_FROM = 20_000  # words: a third of so many tells the values of C apart
RBF_TUNING_WORDS = 3_000
TOLERANCE = 1e-5  # of the objective, on what a Newton step gains
MAX_STEPS = 100
BLOCK = 4096


def fit_linear(training: Training, grid: Sequence[float]) -> Any:
    """A `LinearSVC`, with C chosen on inner folds."""
    f1 = np.zeros(len(grid))
    if len(grid) > 1:
        for inner_fold in range(INNER_FOLDS if len(training.y) < ONE_SPLIT_FROM else 1):
            inner, held = training.split(inner_fold)
            for i, weights in enumerate(_paths(inner, grid)):
                margins = np.column_stack([_times(held.dense, held.sparse, w) for w in weights])
                f1[i] += held.f1(best_classes(margins)[0])
    best = int(f1.argmax())
    svm = LinearSVC(C=grid[best])
    weights = _paths(training, grid[: best + 1])[-1]
    dim = training.dense.shape[1]
    svm.coef_, svm.intercept_ = np.delete(weights, dim, axis=1), weights[:, dim]
    svm.classes_, svm.n_features_in_ = training.classes, svm.coef_.shape[1]
    return svm


def fit_rbf(training: Training, grid: Sequence[float]) -> Any:
    """An `SVC`, with C chosen on inner folds of a sample: its time grows with words squared."""

    def fit(words: Training, c: float) -> Any:
        words.tick()
        # libsvm draws from its one global generator only for probabilities, so threads are safe.
        return SVC(C=c, cache_size=500, random_state=0).fit(words.dense, words.y)

    # One split will not do: a tiny C can win where the classes are exactly even, and only there.
    splits = [training.split(fold, RBF_TUNING_WORDS) for fold in range(INNER_FOLDS)]

    def f1(c: float) -> float:
        return sum(held.f1(fit(inner, c).predict(held.dense)) for inner, held in splits)

    svm = fit(training, max(grid, key=f1) if len(grid) > 1 else grid[0])
    svm.classes_, svm.break_ties = training.classes, True
    return svm


def _paths(training: Training, grid: Sequence[float]) -> Floats:
    """Weights, (grid, classes, columns + 1). Of two classes, only the second has any."""
    classes = len(training.classes)
    positives = range(classes) if classes > 2 else [1]
    signs = (np.where(training.y == k, 1.0, -1.0) for k in positives)
    gram = np.zeros((training.dense.shape[1] + 1,) * 2)
    _add_to_gram(gram, training.dense, 1)
    return np.stack([list(_path(training, y, gram.copy(), grid)) for y in signs], axis=1)


def _path(training: Training, y: Floats, gram: Floats, grid: Sequence[float]) -> Iterator[Floats]:
    """The optimum for each C, as weights for the dense columns, the constant, the sparse ones.

    `gram` comes as that of all the words, and is kept as that of the active ones.
    """
    dense, sparse = training.dense, training.sparse
    w = np.zeros(dense.shape[1] + 1 + sparse.shape[1])
    slack = np.ones(len(y))  # 1 - y w·x
    active = np.ones(len(y), bool)  # the words inside the margin: no others enter the loss
    for c in grid:
        for _ in range(MAX_STEPS):
            training.tick()
            _add_to_gram(gram, dense[(slack > 0) & ~active], 1)
            _add_to_gram(gram, dense[(slack <= 0) & active], -1)
            active = slack > 0
            step = _newton_step(dense[active], sparse[active], (y * slack)[active], w, gram, c)
            change = y * _times(dense, sparse, step)
            length = _line_search(w, step, slack, change, c)
            before = _objective(w, slack, c)
            w, slack = w + length * step, slack - length * change
            if before - _objective(w, slack, c) <= TOLERANCE * before:
                break
        yield w


def _objective(w: Floats, slack: Floats, c: float) -> float:
    return float(w @ w / 2 + c * np.square(slack.clip(min=0)).sum())


def _newton_step(
    dense: Floats, sparse: Any, residual: Floats, w: Floats, gram: Floats, c: float
) -> Floats:
    """Solve (I + 2C XᵀX) step = 2C Xᵀ residual - w, where X holds the active words."""
    transposed = sparse.T

    def transposed_times(r: Floats) -> Floats:
        single = r.astype(np.float32)
        return np.concatenate([single @ dense, [r.sum(dtype=np.float64)], transposed @ single])

    downhill = 2 * c * transposed_times(residual) - w
    # Factoring takes columns cubed, but on real vectors the diagonal alone is far slower.
    factor = np.linalg.cholesky(np.eye(len(gram)) + 2 * c * gram).T, False
    # The exact inverse for the dense columns, and roughly the diagonal's for the sparse ones.
    squares = np.bincount(sparse.indices, np.square(sparse.data), sparse.shape[1])
    diagonal = 1 + 2 * c * squares

    def precondition(v: Floats) -> Floats:
        head = cho_solve(factor, v[: len(gram)], check_finite=False)
        return np.concatenate([head, v[len(gram) :] / diagonal])

    def hessian_times(v: Floats) -> Floats:
        return v + 2 * c * transposed_times(_times(dense, sparse, v))

    if not sparse.shape[1]:
        return precondition(downhill)
    hessian, inverse = (
        LinearOperator((len(w), len(w)), product, dtype=w.dtype)
        for product in (hessian_times, precondition)
    )
    return np.asarray(cg(hessian, downhill, M=inverse, rtol=0.1, maxiter=200)[0])


def _line_search(w: Floats, step: Floats, slack: Floats, change: Floats, c: float) -> float:
    """The best length of a step. The slope is piecewise linear, so Newton's method finds it."""
    length, along, square = 1.0, float(w @ step), float(step @ step)
    for _ in range(8 if square else 0):
        left = slack - length * change
        moving = change * (left > 0)
        slope = along + length * square - 2 * c * float(moving @ left)
        correction = slope / (square + 2 * c * float(moving @ moving))
        length -= correction
        if abs(correction) < 1e-3 * length:
            break
    return length


def _times(dense: Floats, sparse: Any, w: Floats) -> Floats:
    dim, w = dense.shape[1], w.astype(np.float32)
    return np.asarray(dense @ w[:dim] + w[dim] + sparse @ w[dim + 1 :])


def _add_to_gram(gram: Floats, dense: Floats, sign: int) -> None:
    """Add or take away XᵀX, with the constant column. float32 would swamp the regulariser."""
    for start in range(0, len(dense), BLOCK):
        rows = dense[start : start + BLOCK]
        block = np.ones((len(rows), len(gram)))
        block[:, :-1] = rows
        gram += sign * (block.T @ block)
