"""Corpus preparation: reading, sentences, tokens, lemmas and the cache."""

import bz2
import gzip
import lzma
import random
import re
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from corpora import DATA, LEMMAS, TEXT, prepared, refusal
from model_files import tarred, zipped
from pymorphy3 import MorphAnalyzer
from razdel import sentenize

from tracker.compute import ComputeContext
from tracker.vectors.training import texts, tokens
from tracker.vectors.training.corpus import check_corpus, corpus_digest, prepare
from tracker.vectors.training.settings import Training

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
