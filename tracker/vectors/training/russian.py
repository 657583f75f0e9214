"""All that preparing a corpus knows of Russian: its sentences, its words and their lemmas."""

import re
from collections.abc import Iterator

from razdel import sentenize

from tracker.text.dictionary import lemma

__all__ = ["BREAKS", "TOKEN", "has_words", "lemma", "sentences", "word"]

# A number with its case ending (1990-х), or letters with hyphens between them.
TOKEN = re.compile(r"\d+(?:-[а-я]{1,3}\b)?|[^\W\d_]+(?:-[^\W\d_]+)*")
# What is sure to end a sentence: a line that is not wrapped, and a stop after a long word.
BREAKS = (r"\n(?=[^\S\n]*[^\sа-яё])", r"[а-я]{5}[.!?](?= [А-ЯЁ])")
_CAPITAL = re.compile("[А-ЯЁ]")
_WRAP = re.compile(r"\n[^\S\n]*(?=[а-яё])")
_RUSSIAN_WORD = re.compile(r"\b[а-яё]{2,}\b", re.IGNORECASE)
_CYRILLIC = re.compile(r"[а-яѐ-ԯ][а-яѐ-ԯ-]*")
# Accented Latin letters often stand in for stressed Russian vowels.
_STRESSED = str.maketrans("áéóýàèò", "аеоуаео")


def has_words(text: str) -> bool:
    return bool(_RUSSIAN_WORD.search(text))


def sentences(text: str) -> Iterator[str]:
    """The sentences of a text, by razdel's rules.

    A line's end is a sentence's end, except where prose was wrapped: the next line then starts in
    lower case. Text with no capitals at all is taken to have a sentence on each line already.
    """
    text = "\n".join(text.splitlines())
    if _CAPITAL.search(text):
        text = _WRAP.sub(" ", text)
    for line in filter(str.strip, text.split("\n")):
        yield from (sentence.text for sentence in sentenize(line))


def word(token: str) -> str | None:
    """A lower-case token as a Russian word, or None if it is in another script."""
    plain = token.translate(_STRESSED)
    return plain if _CYRILLIC.search(token) and _CYRILLIC.fullmatch(plain) else None
