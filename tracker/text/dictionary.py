"""The OpenCorpora dictionary, through pymorphy3."""

from functools import cache, lru_cache
from typing import Any

from pymorphy3 import MorphAnalyzer
from pymorphy3.lang.ru import DEFAULT_UNITS

from tracker.text.keys import key


@cache
def analyzer() -> Any:
    """The one analyser of this process. Its parses are plain tuples."""
    # The groups left out only tag numbers, punctuation and Latin words, which are their own lemmas.
    return MorphAnalyzer(units=[DEFAULT_UNITS[0], *DEFAULT_UNITS[4:]], result_type=None)


def look_up(word: str) -> list[tuple[str, str, int, int]]:
    """The spelling, lemma, paradigm and form of each entry for a lower-case word; е may be ё."""
    morph = analyzer()
    return [
        (spelt, morph.dictionary.build_normal_form(paradigm, form, spelt), paradigm, form)
        for spelt, parses in morph.dictionary.words.similar_items(word, morph.char_substitutes)
        for paradigm, form in parses
    ]


def lemma(word: str) -> str:
    """The likeliest lemma of a lower-case word, guessed if the dictionary lacks the word."""
    lemmas = {entry[1] for entry in look_up(word)}
    # Building and ranking the parses is most of the work, and matters only if they differ.
    return lemmas.pop() if len(lemmas) == 1 else str(analyzer().parse(word)[0][2])


@lru_cache(100_000)  # runs on one model predict much the same words
def lemma_keys(word: str) -> frozenset[str]:
    """The keys of all lemmas that the dictionary gives a word, or else the word's own key."""
    word = key(word)
    return frozenset([entry[1].replace("ё", "е") for entry in look_up(word)] or [word])
