"""How a dataset's word finds its entries, and what is said when none does."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from model_files import VECTORS, stored, word2vec_text

from tracker import Tracker
from tracker.text import keys
from tracker.text.keys import Word
from tracker.text.paradigms import readings
from tracker.vectors.source import Source
from tracker.vectors.store import open_model, write_model
from tracker.vectors.subwords import Ngrams

LEMMAS = ["кошка", "собака", "город", "читать", "новый"]


@pytest.mark.parametrize(
    ("entries", "word", "matches"),
    [
        ("Москва москва МОСКВА", Word("мОсква"), "Москва москва МОСКВА"),
        ("все всё", Word("всё"), "всё все"),
        ("всё все", Word("ВСЕ"), "все всё"),
        ("об’єкт обʼєкт об'єкт", Word("об'єкт"), "об'єкт об’єкт обʼєкт"),
        ("don't cat", Word("don’t"), "don't"),
        ("еж кот", Word("ёж"), "еж"),
        ("за́мок кот", Word("замо́к"), "за́мок"),
        ("мои мой", Word("мои\u0306"), "мой"),
        ("кот кошка", Word("кота"), ""),
        ("печь_VERB печь_NOUN", Word("печь"), "печь_VERB печь_NOUN"),
        ("печь_VERB печь_NOUN", Word("печь", "NOUN"), "печь_NOUN печь_VERB"),
        ("печь_V печь_S", Word("печь", "NOUN"), "печь_S печь_V"),
        ("орел_ADJ Орел_PROPN орел_NOUN", Word("орел", "S"), "Орел_PROPN орел_NOUN орел_ADJ"),
        ("печь_VERB кот_NOUN", Word("печь", "NOUN"), "печь_VERB"),
        ("всё_ADV все_PRON", Word("всё", "PRON"), "все_PRON всё_ADV"),
        ("печь кот", Word("печь", "NOUN"), "печь"),
        ("Нью::Йорк_PROPN кот_NOUN", Word("нью йорк"), "Нью::Йорк_PROPN"),
        ("new_york_PROPN cat_NOUN", Word("new_york"), "new_york_PROPN"),
        ("new_york new vitamin_A", Word("new_york"), "new_york"),
        ("new_york new vitamin_A", Word("vitamin"), ""),
        ("new_york new vitamin_A", Word("vitamin_a"), "vitamin_A"),
        ("</s> кот_NOUN", Word("кот"), "кот_NOUN"),
        ("</s> <UNK> кот", Word("<unk>"), ""),
        ("<pad>_X кот_NOUN", Word("<pad>"), ""),
        ("plumless buckeroo", Word("buckeroo"), "buckeroo"),  # the two share a CRC-32
    ],
)
def test_a_word_matches_the_entries_with_its_key_best_first(tmp_path, entries, word, matches):
    vocabulary = stored(tmp_path / "m", entries.split()).vocabulary
    assert [vocabulary.entry(row) for row in vocabulary.matches([word])[0]] == matches.split()


@pytest.mark.parametrize("written", ["об'єкт", "об’єкт", "обʼєкт"])
def test_a_model_indexed_with_apostrophes_apart_still_matches(tmp_path, monkeypatch, written):
    with monkeypatch.context() as released:
        released.setattr(keys, "KEY_FOLDS", [("ё", "е")])
        vocabulary = stored(tmp_path / "m", ["кіт", "об’єкт"]).vocabulary
    assert vocabulary.matches([Word(written)]) == [[1]]


def test_only_runs_on_words_with_apostrophes_differ_in_spec_from_the_first_release(cli):
    words = ["об’єкт", "об’єкти", "кіт", "коти", "дім", "доми"]
    pairs = pd.DataFrame({"source": ["об'єкт", "кіт", "дім"], "target": words[1::2]})
    (lab := Tracker()).add_model((words, np.random.default_rng(0).normal(size=(6, 4))), "m")
    for name, rows in {"with": pairs, "without": pairs[1:]}.items():
        lab.import_dataset("analogies", rows, name)
        assert lab.run_analogies(["m"], ["only-b"], [name]).coverage[0] == 1
    lab.import_dataset(
        "similarity", pairs.set_axis(["a", "b"], axis=1).assign(score=[1, 2, 3]), "s"
    )
    lab.run_similarity(["m"], ["s"])
    specs = [json.loads(run["spec"]) for run in cli.sql("select spec from runs order by id")]
    assert [spec["matching"] for spec in specs] == ["any apostrophe", "", "any apostrophe"]


def test_counts_outrank_row_order_and_a_zero_vector_never_matches(tmp_path):
    entries, counts = ["Кот", "кот", "КОТ"], np.array([1, 5, 9])
    vocabulary = stored(tmp_path / "m", entries, [[1], [2], [0]], counts=counts).vocabulary
    assert vocabulary.matches([Word("кот")]) == [[1, 0]]
    assert vocabulary.ranks.tolist() == [3, 2, 1]


@pytest.mark.parametrize("spell", [str, str.capitalize, str.upper, "{}_NOUN".format, "{}_S".format])
def test_plain_tagged_and_cased_models_give_the_same_vectors(tmp_path, spell):
    words = [Word(word, "NOUN") for word in LEMMAS]
    model = stored(tmp_path / "m", list(map(spell, LEMMAS)))
    assert np.array_equal(model.embed(words).vectors, model.vectors)


def test_plain_tagged_and_cased_models_give_the_same_predictions(cli):
    words = ["кот", "кошка", "лев", "львица", "ёж", "ежиха", "дом", "стол", "лес", "нос"]
    (cli.folder / "pairs.csv").write_text("source,target\nкот,кошка\nлев,львица\nеж,ежиха\n")
    cli("data", "import", "analogies", "pairs.csv", "--name", "pairs")
    spellings = {"plain": str, "tagged": "{}_NOUN".format, "cased": str.capitalize}
    for name, spell in spellings.items():
        (cli.folder / name).write_bytes(word2vec_text(list(map(spell, words)), VECTORS))
        cli("models", "add", name, "--name", name)
    models = [f"--model={name}" for name in spellings]
    cli("run", "analogies", *models, "--suite", "pairs", "--method", "3cosadd")
    query = "select a, b, predicted, score, outcome from analogy_predictions where model = '{}'"
    plain, tagged, cased = (cli.sql(query.format(name) + " order by a, b") for name in spellings)
    assert plain == tagged == cased
    assert sum(row["outcome"] != "oov" for row in plain) == 6


def misread(words, written, read):
    return [word.encode(written).decode(read, "ignore") for word in words]


@pytest.mark.parametrize(
    ("entries", "words", "cause"),
    [
        (["the", "cat"], LEMMAS, "they are Cyrillic and its own words ('the', 'cat') are Latin"),
        (LEMMAS, ["cat", "dog"], "they are Latin"),
        (misread(LEMMAS, "utf-8", "cp1251"), LEMMAS, "wrong encoding: convert it"),
        (misread(LEMMAS, "utf-8", "cp1252"), LEMMAS, "wrong encoding: convert it"),
        (misread(LEMMAS, "cp1251", "cp1252"), LEMMAS, "wrong encoding: convert it"),
        (LEMMAS, misread(LEMMAS, "utf-8", "cp1251"), "import the dataset again"),
        ([f"{word}_NN" for word in LEMMAS], LEMMAS, "tags that were not recognised"),
        ([f"{word}/noun" for word in LEMMAS], LEMMAS, "tags that were not recognised"),
        (LEMMAS, [f"{word}_nn" for word in LEMMAS], "these words seem to carry tags"),
        (LEMMAS, ["кошки", "читал", "новее"], "lemmas ('кошка', 'читать', 'новый')"),
        (LEMMAS, ["слон", "жираф"], "only 5 words"),
        ([f"слово{i}" for i in range(1000)], ["слон"], "no subwords for unseen words"),
        (LEMMAS, LEMMAS[:2], "knows all 2 words"),
    ],
)
def test_the_likely_cause_of_unknown_words_is_named(tmp_path, entries, words, cause):
    assert cause in stored(tmp_path / "m", entries).why_unknown([Word(word) for word in words])


def test_a_subword_model_is_not_said_to_lack_subwords(tmp_path):
    model = stored(tmp_path / "m", LEMMAS, ngrams=Ngrams(3, 6), buckets=[np.ones((5, 6))])
    clause = model.why_unknown([Word("слон"), Word("кошка")])
    assert clause.startswith("it lacks 1 of 2 words, such as 'слон'")
    assert "subwords" not in clause


def test_a_stored_model_is_pickled_as_its_folder(tmp_path):
    vectors = np.random.default_rng(0).random((2, 5000), np.float32)
    write_model(Source([(["кот", "пёс"], vectors)]), tmp_path / "model")
    pickled = pickle.dumps(open_model(tmp_path / "model"))
    assert len(pickled) < 1000
    assert np.array_equal(pickle.loads(pickled).embed([Word("пес")]).vectors, vectors[1:])


def test_the_dictionary_names_the_paradigm_of_a_word():
    """This reaches inside pymorphy3, and so guards the bound on its version."""
    nouns = {(r.lemma, r.paradigm) for r in readings("стали") if "NOUN" in r.grammemes}
    assert nouns == {(r.lemma, r.paradigm) for r in readings("сталь") if r.is_lemma}
    assert {r.lemma for r in readings("стали")} == {"сталь", "стать"}
    assert not any(r.is_lemma for r in readings("стали"))
    assert not readings("бутявка")
