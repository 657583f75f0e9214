"""What the OpenCorpora dictionary says of a written word. Nothing here is guessed.

pymorphy3 has no documented way to name a word's paradigm, nor to list the lemmas without parsing
all five million forms. This module alone looks inside it, hence the bound on its version.
"""

from typing import NamedTuple

from tracker.text.dictionary import dictionary
from tracker.text.keys import key


class DictionaryReading(NamedTuple):
    """One way to read a word. A lemma and a paradigm together name a dictionary entry."""

    lemma: str
    paradigm: int
    grammemes: frozenset[str]  # OpenCorpora's: NOUN, anim, Geox
    is_lemma: bool


def readings(word: str) -> list[DictionaryReading]:
    """Every reading of every spelling with this word's key."""
    found = []
    for spelt, tag, lemma, _, [(_, _, paradigm, form)] in dictionary("ru").parse(key(word)):
        # A verb of both aspects, such as казнить, has its second infinitive in mid-paradigm.
        is_lemma = form == 0 or ("INFN" in tag.grammemes and lemma == spelt)
        found.append(DictionaryReading(lemma, paradigm, tag.grammemes, is_lemma))
    return found


def lemmas() -> list[str]:
    """The key of every lemma in the dictionary, in order."""
    forms = dictionary("ru").dictionary.words.iteritems()
    return sorted({key(spelt) for spelt, (_, form) in forms if form == 0})
