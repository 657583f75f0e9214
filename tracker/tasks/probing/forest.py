"""Random forests, grown on binned columns and handed over as scikit-learn's.

The trees are `RandomForestClassifier`'s: a bootstrap sample, the best Gini split among √columns
drawn at each node, no depth limit. scikit-learn sorts a node's values for each column it tries.
Here each column is cut once into 64 quantile bins, and a node only counts.
"""

from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from tracker.arrays import Floats, Ints
from tracker.compiling import compiled
from tracker.tasks.probing.training import Training

BINS = 64  # so that the bins in use at a node are the bits of one integer
SAMPLE = 4096  # words, for the quantiles and for the out-of-bag score
LEAF = -1


def fit_forest(training: Training, grid: Sequence[int]) -> Any:
    """A `RandomForestClassifier`. The largest forest holds the others; out-of-bag F1 picks one."""
    x, y, classes = training.dense, training.y, len(training.classes)
    random = np.random.default_rng(training.seed)
    sampled = random.permutation(len(y))[:SAMPLE]
    sample = training.take(sampled)
    edges = np.sort(sample.dense.T)[:, np.arange(1, BINS) * len(sampled) // BINS].copy()
    bins = _bin(x, edges)
    blank = DecisionTreeClassifier(max_features="sqrt", random_state=0)
    blank.fit(np.zeros((classes, x.shape[1])), np.arange(classes))

    trees, f1 = [], []
    votes = np.zeros((len(sampled), classes))
    for size in range(1, max(grid) + 1):
        training.tick()
        weights = np.bincount(random.integers(len(y), size=len(y)), minlength=len(y))
        grown = _grow(bins, y, weights, classes, blank.max_features_, int(random.integers(2**31)))
        trees.append(_as_estimator(blank, edges, *grown))
        out_of_bag = weights[sampled, None] == 0
        votes += out_of_bag * trees[-1].predict_proba(sample.dense, check_input=False)
        if size in grid:
            f1.append(sample.f1(votes.argmax(axis=1)))
    forest = RandomForestClassifier(grid[f1.index(max(f1))])
    forest.estimators_, forest.n_features_in_ = trees[: forest.n_estimators], x.shape[1]
    forest.classes_, forest.n_classes_, forest.n_outputs_ = training.classes, classes, 1
    return forest


def _as_estimator(blank: Any, edges: Floats, nodes: Ints, totals: Ints) -> Any:
    """A copy of a fitted tree with our nodes in place of its own, set as unpickling would."""
    left, column, last_bin, start, end, depth = nodes.T
    new, arguments, state = blank.tree_.__reduce__()
    weight = totals.sum(axis=1)
    shares = totals / weight[:, None]
    table = np.repeat(state["nodes"], len(nodes))  # of the blank's only node, a leaf
    splits = left != LEAF
    table["left_child"], table["right_child"] = left, left + splits
    table["feature"][splits] = column[splits]
    table["threshold"][splits] = edges[column[splits], last_bin[splits]]
    table["impurity"] = 1 - np.square(shares).sum(axis=1)
    table["n_node_samples"], table["weighted_n_node_samples"] = end - start, weight
    state.update(max_depth=depth.max(), node_count=len(nodes), nodes=table, values=shares[:, None])
    tree = copy(blank)
    tree.tree_ = new(*arguments)
    tree.tree_.__setstate__(state)
    return tree


@compiled()
def _bin(x: Floats, edges: Floats) -> Ints:
    """(columns, words): how many of its column's edges lie below each value."""
    bins = np.empty((x.shape[1], len(x)), np.uint8)
    for first in range(0, len(x), 64):
        for column in range(x.shape[1]):
            for row in range(first, min(first + 64, len(x))):
                below = 0
                for edge in range(BINS - 1):
                    below += edges[column, edge] < x[row, column]
                bins[column, row] = below
    return bins


@compiled()
def _grow(
    bins: Ints, y: Ints, weights: Ints, classes: int, tries: int, seed: int
) -> tuple[Ints, Ints]:
    """One tree: its nodes, with the columns that `_as_estimator` names, and their class totals."""
    np.random.seed(seed)  # numba's generator is the thread's own
    rows = np.flatnonzero(weights).astype(np.uint32)
    nodes = np.zeros((2 * len(rows), 6), np.int32)
    totals = np.zeros((2 * len(rows), classes), np.int32)
    columns = np.arange(len(bins))
    cells, counts, spare = np.empty_like(rows), np.empty_like(rows), np.empty_like(rows)
    histogram, below = np.zeros(classes * BINS, np.int32), np.zeros(classes, np.int64)
    nodes[0, 4] = len(rows)
    node, size = 0, 1
    while node < size:
        start, end, depth = nodes[node, 3], nodes[node, 4], nodes[node, 5]
        own, total = rows[start:end], totals[node]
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
        nodes[node, 0] = LEAF
        if best > 0:
            middle = start + _partition(own, bins[best_column], best_bin, spare)
            nodes[node, 0], nodes[node, 1], nodes[node, 2] = size, best_column, best_bin
            nodes[size, 3], nodes[size, 4], nodes[size, 5] = start, middle, depth + 1
            nodes[size + 1, 3], nodes[size + 1, 4], nodes[size + 1, 5] = middle, end, depth + 1
            size += 2
        node += 1
    return nodes[:size], totals[:size]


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
        value = trailing_zeros(used)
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
                best, best_bin = purity, (value + trailing_zeros(used) - 1) // 2
    return best, best_bin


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
