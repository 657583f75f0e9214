"""Training word2vec and fastText on a prepared corpus, one epoch at a time."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from gensim.models import FastText, Word2Vec
from threadpoolctl import threadpool_limits

from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.vectors.source import Source
from tracker.vectors.subwords import Ngrams
from tracker.vectors.training.corpus import PreparedCorpus, pieces
from tracker.vectors.training.settings import Training

FEWEST_WORDS = 2  # negative sampling needs some other word to draw
FIRST_RATE, LAST_RATE = 0.025, 0.0001  # gensim's learning rates


def train_by_epoch(
    corpus: PreparedCorpus, training: Training, context: ComputeContext
) -> Iterator[Source]:
    """The model after each epoch, to be read before the next begins.

    On one thread, the result depends on the corpus and `training` alone.
    """
    model = untrained(corpus, training, context.part(0, 0.03))
    for _ in epochs(model, corpus, training, context.part(0.03, 1)):
        yield as_source(model, training)
    context.report(1)


def untrained(corpus: PreparedCorpus, training: Training, context: ComputeContext) -> Any:
    """A gensim model with its vocabulary, sampling tables and starting weights."""
    counts: Counter[str] = Counter()
    for piece in pieces(corpus.file):
        counts.update(piece.split())
        context.report(0)
    kept = {word: n for word, n in counts.items() if n >= training.min_count}
    if len(kept) < FEWEST_WORDS:
        raise TrackerError(
            f"Too few words of the corpus occur at least {training.min_count} times "
            f"({len(kept)} of {len(counts):,}): lower --min-count, or use a larger corpus."
        )
    options = {
        "sg": int(training.algorithm == "skipgram"),
        "vector_size": training.dim,
        "window": max(training.sides),
        "min_count": training.min_count,
        "negative": training.negative,
        "sample": training.sample,
        "seed": training.seed,
        "workers": context.threads,
    }
    if training.subwords:
        model = FastText(
            bucket=training.buckets, min_n=training.min_n, max_n=training.max_n, **options
        )
    else:
        model = Word2Vec(**options)
    model.build_vocab_from_freq(kept)
    return model


def epochs(
    model: Any, corpus: PreparedCorpus, training: Training, context: ComputeContext
) -> Iterator[int]:
    """Train `model`, yielding 1, 2, ... after each epoch, when `as_source` gives it whole."""
    rates = np.linspace(FIRST_RATE, LAST_RATE, training.epochs + 1).tolist()
    for epoch in range(training.epochs):
        part = context.part(epoch / training.epochs, (epoch + 1) / training.epochs)
        with threadpool_limits(1):
            if training.symmetric:
                _gensim_epoch(model, corpus, (rates[epoch], rates[epoch + 1]), part)
            else:
                from tracker.vectors.training.cbow import cbow_epoch  # numba is slow to import

                cbow_epoch(model, corpus, training, epoch, (rates[epoch], rates[epoch + 1]), part)
        yield epoch + 1


def as_source(model: Any, training: Training) -> Source:
    """A gensim model, ready for the store. Its arrays are not copied."""
    words = model.wv
    return Source(
        [(words.index_to_key, words.vectors)],
        counts=np.array([words.get_vecattr(word, "count") for word in words.index_to_key]),
        ngrams=Ngrams(training.min_n, training.max_n) if training.subwords else None,
        buckets=[words.vectors_ngrams] if training.subwords else None,
        output=[model.syn1neg],
    )


class _Sentences:
    """A corpus as gensim reads it, with progress.

    gensim reads on a thread of its own, and would wait for good if that thread raised. So an
    error, such as a cancellation, ends the sentences early and is kept for the caller.
    """

    def __init__(self, corpus: PreparedCorpus, context: ComputeContext) -> None:
        self.corpus, self.context = corpus, context
        self.error: BaseException | None = None

    def __iter__(self) -> Iterator[list[str]]:
        done = 0
        try:
            for piece in pieces(self.corpus.file):
                self.context.report(done / self.corpus.sentences)
                done += piece.count("\n")
                yield from map(str.split, piece.splitlines())
        except BaseException as error:
            self.error = error


def _gensim_epoch(
    model: Any, corpus: PreparedCorpus, rates: tuple[float, float], context: ComputeContext
) -> None:
    # gensim's `corpus_file` could be neither followed nor stopped, and its threads' shares overlap.
    sentences = _Sentences(corpus, context)
    model.train(
        sentences, total_words=corpus.tokens, epochs=1, start_alpha=rates[0], end_alpha=rates[1]
    )
    if sentences.error:
        raise sentences.error
