"""Lemmas from pymorphy3's dictionaries: OpenCorpora's for Russian, and one for Ukrainian."""

from functools import cache, lru_cache
from typing import Any

from pymorphy3 import MorphAnalyzer
from pymorphy3.units import DictionaryAnalyzer

from tracker.errors import TrackerError
from tracker.text.keys import key
from tracker.text.languages import INSTALL_UK, has_dictionary

# OpenCorpora's first names, surnames, patronymics, places, organisations and trade marks.
PROPER = frozenset({"Name", "Surn", "Patr", "Geox", "Orgn", "Trad"})


@cache
def analyzer() -> Any:
    """Parses a Russian word, the likeliest way first, and guesses where the dictionary lacks it."""
    return MorphAnalyzer()


@cache
def dictionary(language: str) -> Any:
    """Parses only the words that the dictionary lists, in no order. Its е also finds ё."""
    if not has_dictionary(language):
        raise TrackerError(f"Ukrainian lemmas need a dictionary: {INSTALL_UK}.")
    options: dict[str, Any] = {"units": [DictionaryAnalyzer()], "probability_estimator_cls": None}
    if language == "ru":  # it spells Кот-д’Ивуар with an apostrophe that no key has
        options["char_substitutes"] = {"е": "ё", "'": "’"}
    return MorphAnalyzer(lang=language, **options)


def lemma(word: str, language: str = "ru") -> str:
    """The likeliest lemma of a lower-case word.

    The Ukrainian dictionary has no frequencies, so a form of several lemmas stays as it is:
    its first parse would turn його (his) into йога (yoga).
    """
    if language == "ru":
        return str(analyzer().parse(word)[0].normal_form)
    lemmas = dictionary(language).normal_forms(key(word))
    return str(lemmas[0]) if len(lemmas) == 1 else word


@lru_cache(100_000)  # runs on one model predict much the same words
def lemma_keys(word: str, language: str | None = "ru") -> frozenset[str]:
    """The keys of all lemmas that a language's dictionary gives a word, or else its own key."""
    lemmas = dictionary(language).normal_forms(key(word)) if language else []
    return frozenset(map(key, lemmas or [word]))
