"""What is particular to a language: its letters, its words, and whether it has a dictionary."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec

LANGUAGES = {"ru": "Russian", "uk": "Ukrainian", "other": "another language"}
INSTALL_UK = "install tracker with its `uk` extra"

_LETTERS = r"[^\W\d_]"
_CYRILLIC = "[а-яѐ-ԯ]"
_TELLING_LETTERS = {
    "letters": _LETTERS + "{2}",
    "cyrillic": _CYRILLIC + "{2}",
    "ru": "[ыэёѣ]|ъ(?:[еюя]|$)",
    "bg": "ъ[бвгджзйклмнпрстфхцчшщ]",  # Bulgarian has no letter of its own, but this is a vowel
    "uk": "[іїєґ]",
    "other": "[ђѓѕј-ќўџҒ-ԯ]",  # of Belarusian, Serbian, Macedonian, Kazakh, Tatar...
}


@dataclass(frozen=True)
class Orthography:
    """How a language is written, as regular expressions."""

    lower: str  # the inside of a character class, as is `upper`
    upper: str
    token: str  # a number or a word, in lower-case text
    cyrillic: bool  # words in other scripts are foreign, and an accent only marks the stress


@cache
def orthography(language: str) -> Orthography:
    if language == "other":
        letters = rf"(?:{_LETTERS}[{_characters('Mn', 'Mc')}]*)+"  # `\w` lacks vowel signs
        token = rf"\d+|{letters}(?:[-']{letters})*"
        return Orthography(_characters("Ll"), _characters("Lu"), token, cyrillic=False)
    lower, joiner = ("а-яё", "-") if language == "ru" else ("а-яіїєґ", "[-']")
    # A number keeps its case ending, as in 1990-х.
    token = rf"\d+(?:-[а-я]{{1,3}}\b)?|{_LETTERS}+(?:{joiner}{_LETTERS}+)*"
    return Orthography(lower, lower.upper(), token, cyrillic=True)


def has_dictionary(language: str) -> bool:
    return language == "ru" or (language == "uk" and find_spec("pymorphy3_dicts_uk") is not None)


def language_of(words: Iterable[str]) -> str | None:
    """The language of most of these words, by their letters. None if they have no letters."""
    counts = Counter(map(str.lower, words))
    having = {
        name: sum(counts[word] for word in filter(re.compile(pattern).search, counts))
        for name, pattern in _TELLING_LETTERS.items()
    }
    if not having["letters"]:
        return None
    if 2 * having["cyrillic"] < having["letters"] or 10 * having["other"] > having["cyrillic"]:
        return "other"
    if having["bg"] > having["ru"] + having["uk"]:
        return "other"
    # Ukrainian uses its own letters two to three times as often as Russian does.
    return "uk" if having["uk"] > 2 * having["ru"] else "ru"


def _characters(*categories: str) -> str:
    characters = map(chr, range(0x10000))
    return "".join(each for each in characters if unicodedata.category(each) in categories)
