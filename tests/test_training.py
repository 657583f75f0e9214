"""Training: its settings, the trainers and the command."""

import gzip
import random
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from corpora import LEMMAS, TEXT, prepared, refusal
from gensim.models import FastText, KeyedVectors, Word2Vec

from tracker.compute import ComputeContext
from tracker.vectors.store import open_model, write_model
from tracker.vectors.training import cbow, corpus
from tracker.vectors.training.settings import Training
from tracker.vectors.training.trainer import as_source, epochs, train_by_epoch, untrained


def train(*arguments):
    *_, trained = train_by_epoch(*arguments)
    return trained


def test_equal_requests_are_equal_settings():
    assert Training(window="5") == Training(window=" 05 + 5") == Training()
    assert repr(Training(sample=0)) == repr(Training(sample=-0.0))
    assert Training(window="3+0").sides == (3, 0)


def test_defaults_are_gensims():
    ours, theirs = Training(), FastText()
    for name in ("epochs", "min_count", "negative", "sample"):
        assert getattr(ours, name) == getattr(theirs, name)
    assert (ours.buckets, ours.min_n, ours.max_n) == (
        theirs.wv.bucket,
        theirs.wv.min_n,
        theirs.wv.max_n,
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        *(
            ({"window": bad}, "window")
            for bad in ("", "0", "0+0", "3+", "-1", "5-5", "101", "a\nb")
        ),
        ({"window": "3+0", "algorithm": "skipgram"}, "asymmetric"),
        ({"window": "0+3", "subwords": True}, "asymmetric"),
        ({"algorithm": "glove"}, "choose from cbow, skipgram"),
        ({"dim": 0}, "dim"),
        ({"epochs": 1.5}, "epochs"),
        ({"seed": -1}, "seed"),
        ({"sample": float("nan")}, "sample"),
        ({"buckets": 1000}, "without subwords"),
        ({"subwords": True, "min_n": 7}, "--max-n"),
        ({"subwords": True, "dim": 4000}, "8 GiB"),
    ],
)
def test_bad_settings(options, cause):
    assert cause in refusal(Training, **options)


ONE, OTHER, FILLERS = ([start + end for end in "абвгдежзик"] for start in ("ко", "ло", "ну"))


def marked_text(words_after):
    """Only the word on the left tells ONE from OTHER."""
    chance = random.Random(0)
    lines = []
    for _ in range(6000):
        marker, words = chance.choice([("этот", ONE), ("тот", OTHER)])
        left, right = chance.choices(FILLERS, k=3), chance.choices(FILLERS, k=words_after)
        lines.append(" ".join([*left, marker, chance.choice(words), *right]))
    return "\n".join(lines)


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    return prepared(tmp_path_factory.mktemp("marked"), marked_text(3))


@pytest.fixture(scope="module")
def marked_at_end(tmp_path_factory):
    return prepared(tmp_path_factory.mktemp("marked"), marked_text(0))


def separation(words, matrix):
    """How much nearer a word is to its own class than to the other, by centred cosine."""
    rows = matrix[[words.index(word) for word in ONE + OTHER]]
    rows = rows - rows.mean(axis=0)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    cosines = rows @ rows.T
    same = np.kron(np.eye(2), np.ones((10, 10))).astype(bool)
    return cosines[same & ~np.eye(20, dtype=bool)].mean() - cosines[~same].mean()


@pytest.mark.parametrize(
    ("window", "words_after", "inputs_separate", "outputs_separate"),
    [
        ("3+0", 0, False, True),
        ("0+3", 0, True, False),
        ("1+0", 3, False, True),
        ("0+3", 3, True, False),
        # The marker and the word share the context of what follows, so the word learns to undo it.
        ("3+0", 3, True, True),
    ],
)
def test_a_window_sees_only_its_own_side(
    marked, marked_at_end, window, words_after, inputs_separate, outputs_separate
):
    text = marked if words_after else marked_at_end
    source = train(text, Training(dim=20, window=window, sample=0), ComputeContext())
    [(words, inputs)], [outputs] = source.blocks, source.output
    for matrix, separate in ((inputs, inputs_separate), (outputs, outputs_separate)):
        found = separation(words, matrix)
        assert found > 1 if separate else abs(found) < 0.25


@pytest.mark.parametrize("dim", [5, 70])
def test_the_kernel_takes_the_steps_of_the_formula(dim):
    chance = np.random.default_rng(0)
    inputs, outputs = chance.normal(0, 0.7, (2, 12, dim)).astype(np.float32)
    targets = chance.integers(12, size=(40, 4), dtype=np.int32)
    places = np.arange(40)
    starts = np.maximum(places - chance.integers(4, size=40), 0)
    stops = np.minimum(places + chance.integers(2, size=40) + 1, 40)
    w_in, w_out = inputs.copy(), outputs.copy()
    cbow.descend(w_in, w_out, targets, starts, stops, np.full(40, 0.05, np.float32))

    for i, (word, *negatives) in enumerate(targets):
        if context := [targets[j, 0] for j in range(starts[i], stops[i]) if j != i]:
            hidden, error = inputs[context].mean(axis=0), 0
            rows = [word, *(row for row in negatives if row != word)]
            for row in rows:
                logit = outputs[row] @ hidden
                step = 0.05 * ((row == word) - 1 / (1 + np.exp(-logit))) * (abs(logit) < 6)
                error += step * outputs[row]
                outputs[row] += step * hidden
            np.add.at(inputs, context, error)
    np.testing.assert_allclose(w_in, inputs, atol=1e-4)
    np.testing.assert_allclose(w_out, outputs, atol=1e-4)


def test_at_equal_sides_the_kernel_learns_what_gensim_learns(marked):
    training = Training(dim=20, window="2+2", sample=0.01)
    ours = untrained(marked, training, ComputeContext())
    for epoch, rates in enumerate(pairwise(np.linspace(0.025, 0.0001, training.epochs + 1))):
        cbow.cbow_epoch(ours, marked, training, epoch, rates, ComputeContext())
    theirs = Word2Vec(
        corpus_file=str(marked.file), vector_size=20, window=2, sample=0.01, workers=1
    )
    source = train(marked, training, ComputeContext())
    [(words, inputs)], [outputs] = source.blocks, source.output
    assert words == ours.wv.index_to_key
    rows = [theirs.wv.key_to_index[word] for word in words]
    expected = theirs.wv.vectors[rows] @ theirs.syn1neg[rows].T
    for logits in (ours.wv.vectors @ ours.syn1neg.T, inputs @ outputs.T):
        assert np.linalg.norm(logits - expected) < 0.15 * np.linalg.norm(expected)


SMALL = Training(dim=8, epochs=1)
KINDS = {
    "cbow": SMALL,
    "skipgram": replace(SMALL, algorithm="skipgram"),
    "asymmetric": replace(SMALL, window="3+1"),
    "fasttext": replace(SMALL, subwords=True, buckets=500),
    "fasttext skipgram": replace(SMALL, subwords=True, buckets=500, algorithm="skipgram", max_n=4),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_is_stored_whole_and_repeats_on_one_thread(tmp_path, marked, kind):
    training, shares = KINDS[kind], []
    first = write_model(train(marked, training, ComputeContext(1, shares.append)), tmp_path / "a")
    again = write_model(train(marked, training, ComputeContext()), tmp_path / "b")
    other = write_model(train(marked, replace(training, seed=1), ComputeContext()), tmp_path / "c")
    assert first.digest == again.digest != other.digest
    assert shares == sorted(shares)
    assert shares[-1] == 1
    model = open_model(tmp_path / "a")
    assert model.vectors.shape == model.output.shape == (32, 8)
    assert model.counts.sum() == marked.tokens
    assert model.output.any(axis=1).all()
    assert first.has_subwords == training.subwords


def test_fasttext_vectors_are_gensims(tmp_path, marked, monkeypatch):
    made = []
    monkeypatch.setattr(
        "tracker.vectors.training.trainer.untrained",
        lambda *arguments: made.append(untrained(*arguments)) or made[0],
    )
    write_model(train(marked, KINDS["fasttext"], ComputeContext()), tmp_path / "model")
    model, theirs = open_model(tmp_path / "model"), made[0].wv
    theirs.adjust_vectors()
    np.testing.assert_array_equal(model.vectors, theirs[theirs.index_to_key])
    unseen = ["котёнок", "я"]
    np.testing.assert_allclose(model.subwords.build(unseen), theirs[unseen], atol=1e-6)


def test_gensim_is_given_each_sentence_once_an_epoch(marked, monkeypatch):
    monkeypatch.setattr(corpus, "PIECE_CHARACTERS", 10_000)
    model, seen = untrained(marked, SMALL, ComputeContext()), []
    monkeypatch.setattr(model, "train", lambda sentences, **_: seen.extend(sentences))
    assert list(epochs(model, marked, replace(SMALL, epochs=2), ComputeContext())) == [1, 2]
    assert list(map(" ".join, seen)) == marked.file.read_text("utf-8").splitlines() * 2


def test_the_asymmetric_trainer_takes_each_word_once_an_epoch(marked, monkeypatch):
    monkeypatch.setattr(corpus, "PIECE_CHARACTERS", 10_000)
    training, seen = replace(KINDS["asymmetric"], epochs=2, sample=0), []
    monkeypatch.setattr(cbow, "descend", lambda _, __, targets, *rest: seen.extend(targets[:, 0]))
    source = train(marked, training, ComputeContext(3))
    assert np.array_equal(np.bincount(seen), 2 * source.counts)


@pytest.mark.parametrize("kind", KINDS)
def test_storing_each_epoch_does_not_change_the_training(tmp_path, marked, kind):
    training = replace(KINDS[kind], epochs=2)
    model = untrained(marked, training, ComputeContext())
    first, last = (
        write_model(as_source(model, training), tmp_path / str(epoch))
        for epoch in epochs(model, marked, training, ComputeContext())
    )
    assert first != last == write_model(train(marked, training, ComputeContext()), tmp_path / "m")


def test_a_piece_of_rare_words_is_harmless(tmp_path, marked):
    model = untrained(marked, SMALL, ComputeContext())
    rare = prepared(tmp_path, "редкие слова")
    cbow.cbow_epoch(model, rare, KINDS["asymmetric"], 0, (0.025, 0.02), ComputeContext())
    assert not model.syn1neg.any()


@pytest.mark.parametrize("kind", ["cbow", "asymmetric"])
def test_training_stops_when_it_is_no_longer_wanted(marked, kind):
    def report(share):
        if share > 0.031:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        train(marked, replace(KINDS[kind], epochs=1000), ComputeContext(2, report))


def test_too_few_frequent_words(tmp_path):
    assert "lower --min-count" in refusal(train, prepared(tmp_path, TEXT), SMALL, ComputeContext())


def test_the_command_trains_a_usable_model(cli):
    (cli.folder / "books.gz").write_bytes(gzip.compress(marked_text(3).encode("cp1251")))
    command = ["run", "train", "tiny", "--corpus", "books.gz", "--encoding=cp1251", "--threads=1"]
    command += ["--no-lemmas", "--dim=20", "--sample=0", "--window"]
    cli(*command, "0+3")
    [model] = (row for row in cli.json("models", "list") if row["name"] == "tiny")
    assert (model["words"], model["dim"]) == (32, 20)
    cli("models", "export", "tiny", "tiny.vec")
    vectors = KeyedVectors.load_word2vec_format("tiny.vec")
    assert separation(vectors.index_to_key, vectors.vectors) > 1
    cli(*command, "00+3")
    assert cli.sql("select kind, status from runs") == [{"kind": "train", "status": "finished"}]


def test_the_command_takes_a_named_encoding(cli):
    (cli.folder / "books.txt").write_bytes(TEXT.encode("mac-cyrillic"))
    cli("run", "train", "tiny", "--corpus=books.txt", "--min-count=1", "--encoding=mac-cyrillic")
    cli("models", "export", "tiny", "tiny.vec")
    assert set(KeyedVectors.load_word2vec_format("tiny.vec").index_to_key) == set(LEMMAS.split())


@pytest.mark.parametrize(
    ("text", "window", "cause"),
    [
        ("", "5", "is empty"),
        (
            "Only English.",
            "5",
            "mostly not in Russian, but in another language: give --language other",
        ),
        (TEXT, "3-0", "window"),
    ],
    ids=["empty", "english", "window"],
)
def test_the_command_refuses_before_any_training(cli, text, window, cause):
    (cli.folder / "books.txt").write_text(text, "utf-8")
    assert cause in cli.error("run", "train", "tiny", "--corpus", "books.txt", "--window", window)
    assert not (cli.folder / "tracker.db").exists() or not cli.sql("select id from runs")
