"""Analogies from spelling alone: the edits that turn the other pairs' sources into targets."""

from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import compress
from typing import NamedTuple

import numpy as np

from tracker.compute import ComputeContext
from tracker.tasks.analogies.questions import Questions
from tracker.tasks.analogies.solvers import Shortlist
from tracker.text.keys import Word, key


class Edit(NamedTuple):
    """What changes on either side of the longest stretch of letters that two words share."""

    old_prefix: str
    new_prefix: str
    old_suffix: str
    new_suffix: str

    def apply(self, word: str) -> str | None:
        stem = word[len(self.old_prefix) : max(0, len(word) - len(self.old_suffix))]
        if stem and word == self.old_prefix + stem + self.old_suffix:
            return self.new_prefix + stem + self.new_suffix
        return None


def find_edit(source: str, target: str) -> Edit:
    i, j, size = SequenceMatcher(None, source, target, autojunk=False).find_longest_match()
    return Edit(source[:i], target[:j], source[i + size :], target[j + size :])


def edit_shares(questions: Questions) -> Iterator[dict[int, float]]:
    """For each question, by row, the share of the other pairs whose edit turns b into the entry."""
    pairs = questions.pairs
    sources = [key(pair.source.text) for pair in pairs.listed]
    edits = list(map(find_edit, sources, (key(star.text) for star in pairs.stars)))
    for span, asked, others in questions.with_others():
        for pair, own in zip(asked + span.start, others, strict=True):
            counts = Counter(compress(edits[span], own.tolist()))
            votes = Counter[Word]()
            for edit, count in counts.items():
                if spelt := edit.apply(sources[pair]):
                    votes[Word(spelt)] += count
            matches = zip(pairs.model.vocabulary.matches(list(votes)), votes.values(), strict=True)
            yield {row: count / counts.total() for rows, count in matches for row in rows}


def spelling(questions: Questions, context: ComputeContext) -> Iterator[Shortlist]:
    """The commonest edit among the other pairs that turns b into a word of the vocabulary."""
    for shares in edit_shares(questions):
        yield Shortlist(np.array(list(shares), np.int32), np.array(list(shares.values())))


def trigram_overlap(one: Word, other: Word) -> float:
    """Dice's coefficient of two words' sets of letter trigrams, with their ends marked."""
    marked = f"<{key(one.text)}>", f"<{key(other.text)}>"
    first, second = ({text[i : i + 3] for i in range(len(text) - 2)} for text in marked)
    return 2 * len(first & second) / (len(first) + len(second))
