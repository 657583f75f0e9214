"""Looking around a model: the top answers to one question, and a word's nearest neighbours."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tracker.arrays import Floats, Ints
from tracker.errors import Unanswerable
from tracker.table import Table
from tracker.tasks.analogies.methods import METHODS
from tracker.tasks.analogies.pairs import candidates, embed_pairs, unit
from tracker.tasks.analogies.questions import Questions
from tracker.tasks.analogies.suite import Category, Pair
from tracker.text.keys import Word, key
from tracker.vectors.model import Vectors

CANDIDATES_AT_ONCE = 8192


class Solution(NamedTuple):
    method: str
    rank: int | None  # none for an expected word that is no candidate
    word: str
    score: float | None
    entry: str


class Neighbour(NamedTuple):
    word: str
    rank: int
    neighbour: str
    cosine: float
    frequency_rank: int
    entry: str


def pairwise_question(model: Vectors, a: Word, a_star: Word, b: Word) -> Questions:
    _require(model, [a, a_star, b])
    pairs = embed_pairs(model, (Category("", (Pair(a, (a_star,)), Pair(b, ()))),))
    return Questions(pairs, np.array([0]), np.array([1]), pairwise=True)


def set_question(model: Vectors, category: Category, b: Word) -> Questions:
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
    return Questions(pairs, asked, asked, pairwise=False).where(np.array([True]))


def top_answers(question: Questions, top: int, expected: Word | None) -> Table:
    """By every method that can take the question, and then where the expected word ranks."""
    vocabulary, (inputs,) = question.pairs.model.vocabulary, question.excluded_rows()
    wanted = vocabulary.matches([expected])[0] if expected else []
    if expected and not wanted:
        raise Unanswerable(f"{expected.text!r} is not in the vocabulary, so it has no rank.")
    solutions, notes = [], []
    for name, scores in _scores_by_method(question).items():
        scores[inputs[inputs >= 0]] = np.nan
        if name == "pair-direction" and not question.pairs.offset[0].any():
            notes.append(f"{name} has no answer: a and a* have one vector, and so no direction.")
            continue
        ranked = _highest(scores, len(scores) if wanted else top)
        places = [*range(min(top, len(ranked))), *np.flatnonzero(np.isin(ranked, wanted))[:1]]
        for place in dict.fromkeys(map(int, places)):
            row = int(ranked[place])
            word, entry = vocabulary.word(row).text, vocabulary.entry(row)
            solutions.append(Solution(name, place + 1, word, float(scores[row]), entry))
        if wanted and np.isnan(scores[wanted]).all():
            word, entry = vocabulary.word(wanted[0]).text, vocabulary.entry(wanted[0])
            solutions.append(Solution(name, None, word, None, entry))
        if not len(ranked):
            notes.append(f"{name} has no answer.")
    if wanted and np.isin(wanted, inputs).all():
        notes.append("The expected word is one of the question's own, which are never answers.")
    return Table(Solution._fields, solutions).noting(*notes)


def _scores_by_method(question: Questions) -> dict[str, Floats]:
    model = question.pairs.model
    scorers = {
        name: method.solver.scorer(question)
        for name, method in METHODS.items()
        if method.pairwise == question.pairwise and not method.leaks
    }
    scores: dict[str, Floats] = {name: np.empty(len(model.vocabulary)) for name in scorers}
    for start in range(0, len(model.vocabulary), CANDIDATES_AT_ONCE):
        rows = np.arange(start, min(start + CANDIDATES_AT_ONCE, len(model.vocabulary)))
        tile = candidates(model, rows, np.float64)
        for name, scorer in scorers.items():
            scores[name][rows] = scorer(rows, tile)
    return scores


def nearest_neighbours(model: Vectors, words: Sequence[Word], top: int) -> Table:
    """By cosine, without the word's own entries. Words with no vector are named in a note."""
    vocabulary, embedded = model.vocabulary, model.embed(words)
    if not embedded.known.any():
        _require(model, words)
    norms = np.where(vocabulary.usable, model.norms, np.nan)

    def neighbours(i: int) -> Iterator[Neighbour]:
        cosines = model.vectors @ unit(embedded.vectors[i]).astype(np.float32) / norms
        cosines[vocabulary.matches([words[i]])[0]] = np.nan
        for rank, row in enumerate(_highest(cosines, top).tolist(), 1):
            figures = float(cosines[row]), int(vocabulary.ranks[row])
            word, entry = vocabulary.word(row).text, vocabulary.entry(row)
            yield Neighbour(words[i].text, rank, word, *figures, entry)

    rows = [row for i in np.flatnonzero(embedded.known).tolist() for row in neighbours(i)]
    table = Table(Neighbour._fields, rows)
    return table if embedded.known.all() else table.noting(_lacking(model, words))


def _require(model: Vectors, words: Sequence[Word]) -> None:
    if not model.embed(words).known.all():
        raise Unanswerable(_lacking(model, words))


def _lacking(model: Vectors, words: Sequence[Word]) -> str:
    known = model.embed(words).known
    missing = (repr(word.text) for word, found in zip(words, known, strict=True) if not found)
    cause = "" if known.any() else f": {model.why_unknown(words)}"
    return f"The model has no vector for {', '.join(dict.fromkeys(missing))}{cause}."


def _highest(scores: Floats, count: int) -> Ints:
    """The rows of the highest scores, the earlier first among equals. NaN is no score."""
    last = min(count, len(scores)) - 1
    lowest = np.nan_to_num(-np.partition(-scores, last)[last], nan=-np.inf)
    (rows,) = np.nonzero(scores >= lowest)
    return rows[np.argsort(-scores[rows], kind="stable")[:count]]
