"""Lemmas from the OpenCorpora dictionary, through pymorphy3."""

from functools import cache, lru_cache
from typing import Any

from pymorphy3 import MorphAnalyzer
from pymorphy3.units import DictionaryAnalyzer

from tracker.text.keys import key


@cache
def analyzer() -> Any:
    """Parses a word, the likeliest way first, and guesses where the dictionary lacks it."""
    return MorphAnalyzer()


@cache
def dictionary() -> Any:
    """Parses only the words that the dictionary lists, in no order. Its е also finds ё."""
    return MorphAnalyzer(units=[DictionaryAnalyzer()], probability_estimator_cls=None)


def lemma(word: str) -> str:
    """The likeliest lemma of a lower-case word."""
    return str(analyzer().parse(word)[0].normal_form)


@lru_cache(100_000)  # runs on one model predict much the same words
def lemma_keys(word: str) -> frozenset[str]:
    """The keys of all lemmas that the dictionary gives a word, or else the word's own key."""
    lemmas = [form.replace("ё", "е") for form in dictionary().normal_forms(key(word))]
    return frozenset(lemmas or [key(word)])
