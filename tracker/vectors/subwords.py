"""Vectors for unseen words, from a fastText model's character n-grams."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tracker.arrays import Floats, Ints


@dataclass(frozen=True)
class Ngrams:
    """How a word is cut into n-grams, and how those are hashed."""

    min_n: int
    max_n: int
    # Before 3.7, gensim hashed code points where fastText hashes UTF-8 bytes. The two agree on
    # ASCII alone, so the wrong one gives every Cyrillic word an unrelated vector.
    hash_code_points: bool = False


@dataclass(frozen=True)
class Subwords:
    """The n-gram half of a fastText model."""

    ngrams: Ngrams
    buckets: Floats  # (rows, dim) float32
    # Old gensim kept only the buckets that training used: then this is each bucket's row, or -1.
    slots: Ints | None = None

    def build(self, words: Sequence[str]) -> Floats:
        """The mean of each word's n-gram vectors, (words, dim); zero where it has no n-gram."""
        sums = np.zeros((len(words), self.buckets.shape[1]), np.float32)
        terms = self._add_ngrams([word.encode(errors="replace") for word in words], sums)
        sums /= np.maximum(terms, 1)
        return sums

    def compose(self, words: Sequence[bytes], own: Floats) -> Floats:
        """The vectors of listed words: the mean of a word's own row and its n-gram vectors."""
        sums = np.array(own, np.float32, order="C")
        sums /= self._add_ngrams(words, sums) + 1
        return sums

    def _add_ngrams(self, words: Sequence[bytes], sums: Floats) -> Floats:
        """Add each word's n-gram vectors to its row of `sums`. Returns how many, (words, 1)."""
        from tracker.vectors.ngram_kernel import add_ngrams

        ngrams = self.ngrams
        if ngrams.hash_code_points:
            texts = [word.decode(errors="replace") for word in words]
            units = np.frombuffer(f"<{'><'.join(texts)}>".encode("utf-32-le"), np.int32).copy()
            lengths = np.fromiter(map(len, texts), np.int64)
        else:
            units = np.frombuffer(b"<%b>" % b"><".join(words), np.int8).astype(np.int32)
            lengths = np.fromiter(map(len, words), np.int64)
        ends = np.cumsum(lengths + 2)
        terms: Floats = add_ngrams(
            units,
            ends,
            ngrams.min_n,
            ngrams.max_n,
            ngrams.hash_code_points,
            self.buckets,
            self.slots,
            sums,
        )
        return terms
