"""Ukrainian and other languages: training, and the outcomes that need a dictionary."""

import random
from itertools import permutations
from pathlib import Path

import pytest
from corpora import TEXT, prepared, refusal
from dataset_files import saved

from tracker.errors import TrackerError
from tracker.text import languages
from tracker.vectors.training.settings import Training

UKRAINIAN = "Після дощу діти читали про об’єкти в\nмісті. Його книги лежать on the table з 1990-х!"
ENGLISH = "The cats don’t sleep in\ncafe\u0301 Noir. It was well-known by 1,066!\nहिन्दी भाषा"
TEXTS = {"ru": TEXT, "uk": UKRAINIAN, "other": ENGLISH}


@pytest.mark.parametrize(
    ("language", "lemmas", "expected"),
    [
        ("uk", True, "після дощ діти читати про об'єкт в місто\nйого книга лежати з <num>\n"),
        ("uk", False, "після дощу діти читали про об'єкти в місті\nйого книги лежать з <num>\n"),
        (
            "other",
            True,
            "the cats don't sleep in café noir\nit was well-known by <num>\nहिन्दी भाषा\n",
        ),
    ],
)
def test_tokens(tmp_path, language, lemmas, expected):
    corpus = prepared(tmp_path, TEXTS[language], lemmas, language=language)
    assert corpus.file.read_text("utf-8") == expected


def test_without_a_dictionary_lemmas_make_no_other_model():
    assert Training(language="other") == Training(language="other", lemmas=False)


@pytest.mark.parametrize(
    ("chosen", "actual"), [("ru", "uk"), ("ru", "other"), ("uk", "ru"), ("uk", "other")]
)
def test_a_corpus_in_another_language_is_refused(cli, chosen, actual):
    saved(cli.folder / "c.txt", TEXTS[actual])
    line = cli.error("run", "train", "m", "--corpus", "c.txt", "--language", chosen)
    assert line.endswith(f"give --language {actual}.")


@pytest.mark.parametrize(
    "text",
    [
        "Я ўжо бачыў гэты горад і раку",
        "Ђаци читају књиге",
        "Бала қалаға келді",
        "мъж жена брат сестра вълк вълчица",
    ],
)
def test_other_cyrillic_alphabets_are_told_from_both(text):
    assert languages.language_of(text.split()) == "other"


@pytest.mark.parametrize(
    "text", ["кот кошка лев львица", "объект съезд", "хлебъ и домъ", "кринж кринжово хайп смех"]
)
def test_russian_needs_no_letter_of_its_own(text):
    assert languages.language_of(text.split()) == "ru"


def test_the_russian_dictionary_does_not_judge_a_bulgarian_suite(cli):
    outcome, counts = score(cli, "мъж жена цар царица царици")
    assert outcome == "near_miss"
    assert "form_of_expected" not in counts


def test_the_most_of_a_corpus_decides_and_not_its_start(tmp_path):
    saved(tmp_path / "corpus/a.txt", TEXT * 2)
    saved(tmp_path / "corpus/b.txt", UKRAINIAN * 3)
    assert "--language uk" in refusal(prepared, tmp_path, None)
    assert prepared(tmp_path, None, language="uk").sentences > 6


@pytest.fixture
def no_extra(monkeypatch):
    monkeypatch.setattr(languages, "find_spec", lambda name: None)


def test_only_ukrainian_lemmas_need_the_extra(tmp_path, no_extra):
    assert prepared(tmp_path, UKRAINIAN, language="uk").sentences == 2
    with pytest.raises(TrackerError, match="`uk` extra, or use --no-lemmas"):
        prepared(tmp_path, UKRAINIAN, True, language="uk")


SECTIONS = {
    "family": ["king queen", "man woman", "boy girl", "uncle aunt"],
    "gram8-plural": ["cat cats", "dog dogs", "bird birds", "horse horses"],
}


def test_an_english_corpus_is_trained_and_scored_with_subtotals(cli):
    """Each word is seen with a word for its pair and a word for its side, so analogies hold."""
    chance, sentences, questions = random.Random(0), [], []
    for (name, pairs), sides in zip(SECTIONS.items(), ("his her", "one many"), strict=True):
        questions += [f": {name}", *map(" ".join, permutations(pairs, 2))]
        for words in map(str.split, pairs):
            for word, side in zip(words, sides.split(), strict=True):
                sentences += [f"{side.title()} {word}.", f"The {word} {words[0]}-like."] * 60
    chance.shuffle(sentences)
    saved(cli.folder / "c.txt", " ".join(sentences))
    saved(cli.folder / "questions-words.txt", "\n".join(questions))
    options = "--language other --algorithm skipgram --dim 20 --sample 0 --epochs 20 --threads 1"
    cli("run", "train", "english", "--corpus", "c.txt", *options.split())
    cli("data", "import", "analogies", "questions-words.txt", "--name", "google")
    run = ["run", "analogies", "--model", "english", "--suite", "google", "--method", "3cosadd"]
    rows = [line.split() for line in cli(*run).stdout.splitlines()]
    subtotals = {row[2]: float(row[3]) for row in rows if row[:2] == ["mean", "of"]}
    assert list(subtotals) == ["semantic", "syntactic"]
    assert min(subtotals.values()) > 0.7


def score(cli, words):
    """A run in which `a : a* :: b` is answered with the last word, not with b*."""
    vectors = ["1 0 0", "1 1 0", "0 0 1", "0 0.4 1", "0 0.8 1"]
    saved(cli.folder / "m.vec", "\n".join(map(" ".join, zip(words.split(), vectors, strict=True))))
    saved(cli.folder / "q.txt", ": c\n" + words.rpartition(" ")[0])
    cli("models", "add", "m.vec", "--name", "m")
    cli("data", "import", "analogies", "q.txt", "--name", "q")
    cli("run", "analogies", "--model", "m", "--suite", "q", "--method", "3cosadd")
    return cli.json("failures")[0]["outcome"], cli.json("failures", "--by", "outcome")[0]


def test_outcomes_that_were_not_checked_are_not_counted(cli):
    outcome, counts = score(cli, "man woman king queen queens")
    assert outcome == "near_miss"
    assert "form_of_expected" not in counts
    assert "were not checked" in " ".join(cli("failures").stdout.split())
    cli("report", "--output", "report.html")
    page = Path("report.html").read_text("utf-8")
    assert "were not checked" in page
    assert "form of expected" not in page


def test_ukrainian_forms_are_checked_once_the_extra_is_there(cli, monkeypatch):
    words = "пан пані лікар лікарка лікарки"
    with monkeypatch.context() as patch:
        patch.setattr(languages, "find_spec", lambda name: None)
        assert "form_of_expected" not in score(cli, words)[1]
    outcome, counts = score(cli, words)
    assert (outcome, counts["form_of_expected"]) == ("form_of_expected", 1)


def test_lemmas_are_pooled_in_the_models_language(cli):
    saved(cli.folder / "uk.vec", "після 1 0\nмісті 0 1\nмісто 0 1\n")
    saved(cli.folder / "en.vec", "cat 1 0\ncats 0 1\n")
    for name in ("uk", "en"):
        cli("models", "add", f"{name}.vec", "--name", name)
    cli("models", "derive", "pooled", "--from", "uk", "--pool-lemmas")
    cli("models", "export", "pooled", "out.txt")
    assert Path("out.txt").read_text("utf-8").split()[2::3] == ["після", "місто"]
    result = cli.attempt("models", "derive", "x", "--from", "en", "--pool-lemmas")
    assert result.status and "Russian or Ukrainian" in result.stderr
