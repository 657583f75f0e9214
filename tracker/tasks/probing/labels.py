"""A label set: words, or tokens in their sentences, and the class of each."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from tracker.text.keys import Word, key

if TYPE_CHECKING:
    from tracker.arrays import Ints

Span = tuple[int, int]  # a token's start and end among its sentence's characters


class LabelledWord(NamedTuple):
    """One row of a label set. The flags are the dictionary's, for error analysis."""

    word: Word
    label: str | None  # None where the labels conflict: predicted, but never fitted or scored
    is_homonym: bool = False
    is_proper: bool = False
    is_reflexive: bool = False
    lemma: str | None = None  # only if the set gives it
    split: str | None = None  # train, dev or test, if the set fixes them
    sentence: str | None = None
    span: Span | None = None


@dataclass(frozen=True)
class LabelSet:
    """Rows in key order. A key comes once in each split, or once at each place in a sentence."""

    words: tuple[LabelledWord, ...]
    # With all of a treebank's tokens, labelled or not, so that its features share one encoding.
    sentences: Mapping[str, Sequence[Span]] = field(default_factory=dict, compare=False)
    of_lemmas: bool = False  # every word is known to be a lemma

    @cached_property
    def lemmas(self) -> list[str]:
        """Each row's lemma: the set's, or else the dictionary's likeliest."""
        if self.of_lemmas:
            return [entry.word.text for entry in self.words]
        from tracker.text.dictionary import lemma

        found = {text: lemma(text) for text in {e.word.text for e in self.words if not e.lemma}}
        return [entry.lemma or found[entry.word.text] for entry in self.words]

    @cached_property
    def groups(self) -> "Ints":
        """Each row's lemma as a number, (1, rows); for tokens its sentence too, (2, rows)."""
        import numpy as np  # reading and listing label sets do without it

        groups = [_numbered(map(key, self.lemmas))]
        if self.words[0].sentence:
            groups.append(_numbered(entry.sentence for entry in self.words))
        return np.array(groups)


def _numbered(texts: Iterable[str | None]) -> list[int]:
    numbers: dict[str | None, int] = {}
    return [numbers.setdefault(text, len(numbers)) for text in texts]
