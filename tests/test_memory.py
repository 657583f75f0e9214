"""Models and datasets from Python objects, and vectors back out."""

import numpy as np
import pandas as pd
import pytest
import tiny
from gensim.models import FastText, KeyedVectors, Word2Vec

from tracker import Tracker, TrackerError
from tracker.storage.model_files import load_model

WORDS, MATRIX = list(tiny.VECTORS), np.array(list(tiny.VECTORS.values()), np.float32)
SENTENCES = [["мама", "мыла", "раму", "и", "пела", "мама", "песню"]] * 20


def keyed_vectors():
    (keyed := KeyedVectors(5)).add_vectors(WORDS, MATRIX)
    return keyed


def tensors():
    torch = pytest.importorskip("torch")
    return WORDS, torch.tensor(MATRIX, requires_grad=True)


def digests(lab):
    return lab.sql("select digest from models").digest.tolist()


@pytest.mark.parametrize(
    "source",
    [
        lambda: (WORDS, MATRIX),
        lambda: (np.array(WORDS), MATRIX.astype(np.float64).tolist()),
        lambda: pd.DataFrame(MATRIX, WORDS),
        lambda: tiny.VECTORS,
        keyed_vectors,
        tensors,
    ],
)
def test_every_source_gives_the_model_that_its_file_does(cli, source):
    tiny.add_model(cli)
    (lab := Tracker()).add_model(source(), "from-memory")
    assert len(set(digests(lab))) == 1
    back = lab.load_vectors("from-memory")
    assert back.index_to_key == WORDS and np.array_equal(back.vectors, MATRIX)


@pytest.mark.parametrize("kind", [Word2Vec, FastText])
def test_a_gensim_model_keeps_its_matrices_and_hyperparameters(cli, kind):
    options = {"bucket": 100} if kind is FastText else {}
    model = kind(SENTENCES, vector_size=6, window=3, sg=1, seed=5, workers=1, **options)
    model.save("saved.model")
    lab = Tracker()
    lab.add_model(model, "live")
    lab.add_model("saved.model", "saved")
    assert len(set(digests(lab))) == 1
    models = lab.models()
    for name, value in {"window": 3, "algorithm": "skipgram", "seed": 5, "dim": 6}.items():
        assert models[f"params.{name}"].tolist() == [value, value]
    stored = load_model(lab.workspace, "live")
    assert np.array_equal(stored.output, model.syn1neg) and stored.has_subwords == bool(options)
    back = lab.load_vectors("live")
    assert np.allclose(back["мама"], model.wv["мама"], atol=1e-6)
    assert back.get_vecattr("мама", "count") == 40


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ((WORDS[1:], MATRIX), r"7 words, but the vectors have the shape \(8, 5\)"),
        ((WORDS, MATRIX[:, 0]), "one row for each word"),
        ((MATRIX, WORDS), "not a word"),
        ((WORDS, np.where(MATRIX < 0, np.nan, MATRIX)), r"entry 7 \('германия'\) holds NaN"),
        (([None, *WORDS[1:]], MATRIX), "Entry 1 is None"),
        ({"a": [1, 2], "b": [1]}, "differ in shape"),
        ({}, "no word vectors"),
        (pd.DataFrame(MATRIX), "set_index"),
        (pd.DataFrame({"x": ["high"]}, ["a"]), "not a matrix of numbers"),
        (MATRIX, "not a model with words"),
    ],
)
def test_a_bad_source_is_refused_with_its_cause(cli, source, cause):
    with pytest.raises(TrackerError, match=cause):
        Tracker().add_model(source, "bad")
    assert not list(cli.folder.glob("tracker-store/models/*"))


def test_a_repeated_word_keeps_its_first_vector(cli, caplog):
    (lab := Tracker()).add_model((["a", "b", "a"], np.eye(3)), "m")
    assert lab.load_vectors("m")["a"].tolist() == [1, 0, 0]
    assert "listed twice" in caplog.text


def test_a_frame_gives_the_dataset_that_its_file_does(cli):
    tiny.add_suite(cli)
    frame = pd.DataFrame(tiny.PAIRS, columns=["source", "target"]).assign(category="capital")
    again = Tracker().import_dataset("analogies", frame, "capitals")
    assert again.revision.tolist() == [1] and "already stored" in again.attrs["notes"][-1]
    with pytest.raises(TrackerError, match=r"^The frame, line 3: the target cell is empty"):
        Tracker().import_dataset("analogies", frame.replace("италия", None), "gap")
