"""Corpus preparation and training."""

import bz2
import gzip
import lzma
import random
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Barrier

import numpy as np
import pytest
from gensim.models import FastText, KeyedVectors, Word2Vec
from model_files import tarred, zipped
from pymorphy3 import MorphAnalyzer
from razdel import sentenize

from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.vectors.store import open_model, write_model
from tracker.vectors.training import cbow, corpus, texts, tokens
from tracker.vectors.training.corpus import check_corpus, corpus_digest, prepare
from tracker.vectors.training.settings import Training
from tracker.vectors.training.trainer import as_source, epochs, train_by_epoch, untrained

TEXT = "Мама мыла рамы. В 1812 г. А. С. Пушкин читал books, а кто-то шёл домой!\nЁжики спят.\n"
LEMMAS = "мама мыло рама\nв <num> г а с пушкин читать а кто-то идти домой\nёжик спать\n"
DATA = TEXT.encode()


def prepared(folder, data, lemmas=False, context=None, language="ru"):
    path = folder / "corpus"
    if data is not None:
        path.write_bytes(data.encode() if isinstance(data, str) else data)
    digest = corpus_digest(path)
    with TemporaryDirectory(dir=folder) as scratch:
        return prepare(
            path,
            digest,
            Training(lemmas=lemmas, language=language),
            folder / "saved",
            Path(scratch),
            context or ComputeContext(),
        )


def train(*arguments):
    *_, trained = train_by_epoch(*arguments)
    return trained


def refusal(action, *arguments, **options):
    with pytest.raises(TrackerError) as caught:
        action(*arguments, **options)
    assert "\n" not in str(caught.value)
    return str(caught.value)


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
        ({"algorithm": "glove"}, "cbow or skipgram"),
        ({"dim": 0}, "dim"),
        ({"epochs": 1.5}, "epochs"),
        ({"seed": -1}, "seed"),
        ({"sample": float("nan")}, "sample"),
        ({"buckets": 1000}, "without subwords"),
        ({"subwords": True, "min_n": 7}, "max_n"),
        ({"subwords": True, "dim": 4000}, "8 GiB"),
    ],
)
def test_bad_settings(options, cause):
    assert cause in refusal(Training, **options)


SAVED = {
    "utf-8": DATA,
    "bom": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.encode("utf-16"),
    "utf-16-be": ("\ufeff" + TEXT).encode("utf-16-be"),
    "windows": TEXT.replace("\n", "\r\n").encode("cp1251"),
    "koi8": TEXT.encode("koi8-r"),
    "dos": TEXT.encode("cp866"),
    "old mac": TEXT.replace("\n", "\r"),
    "wrapped": TEXT.replace(" читал", "\r\n  читал"),
    "typeset": TEXT.replace("Мама", "Ма\u0301\u00adма").replace("-", "\u2011").replace(" ", "\xa0"),
    "latin stress": TEXT.replace("рамы", "рáмы"),
    "decomposed": TEXT.replace("й", "и\u0306").replace("ё", "е\u0308"),
    "ascii first": b"-----\n" * 50_000 + TEXT.encode("cp1251"),
    "gz": gzip.compress(DATA),
    "bz2": bz2.compress(DATA),
    "tar.xz": lzma.compress(tarred({"./a/b.txt": DATA, "./a/._b.txt": b"\0\5\x98\xff"})),
    "zip": zipped({"a/": b"", "a/b.gz": gzip.compress(DATA), "__MACOSX/b": b"\0\x98"}),
    "zip in tar": gzip.compress(tarred({"a.zip": zipped({"b.txt": DATA})})),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_gives_the_same_corpus(tmp_path, form):
    result = prepared(tmp_path, SAVED[form], lemmas=True)
    assert result.file.read_text("utf-8") == LEMMAS
    assert (result.sentences, result.tokens) == (3, 16)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Дал 1 000 000 рублей и 3,5 копейки", "дал <num> рублей и <num> копейки\n"),
        ("В 1990-х 25-летний лётчик вёл Ту-154", "в <num> летний лётчик вёл ту <num>\n"),
        ("Он сказал: c'est à vous, café — и--ушёл", "он сказал и ушёл\n"),
        ("Хлѣбъ\u2009и\0соль \\u0430\\ 😀 ещё\\", "хлѣбъ и соль <num> ещё\n"),
        ("мама мыла\nпапа спал", "мама мыла\nпапа спал\n"),
        ("Глава первая\nОн спал", "глава первая\nон спал\n"),
        ("да " + "ы" * 100 + " нет", "да нет\n"),
    ],
)
def test_tokens(tmp_path, text, expected):
    assert prepared(tmp_path, text).file.read_text("utf-8") == expected


def test_sentences_are_razdels():
    parts = 'Он|дом|Иван|тов.|т. е.|г.|А.|спал.|руб.|ушёл!|да?|и…|«Да»|—|(нет.)|"Ох!"|;|--|...'
    chance, tokeniser = random.Random(0), tokens.Tokeniser(False)
    for _ in range(200):
        line = " ".join(chance.choices(parts.split("|"), k=12))
        expected = [re.findall(r"\w+", sentence.text.lower()) for sentence in sentenize(line)]
        assert list(tokeniser.sentences(line)) == list(filter(None, expected))


def test_lemmas_are_pymorphys():
    words = ["стали", "все", "всё", "ежами", "шёл", "ёсли", "бутявками", "по-нашему", "люди"]
    words += ["гляньте-ка", "людьми-пауками", "псевдокошками", "ыыы"]
    words += "абвгдеёжзийклмнопрстуфхцчшщъыьэюя"
    (found,) = tokens.Tokeniser(True).sentences(" ".join(words))
    assert found == [parses[0].normal_form for parses in map(MorphAnalyzer().parse, words)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1251"])
@pytest.mark.parametrize("line_end", ["\r\n", " "])
def test_blocks_leave_no_seams(tmp_path, monkeypatch, encoding, line_end):
    monkeypatch.setattr(texts, "BLOCK_BYTES", 250)
    monkeypatch.setattr(tokens, "PASSAGE", 150)
    result = prepared(tmp_path, (TEXT.replace("\n", line_end) * 40).encode(encoding), lemmas=True)
    assert result.file.read_text("utf-8") == LEMMAS * 40


def test_one_giant_line_is_never_held_whole(tmp_path):
    assert (
        max(map(len, tokens.Tokeniser(False).passages(["слово " * 10_000] * 20)))
        <= 2 * tokens.PASSAGE
    )
    assert (
        max(map(len, tokens.Tokeniser(False).passages(["ы" * 60_000] * 20))) <= 2 * tokens.PASSAGE
    )
    lines = prepared(tmp_path, "слово " * 60_000).file.read_text("utf-8").splitlines()
    assert " ".join(lines) == " ".join(["слово"] * 60_000)
    assert max(len(line.split()) for line in lines) == tokens.LONGEST_SENTENCE


def test_the_cache_is_bounded(monkeypatch):
    monkeypatch.setattr(tokens, "MOST_CACHED", 3)
    tokeniser = tokens.Tokeniser(True)
    (found,) = tokeniser.sentences("коты спят и видят сны коты")
    assert found == ["кот", "спать", "и", "видеть", "сон", "кот"]
    assert tokeniser.token.cache_info().currsize == 3


def test_a_named_encoding_is_used_and_makes_another_corpus(tmp_path):
    (path := tmp_path / "corpus").write_bytes(TEXT.encode("mac-cyrillic"))
    digest = corpus_digest(path, "mac-cyrillic")
    assert corpus_digest(path) != digest == corpus_digest(path, "MacCyrillic")
    result = prepare(
        path, digest, Training(), tmp_path / "saved", tmp_path, ComputeContext(), "maccyrillic"
    )
    assert result.file.read_text("utf-8") == LEMMAS


def test_a_folder_is_read_in_order_and_known_by_content(tmp_path):
    folder = tmp_path / "corpus"
    (folder / "б").mkdir(parents=True)
    (folder / "б" / "два.txt").write_bytes("второй файл".encode("cp1251"))
    (folder / "а.gz").write_bytes(gzip.compress("Первый файл".encode()))
    digest = corpus_digest(folder)
    (folder / ".DS_Store").write_bytes(b"\0\x98")
    assert prepared(tmp_path, None).file.read_text("utf-8") == "первый файл\nвторой файл\n"
    moved = folder.rename(tmp_path / "moved")
    assert corpus_digest(moved) == digest
    (moved / "в.txt").write_text("ещё", "utf-8")
    assert corpus_digest(moved) != digest


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b" \n\n", "is empty"),
        ("\n".encode("utf-8-sig"), "is empty"),
        (zipped({}), "is empty"),
        (gzip.compress(b""), "is empty"),
        (
            b"Only English, 123.",
            "mostly not in Russian, but in another language: give --language other",
        ),
        (
            "Voilà un café à Paris.".encode(),
            "mostly not in Russian, but in another language: give --language other",
        ),
        (zipped({"cover.png": b"\x89PNG\0\x98" * 9}), "corpus/cover.png is not text"),
        (DATA * 3000 + b"\xff" + DATA, "not text in UTF-8"),
        (gzip.compress(DATA)[:-20], "Cannot read"),
        (zipped({"a.txt": DATA})[:-30], "Cannot read"),
        (tarred({"a.txt": DATA * 20})[:1500], "Cannot read"),
        (tarred({"a.txt": DATA, "b.txt": DATA})[:1200], "Cannot read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_corpora(tmp_path, data, cause):
    message = refusal(prepared, tmp_path, data)
    assert cause in message
    assert str(tmp_path / "corpus") in message
    assert not list(tmp_path.glob("s*/*"))


def test_missing_corpus_and_empty_folder(tmp_path):
    assert "does not exist" in refusal(corpus_digest, tmp_path / "none")
    assert "is empty" in refusal(corpus_digest, tmp_path)


def test_the_check_stops_at_the_first_russian_text(tmp_path):
    (tmp_path / "a.txt").write_bytes(DATA)
    (tmp_path / "b.gz").write_bytes(gzip.compress(DATA)[:-20])
    check_corpus(tmp_path, Training())
    (tmp_path / "a.txt").write_bytes(b"English")
    assert "b.gz" in refusal(check_corpus, tmp_path, Training())


def test_a_prepared_corpus_is_reused(tmp_path):
    first = prepared(tmp_path, TEXT)
    assert prepared(tmp_path, TEXT, lemmas=True).file != first.file
    path = tmp_path / "corpus"
    digest = corpus_digest(path)
    path.unlink()
    assert (
        prepare(
            path, digest, Training(lemmas=False), tmp_path / "saved", tmp_path, ComputeContext()
        )
        == first
    )


def test_a_corpus_that_changes_is_refused(tmp_path):
    path = tmp_path / "corpus"
    meddling = ComputeContext(report=lambda share: path.write_bytes(DATA * 2))
    assert "has changed" in refusal(prepared, tmp_path, TEXT, context=meddling)
    assert "has changed" in refusal(
        prepare, path, "0", Training(), tmp_path, tmp_path, ComputeContext()
    )
    assert not list(tmp_path.glob("s*/*"))


def test_two_may_prepare_at_once(tmp_path):
    (tmp_path / "corpus").write_bytes(DATA)
    both = Barrier(2, timeout=30)
    context = ComputeContext(report=lambda share: both.wait())
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: prepared(tmp_path, None, True, context), range(2))
    assert first == second
    assert [file.read_text("utf-8") for file in tmp_path.glob("s*/*")] == [LEMMAS]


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
    tmp_path, window, words_after, inputs_separate, outputs_separate
):
    text = prepared(tmp_path, marked_text(words_after))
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
    command = ["run", "train", "tiny", "--corpus", "books.gz"]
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
