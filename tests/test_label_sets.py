"""Label sets from the dictionary, and its flags on a user's words."""

from tracker.tasks.probing import grammemes
from tracker.text.keys import Word
from tracker.text.readings import lemmas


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
    assert found["animacy"]["москва"] == (("москва", "PROPN"), "inanimate", False, True, False)
    assert found["animacy"]["печь"] == (("печь", "NOUN"), "inanimate", True, False, False)
    assert found["aspect"]["мыться"] == (("мыться", "VERB"), "imperfective", False, False, True)


def test_all_lemmas_are_listed_once_by_key():
    keys = lemmas()
    assert len(keys) == len(set(keys)) > 150_000
    assert {"елка", "читать"} <= set(keys)
    assert not {"ёлка", "читала"} & set(keys)


def test_a_users_words_are_sorted_and_flagged():
    words = [Word("ёлка"), Word("гусь"), Word("мылась"), Word("гуглиться"), Word("ыыы", "PROPN")]
    described = grammemes.describe([(word, "x") for word in [*words, Word("стекло")]])
    assert [(w.word.text, *w[2:]) for w in described.words if w.word.text != "гусь"] == [
        ("гуглиться", False, False, True),
        ("ёлка", False, False, False),
        ("мылась", False, False, True),
        ("стекло", True, False, False),
        ("ыыы", False, True, False),
    ]
    assert not described.words[1].is_reflexive
