"""A similarity set: pairs of words, and how alike people judged them."""

from typing import NamedTuple, TypeAlias

from tracker.text.keys import Word


class SimilarityPair(NamedTuple):
    """One judgement, on any scale where more means more alike."""

    first: Word
    second: Word
    score: float


SimilaritySet: TypeAlias = tuple[SimilarityPair, ...]
