"""A suite's pairs as one model sees them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from tracker.arrays import Bools, Floats, Ints
from tracker.tasks.analogies.suite import Pair, Suite, suite_language
from tracker.text.keys import Word
from tracker.text.languages import has_dictionary
from tracker.vectors.model import Vectors


@dataclass(frozen=True)
class Pairs:
    """All pairs of a suite, category after category. Row lists are padded with -1."""

    model: Vectors
    dictionary: str | None  # the language that the words are lemmatised in
    listed: list[Pair]
    spans: list[slice]  # each category's pairs
    stars: list[Word]  # a*: the first answer that the model knows
    source: Floats  # (pairs, dim) unit vectors in float64; zero for unknown words
    star: Floats  # (pairs, dim) likewise
    source_rows: Ints  # (pairs, any) entries with the source's key, the one it resolves to first
    star_rows: Ints  # (pairs, any) the same for a*
    answer_rows: Ints  # (pairs, any) entries with the key of any right answer

    @property
    def offset(self) -> Floats:
        return self.star - self.source

    @cached_property
    def known(self) -> Bools:
        """Pairs with both vectors, which can serve as examples."""
        return np.asarray(self.source.any(axis=1) & self.star.any(axis=1))

    @property
    def answerable(self) -> Bools:
        """Pairs that can be asked: subwords can build an input, but not a candidate."""
        return np.asarray(self.known & (self.answer_rows[:, 0] >= 0))

    def where(self, kept: Bools) -> "Pairs":
        return self.take(np.flatnonzero(kept), _spans(int(kept[s].sum()) for s in self.spans))

    def take(self, indexes: Ints, spans: list[slice]) -> "Pairs":
        return Pairs(
            self.model,
            self.dictionary,
            [self.listed[i] for i in indexes],
            spans,
            [self.stars[i] for i in indexes],
            self.source[indexes],
            self.star[indexes],
            self.source_rows[indexes],
            self.star_rows[indexes],
            self.answer_rows[indexes],
        )

    def excluded_as_example(self, pairwise: bool) -> Ints:
        """(pairs, any): the entries that a pair excludes as an example. Set methods spare a*."""
        return np.hstack([self.source_rows, self.star_rows]) if pairwise else self.source_rows

    def others(self, *, ignoring_answers: bool = False) -> Iterator[tuple[slice, Bools]]:
        """For each category, (n, n): whether pair j is known and shares no lemma with pair i.

        With `ignoring_answers`, pair i is its source alone, so row i tells nothing of its answer.
        """
        from tracker.text.dictionary import lemma_keys

        for span in self.spans:
            pairs_by_lemma, sources_by_lemma = defaultdict(list), defaultdict(list)
            for i, pair in enumerate(self.listed[span]):
                for word in (pair.source, *pair.targets):
                    for lemma in lemma_keys(word.text, self.dictionary):
                        pairs_by_lemma[lemma].append(i)
                        if word == pair.source:
                            sources_by_lemma[lemma].append(i)
            others = np.tile(self.known[span], (span.stop - span.start, 1))
            np.fill_diagonal(others, False)
            for lemma, asked in (sources_by_lemma if ignoring_answers else pairs_by_lemma).items():
                if len(sharing := pairs_by_lemma[lemma]) > 1:
                    others[np.ix_(asked, sharing)] = False
            yield span, others


def embed_pairs(model: Vectors, suite: Suite, part: slice = slice(None)) -> Pairs:
    """Look up every word of a suite, or of some categories. The whole decides the language."""
    listed = [pair for category in suite[part] for pair in category.pairs]
    words = list({word: None for pair in listed for word in (pair.source, *pair.targets)})
    rows = dict(zip(words, model.vocabulary.matches(words), strict=True))
    sources = [pair.source for pair in listed]
    stars = [
        min(pair.targets, key=lambda word: not rows[word], default=Word("")) for pair in listed
    ]
    language = suite_language(suite)
    return Pairs(
        model,
        language if has_dictionary(language) else None,
        listed,
        _spans(len(category.pairs) for category in suite[part]),
        stars,
        unit(model.embed(sources).vectors),
        unit(model.embed(stars).vectors),
        padded_rows([rows[word] for word in sources]),
        padded_rows([rows.get(word, []) for word in stars]),
        padded_rows([[row for word in pair.targets for row in rows[word]] for pair in listed]),
    )


def candidates(model: Vectors, rows: Ints, precision: type[np.floating]) -> Floats:
    """Entries as unit columns, (dim, rows). Row -1 and what is never an answer become NaN."""
    usable = model.vocabulary.usable[rows] & (rows >= 0)
    norms = np.where(usable, model.norms[rows], np.nan).astype(precision)
    return (model.vectors[rows] / norms[:, None]).T


def unit(vectors: Floats) -> Floats:
    """Rows scaled to length 1, in float64. Zero rows stay zero."""
    vectors = np.asarray(vectors, np.float64)
    return vectors * inverse(np.linalg.norm(vectors, axis=-1, keepdims=True))


def inverse(lengths: Floats) -> Floats:
    """1 / length, or 0 for a vector too short to have a direction."""
    return np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 1e-30)


def _spans(sizes: Iterable[int]) -> list[slice]:
    return [slice(start, end) for start, end in pairwise(accumulate(sizes, initial=0))]


def padded_rows(lists: Sequence[list[int]]) -> Ints:
    """(lists, any), padded with -1."""
    padded = np.full((len(lists), max(1, *map(len, lists))), -1, np.int32)
    for line, rows in zip(padded, lists, strict=True):
        line[: len(rows)] = rows
    return padded
