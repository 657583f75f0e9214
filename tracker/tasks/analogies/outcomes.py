"""Why each question went as it did."""

from collections import defaultdict
from collections.abc import Iterable
from enum import IntEnum

import numpy as np

from tracker.arrays import Bools, Ints
from tracker.tasks.analogies.questions import Questions
from tracker.text.keys import Word

NEAR_MISS_RANK = 10


class Outcome(IntEnum):
    """The first that applies, in this order. The numbers are stored."""

    oov = 0
    correct = 1
    answer_is_input = 2
    form_of_expected = 3
    form_of_input = 4
    near_miss = 5
    wrong = 6


def classify_outcomes(questions: Questions, rows: Ints, ranks: Ints) -> Ints:
    """Outcomes of answerable questions, from the rows predicted and the right answers' ranks."""
    from tracker.text.dictionary import lemma_keys

    pairs = questions.pairs
    rows_by_lemma = defaultdict(list)
    answered = np.unique(rows[rows >= 0])
    for row, word in zip(
        answered.tolist(), pairs.model.vocabulary.spellings(answered), strict=True
    ):
        for lemma in lemma_keys(word, pairs.dictionary):
            rows_by_lemma[lemma].append(row)

    def is_form(of_pair: Ints, words: Iterable[Iterable[Word]]) -> Bools:
        stride = len(pairs.listed)
        forms = [
            row * stride + pair
            for pair, own in enumerate(words)
            for word in own
            for lemma in lemma_keys(word.text, pairs.dictionary)
            for row in rows_by_lemma.get(lemma, ())
        ]
        return _among(rows.astype(np.int64) * stride + of_pair, forms)

    sources = [pair.source for pair in pairs.listed]
    form_of_input = is_form(questions.target, ([source] for source in sources))
    if questions.pairwise:
        form_of_input |= is_form(questions.example, zip(sources, pairs.stars, strict=True))
    conditions = {
        Outcome.correct: ranks == 1,
        Outcome.answer_is_input: _answer_is_input(questions, ranks),
        Outcome.form_of_expected: is_form(
            questions.target, (pair.targets for pair in pairs.listed)
        ),
        Outcome.form_of_input: form_of_input,
        Outcome.near_miss: (ranks > 0) & (ranks <= NEAR_MISS_RANK),
    }
    return np.select(list(conditions.values()), list(conditions), Outcome.wrong).astype(np.int8)


def _answer_is_input(questions: Questions, ranks: Ints) -> Bools:
    """Unranked because every right answer is excluded, not because it has no score."""
    unranked = np.flatnonzero(ranks == 0)
    failed = questions.take(unranked)
    inputs, answers = failed.excluded_rows(), questions.pairs.answer_rows[failed.target]
    excluded = (answers[:, :, None] == inputs[:, None, :]).any(axis=2) | (answers < 0)
    is_input = np.zeros(len(ranks), bool)
    is_input[unranked] = excluded.all(axis=1)
    return is_input


def _among(values: Ints, listed: list[int]) -> Bools:
    """`np.isin`, without its sort of the many values."""
    table = np.array([*sorted(listed), np.iinfo(np.int64).max])
    return np.asarray(table[np.searchsorted(table, values)] == values)
