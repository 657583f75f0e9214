"""The top answers to one question, by every method that can take it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tracker.errors import Unanswerable
from tracker.tasks.analogies.methods import METHODS
from tracker.tasks.analogies.pairs import embed_pairs
from tracker.tasks.analogies.questions import Questions
from tracker.tasks.analogies.suite import Category, Pair
from tracker.text.keys import Word, key
from tracker.vectors.model import Vectors


class Solution(NamedTuple):
    method: str
    rank: int
    word: str
    score: float
    entry: str


def solve_pairwise(model: Vectors, a: Word, a_star: Word, b: Word, top: int) -> list[Solution]:
    _require(model, [a, a_star, b])
    pairs = embed_pairs(model, (Category("", (Pair(a, (a_star,)), Pair(b, ()))),))
    return list(_solutions(Questions(pairs, np.array([0]), np.array([1]), True), top))


def solve_in_category(model: Vectors, category: Category, b: Word, top: int) -> list[Solution]:
    """If b is one of the category's sources, its own pair stays out of the examples."""
    _require(model, [b])
    sources = [key(pair.source.text) for pair in category.pairs]
    if key(b.text) not in sources:
        outside = Pair(Word(b.text, b.pos or category.pairs[0].source.pos), ())
        category = replace(category, pairs=(*category.pairs, outside))
    asked = np.array([[*sources, key(b.text)].index(key(b.text))])
    pairs = embed_pairs(model, (category,))
    if not next(pairs.others())[1][asked].any():
        raise Unanswerable(f"The model knows no other pair of {category.name} to learn from.")
    return list(_solutions(Questions(pairs, asked, asked, False), top))


def _require(model: Vectors, words: list[Word]) -> None:
    known = model.embed(words).known
    if missing := [word for word, found in zip(words, known, strict=True) if not found]:
        raise Unanswerable(
            f"The model has no vector for {', '.join(repr(w.text) for w in missing)}."
        )


def _solutions(question: Questions, top: int) -> Iterator[Solution]:
    question = question.where(np.array([True]))
    vocabulary, (inputs,) = question.pairs.model.vocabulary, question.excluded_rows()
    for name, method in METHODS.items():
        if method.pairwise != question.pairwise or method.leaks:
            continue
        score = method.solver.scores(question)
        score[inputs[inputs >= 0]] = np.nan
        last = min(top, len(score)) - 1
        cut = np.nan_to_num(-np.partition(-score, last)[last], nan=-np.inf)
        (leaders,) = np.nonzero(score >= cut)
        best = leaders[np.argsort(-score[leaders], kind="stable")[:top]].tolist()
        for rank, row in enumerate(best, 1):
            yield Solution(
                name, rank, vocabulary.word(row).text, float(score[row]), vocabulary.entry(row)
            )
