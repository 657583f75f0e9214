"""Which pair is asked with which as its example."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tracker.arrays import Bools, Floats, Ints
from tracker.errors import Unanswerable
from tracker.tasks.analogies.pairs import Pairs, embed_pairs
from tracker.tasks.analogies.suite import Category, Suite
from tracker.vectors.model import Vectors


@dataclass(frozen=True)
class Questions:
    """`a : a* :: b : ?` with a and a* from the pair `example` and b from the pair `target`.

    Ordered by target, then example. A set method's question is its own example.
    """

    pairs: Pairs
    example: Ints  # (questions,)
    target: Ints  # (questions,)
    pairwise: bool
    seed: int = 0

    def __len__(self) -> int:
        return len(self.target)

    def where(self, kept: Bools) -> "Questions":
        """These questions, over just the pairs that they need: each pair costs matrix products."""
        needed = self.pairs.known.copy()
        needed[self.target[kept]] = True
        place = np.cumsum(needed, dtype=np.int32) - 1
        example, target = place[self.example[kept]], place[self.target[kept]]
        return replace(self, pairs=self.pairs.where(needed), example=example, target=target)

    def take(self, chosen: slice | Ints | list[int]) -> "Questions":
        return replace(self, example=self.example[chosen], target=self.target[chosen])

    def excluded_rows(self) -> Ints:
        """(questions, any): the entries of each question's input words, padded with -1."""
        of_example = self.pairs.excluded_as_example(self.pairwise)[self.example]
        return np.hstack([self.pairs.source_rows[self.target], of_example])

    def separated(self, *also_excluded: Ints) -> "Questions":
        """The same questions with a pair each, for scores that do not split into two terms."""
        pairs = self.pairs.take(self.target, [slice(0, len(self))])
        each = np.arange(len(self), dtype=np.int32)
        excluded = np.hstack([self.excluded_rows(), *also_excluded])
        return Questions(replace(pairs, source_rows=excluded), each, each, False)

    def in_category(self, span: slice) -> slice:
        """The questions of the category that has these pairs."""
        start, stop = np.searchsorted(self.target, np.array([span.start, span.stop], np.int32))
        return slice(start, stop)

    def with_others(self) -> Iterator[tuple[slice, Ints, Bools]]:
        """For each category: its span, the positions asked, and their other pairs, (asked, n)."""
        for span, others in self.pairs.others():
            asked = self.target[self.in_category(span)] - span.start
            if len(asked):
                yield span, asked, others[asked]

    def dot(self, of_example: Floats, of_target: Floats) -> Floats:
        """For each question, the product of its example's row and its target's row."""
        products = np.empty(len(self))
        for span in self.pairs.spans:
            own = self.in_category(span)
            table = of_example[span] @ of_target[span].T
            products[own] = table[self.example[own] - span.start, self.target[own] - span.start]
        return products


class SearchResult(NamedTuple):
    """Per question. Where there is no such candidate: row -1, score NaN, rank 0."""

    row: Ints  # of the prediction
    score: Floats
    expected_score: Floats  # of the best right answer
    rank: Ints  # of the best right answer
    correct_unexcluded: Bools  # had the input words been candidates too


def ask(
    model: Vectors, suite: Suite, pairwise: bool, leaks: bool, seed: int
) -> tuple[Questions, Bools]:
    """All that a method is asked, and which of it the model can answer."""
    pairs = embed_pairs(model, suite)
    if pairwise:
        listed = [
            listed_questions(c) + span.start for c, span in zip(suite, pairs.spans, strict=True)
        ]
        example, target = np.concatenate(listed, axis=1, dtype=np.int32)
        has_example = pairs.known[example]
    else:
        example = target = np.arange(len(pairs.listed), dtype=np.int32)
        has_example = np.concatenate([others.any(axis=1) | leaks for _, others in pairs.others()])
    answerable = has_example & pairs.answerable[target]
    if not answerable.any():
        raise Unanswerable(f"no question is answerable: {_why_not(pairs)}")
    return Questions(pairs, example, target, pairwise, seed), answerable


def _why_not(pairs: Pairs) -> str:
    if pairs.answerable.all():
        return "a question needs two different pairs in one category"
    words = {word: None for pair in pairs.listed for word in (pair.source, *pair.targets)}
    return pairs.model.why_unknown(list(words))


def listed_questions(category: Category) -> Ints:
    """(2, questions): examples and targets."""
    if category.questions is None:
        return np.array(np.nonzero(~np.eye(len(category.pairs), dtype=bool))[::-1])
    listed = np.array(category.questions, np.int64).reshape(-1, 2).T
    return listed[:, np.lexsort(listed)]
