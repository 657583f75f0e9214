"""Which pair is asked with which as its example."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import ceil
from typing import NamedTuple

import numpy as np

from tracker.arrays import Bools, Floats, Ints
from tracker.errors import Unanswerable
from tracker.tasks.analogies.pairs import Pairs, embed_pairs
from tracker.tasks.analogies.suite import Category, Suite, count_questions
from tracker.vectors.model import Vectors

# Work is done in blocks, since a search holds some 250 bytes a question and 20 kB a pair.
QUESTIONS_AT_ONCE, PAIRS_AT_ONCE = 1_000_000, 5000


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


class Block(NamedTuple):
    """Consecutive questions: those of some whole categories, or of some targets of a large one."""

    first_category: int  # the position in the suite of the first of `questions.pairs.spans`
    questions: Questions
    answerable: Bools  # (questions,)
    progress: tuple[float, float]  # the shares of the suite done before it, and after


def ask(model: Vectors, suite: Suite, pairwise: bool, leaks: bool, seed: int) -> Iterator[Block]:
    """All that a method is asked. After the last block, it raises if none had an answerable."""
    done = np.cumsum([0, *(count_questions(category) + 1 for category in suite)])
    any_answerable, all_pairs_answerable = False, True
    for part in _parts(suite):
        pairs = embed_pairs(model, suite, part)
        all_pairs_answerable &= bool(pairs.answerable.all())
        count = ceil(count_questions(suite[part.start]) / QUESTIONS_AT_ONCE) if pairwise else 1
        ranges = np.array_split(np.arange(len(pairs.listed), dtype=np.int32), max(1, count))
        shares = np.linspace(done[part.start], done[part.stop], len(ranges) + 1) / done[-1]
        for i, targets in enumerate(ranges):
            if pairwise:
                listed = [
                    listed_questions(category, targets if count > 1 else None) + span.start
                    for category, span in zip(suite[part], pairs.spans, strict=True)
                ]
                example, target = np.concatenate(listed, axis=1)
                has_example = pairs.known[example]
            else:
                example = target = targets
                has_example = np.concatenate([o.any(axis=1) | leaks for _, o in pairs.others()])
            answerable = has_example & pairs.answerable[target]
            any_answerable |= bool(answerable.any())
            questions = Questions(pairs, example, target, pairwise, seed)
            yield Block(part.start, questions, answerable, (shares[i], shares[i + 1]))
    if not any_answerable:
        words = {word: None for c in suite for p in c.pairs for word in (p.source, *p.targets)}
        too_few = "a question needs two different pairs in one category"
        if not pairwise:
            too_few += ", and for a set method they must share no word or lemma"
        cause = too_few if all_pairs_answerable else model.why_unknown(list(words))
        raise Unanswerable(f"no question is answerable: {cause}")


def _parts(suite: Suite) -> Iterator[slice]:
    """Consecutive categories that fit in one block together, or one that does not."""
    start = questions = pairs = 0
    for i, category in enumerate(suite):
        questions, pairs = questions + count_questions(category), pairs + len(category.pairs)
        if i > start and (questions > QUESTIONS_AT_ONCE or pairs > PAIRS_AT_ONCE):
            yield slice(start, i)
            start, questions, pairs = i, count_questions(category), len(category.pairs)
    yield slice(start, len(suite))


def listed_questions(category: Category, targets: Ints | None = None) -> Ints:
    """(2, questions): examples and targets, of all the pairs or of some as the target."""
    n = len(category.pairs)
    targets = np.arange(n, dtype=np.int32) if targets is None else targets
    if category.questions is not None:
        listed = np.array(category.questions, np.int32).reshape(-1, 2).T
        listed = listed[:, np.isin(listed[1], targets)]
        return np.ascontiguousarray(listed[:, np.lexsort(listed)])
    grid = np.empty((2, len(targets), n - 1), np.int32)
    grid[0], grid[1] = np.arange(n - 1), targets[:, None]
    grid[0] += grid[0] >= grid[1]  # every pair but the target itself
    return grid.reshape(2, -1)
