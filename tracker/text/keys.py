"""How a written word is reduced to what decides a match."""

import re
from collections.abc import Iterable
from typing import NamedTuple
from unicodedata import normalize

# Acute and grave stress marks, and the two Cyrillic vowels that NFC fuses with a grave.
_STRESSED = (("\u0301", ""), ("\u0300", ""), ("ѐ", "е"), ("ѝ", "и"))
# Besides the plain one: as a word processor sets it, and as Ukrainian keyboards type it.
APOSTROPHES = "’‘ʼ"
# Characters that tell two spellings apart but not two words, each with the one that keys have.
KEY_FOLDS = (("ё", "е"), *((apostrophe, "'") for apostrophe in APOSTROPHES))
# Most words are their own key, which is quicker to see than to work out.
_is_plain = re.compile("[а-яa-z0-9-]*").fullmatch


class Word(NamedTuple):
    """A dataset's word: its `spelling`, and its part of speech if the dataset gives one."""

    text: str
    pos: str | None = None


def spelling(text: str) -> str:
    """An untagged word as it is shown: NFC, lower case, no stress marks, plain spaces for `::`."""
    if _is_plain(text):
        return text
    text = normalize("NFC", text.lower())
    for stressed, plain in _STRESSED:
        text = text.replace(stressed, plain)
    return normalize("NFC", text).replace("::", " ").replace("\xa0", " ")


def key(text: str) -> str:
    """The spelling with ё as е and plain apostrophes. Words with one key are the same word."""
    if _is_plain(text):
        return text
    text = spelling(text)
    for written, plain in KEY_FOLDS:
        text = text.replace(written, plain)
    return text


def matching_rule(words: Iterable[Word]) -> str:
    """What sets a run apart from one of version 0.1, where each apostrophe matched only itself."""
    return "any apostrophe" if any("'" in key(word.text) for word in words) else ""
