"""Saved classifiers, today's and those of release 0.1."""

import json
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
import skops.io
from labelled_words import DIM, label_set, made_up_words
from model_files import stored

from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.tasks.probing.evaluation import evaluate
from tracker.tasks.probing.labelling import TRUSTED_TYPES, DamagedClassifier, Labeller
from tracker.tasks.probing.labels import LabelledWord, LabelSet
from tracker.tasks.probing.settings import FEATURES, Settings
from tracker.text.keys import Word

# Twelve files that release 0.1 saved, with their model's vectors and what it labelled with them.
with ZipFile(Path(__file__).parent / "data/released_classifiers.zip") as archive:
    RELEASED = {name: archive.read(name) for name in archive.namelist()}
EXPECTED = json.loads(RELEASED["expected.json"])


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return stored(tmp_path_factory.mktemp("models") / "m", EXPECTED["words"], EXPECTED["vectors"])


@pytest.mark.parametrize("features", FEATURES)
@pytest.mark.parametrize("classifier", ["svm", "forest", "mlp", "svm-rbf"])
def test_a_released_classifier_labels_as_it_did(model, classifier, features):
    found = Labeller(RELEASED[f"{classifier}-{features}.skops"], model).label(EXPECTED["asked"])
    labels, scores = zip(*EXPECTED["labels"][f"{classifier}-{features}"], strict=True)
    assert [label for label, _ in found] == list(labels)
    assert [score for _, score in found] == pytest.approx(scores, abs=1e-5)


def saved_by_another_version(monkeypatch, name, without=None):
    content = skops.io.loads(RELEASED[f"{name}.skops"], trusted=TRUSTED_TYPES)
    vars(content["estimator"]).pop(without, None)
    with monkeypatch.context() as patch:
        patch.setattr("sklearn.base.__version__", "1.0.2")
        return skops.io.dumps(content)


@pytest.mark.parametrize("name", ["svm-both", "forest-both", "mlp-both", "svm-rbf-both"])
def test_another_scikit_learns_file_labels_without_a_warning(model, monkeypatch, recwarn, name):
    content = saved_by_another_version(monkeypatch, name)
    recwarn.clear()
    found = Labeller(content, model).label(EXPECTED["asked"])
    assert [label for label, _ in found] == [label for label, _ in EXPECTED["labels"][name]]
    assert not recwarn.list


def test_a_file_that_an_upgrade_broke_names_the_version_that_saved_it(model, monkeypatch):
    content = saved_by_another_version(monkeypatch, "mlp-vectors", without="out_activation_")
    with pytest.raises(TrackerError, match=r"saved by scikit-learn 1\.0\.2"):
        Labeller(content, model)


@pytest.mark.parametrize(
    "content",
    [b"", skops.io.dumps([1]), skops.io.dumps({"linear": False, "estimator": print})],
    ids=["empty", "list", "function"],
)
def test_a_foreign_classifier_file_is_refused(model, content):
    with pytest.raises(DamagedClassifier):
        Labeller(content, model)


class Untrusted:
    loaded = False

    def __getstate__(self):
        return {"any": 1}

    def __setstate__(self, state):
        Untrusted.loaded = True


def test_an_object_of_an_untrusted_class_is_never_made(model):
    content = skops.io.loads(RELEASED["svm-vectors.skops"]) | {"estimator": Untrusted()}
    with pytest.raises(DamagedClassifier):
        Labeller(skops.io.dumps(content), model)
    assert not Untrusted.loaded


def test_the_labeller_finds_the_entries_that_the_run_did(tmp_path):
    texts, labels, vectors = made_up_words(60, 2)
    feminine, masculine = 5 * np.eye(DIM)[:2]
    twins = ["печь_VERB", "печь_NOUN", "орёл_NOUN", "орёл_PROPN"]
    entries = twins + [f"{text}_NOUN" for text in texts]
    model = stored(tmp_path / "m", entries, [masculine, feminine, feminine, masculine, *vectors])
    eagle = LabelledWord(Word("орёл", "PROPN"), None, True, True, False)
    words = LabelSet((*label_set(texts, labels, "NOUN").words, eagle))
    labeller = Labeller(evaluate(model, words, Settings("svm"), ComputeContext()).classifier, model)
    found = labeller.label(["Пе́чь", "печь_VERB", "ОРЕЛ", "", "Пе́чь"])
    assert [label for label, _ in found] == ["feminine", "masculine", "masculine", None, "feminine"]
    assert labeller.label([]) == []
