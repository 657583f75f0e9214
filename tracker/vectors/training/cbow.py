"""CBOW with negative sampling (Mikolov et al. 2013), for windows with unequal sides.

It follows gensim's arithmetic, and works on a gensim model's vocabulary, tables and matrices.
"""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np

from tracker.arrays import Floats, Ints
from tracker.compiling import compiled
from tracker.compute import ComputeContext
from tracker.vectors.training.corpus import PreparedCorpus, pieces
from tracker.vectors.training.settings import Training

SATURATED = 6  # word2vec learns nothing from a logit beyond this


def cbow_epoch(
    model: Any,
    corpus: PreparedCorpus,
    training: Training,
    epoch: int,
    rates: tuple[float, float],
    context: ComputeContext,
) -> None:
    """One pass, with the learning rate falling between `rates`. Threads share without locks."""
    vocabulary = model.wv.key_to_index
    keep = np.array([model.wv.get_vecattr(word, "sample_int") for word in vocabulary]) / (2**32 - 1)

    def learn(piece: str, start: int, stop: int) -> None:
        """Train on the sentences from `start` up to `stop`."""
        random = np.random.default_rng([training.seed, epoch, start])
        sentences = [line.split() for line in piece.splitlines()]
        words = np.array([vocabulary.get(word, -1) for each in sentences for word in each])
        sentence_of = np.repeat(np.arange(len(sentences)), list(map(len, sentences)))
        kept = (words >= 0) & (random.random(len(words)) < keep[words])
        words = words[kept]
        starts, stops = _windows(sentence_of[kept], training.sides, random)
        draws = random.integers(model.cum_table[-1], size=(len(words), training.negative))
        targets = np.column_stack([words, model.cum_table.searchsorted(draws.astype(np.uint32))])
        falling = np.interp(np.linspace(start, stop, len(words)), (0, corpus.sentences), rates)
        descend(model.wv.vectors, model.syn1neg, targets, starts, stops, falling)

    running: deque[Future[None]] = deque()
    done = 0
    with ThreadPoolExecutor(context.threads) as pool:
        for piece in pieces(corpus.file):
            if len(running) > context.threads:
                running.popleft().result()
            context.report(done / corpus.sentences)
            start, done = done, done + piece.count("\n")
            running.append(pool.submit(learn, piece, start, done))
        for future in running:
            future.result()


def _windows(
    sentence_of: Ints, sides: tuple[int, int], random: np.random.Generator
) -> tuple[Ints, Ints]:
    """Where each word's context starts and stops, inside its sentence."""
    # Both sides shrink by one random factor, which is gensim's rule when they are equal.
    place, reach = np.arange(len(sentence_of)), 1 - random.random(len(sentence_of))
    before, after = (np.ceil(reach * side).astype(np.int64) for side in sides)
    starts = np.maximum(place - before, sentence_of.searchsorted(sentence_of, "left"))
    stops = np.minimum(place + after + 1, sentence_of.searchsorted(sentence_of, "right"))
    return starts, stops


@compiled(fastmath=True, error_model="numpy")
def descend(
    w_in: Floats, w_out: Floats, targets: Ints, starts: Ints, stops: Ints, rates: Floats
) -> None:
    """One gradient step for each word, in place.

    w_in, w_out: (vocabulary, dim). targets: (words, 1 + negative), each word and then its
    negatives. The context of word i is the words from starts[i] up to stops[i], without i itself.
    """
    hidden, error = np.empty_like(w_in[0]), np.empty_like(w_in[0])
    for i in range(len(targets)):
        size = stops[i] - starts[i] - 1
        if size == 0:
            continue
        hidden[:], error[:] = 0, 0
        for j in range(starts[i], stops[i]):
            if j != i:
                _add(hidden, 1 / size, w_in[targets[j, 0]])
        for t, row in enumerate(targets[i]):
            output, logit = w_out[row], np.float32(0)
            for k in range(len(hidden)):
                logit += hidden[k] * output[k]
            if abs(logit) < SATURATED and (t == 0 or row != targets[i, 0]):
                gradient = rates[i] * ((t == 0) - 1 / (1 + np.exp(-logit)))
                _add(error, gradient, output)
                _add(output, gradient, hidden)
        # As in word2vec, each context word takes the whole error, not its share of it.
        for j in range(starts[i], stops[i]):
            if j != i:
                _add(w_in[targets[j, 0]], 1, error)


@compiled(fastmath=True, inline="always")
def _add(total: Floats, factor: float, vector: Floats) -> None:
    """total += factor * vector, with no temporary array."""
    for k in range(len(total)):
        total[k] += np.float32(factor) * vector[k]
