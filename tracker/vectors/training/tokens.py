"""Running text as the sentences of tokens that a model is trained on."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from tracker.text.keys import spelling
from tracker.vectors.training import russian as language

NUMBER = "<num>"
LONGEST_WORD = 64  # letters; anything longer is noise, and slow to parse
LONGEST_SENTENCE = 1000  # tokens, as in the original word2vec
PASSAGE = 1 << 16  # characters; all but a document's last passage have one to two times as many
MOST_CACHED = 500_000  # distinct words

# Stress marks, soft hyphens, zero-width and direction marks, byte order marks.
_INVISIBLE = re.compile("[\u0300\u0301\u00ad\u200b-\u200f\u2060\ufeff]")
_HYPHENS = re.compile("[\u2010\u2011]")


class Tokeniser:
    """Turns text into tokens, and works out each distinct word only once."""

    def __init__(self, lemmas: bool) -> None:
        self.lemmas = lemmas
        self.token = lru_cache(MOST_CACHED)(self._token)

    def sentences(self, text: str) -> Iterator[list[str]]:
        """The tokens of each sentence that has any. Numbers in a row are one token."""
        for sentence in language.sentences(_HYPHENS.sub("-", text)):
            tokens: list[str] = []
            for token in map(self.token, language.TOKEN.findall(spelling(sentence))):
                if token and (token != NUMBER or tokens[-1:] != [NUMBER]):
                    tokens.append(token)
            for start in range(0, len(tokens), LONGEST_SENTENCE):
                yield tokens[start : start + LONGEST_SENTENCE]

    def _token(self, written: str) -> str | None:
        if written[0].isdecimal():
            return NUMBER
        word = language.word(written) if len(written) <= LONGEST_WORD else None
        return language.lemma(word) if word and self.lemmas else word


def passages(blocks: Iterable[str]) -> Iterator[str]:
    """One document's blocks, without invisible marks and cut anew between sentences."""
    text = ""
    for block in blocks:
        text += _INVISIBLE.sub("", block)
        while len(text) > 2 * PASSAGE:
            cut = _last_break(text)
            yield text[:cut]
            text = text[cut:]
    yield text


def _last_break(text: str) -> int:
    """Where a passage ends so that, if it can be helped, no sentence and no word is cut."""
    for pattern in (*language.BREAKS, r"\n", r"\s", r"\W"):
        if match := re.compile("(?s).*" + pattern).match(text, PASSAGE, 2 * PASSAGE):
            return match.end()
    return 2 * PASSAGE
