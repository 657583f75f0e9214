"""Probing an encoder's layers on tokens in their sentences."""

import os
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock

if not (os.getenv("CI") or (find_spec("torch") and find_spec("transformers"))):
    pytest.skip("the encoders extra is not installed", allow_module_level=True)

from tiny_encoders import Plain, build

from tracker import Tracker
from tracker.compute import ComputeContext
from tracker.tasks.probing.contexts import EncoderLayer
from tracker.tasks.probing.files import read_labels
from tracker.vectors.encoders.encoder import Encoder
from tracker.vectors.encoders.loading import Checkpoint, locate

NOUNS = [first + last for first in "клмнпрстбв" for last in ("ок", "ал", "ит")]


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return build("bert", tmp_path_factory.mktemp("bert"))


@pytest.fixture(scope="module")
def treebank(tmp_path_factory):
    """Each noun is once a subject and once an object, and only its sentence tells which."""
    lines = []
    for noun in NOUNS:
        for case, sentence in ("Nom", f"{noun} спит"), ("Acc", f"Рим и собака любит {noun}"):
            for i, word in enumerate(sentence.split(), 1):
                features = f"Case={case}" if word == noun else "_"
                lines.append(f"{i}\t{word}\t{word}\t{'NOUN' if word == noun else 'X'}\t_\t")
                lines.append(f"{features}\t0\tdep\t_\t_\n")
            lines.append("\n")
    (path := tmp_path_factory.mktemp("ud") / "ru.conllu").write_text("".join(lines), "utf-8")
    return path


@pytest.fixture
def layer(bert):
    return lambda number: EncoderLayer(Checkpoint(*locate(str(bert))), "mean", 16, number, [1, 3])


def test_one_pass_gives_every_layer_and_feature_its_vectors(
    layer, bert, treebank, tmp_path, monkeypatch
):
    plain, context = Plain(bert), ComputeContext(scratch=tmp_path)
    for number, feature in (1, "Case"), (3, "UPOS"):
        labels = read_labels(treebank, feature=feature).content
        found = layer(number).vectors(labels, tmp_path, context)
        monkeypatch.setattr(Encoder, "encode", None)
        for token, vector in list(zip(labels.words, found, strict=True))[::9]:
            expected = plain.within(token.sentence, token.sentence[slice(*token.span)])[number]
            assert vector == pytest.approx(expected, abs=1e-4)


def test_a_damaged_or_missing_cache_changes_nothing(layer, treebank, tmp_path):
    labels, context = (
        read_labels(treebank, feature="Case").content,
        ComputeContext(scratch=tmp_path),
    )
    expected = layer(1).vectors(labels, tmp_path, context)
    for file in tmp_path.glob("*.npy"):
        file.write_bytes(file.read_bytes()[:500])
    for cache in (tmp_path, tmp_path / "missing"):
        assert np.array_equal(layer(1).vectors(labels, cache, context), expected)


def test_a_new_version_does_not_read_the_old_cache(layer, treebank, tmp_path, monkeypatch):
    labels = read_labels(treebank, feature="Case").content
    for version in (1, 2):
        monkeypatch.setattr("tracker.tasks.probing.contexts.VERSION", version)
        layer(1).vectors(labels, tmp_path, ComputeContext(scratch=tmp_path))
    assert len(list(tmp_path.glob("*-L1.npy"))) == 2


def test_a_layer_in_context_is_compared_with_a_static_model_on_the_same_tokens(cli, bert, treebank):
    lab = Tracker()
    lab.add_model((NOUNS[:25], np.random.default_rng(0).normal(size=(25, 4))), "static")
    lab.import_dataset("labels", treebank, "case", feature="Case")
    options = "--from", bert, "--layers", 1, "--words-of", "static", "--top", 3
    cli("models", "encode", "e", *options)
    runs = lab.run_classify(["e", "static"], ["case"], ["logistic"]).set_index("model")
    assert runs.words.to_dict() == {"e-L1": 60, "static": 50}
    (gap,) = lab.compare().query("versus_model == 'static'").itertuples()
    assert (gap.model, gap.scored, gap.significant) == ("e-L1", 50, True)
    assert "on 50 shared tokens" in cli("compare").stdout
    assert "of the 50 tokens that" in lab.report(models=["static"]).read_text("utf-8")

    failed = pd.DataFrame(cli.sql("SELECT * FROM misclassified_words WHERE model = 'static'"))
    assert all(row.lemma in row.sentence.split() for row in failed.itertuples())
    assert "спит" in cli("failures", "--model", "static").stdout
    assert "cannot label words" in cli.error("label", runs.run_id["e-L1"], "кок")


def test_a_run_that_waits_for_anothers_encoding_can_be_cancelled(layer, treebank, tmp_path):
    def cancel(share):
        raise InterruptedError

    labels = read_labels(treebank, feature="Case").content
    layer(1).vectors(labels, tmp_path, ComputeContext(scratch=tmp_path))
    (cached,) = tmp_path.glob("*-L1.npy")
    with FileLock(str(cached).replace("-L1.npy", ".lock")), ThreadPoolExecutor() as pool:
        waiting = pool.submit(
            layer(1).vectors, labels, tmp_path, ComputeContext(1, cancel, tmp_path)
        )
        assert isinstance(waiting.exception(), InterruptedError)
