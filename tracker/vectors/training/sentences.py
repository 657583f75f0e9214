"""Running text cut into sentences by razdel's rules."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from razdel import sentenize
from razdel.segmenters.sentenize import DELIMITERS, SentSplit
from razdel.segmenters.sokr import INITIALS, PAIR_SOKRS, SOKRS

PASSAGE = 1 << 16  # characters; all but a document's last passage have one to two times as many

# Stress marks, soft hyphens, zero-width and direction marks, byte order marks.
_INVISIBLE = "\u0300\u0301\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"
_CAPITAL = re.compile("[А-ЯЁ]")
_WRAP = re.compile(r"\n[^\S\n]*(?=[а-яё])")
_CONTEXT = 10  # razdel's rules see so many characters on each side

# Asking razdel is slow, so a pattern settles the cases in which its answer is certain.
_ABBREVIATIONS = sorted(SOKRS | INITIALS | {pair[0] for pair in PAIR_SOKRS}, key=len)
_NO_ABBREVIATION = "".join(
    rf"(?<!(?<![^\W\d])(?i:{'|'.join(words)})\.)" for _, words in groupby(_ABBREVIATIONS, len)
)
_DASH = r"[ \xa0]{1,3}(?:[–—]|--?)[ \xa0]{1,2}"
_POSSIBLE_END = re.compile(
    rf"""
    [{re.escape(DELIMITERS)}] (?=[^\S\n]+[^\sа-я.]) (?!{_DASH}[а-я])
    (?P<certain>
        (?=(?:{_DASH}|[ \xa0]{{1,3}}«?)[А-Я])
        (?: (?<=\S[?!…]) | (?<=[а-я]{{2}}[.?!]\.\.) | (?<=[а-я]{{2}}\.){_NO_ABBREVIATION} )
    )?
    """,
    re.VERBOSE,
)


def passages(blocks: Iterable[str]) -> Iterator[str]:
    """One document's blocks, without invisible marks and cut anew between sentences."""
    text = ""
    for block in blocks:
        for mark in _INVISIBLE:
            block = block.replace(mark, "")
        text += block
        while len(text) > 2 * PASSAGE:
            cut = _last_break(text)
            yield text[:cut]
            text = text[cut:]
    yield text


def one_per_line(text: str) -> str:
    """The same text with a line break where a sentence ends, and nowhere else.

    A line's end is a sentence's end, except where prose was wrapped: the next line then starts in
    lower case. Text with no capitals at all is taken to have a sentence on each line already.
    """
    text = "\n".join(text.splitlines())
    if _CAPITAL.search(text):
        text = _WRAP.sub(" ", text)
    pieces, start = [], 0
    for candidate in _POSSIBLE_END.finditer(text):
        end = candidate.end()
        if candidate.lastgroup or _ends_sentence(text, start, end - 1):
            pieces.append(text[start:end])
            start = end
    return "\n".join([*pieces, text[start:]])


def _ends_sentence(text: str, start: int, at: int) -> bool:
    # Of the sentence so far, razdel asks only whether it is a short list bullet.
    sentence = text[max(at - 3 * _CONTEXT, start) : at].rpartition("\n")[2]
    left = text[max(at - _CONTEXT, 0) : at].rpartition("\n")[2]
    right = text[at + 1 : at + 1 + _CONTEXT].partition("\n")[0]
    return not sentenize.join(SentSplit(left, text[at], right, sentence))


def _last_break(text: str) -> int:
    """Where a passage ends so that, if it can be helped, no sentence and no word is cut."""
    for pattern in (r"\n(?=[^\S\n]*[^\sа-яё])", r"[а-я]{5}[.!?](?= [А-ЯЁ])", r"\n", r"\s", r"\W"):
        if match := re.compile("(?s).*" + pattern).match(text, PASSAGE, 2 * PASSAGE):
            return match.end()
    return 2 * PASSAGE
