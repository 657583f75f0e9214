"""Label sets from the OpenCorpora dictionary, and its flags for a user's own."""

from collections.abc import Sequence
from typing import NamedTuple

from tracker.tasks.probing.labels import LabelledWord, LabelSet
from tracker.text.keys import Word, key
from tracker.text.readings import DictionaryReading, lemmas, readings
from tracker.text.tags import fits


class Grammeme(NamedTuple):
    """A category that is fixed for a lemma, in OpenCorpora's terms."""

    pos: str
    labels: dict[str, str]


GRAMMEMES = {
    "animacy": Grammeme("NOUN", {"anim": "animate", "inan": "inanimate"}),
    "transitivity": Grammeme("INFN", {"tran": "transitive", "intr": "intransitive"}),
    "gender": Grammeme(
        "NOUN", {"masc": "masculine", "femn": "feminine", "neut": "neuter", "ms-f": "common"}
    ),
    "aspect": Grammeme("INFN", {"perf": "perfective", "impf": "imperfective"}),
}
PROPER = frozenset({"Name", "Surn", "Patr", "Geox", "Orgn", "Trad"})
VERBAL = frozenset({"INFN", "VERB", "PRTF", "GRND"})
REFLEXIVE_INFINITIVE = ("ться", "тись", "чься")


def dictionary_labels(names: Sequence[str]) -> dict[str, LabelSet]:
    """The named label sets, from one pass over the whole dictionary."""
    sets: dict[str, list[LabelledWord]] = {name: [] for name in names}
    for lemma in lemmas():
        found = readings(lemma)
        for name, words in sets.items():
            pos, labels = GRAMMEMES[name]
            own = [entry for entry in found if entry.is_lemma and pos in entry.grammemes]
            values = [labels[tag] for tag in labels if any(tag in e.grammemes for e in own)]
            if values:
                label = values[0] if len(values) == 1 else None
                words.append(_flagged(_headword(own), label, found))
    return {name: LabelSet(tuple(words)) for name, words in sets.items()}


def describe(words: Sequence[tuple[Word, str | None]]) -> LabelSet:
    """A label set of words with distinct keys, each flagged by what the dictionary knows of it."""
    in_order = sorted(words, key=lambda pair: key(pair[0].text))
    return LabelSet(tuple(_flagged(word, label, readings(word.text)) for word, label in in_order))


def _headword(entries: Sequence[DictionaryReading]) -> Word:
    """The word that stands for entries with one key. It has ё only if they all do."""
    text = min(entry.lemma for entry in entries)
    if "INFN" in entries[0].grammemes:
        return Word(text, "VERB")
    return Word(text, "PROPN" if all(entry.grammemes & PROPER for entry in entries) else "NOUN")


def _flagged(word: Word, label: str | None, found: Sequence[DictionaryReading]) -> LabelledWord:
    is_homonym = len({(entry.lemma, entry.paradigm) for entry in found}) > 1
    # Роза is a name, but the noun собак is no more one for being a form of some surname.
    own = [entry for entry in found if entry.is_lemma] or found
    is_verb = fits(word.pos, "VERB") or (
        word.pos is None and any(entry.grammemes & VERBAL for entry in own)
    )
    is_proper = word.pos == "PROPN" or (
        not is_verb and any(entry.grammemes & PROPER for entry in own)
    )
    is_reflexive = word.text.endswith(("ся", "сь") if is_verb else REFLEXIVE_INFINITIVE)
    return LabelledWord(word, label, is_homonym, is_proper, is_reflexive)
