"""Sentences reduced to the tokens that a model is trained on.

Text is cut and looked up as Windows-1251, with any other character escaped: at one byte a letter,
one table lowers the case and blanks the punctuation.
"""

import re
from array import array
from codecs import getdecoder

import numpy as np

from tracker.arrays import Bools, Ints
from tracker.compiling import compiled
from tracker.text.dictionary import lemma
from tracker.text.keys import spelling
from tracker.vectors.training.numbering import NEWLINE, SPACE, no_numbers, numbered

NUMBER = b"<num> "
LONGEST_WORD = 64  # letters; anything longer is noise, and slow to parse
LONGEST_SENTENCE = 1000  # tokens, as in the original word2vec
MOST_CACHED = 1_000_000  # spellings
MOST_CACHED_BYTES = 1 << 25  # of their tokens

_TOKEN = re.compile(r"\d+(?:-[а-я]{1,3}\b)?|[^\W\d_]+(?:-[^\W\d_]+)*")
_CYRILLIC = re.compile(r"[а-яѐ-ԯ][а-яѐ-ԯ-]*")
_HYPHENS = str.maketrans("\u2010\u2011", "--")
# Accented Latin letters often stand in for stressed Russian vowels.
_STRESSED = str.maketrans("áéóýàèò", "аеоуаео")
_LETTERS = "абвгдеёжзийклмнопрстуфхцчшщъыьэюя"
_LETTER_BYTES = _LETTERS.encode("cp1251")
_PUNCTUATION = ',.!?;:…«»"()—–\xa0'
_FOLD = bytes.maketrans(
    (_LETTERS.upper() + _PUNCTUATION).encode("cp1251"), _LETTER_BYTES + b" " * len(_PUNCTUATION)
)
_NUMBER_START = NUMBER[0]
_decode = getdecoder("cp1251")


class Tokens:
    """Turns text into tokens, working out each run of characters between spaces only once."""

    def __init__(self, lemmas: bool) -> None:
        self._lemmas = lemmas
        self._forget()

    def __len__(self) -> int:
        return len(self._numbers)

    def lines(self, text: str) -> bytes:
        """Each line as its tokens with spaces between, in UTF-8. Empty lines are left out."""
        if len(self) > MOST_CACHED or len(self._tokens) > MOST_CACHED_BYTES:
            self._forget()
        folded = text.replace("\\", " ").encode("cp1251", "backslashreplace").translate(_FOLD)
        folded += b"\n"
        known = len(self)
        runs, ends = numbered(folded, self._numbers, True)
        new = np.flatnonzero(runs >= known)
        first = new[np.unique(runs[new], return_index=True)[1]]
        starts = np.append(0, ends + 1)
        for start, end in zip(starts[first].tolist(), ends[first].tolist(), strict=True):
            self._tokens += self._run(folded[start:end])
            self._offsets.append(len(self._tokens))
        last = np.frombuffer(folded, np.uint8)[ends] == NEWLINE
        tokens, offsets = np.frombuffer(self._tokens, np.uint8), np.asarray(self._offsets)
        return bytes(_written(offsets[runs], offsets[runs + 1], last, tokens))

    def _forget(self) -> None:
        # The tokens of run n, each with a space after it, are tokens[offsets[n] : offsets[n + 1]].
        self._numbers, self._tokens, self._offsets = no_numbers(), bytearray(), array("i", [0, 0])

    def _run(self, run: bytes) -> bytes:
        text = _decode(run)[0]
        if not run.strip(_LETTER_BYTES):
            return self._word(text)
        text = text.encode("ascii", "backslashreplace").decode("unicode_escape")
        return b"".join(map(self._token, _TOKEN.findall(spelling(text).translate(_HYPHENS))))

    def _token(self, token: str) -> bytes:
        if token[0].isdecimal():
            return NUMBER
        word = token.translate(_STRESSED)
        return self._word(word) if _CYRILLIC.search(token) and _CYRILLIC.fullmatch(word) else b""

    def _word(self, word: str) -> bytes:
        if len(word) > LONGEST_WORD:
            return b""
        return (lemma(word) if self._lemmas else word).encode() + b" "


@compiled()
def _written(starts: Ints, stops: Ints, last: Bools, tokens: Ints) -> Ints:
    """The bytes tokens[start:stop] of every run, in lines, with numbers in a row as one."""
    text = np.empty((stops - starts).sum(), np.uint8)
    size = in_line = 0
    after_number = False
    for run in range(len(starts)):
        at = starts[run]
        while at < stops[run]:
            is_number = tokens[at] == _NUMBER_START
            if is_number and after_number:
                at += len(NUMBER)
                continue
            after_number = is_number
            while tokens[at] != SPACE:
                text[size] = tokens[at]
                size, at = size + 1, at + 1
            in_line = (in_line + 1) % LONGEST_SENTENCE
            text[size] = SPACE if in_line else NEWLINE
            size, at = size + 1, at + 1
        if last[run] and size:
            text[size - 1], in_line, after_number = NEWLINE, 0, False
    return text[:size]
