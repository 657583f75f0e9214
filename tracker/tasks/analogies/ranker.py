"""`lrcos-plus` and `hybrid`: predict the answer's vector, then re-rank the entries nearest to it.

Every constant here was chosen with scripts/fit_ranker.py, on relations outside the built-in suite.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from typing import NamedTuple

import numpy as np

from tracker.arrays import Bools, Floats, Ints
from tracker.compute import ComputeContext
from tracker.tasks.analogies.pairs import inverse, unit
from tracker.tasks.analogies.questions import Questions
from tracker.tasks.analogies.solvers import Shortlist
from tracker.tasks.analogies.spelling import edit_shares, trigram_overlap

SHORTLIST = 100
CARRIED_OVER = 0.6  # the multiple of its source that a target is taken to keep
RIDGE_PENALTY = 1.0
OFFSET_SHARPNESS = 20.0
RIVALS = 3  # how many of its nearest in the shortlist tell how crowded a candidate is

WEIGHTS = {
    "b": 17.2,
    "b_squared": -15.0,
    "b_gap": -14.8,
    "mean_source": 7.0,
    "mean_target": -17.9,
    "short_of_targets": -26.1,
    "short_of_offset": -13.5,
    "like_an_offset": 22.7,
    "crowding": -11.7,
    "prediction": 35.2,
    "rarity_gap": -0.4,
    "taken": -13.5,
    "edit_share": 4.1,
    "edited": 25.6,
    "overlap": 6.6,
    "overlap_gap": -9.5,
}


class Candidates(NamedTuple):
    """One question's shortlist, before it is scored."""

    rows: Ints
    features: dict[str, Floats]  # each (rows,)
    prediction: Floats  # (dim,)

    def scored(self) -> Shortlist:
        scores = sum(WEIGHTS[name] * values for name, values in self.features.items())
        return Shortlist(self.rows, np.asarray(scores), self.prediction)


class Examples(NamedTuple):
    """What one question learns from its other pairs. Vectors are centred, and of length 1."""

    b: Floats
    prediction: Floats
    mean_source: Floats
    mean_target: Floats
    mean_cosine: float  # between a source and its target
    mean_rarity: float  # of a target: the log of its frequency rank
    mean_overlap: float  # of a source's and its target's trigrams
    others: Bools  # (n,) which of the category's pairs they are
    offsets: Floats  # (n, dim) of all the category's pairs
    answer_rows: Ints  # (n, any) likewise
    # (n,) the pairs that share no lemma with b. Where pairs share answers, those of `others` would
    # give the right one away as the only one missing.
    unrelated: Bools


def lr_cos_plus(questions: Questions, context: ComputeContext) -> Iterator[Shortlist]:
    """A linear ranker on vectors and frequencies."""
    return map(Candidates.scored, find_candidates(questions, context, with_spelling=False))


def hybrid(questions: Questions, context: ComputeContext) -> Iterator[Shortlist]:
    """The same ranker, with the words that `spelling` proposes and with features of spelling."""
    return map(Candidates.scored, find_candidates(questions, context, with_spelling=True))


def find_candidates(
    questions: Questions, context: ComputeContext, *, with_spelling: bool
) -> Iterator[Candidates]:
    """Each question's shortlist and its features, learnt from its other pairs alone."""
    from tracker.tasks.analogies.search import nearest_rows

    model, vocabulary = questions.pairs.model, questions.pairs.model.vocabulary
    # Once centred, cosines have a like scale in all models, so that one set of weights serves.
    weights = inverse(model.norms) * vocabulary.usable / vocabulary.usable.sum()
    centre = weights.astype(np.float32) @ model.vectors
    learnt = list(_learn(questions, centre))
    predictions = np.array([examples.prediction for examples in learnt])
    nearest = nearest_rows(model, predictions, SHORTLIST, context.part(0, 0.5))
    edited = list(edit_shares(questions)) if with_spelling else [{}] * len(questions)

    def describe(q: int) -> Candidates:
        context.report((1 + q / len(questions)) / 2)
        examples, shares = learnt[q], edited[q]
        rows = np.union1d(nearest[q], np.array(list(shares), np.int32))
        features = _vector_features(unit(unit(model.vectors[rows]) - centre), examples)
        features["rarity_gap"] = np.abs(np.log(vocabulary.ranks[rows]) - examples.mean_rarity)
        uses = (examples.answer_rows[examples.unrelated, :, None] == rows).any(axis=1).sum(axis=0)
        features["taken"] = (uses == 1).astype(float)  # one that several share may come again
        if with_spelling:
            b = questions.pairs.listed[questions.target[q]].source
            overlap = np.array([trigram_overlap(b, vocabulary.word(row)) for row in rows.tolist()])
            share = np.array([shares.get(row, 0) for row in rows.tolist()])
            features |= _spelling_features(share, overlap, examples.mean_overlap)
        return Candidates(rows, features, examples.prediction)

    with ThreadPoolExecutor(context.threads) as pool:
        yield from pool.map(describe, range(len(questions)))


def _learn(questions: Questions, centre: Floats) -> Iterator[Examples]:
    pairs, ranks = questions.pairs, questions.pairs.model.vocabulary.ranks
    star_rows = pairs.star_rows[:, 0]  # -1 for a word built from subwords, which counts as rarest
    rarity = np.log(np.where(star_rows >= 0, ranks[star_rows], len(ranks)))
    overlap = np.array(list(map(trigram_overlap, (p.source for p in pairs.listed), pairs.stars)))
    unrelated = {span.start: each for span, each in pairs.others(ignoring_answers=True)}
    for span, asked, others in questions.with_others():
        sources, targets = unit(pairs.source[span] - centre), unit(pairs.star[span] - centre)
        averaging = others / others.sum(axis=1, keepdims=True)
        averaged = sources, targets, np.vecdot(sources, targets), rarity[span], overlap[span]
        yield from map(
            Examples,
            sources[asked],
            predict_targets(sources, targets, others, asked),
            *(averaging @ values for values in averaged),
            others,
            repeat(unit(targets - sources)),
            repeat(pairs.answer_rows[span]),
            unrelated[span.start][asked],
        )


def predict_targets(sources: Floats, targets: Floats, others: Bools, asked: Ints) -> Floats:
    """For each asked pair, its target by a ridge regression on its `others`, (asked, dim).

    One fit serves them all: with H its hat matrix and r its residuals, the residuals of any pairs
    G, when they are left out, are (I − H_GG)⁻¹ r_G.
    """
    coordinates = np.linalg.qr(sources.T).R.T  # as many as the pairs, if those are fewer
    x = np.hstack([coordinates, np.ones((len(sources), 1))])
    penalty = np.diag([RIDGE_PENALTY] * coordinates.shape[1] + [0])  # none on the intercept
    to_weights = np.linalg.solve(x.T @ x + penalty, x.T)
    y = targets - CARRIED_OVER * sources
    residuals, predictions = y - x @ (to_weights @ y), targets[asked]
    for prediction, pair, own in zip(predictions, asked, others, strict=True):
        left_out = np.flatnonzero(~own)
        hat = x[left_out] @ to_weights[:, left_out]
        prediction -= (
            np.linalg.solve(np.eye(len(hat)) - hat, left_out == pair) @ residuals[left_out]
        )
    return predictions


def _vector_features(v: Floats, examples: Examples) -> dict[str, Floats]:
    """Of candidates `v`, (candidates, dim)."""
    mean_source, mean_target = examples.mean_source, examples.mean_target
    to_b = v @ examples.b
    axes = unit(np.array([mean_target, mean_target - mean_source]))
    shortfall = (axes @ mean_target - v @ axes.T).clip(0) ** 2
    to_offsets = examples.offsets @ unit(v - examples.b).T
    agreement = np.exp(OFFSET_SHARPNESS * to_offsets[examples.others]).mean(axis=0)
    return {
        "prediction": v @ examples.prediction,
        "b": to_b,
        "b_squared": to_b**2,
        "b_gap": (to_b - examples.mean_cosine) ** 2,
        "mean_source": v @ mean_source,
        "mean_target": v @ mean_target,
        "short_of_targets": shortfall[:, 0],
        "short_of_offset": shortfall[:, 1],
        "like_an_offset": np.log(agreement) / OFFSET_SHARPNESS,
        "crowding": np.sort(v @ v.T, axis=1)[:, -RIVALS - 1 :].mean(axis=1),  # itself included
    }


def _spelling_features(share: Floats, overlap: Floats, mean_overlap: float) -> dict[str, Floats]:
    """They all fade where the other pairs' words are not spelt alike, as with capitals."""
    return {
        "edit_share": np.sqrt(share),
        "edited": (share > 0) * mean_overlap,
        "overlap": overlap * mean_overlap,
        "overlap_gap": np.abs(overlap - mean_overlap) * mean_overlap,
    }
