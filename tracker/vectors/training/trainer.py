"""Training word2vec and fastText on a prepared corpus.

An epoch is worked off piece by piece, on threads that update the same matrices without locks.
gensim's own `corpus_file` driver would hand each thread a whole epoch: it could be neither followed
nor stopped, and its shares overlap, so that it trains on some sentences twice and on others never.
"""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import get_ident
from typing import Any, TypeAlias

import numpy as np
from gensim.models import FastText, Word2Vec, fasttext_corpusfile, word2vec_corpusfile
from threadpoolctl import threadpool_limits

from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.vectors.source import Source
from tracker.vectors.subwords import Ngrams
from tracker.vectors.training.corpus import Prepared, pieces
from tracker.vectors.training.settings import Training

FEWEST_WORDS = 2  # negative sampling needs some other word to draw

# Trains on a piece, given its place among the pieces of all epochs and the number of those.
Step: TypeAlias = Callable[[bytes, int, int], None]


def train(corpus: Prepared, training: Training, context: ComputeContext) -> Source:
    """Train a model. On one thread, the result depends on the corpus and `training` alone."""
    model = untrained(corpus, training, context.part(0, 0.03))
    with TemporaryDirectory() as folder:
        if training.symmetric:
            step = _gensim_step(model, training, Path(folder))
        else:
            from tracker.vectors.training.cbow import cbow_step

            step = cbow_step(model, training)
        run_epochs(step, corpus, training.epochs, context.part(0.03, 1))
    return as_source(model, training)


def untrained(corpus: Prepared, training: Training, context: ComputeContext) -> Any:
    """A gensim model with its vocabulary, sampling tables and starting weights."""
    counts: Counter[bytes] = Counter()
    for piece in pieces(corpus.file):
        counts.update(piece.split())
        context.report(0)
    kept = {word.decode(): n for word, n in counts.items() if n >= training.min_count}
    if len(kept) < FEWEST_WORDS:
        raise TrackerError(
            f"Too few words of the corpus occur at least {training.min_count} times "
            f"({len(kept)} of {len(counts):,}): lower min_count, or use a larger corpus."
        )
    options = {
        "sg": int(training.algorithm == "skipgram"),
        "vector_size": training.dim,
        "window": max(training.sides),
        "min_count": training.min_count,
        "negative": training.negative,
        "sample": training.sample,
        "seed": training.seed,
        "workers": 1,  # a piece is one thread's alone
    }
    if training.subwords:
        model = FastText(
            bucket=training.buckets, min_n=training.min_n, max_n=training.max_n, **options
        )
    else:
        model = Word2Vec(**options)
    model.build_vocab_from_freq(kept)
    return model


def run_epochs(step: Step, corpus: Prepared, epochs: int, context: ComputeContext) -> None:
    """Give every piece of every epoch to `step`, in order, a few at a time."""
    steps = epochs * sum(1 for _ in pieces(corpus.file))
    every_piece = (piece for _ in range(epochs) for piece in pieces(corpus.file))
    running: set[Future[None]] = set()
    with threadpool_limits(1), ThreadPoolExecutor(context.threads) as pool:
        for index, piece in enumerate(every_piece):
            if len(running) > context.threads:
                done, running = wait(running, return_when=FIRST_COMPLETED)
                for future in done:
                    future.result()
            context.report(index / steps)
            running.add(pool.submit(step, piece, index, steps))
        for future in running:
            future.result()
    context.report(1)


def as_source(model: Any, training: Training) -> Source:
    """A trained gensim model, ready for the store."""
    words = model.wv
    if training.subwords:
        words.adjust_vectors()
    return Source(
        [(words.index_to_key, words.vectors)],
        counts=words.expandos["count"],
        ngrams=Ngrams(training.min_n, training.max_n) if training.subwords else None,
        buckets=[words.vectors_ngrams] if training.subwords else None,
        output=[model.syn1neg],
    )


def _gensim_step(model: Any, training: Training, folder: Path) -> Step:
    """gensim's compiled `corpus_file` loop, with each piece as one short epoch of its own."""
    loops = fasttext_corpusfile if training.subwords else word2vec_corpusfile
    loop = loops.train_epoch_sg if model.sg else loops.train_epoch_cbow
    options = {} if training.subwords else {"compute_loss": False}
    vocabulary = word2vec_corpusfile.CythonVocab(model.wv, fasttext=training.subwords)

    def step(piece: bytes, index: int, steps: int) -> None:
        file = folder / str(get_ident())
        file.write_bytes(piece)
        tokens = piece.count(b" ") + piece.count(b"\n")
        model.epochs = steps  # the learning rate falls by index / epochs
        work, hidden = np.zeros(training.dim, np.float32), np.zeros(training.dim, np.float32)
        loop(model, str(file), 0, vocabulary, index, None, tokens, work, hidden, **options)

    return step
