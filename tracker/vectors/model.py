"""What a task needs of a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from tracker.arrays import Bools, Floats, Ints
from tracker.text.keys import Word
from tracker.vectors.vocabulary import Vocabulary


@dataclass(frozen=True)
class Embedded:
    """What a model makes of some words."""

    vectors: Floats  # (words, dim) raw; zero where not `known`
    rows: Ints  # (words,) -1 outside the vocabulary
    known: Bools  # (words,) has a vector, from the vocabulary or from subwords


class Vectors(Protocol):
    """Word vectors, wherever they are kept. The arrays are read-only."""

    @property
    def vocabulary(self) -> Vocabulary:
        """The entry and the frequency rank of each row, and the rows of each word."""

    @property
    def vectors(self) -> Floats:
        """(words, dim) float32, as the model's makers wrote them."""

    @property
    def norms(self) -> Floats:
        """(words,) the length of each vector."""

    @property
    def dim(self) -> int: ...

    @property
    def has_subwords(self) -> bool:
        """Whether it can build vectors for words outside its vocabulary."""

    def embed(self, words: Sequence[Word], *, unseen: bool = True) -> Embedded:
        """Vectors for words. With `unseen`, a subword model builds those it does not list."""

    def why_unknown(self, words: Sequence[Word]) -> str:
        """The likely reason that the model knows too few of these words, for a message."""
