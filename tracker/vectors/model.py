"""What a task needs of a model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tracker.arrays import Bools, Floats, Ints
from tracker.text.keys import Word
from tracker.vectors.subwords import Subwords
from tracker.vectors.vocabulary import Vocabulary


@dataclass(frozen=True)
class Embedded:
    """What a model makes of some words."""

    vectors: Floats  # (words, dim) raw; zero where not `known`
    rows: Ints  # (words,) -1 outside the vocabulary
    known: Bools  # (words,) has a vector, from the vocabulary or from subwords


class Vectors:
    """Word vectors, wherever they are kept. The arrays are read-only."""

    def __init__(
        self, vocabulary: Vocabulary, vectors: Floats, norms: Floats, subwords: Subwords | None
    ) -> None:
        self.vocabulary = vocabulary
        self.vectors = vectors  # (words, dim) float32, as the model's makers wrote them
        self.norms = norms  # (words,) the length of each vector
        self.subwords = subwords  # builds vectors for words outside the vocabulary
        self.has_subwords = subwords is not None
        self.dim: int = vectors.shape[1]

    def embed(self, words: Sequence[Word], *, unseen: bool = True) -> Embedded:
        """Vectors for words. With `unseen`, a subword model builds those it does not list."""
        rows = self.vocabulary.resolve(words)
        vectors = self.vectors[rows]
        vectors[rows < 0] = 0
        missing = [i for i in np.flatnonzero(rows < 0).tolist() if words[i].text]
        if unseen and self.subwords and missing:
            vectors[missing] = self.subwords.build([words[i].text for i in missing])
        return Embedded(vectors, rows, np.asarray(vectors.any(axis=1)))

    def why_unknown(self, words: Sequence[Word]) -> str:
        """The likely reason that the model knows too few of these words, for a message."""
        from tracker.vectors.diagnosis import why_unknown  # loads the dictionary's library

        return why_unknown(self.vocabulary, words, has_subwords=self.has_subwords)
