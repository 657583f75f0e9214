"""A derived model's entries, each standing for one or more rows of the model it comes from."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from tracker.arrays import Floats, Ints
from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.text.dictionary import analyzer, lemma
from tracker.text.keys import Word
from tracker.text.languages import language_of
from tracker.text.tags import fits
from tracker.vectors.store import StoredVectors

_RUSSIAN = re.compile("[а-яё]+(?:-[а-яё]+)*")
# The dictionary's parts of speech that inflect, as Mystem names them.
_INFLECTED = {
    "NOUN": "S",
    "NPRO": "SPRO",
    "NUMR": "NUM",
    **dict.fromkeys(["ADJF", "ADJS", "COMP"], "A"),
    **dict.fromkeys(["VERB", "INFN", "PRTF", "PRTS", "GRND"], "V"),
}


@dataclass(frozen=True)
class Pools:
    """New entries, each the weighted mean of a run of `rows`."""

    entries: list[str]
    rows: Ints  # (members,) the pools' members, end to end
    starts: Ints  # (entries + 1,) where each pool starts in `rows`
    weights: Floats  # (members,) frequencies

    @classmethod
    def of_entries(cls, model: StoredVectors) -> Self:
        """Every entry by itself."""
        starts = np.arange(len(model.vocabulary) + 1)
        return cls(model.vocabulary.entries(), starts[:-1], starts, _frequencies(model))

    @classmethod
    def of_lemmas(cls, model: StoredVectors, context: ComputeContext) -> Self:
        """The forms of each lemma together, the most frequent lemma first."""
        vocabulary = model.vocabulary
        rows = np.flatnonzero(vocabulary.usable)
        language = language_of(vocabulary.word(row).text for row in vocabulary.most_frequent(1000))
        if language not in ("ru", "uk"):
            raise TrackerError("--pool-lemmas needs a model of Russian or Ukrainian words.")
        numbers: dict[str, int] = {}
        pool_of = np.empty(len(rows), np.int64)
        for done, row in enumerate(rows.tolist()):
            if done % 2048 == 0:
                context.report(done / len(rows))
            entry = _lemma_entry(vocabulary.word(row), language)
            pool_of[done] = numbers.setdefault(entry, len(numbers))
        rows = rows[np.argsort(pool_of, kind="stable")]
        pools = cls(list(numbers), rows, _starts(np.bincount(pool_of)), _frequencies(model)[rows])
        return pools.take(np.argsort(-pools.totals(pools.weights), kind="stable"))

    def take(self, chosen: Ints) -> Self:
        """The chosen pools, in the order given."""
        sizes = np.diff(self.starts)[chosen]
        starts = _starts(sizes)
        members = np.arange(starts[-1]) + np.repeat(self.starts[chosen] - starts[:-1], sizes)
        entries = [self.entries[pool] for pool in chosen.tolist()]
        return type(self)(entries, self.rows[members], starts, self.weights[members])

    def totals(self, values: Floats | Ints) -> Ints:
        """Each pool's sum of a value given for every member."""
        return np.add.reduceat(values, self.starts[:-1])

    def means(self, matrix: Floats, span: slice) -> Floats:
        """The vectors of a run of pools, (pools, dim)."""
        starts = self.starts[span.start : span.stop + 1]
        members = slice(starts[0], starts[-1])
        vectors = matrix[self.rows[members]]
        if len(vectors) == len(starts) - 1:
            return vectors
        weights, firsts = self.weights[members], starts[:-1] - starts[0]
        vectors *= (weights / np.repeat(np.add.reduceat(weights, firsts), np.diff(starts)))[:, None]
        return np.add.reduceat(vectors, firsts)


def _frequencies(model: StoredVectors) -> Floats:
    """Stored counts, or else what Zipf's law makes of the ranks."""
    if model.counts is None:
        return 1 / model.vocabulary.ranks
    return np.maximum(model.counts, 1).astype(np.float64)


def _starts(sizes: Ints) -> Ints:
    return np.concatenate([[0], np.cumsum(sizes)])


def _lemma_entry(word: Word, language: str) -> str:
    """The entry that a word is pooled into. A tag picks among its lemmas: стали_NOUN is сталь."""
    text = word.text.replace(" ", "::")
    if language != "ru":
        return "_".join(filter(None, [lemma(text, language), word.pos]))
    russian = _RUSSIAN.fullmatch(text)
    if word.pos is None:
        return lemma(text) if russian else text
    parses = analyzer().parse(text) if russian else ()
    fitting = (p.normal_form for p in parses if fits(_INFLECTED.get(p.tag.POS), word.pos))
    return f"{next(fitting, text)}_{word.pos}"
