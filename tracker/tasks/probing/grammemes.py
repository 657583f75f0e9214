"""Label sets from the OpenCorpora dictionary, and its flags for a user's own."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from tracker.tasks.probing.labels import LabelledWord, LabelSet
from tracker.text.dictionary import PROPER
from tracker.text.keys import Word
from tracker.text.paradigms import DictionaryReading, lemmas, readings
from tracker.text.tags import fits


class Grammeme(NamedTuple):
    """A category that is fixed for a lemma, in OpenCorpora's terms."""

    pos: str
    labels: dict[str, str]
    varies: str = ""  # the mark of a word that is used with other labels too


GRAMMEMES = {
    "animacy": Grammeme("NOUN", {"anim": "animate", "inan": "inanimate"}, "Inmx"),
    "transitivity": Grammeme("INFN", {"tran": "transitive", "intr": "intransitive"}),
    "gender": Grammeme(
        "NOUN",
        {"masc": "masculine", "femn": "feminine", "neut": "neuter", "ms-f": "common"},
        "Ms-f",
    ),
    "aspect": Grammeme("INFN", {"perf": "perfective", "impf": "imperfective"}),
}
VERBAL = frozenset({"INFN", "VERB", "PRTF", "GRND"})
REFLEXIVE_INFINITIVE = ("ться", "тись", "чься")


def dictionary_labels(names: Sequence[str]) -> dict[str, LabelSet]:
    """The named label sets, from one pass over the whole dictionary."""
    sets: dict[str, list[LabelledWord]] = {name: [] for name in names}
    for lemma in lemmas():
        found = readings(lemma)
        for name, words in sets.items():
            pos, labels, varies = GRAMMEMES[name]
            own = [entry for entry in found if entry.is_lemma and pos in entry.grammemes]
            values = [labels[tag] for tag in labels if any(tag in e.grammemes for e in own)]
            if values:
                is_fixed = len(values) == 1 and not any(varies in e.grammemes for e in own)
                label = values[0] if is_fixed else None
                word = _headword(own)
                words.append(LabelledWord(word, label, *_flags(word, found)))
    return {name: LabelSet(tuple(words), of_lemmas=True) for name, words in sets.items()}


def describe(labels: LabelSet) -> LabelSet:
    """The set with each word flagged by what the dictionary knows of it."""
    flags = {word: _flags(word, readings(word.text)) for word in {e.word for e in labels.words}}
    flagged = (LabelledWord._make((*e[:2], *flags[e.word], *e[5:])) for e in labels.words)
    return replace(labels, words=tuple(flagged))


def _headword(entries: Sequence[DictionaryReading]) -> Word:
    """The word that stands for entries with one key. It has ё only if they all do."""
    text = min(entry.lemma for entry in entries)
    if "INFN" in entries[0].grammemes:
        return Word(text, "VERB")
    return Word(text, "PROPN" if all(entry.grammemes & PROPER for entry in entries) else "NOUN")


def _flags(word: Word, found: Sequence[DictionaryReading]) -> tuple[bool, bool, bool]:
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
    return is_homonym, is_proper, is_reflexive
