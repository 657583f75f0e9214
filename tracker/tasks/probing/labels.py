"""A label set: words and the class of each."""

from dataclasses import dataclass
from typing import NamedTuple

from tracker.text.keys import Word


class LabelledWord(NamedTuple):
    """One word key of a label set, with what the dictionary says of it for error analysis."""

    word: Word
    label: str | None  # None where the labels conflict: predicted, but never fitted or scored
    is_homonym: bool
    is_proper: bool
    is_reflexive: bool


@dataclass(frozen=True)
class LabelSet:
    """Words in key order, no key twice."""

    words: tuple[LabelledWord, ...]
