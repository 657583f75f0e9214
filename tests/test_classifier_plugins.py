"""Users' own classifiers: given from Python, or installed as entry points."""

import sys

import numpy as np
import pandas as pd
import pytest
from labelled_words import made_up_words
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

from tracker import Tracker, TrackerError

TEXTS, LABELS, VECTORS = made_up_words(90, 3)
CENTROIDS = """
import numpy as np

class Centroids:
    def fit(self, x, y):
        if y.dtype.kind != "i":
            raise ValueError("classes must be numbers")
        self.means = np.array([x[y == k].mean(axis=0) for k in range(y.max() + 1)])

    def predict(self, x):
        return (x @ self.means.T).argmax(axis=1)
"""


@pytest.fixture
def lab(cli):
    lab = Tracker()
    lab.add_model((TEXTS, VECTORS), "toy")
    lab.import_dataset("labels", pd.DataFrame({"word": TEXTS, "label": LABELS}), "kinds")
    return lab


def run(lab, classifiers, **options):
    return lab.run_classify(["toy"], ["kinds"], classifiers, **options)


def test_pipelines_and_searches_are_scored_and_label_new_words(lab):
    search = GridSearchCV(RidgeClassifier(), {"alpha": [1, 10]}, cv=2)
    pipeline = make_pipeline(Normalizer(), LogisticRegression())
    results = run(lab, {"pipeline": pipeline, "search": search})
    assert list(results.classifier) == ["pipeline", "search"]
    assert (results.weighted_f1 > 0.85).all()
    assert list(lab.label(results.run_id[0], TEXTS[:3]).label) == LABELS[:3]


def test_a_notebooks_class_needs_only_fit_and_predict(lab):
    exec(CENTROIDS, cell := {"__name__": "__main__"})
    results = run(lab, [cell["Centroids"]()])
    assert results.weighted_f1[0] > 0.85
    with pytest.raises(TrackerError, match="kept no classifier: Centroids holds types that skops"):
        lab.label(results.run_id[0], TEXTS[:1])


@pytest.mark.parametrize("name", ["majority", "words"])
def test_a_classifier_may_be_named_like_a_column_of_the_results(lab, name):
    assert list(run(lab, {name: RidgeClassifier()}).classifier) == [name]


def test_a_changed_parameter_is_a_new_run(lab):
    ids = [run(lab, {"mine": LogisticRegression(C=c)}).run_id[0] for c in (1, 2, 1)]
    assert ids[0] == ids[2] != ids[1]


@pytest.mark.parametrize("own_seed", [None, 7])
def test_only_an_unset_random_state_takes_the_seed(lab, own_seed):
    nested = make_pipeline(RandomForestClassifier(3, random_state=own_seed))
    run(
        lab, {"mine": nested, "twin": RandomForestClassifier(3, random_state=own_seed or 5)}, seed=5
    )
    scores = lab.sql("select classifier, word, score from word_predictions")
    scores = scores.pivot(index="word", columns="classifier", values="score")
    assert np.array_equal(scores.mine, scores.twin)


def test_what_cannot_predict_is_refused(lab):
    with pytest.raises(TrackerError, match="is no classifier: it needs fit and predict"):
        run(lab, [Normalizer()])


def test_an_entry_point_is_run_by_name_and_read_without_its_package(lab, cli, monkeypatch):
    (info := cli.folder / "site/centroids-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: centroids\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[tracker.classifiers]\nmine = centroids:Centroids\n")
    (info.parent / "centroids.py").write_text(CENTROIDS)
    monkeypatch.syspath_prepend(info.parent)
    command = ("run", "classify", "--model", "toy", "--task", "kinds", "--classifier", "mine")
    cli(*command)
    (info / "entry_points.txt").unlink()
    del sys.modules["centroids"]
    assert "mine" in cli.error(*command)
    assert "mine" in cli("compare", "--dataset", "kinds").stdout
    assert "mine" in cli("failures", "--dataset", "kinds").stdout


def test_a_classifier_that_reads_a_file_as_it_is_fitted_is_refused(cli, lab):
    (file := cli.folder / "strength.txt").write_text("1")

    class Configured(RidgeClassifier):
        def fit(self, x, y):
            self.alpha = float(file.read_text())
            return super().fit(x, y)

    with pytest.raises(TrackerError, match=r"fit reads .*strength\.txt"):
        run(lab, [Configured()])
