"""Our two estimators, against scikit-learn's checks and its own versions of them."""

import numpy as np
import pytest
from scipy.sparse import csr_array, random_array
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from tracker.tasks.probing import forest
from tracker.tasks.probing.forest import BinnedForestClassifier
from tracker.tasks.probing.svm import NewtonSVC


@parametrize_with_checks([NewtonSVC(), BinnedForestClassifier(10)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("c", [0.01, 10.0])
@pytest.mark.parametrize(
    ("dim", "ngrams", "classes"), [(12, 0, 2), (0, 60, 2), (12, 60, 3), (100, 0, 20)]
)
def test_the_linear_svm_reaches_liblinears_optimum(c, dim, ngrams, classes):
    random = np.random.default_rng(1)
    sparse = random_array((300, ngrams), density=0.1, rng=random)
    x = np.hstack([sparse.toarray(), random.normal(size=(300, dim))])
    y = x @ random.normal(size=(dim + ngrams, classes)) + random.normal(size=(300, classes))
    y = y.argmax(axis=1)
    ours = NewtonSVC(c).fit(csr_array(x) if ngrams else x, y)
    peer = LinearSVC(C=c, dual=False, tol=1e-9, max_iter=10_000).fit(x, y)
    assert ours.decision_function(x) == pytest.approx(peer.decision_function(x), abs=0.02)


def test_a_trees_splits_are_the_best_by_gini():
    random = np.random.default_rng(2)
    bins = random.integers(forest.BINS, size=(4, 400), dtype=np.uint8)
    y = (bins[2] + random.integers(30, size=400)) // 32
    weights = random.integers(3, size=400)
    nodes, totals = forest._grow(bins, y, weights, 3, 4, 0)
    peer = DecisionTreeClassifier(max_depth=1).fit(bins.T, y, weights).tree_
    assert (nodes[0, 1], nodes[0, 2]) == (peer.feature[0], int(peer.threshold[0]))
    assert totals[1:3] == pytest.approx(peer.value[1:, 0] * peer.weighted_n_node_samples[1:, None])
    leaves = totals[nodes[:, forest.LEFT] == 0]
    assert (np.count_nonzero(leaves, axis=1) == 1).all()
    assert leaves.sum() == weights.sum()


def test_the_forest_predicts_as_scikit_learns_does():
    random = np.random.default_rng(3)
    x = random.normal(size=(2500, 9))
    y = (x[:, 0] * x[:, 1] + x[:, 2] > 0).astype(int)
    ours, peer = (
        kind(300, random_state=0).fit(x[:500], y[:500])
        for kind in (BinnedForestClassifier, RandomForestClassifier)
    )
    assert ours.score(x[500:], y[500:]) == pytest.approx(peer.score(x[500:], y[500:]), abs=0.02)
    assert np.abs(ours.predict_proba(x[500:]) - peer.predict_proba(x[500:])).mean() < 0.05


def test_the_forest_splits_on_a_column_that_few_rows_have():
    x, y = np.eye(500)[:, :2], np.arange(500) == 0
    assert BinnedForestClassifier(random_state=0).fit(x, y).score(x, y) == 1


@pytest.mark.parametrize("field", [forest.LEFT, forest.COLUMN])
def test_a_tree_with_a_wrong_index_raises(field):
    x, y = np.arange(40.0)[:, None], np.arange(40) < 20
    fitted = BinnedForestClassifier(1, random_state=0).fit(x, y)
    fitted.nodes_[0][0, field] = 10**8
    with pytest.raises(IndexError):
        fitted.predict(x)
