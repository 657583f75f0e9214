"""Running text as the sentences of tokens that a model is trained on."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from razdel import sentenize

from tracker.text.dictionary import lemma
from tracker.text.keys import APOSTROPHES, spelling
from tracker.text.languages import orthography

NUMBER = "<num>"
LONGEST_WORD = 64  # letters; anything longer is noise, and slow to parse
LONGEST_SENTENCE = 1000  # tokens, as in the original word2vec
PASSAGE = 1 << 16  # characters; all but a document's last passage have one to two times as many
MOST_CACHED = 500_000  # distinct words

_INVISIBLE = "\u00ad\u200b-\u200f\u2060\ufeff"  # soft hyphens, zero-width and direction marks
_STRESS_MARKS = "\u0300\u0301"
_HYPHENS = re.compile("[\u2010\u2011]")
_APOSTROPHES = re.compile(f"[{APOSTROPHES}]")
_CYRILLIC = re.compile(r"[а-яѐ-ԯ][а-яѐ-ԯ'-]*")
# Accented Latin letters often stand in for stressed Cyrillic vowels.
_STRESSED = str.maketrans("áéóýàèò", "аеоуаео")


class Tokeniser:
    """Turns text into tokens, and works out each distinct word only once."""

    def __init__(self, lemmas: bool, language: str = "ru") -> None:
        self.lemmas, self.language = lemmas, language
        self.orthography = orthography(language)
        self.token = lru_cache(MOST_CACHED)(self._token)

    def passages(self, blocks: Iterable[str]) -> Iterator[str]:
        """One document's blocks, without invisible marks and cut anew between sentences."""
        marks = _INVISIBLE + _STRESS_MARKS if self.orthography.cyrillic else _INVISIBLE
        text = ""
        for block in blocks:
            text += re.sub(f"[{marks}]", "", block)
            while len(text) > 2 * PASSAGE:
                cut = self._last_break(text)
                yield text[:cut]
                text = text[cut:]
        yield text

    def sentences(self, text: str) -> Iterator[list[str]]:
        """The tokens of each sentence that has any. Numbers in a row are one token."""
        pattern = re.compile(self.orthography.token)
        for sentence in self.split(_HYPHENS.sub("-", text)):
            tokens: list[str] = []
            plain = _APOSTROPHES.sub("'", spelling(sentence))
            for token in map(self.token, pattern.findall(plain)):
                if token and (token != NUMBER or tokens[-1:] != [NUMBER]):
                    tokens.append(token)
            for start in range(0, len(tokens), LONGEST_SENTENCE):
                yield tokens[start : start + LONGEST_SENTENCE]

    def split(self, text: str) -> Iterator[str]:
        """The sentences of a text, by razdel's rules.

        A line's end is a sentence's end, except where prose was wrapped: the next line then starts
        in lower case. Text with no capitals is taken to have a sentence on each line already.
        """
        text = "\n".join(text.splitlines())
        if re.search(f"[{self.orthography.upper}]", text):
            text = re.sub(rf"\n[^\S\n]*(?=[{self.orthography.lower}])", " ", text)
        for line in filter(str.strip, text.split("\n")):
            yield from (sentence.text for sentence in sentenize(line))

    def _token(self, written: str) -> str | None:
        if written[0].isdecimal():
            return NUMBER
        if len(written) > LONGEST_WORD:
            return None
        if not self.orthography.cyrillic:
            return written
        word = written.translate(_STRESSED)
        if not (_CYRILLIC.search(written) and _CYRILLIC.fullmatch(word)):
            return None
        return lemma(word, self.language) if self.lemmas else word

    def _last_break(self, text: str) -> int:
        """Where a passage ends so that, if it can be helped, no sentence and no word is cut."""
        lower, upper = self.orthography.lower, self.orthography.upper
        # What is sure to end a sentence: a line that is not wrapped, and a stop after a long word.
        sure = rf"\n(?=[^\S\n]*[^\s{lower}])", rf"[{lower}]{{5}}[.!?](?= [{upper}])"
        for pattern in (*sure, r"\n", r"\s", r"\W"):
            if match := re.compile("(?s).*" + pattern).match(text, PASSAGE, 2 * PASSAGE):
                return match.end()
        return 2 * PASSAGE
