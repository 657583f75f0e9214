"""What an encoder reads: each word alone, or the sentences of a corpus that hold it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple
from unicodedata import normalize

from tracker.text.dictionary import PROPER, analyzer
from tracker.text.keys import APOSTROPHES, key, spelling
from tracker.text.languages import language_of
from tracker.vectors.training.tokens import Tokeniser

_WORD = re.compile(rf"\w+(?:[-'{APOSTROPHES}]\w+)*")
_PARTICLE = re.compile(r"-\w\w-")  # Ростов-на-Дону, Рио-де-Жанейро


class Sentence(NamedTuple):
    text: str
    spans: Sequence[tuple[int, int, int]]  # a word's start and end in `text`, and the caller's row


def alone(words: Iterable[str]) -> Iterator[Sentence]:
    """Each word as a sentence of its own."""
    for row, word in enumerate(words):
        text = capitalised(word)
        yield Sentence(text, [(0, len(text), row)])


def capitalised(word: str) -> str:
    """A lower-case word as it is written if the dictionary's likeliest reading of it is a name."""
    parses = [analyzer().parse(part)[0] for part in word.split()]
    names = [each.tag for each in parses if each.is_known and PROPER & each.tag.grammemes]
    if not names:
        return word
    if len(parses) == 1 and "Abbr" in names[0]:
        return word.upper()
    return _PARTICLE.sub(lambda particle: particle[0].lower(), word.title())


def in_corpus(
    words: Sequence[str], documents: Iterable[Iterable[str]], contexts: int
) -> Iterator[Sentence]:
    """The first `contexts` sentences that hold each word, with its first place in each.

    Capitals do not matter. Nor does ё, unless the word is listed in both spellings.
    """
    rows = {key(word): row for row, word in enumerate(words)}
    rows |= {word: row for row, word in enumerate(words)}
    longest = 1 + max(word.count(" ") for word in words)
    used: Counter[int] = Counter()
    tokeniser = Tokeniser(lemmas=False, language=language_of(words) or "other")
    for passage in chain.from_iterable(map(tokeniser.passages, documents)):
        for text in tokeniser.split(normalize("NFC", passage)):  # or a decomposed й ends a word
            spans = {}
            for start, end in _phrases(text, longest):
                written = spelling(text[start:end])
                row = rows.get(written, rows.get(key(written)))
                if row is not None and row not in spans and used[row] < contexts:
                    spans[row] = (start, end, row)
                    used[row] += 1
            if spans:
                yield Sentence(text, list(spans.values()))


def _phrases(text: str, longest: int) -> Iterator[tuple[int, int]]:
    """Where each run of one to `longest` words starts and ends."""
    places = [match.span() for match in _WORD.finditer(text)]
    for first, (start, _) in enumerate(places):
        yield from ((start, end) for _, end in places[first : first + longest])
