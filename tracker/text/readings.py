"""What the OpenCorpora dictionary says of a written word. Nothing here is guessed."""

from functools import cache
from typing import NamedTuple

from tracker.text.dictionary import analyzer, look_up
from tracker.text.keys import key


class Reading(NamedTuple):
    """One way to read a word. A lemma and a paradigm together name a dictionary entry."""

    lemma: str
    paradigm: int
    grammemes: frozenset[str]  # OpenCorpora's: NOUN, anim, Geox
    is_lemma: bool


def readings(word: str) -> list[Reading]:
    """Every reading of every spelling with this word's key."""
    found = []
    for spelt, lemma, paradigm, form in look_up(key(word)):
        grammemes = _grammemes(paradigm, form)
        # A verb of both aspects, such as казнить, has its second infinitive in mid-paradigm.
        is_lemma = form == 0 or ("INFN" in grammemes and lemma == spelt)
        found.append(Reading(lemma, paradigm, grammemes, is_lemma))
    return found


def lemmas() -> list[str]:
    """The key of every lemma in the dictionary, in order."""
    forms = analyzer().dictionary.words.iteritems()
    return sorted({key(spelt) for spelt, (_, form) in forms if form == 0})


@cache
def _grammemes(paradigm: int, form: int) -> frozenset[str]:
    return frozenset(analyzer().dictionary.build_tag_info(paradigm, form).grammemes)
