"""Saved classifiers, today's and those of release 0.1."""

import json
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
import skops.io
from labelled_words import DIM, label_set, made_up_words
from model_files import stored
from sklearn.ensemble import RandomForestClassifier

from tracker import Tracker
from tracker.compute import ComputeContext
from tracker.tasks.probing.evaluation import evaluate
from tracker.tasks.probing.labelling import DamagedClassifier, Labeller
from tracker.tasks.probing.labels import LabelledWord, LabelSet
from tracker.tasks.probing.settings import FEATURES, Settings
from tracker.tasks.probing.stored_forest import StoredForest, with_forest_as_data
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


def saved_by_another_version(name):
    with (
        ZipFile(BytesIO(RELEASED[f"{name}.skops"])) as saved,
        ZipFile(file := BytesIO(), "w") as new,
    ):
        for member in saved.namelist():
            new.writestr(member, saved.read(member).replace(b'\\"1.9.1\\"', b'\\"1.0.2\\"'))
        assert b"1.0.2" in new.read("schema.json")
    return file.getvalue()


@pytest.mark.parametrize("name", ["svm-both", "forest-both", "mlp-both", "svm-rbf-both"])
def test_another_scikit_learns_file_labels_without_a_warning(model, recwarn, name):
    content = saved_by_another_version(name)
    recwarn.clear()
    found = Labeller(content, model).label(EXPECTED["asked"])
    assert [label for label, _ in found] == [label for label, _ in EXPECTED["labels"][name]]
    assert not recwarn.list


@pytest.mark.parametrize("features", FEATURES)
def test_a_released_forest_needs_none_of_scikit_learns_trees(features):
    plain = with_forest_as_data(RELEASED[f"forest-{features}.skops"])
    assert b"sklearn" not in ZipFile(BytesIO(plain)).read("schema.json").replace(b"_sklearn_", b"")


@pytest.mark.parametrize("seed", range(3))
def test_a_stored_forest_predicts_as_it_did(seed):
    random = np.random.default_rng(seed)
    x, y = random.normal(size=(400, 1 + seed)).astype(np.float32), random.integers(3, size=200)
    forest = RandomForestClassifier(5, random_state=seed).fit(x[:200], y)
    fields = skops.io.loads(with_forest_as_data(skops.io.dumps({"estimator": forest})))
    found = StoredForest(fields["estimator"]).predict_proba(x)
    assert found == pytest.approx(forest.predict_proba(x))


def test_a_classifier_that_an_upgrade_broke_is_fitted_again_once(cli):
    texts, labels, vectors = made_up_words(60, 2)
    lab = Tracker()
    lab.add_model((texts, vectors), "toy")
    lab.import_dataset("labels", pd.DataFrame({"word": texts, "label": labels}), "kinds")
    lab.run_classify(["toy"], ["kinds"], ["svm-rbf"])
    expected = cli("label", 1, *texts).stdout
    (file,) = cli.folder.glob("tracker-store/classifiers/*")
    content = skops.io.load(file)
    del content["estimator"].support_vectors_
    skops.io.dump(content, file)
    with lab.workspace.db.write() as connection:
        connection.exec_driver_sql("""UPDATE runs SET versions = '{"scikit-learn": "1.0.2"}'""")
    first, second = (cli("label", 1, *texts) for _ in range(2))
    assert first.stdout == second.stdout == expected
    assert "saved by scikit-learn 1.0.2" in first.stderr and "fitted" not in second.stderr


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
