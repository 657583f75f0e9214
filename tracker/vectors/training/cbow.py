"""CBOW with negative sampling (Mikolov et al. 2013), for windows with unequal sides.

It follows gensim's arithmetic and works on a gensim model's vocabulary, tables and matrices. All
random choices of a piece are made first, so that rows can be fetched before they are needed.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from tracker.arrays import Floats, Ints
from tracker.compiling import compiled
from tracker.vectors.training.lanes import (
    LANES,
    load,
    multiply_add,
    padded,
    prefetch,
    spread,
    store,
    total,
)
from tracker.vectors.training.numbering import NEWLINE, no_numbers, numbered
from tracker.vectors.training.settings import WIDEST_SIDE, Training

SATURATED = 6  # word2vec learns nothing from a logit beyond this
GUIDE_SHIFT = 13  # gensim's table ends at 2**31, so its guide has 2**18 entries
INPUTS_AHEAD = 8  # a word's input vector is fetched so many words early


def cbow_step(model: Any, training: Training) -> Callable[[bytes, int, int], None]:
    """The step of `trainer.run_epochs` that trains `model` with the window of `training`."""
    w_in, w_out = padded(model.wv.vectors), padded(model.syn1neg)
    model.wv.vectors, model.syn1neg = w_in[:, : training.dim], w_out[:, : training.dim]
    vocabulary = "".join(f"{word} " for word in model.wv.index_to_key)
    numbers = no_numbers()
    numbered(vocabulary.encode(), numbers, True)
    keep = model.wv.expandos["sample_int"] / (2**32 - 1)
    table = model.cum_table
    guide = np.searchsorted(table, np.arange(0, table[-1], 1 << GUIDE_SHIFT)).astype(np.int32)
    before, after = training.sides

    def step(piece: bytes, index: int, steps: int) -> None:
        random = np.random.default_rng([training.seed, index])
        found, places = numbered(piece, numbers, False)
        words = found - 1  # rows of the vocabulary, and -1 for a rare word
        last = np.frombuffer(piece, np.uint8)[places] == NEWLINE
        sentences = np.cumsum(last) - last
        kept = (words >= 0) & (random.random(len(words)) < keep[words])
        words, sentences = words[kept], sentences[kept]

        # Both sides shrink by one random factor, which is gensim's rule when they are equal.
        place, reach = np.arange(len(words)), 1 - random.random(len(words))
        starts = place - np.ceil(reach * before).astype(np.int64)
        stops = place + np.ceil(reach * after).astype(np.int64) + 1
        sizes = np.bincount(sentences)
        ends = np.cumsum(sizes)
        starts = np.maximum(starts, (ends - sizes)[sentences])
        stops = np.minimum(stops, ends[sentences])

        draws = random.integers(table[-1], size=(len(words), 1 + training.negative), dtype=np.int32)
        targets = _look_up(draws, table, guide)
        targets[:, 0] = words
        progress = (index + place / max(len(words), 1)) / steps
        rates = (model.alpha + (model.min_alpha - model.alpha) * progress).astype(np.float32)
        _descend(w_in, w_out, targets, starts, stops, rates)

    return step


@compiled()
def _look_up(draws: Ints, table: Ints, guide: Ints) -> Ints:
    """`np.searchsorted(table, draws)`, started from where `guide` says each draw must be near."""
    rows = np.empty_like(draws)
    for i in range(draws.shape[0]):
        for j in range(draws.shape[1]):
            row = guide[draws[i, j] >> GUIDE_SHIFT]
            while table[row] < draws[i, j]:
                row += 1
            rows[i, j] = row
    return rows


@compiled(fastmath=True, error_model="numpy")
def _descend(
    w_in: Floats, w_out: Floats, targets: Ints, starts: Ints, stops: Ints, rates: Floats
) -> None:
    """One gradient step for each word, in place.

    w_in, w_out: (vocabulary, width), padded. targets: (words, 1 + negative), each word and then its
    negatives. The context of word i is the words from starts[i] up to stops[i], without i itself.
    """
    inputs, outputs, width = w_in.reshape(-1), w_out.reshape(-1), w_in.shape[1]
    words, predictions = targets.shape
    hidden = np.empty(width, np.float32)
    logits, gradients = np.empty(predictions, np.float32), np.empty(predictions, np.float32)
    context = np.empty(2 * WIDEST_SIDE, np.intp)
    one = np.float32(1)
    for i in range(words):
        size = stops[i] - starts[i] - 1
        if size == 0:
            continue
        for c in range(size):
            j = starts[i] + c
            context[c] = width * targets[j + (j >= i), 0]

        coming = width * targets[min(i + INPUTS_AHEAD, words - 1), 0]
        for k in range(0, width, LANES):
            prefetch(inputs, coming + k)
            mean = spread(0)
            for c in range(size):
                mean = multiply_add(spread(1 / size), load(inputs, context[c] + k), mean)
            store(hidden, k, mean)

        for t in range(predictions):
            row, coming = width * targets[i, t], width * targets[min(i + 1, words - 1), t]
            products = spread(0)
            for k in range(0, width, LANES):
                prefetch(outputs, coming + k)
                products = multiply_add(load(hidden, k), load(outputs, row + k), products)
            logits[t] = total(products)

        for t in range(predictions):
            ignored = abs(logits[t]) >= SATURATED or (t > 0 and targets[i, t] == targets[i, 0])
            miss = np.float32(t == 0) - one / (one + np.exp(-logits[t]))
            gradients[t] = 0 if ignored else miss * rates[i]

        for k in range(0, width, LANES):
            mean, error = load(hidden, k), spread(0)
            for t in range(predictions):
                at, gradient = width * targets[i, t] + k, spread(gradients[t])
                output = load(outputs, at)
                error = multiply_add(gradient, output, error)
                store(outputs, at, multiply_add(gradient, mean, output))
            # As in word2vec, each context word takes the whole error, not its share of it.
            for c in range(size):
                at = context[c] + k
                store(inputs, at, multiply_add(spread(1), error, load(inputs, at)))
