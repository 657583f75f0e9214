"""A random forest that splits between quantile bins.

The trees are grown as `RandomForestClassifier`'s are: a bootstrap sample, the best Gini split among
√columns drawn at each node, no depth limit. scikit-learn sorts a node's values for each column it
tries. Here each column is cut once into 64 quantile bins, and a node only counts.
"""

from math import isqrt
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from tracker.arrays import Floats, Ints
from tracker.compiling import compiled

BINS = 64  # so that the bins in use at a node are the bits of one integer
# A node's right child follows its left one, and a leaf has a `left` of 0.
LEFT, COLUMN, LAST_LEFT_BIN = range(3)
# The first 64 powers of two differ modulo 67, so the remainder tells which bit is set.
BIT_BY_REMAINDER = np.zeros(67, np.int64)
BIT_BY_REMAINDER[[2**bit % 67 for bit in range(BINS)]] = range(BINS)


class BinnedForestClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Saved classifiers name this class, so its module, name and attributes must stay."""

    def __init__(self, n_estimators: int = 100, random_state: int | None = None) -> None:
        self.n_estimators = n_estimators
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float32)
        check_classification_targets(y)
        self.classes_, y = np.unique(y, return_inverse=True)
        self.edges_ = np.sort(X.T)[:, np.arange(1, BINS) * len(X) // BINS].copy()
        bins, random = _bin(X, self.edges_), check_random_state(self.random_state)
        self.nodes_, self.counts_ = [], []
        for _ in range(self.n_estimators):
            weights = np.bincount(random.randint(len(y), size=len(y)), minlength=len(y))
            seed = random.randint(2**31)
            nodes, counts = _grow(bins, y, weights, len(self.classes_), isqrt(len(bins)), seed)
            self.nodes_.append(nodes)
            self.counts_.append(counts)
        return self

    def predict_proba(self, X: Any) -> Any:
        check_is_fitted(self)
        bins = _bin(validate_data(self, X, dtype=np.float32, reset=False), self.edges_)
        votes = np.zeros((bins.shape[1], len(self.classes_)))
        for nodes, counts in zip(self.nodes_, self.counts_, strict=True):
            in_leaves = counts[_find_leaves(bins, nodes)]
            votes += in_leaves / in_leaves.sum(axis=1, keepdims=True)
        return votes / len(self.nodes_)

    def predict(self, X: Any) -> Any:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


def _bin(x: Floats, edges: Floats) -> Ints:
    """(columns, rows): how many of its column's edges lie below each value."""
    bins = np.empty(x.shape[::-1], np.uint8)
    for column, values in enumerate(x.T):
        bins[column] = np.searchsorted(edges[column], values)
    return bins


@compiled(boundscheck=True)  # the nodes may come from a file
def _find_leaves(bins: Ints, nodes: Ints) -> Ints:
    leaves = np.empty(bins.shape[1], np.int64)
    for row in range(len(leaves)):
        node = 0
        while nodes[node, LEFT] > node:
            goes_right = bins[nodes[node, COLUMN], row] > nodes[node, LAST_LEFT_BIN]
            node = nodes[node, LEFT] + goes_right
        leaves[row] = node
    return leaves


@compiled()
def _grow(
    bins: Ints, y: Ints, weights: Ints, classes: int, tries: int, seed: int
) -> tuple[Ints, Ints]:
    """One tree: its nodes, (nodes, 3), and their weighted counts, (nodes, classes)."""
    np.random.seed(seed)  # numba's generator is the thread's own
    rows = np.flatnonzero(weights).astype(np.uint32)
    nodes = np.zeros((2 * len(rows), 3), np.int32)
    totals = np.zeros((len(nodes), classes), np.int32)
    starts, ends = np.zeros(len(nodes), np.int64), np.full(len(nodes), len(rows))  # in `rows`
    columns = np.arange(len(bins))
    cells, counts = np.empty_like(rows), np.empty_like(rows)
    histogram, below = np.zeros(classes * BINS, np.int32), np.zeros(classes, np.int64)
    node, size = 0, 1
    while node < size:
        own, total = rows[starts[node] : ends[node]], totals[node]
        for i in range(len(own)):
            cells[i], counts[i] = y[own[i]] * BINS, weights[own[i]]
            total[y[own[i]]] += weights[own[i]]
        best, best_column, best_bin = 0.0, 0, 0
        for drawn in range(len(columns) if np.count_nonzero(total) > 1 else 0):
            if drawn >= tries and best > 0:
                break
            other = drawn + int(np.random.random() * (len(columns) - drawn))
            columns[drawn], columns[other] = columns[other], columns[drawn]
            column = columns[drawn]
            purity, last_bin = _best_cut(bins[column], own, cells, counts, total, histogram, below)
            if purity > best:
                best, best_column, best_bin = purity, column, last_bin
        if best > 0:
            middle = starts[node] + _partition(own, bins[best_column], best_bin, cells)
            nodes[node] = size, best_column, best_bin
            starts[size], ends[size] = starts[node], middle
            starts[size + 1], ends[size + 1] = middle, ends[node]
            size += 2
        node += 1
    return nodes[:size].copy(), totals[:size].copy()


@compiled(inline="always", error_model="numpy")
def _best_cut(
    bins: Ints, rows: Ints, cells: Ints, counts: Ints, total: Ints, histogram: Ints, below: Ints
) -> tuple[float, int]:
    """The purest cut of one column, as Σ count² / size over both sides, and its last left bin.

    The purity is 0 if the column is constant. `histogram` comes and is left all zero.
    """
    used = 0
    for i in range(len(rows)):
        value = bins[rows[i]]
        histogram[cells[i] + value] += counts[i]
        used |= 1 << value
    below[:] = 0
    best, best_bin = 0.0, 0
    while used:
        value = _lowest_bit(used)
        used &= used - 1
        left = right = left_squares = right_squares = 0
        for k in range(len(total)):
            cell = np.uint64(k * BINS + value)
            below[k] += histogram[cell]
            histogram[cell] = 0
            above = total[k] - below[k]
            left, left_squares = left + below[k], left_squares + below[k] * below[k]
            right, right_squares = right + above, right_squares + above * above
        if used:
            purity = left_squares / left + right_squares / right
            if purity > best:
                best, best_bin = purity, (value + _lowest_bit(used) - 1) // 2
    return best, best_bin


@compiled(inline="always", error_model="numpy")
def _lowest_bit(bits: int) -> Any:
    return BIT_BY_REMAINDER[np.uint64(bits & -bits) % np.uint64(67)]


@compiled()
def _partition(rows: Ints, bins: Ints, last_bin: int, spare: Ints) -> int:
    """Move the rows up to `last_bin` to the front and count them. Order is kept, for the cache."""
    left = right = 0
    for i in range(len(rows)):
        row = rows[i]
        rows[left] = spare[right] = row
        goes_left = bins[row] <= last_bin
        left, right = left + goes_left, right + 1 - goes_left
    for i in range(right):
        rows[left + i] = spare[i]
    return left
