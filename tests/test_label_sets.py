"""Label sets from the dictionary, and its flags on a user's words."""

from sqlalchemy import update

from tracker import Tracker
from tracker.storage.datasets import load_dataset, ready_dataset, set_up
from tracker.storage.tables import Dataset
from tracker.tasks.probing import grammemes
from tracker.tasks.probing.labels import LabelledWord, LabelSet
from tracker.text.keys import Word, key
from tracker.text.paradigms import lemmas


def test_the_dictionary_gives_labels_conflicts_and_flags(monkeypatch):
    some = "барак везти ель ёж изменить казнить мальчик москва мыться ножницы печь сирота быстро"
    keys = sorted(some.replace("ё", "е").split())
    monkeypatch.setattr(grammemes, "lemmas", lambda: keys)
    sets = grammemes.dictionary_labels(list(grammemes.GRAMMEMES))
    found = {name: {w.word.text: w for w in labels.words} for name, labels in sets.items()}
    labels = {name: {text: w.label for text, w in found[name].items()} for name in found}
    assert labels["transitivity"] == {
        "везти": None,
        "изменить": None,
        "казнить": "transitive",
        "мыться": "intransitive",
        "печь": "transitive",
    }
    assert labels["aspect"]["казнить"] is None
    assert labels["aspect"]["изменить"] == "perfective"
    assert [labels["animacy"][w] for w in ("барак", "мальчик", "ножницы")] == [
        None,
        "animate",
        "inanimate",
    ]
    assert (labels["gender"]["сирота"], labels["gender"]["ель"]) == ("common", "feminine")
    assert "ножницы" not in labels["gender"]
    assert found["animacy"]["москва"][:5] == (("москва", "PROPN"), "inanimate", False, True, False)
    assert found["animacy"]["печь"][:5] == (("печь", "NOUN"), "inanimate", True, False, False)
    assert found["aspect"]["мыться"][:5] == (("мыться", "VERB"), "imperfective", False, False, True)


def test_all_lemmas_are_listed_once_by_key():
    keys = lemmas()
    assert len(keys) == len(set(keys)) > 150_000
    assert {"елка", "читать"} <= set(keys)
    assert not {"ёлка", "читала"} & set(keys)


def test_a_users_words_are_flagged():
    words = [Word("ёлка"), Word("гусь"), Word("мылась"), Word("гуглиться"), Word("ыыы", "PROPN")]
    words = sorted([*words, Word("стекло")], key=lambda word: key(word.text))
    described = grammemes.describe(LabelSet(tuple(LabelledWord(word, "x") for word in words)))
    assert [(w.word.text, *w[2:5]) for w in described.words if w.word.text != "гусь"] == [
        ("гуглиться", False, False, True),
        ("ёлка", False, False, False),
        ("мылась", False, False, True),
        ("стекло", True, False, False),
        ("ыыы", False, True, False),
    ]
    assert not described.words[1].is_reflexive


def test_words_marked_as_varying_are_in_conflict(monkeypatch):
    monkeypatch.setattr(grammemes, "lemmas", lambda: ["кофе", "кукла", "робот"])
    sets = grammemes.dictionary_labels(["animacy", "gender"])
    assert [entry.label for entry in sets["animacy"].words] == ["inanimate", None, None]
    assert [entry.label for entry in sets["gender"].words] == [None, "feminine", "masculine"]


def test_an_outdated_built_in_set_gets_a_new_revision_and_keeps_the_old(cli, monkeypatch):
    set_up(workspace := Tracker().workspace)
    monkeypatch.setattr(grammemes, "lemmas", lambda: ["кот"])
    ready_dataset(workspace, "animacy")
    monkeypatch.setattr(grammemes, "lemmas", lambda: ["кот", "кукла"])
    assert ready_dataset(workspace, "animacy").revision == 1
    with workspace.db.write() as connection:
        outdated = update(Dataset).values(origin="OpenCorpora dictionary, release 0.1")
        connection.execute(outdated.filter_by(name="animacy"))
    assert ready_dataset(workspace, "animacy").revision == 2
    assert load_dataset(workspace, "animacy", 1).of_lemmas


def test_a_lemma_with_an_apostrophe_stays_in_the_built_in_sets(monkeypatch):
    """One word fewer would move every later word to another fold."""
    monkeypatch.setattr(grammemes, "lemmas", lambda: ["кот-д'ивуар"])
    (entry,) = grammemes.dictionary_labels(["animacy"])["animacy"].words
    assert (entry.word.text, entry.label) == ("кот-д’ивуар", "inanimate")
