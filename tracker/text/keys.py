"""How a written word is reduced to what decides a match."""

from typing import NamedTuple
from unicodedata import normalize

# Acute and grave stress marks, and the two Cyrillic vowels that NFC fuses with a grave.
_STRESSED = (("\u0301", ""), ("\u0300", ""), ("ѐ", "е"), ("ѝ", "и"))


class Word(NamedTuple):
    """A dataset's word: its `spelling`, and its part of speech if the dataset gives one."""

    text: str
    pos: str | None = None


def spelling(text: str) -> str:
    """An untagged word as it is shown: NFC, lower case, no stress marks, plain spaces for `::`."""
    text = normalize("NFC", text.lower())
    for stressed, plain in _STRESSED:
        text = text.replace(stressed, plain)
    return normalize("NFC", text).replace("::", " ").replace("\xa0", " ")


def key(text: str) -> str:
    """The spelling with ё as е. Two untagged words are the same word when their keys are."""
    return spelling(text).replace("ё", "е")
