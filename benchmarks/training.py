"""The asymmetric CBOW trainer at 5+5, against gensim's.

Both train on the same prepared corpus with the same threads. Each is timed over its epochs alone,
and then scored by the linear SVM on transitivity and animacy.
"""

import argparse
import os
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import numpy as np

from tracker.compute import ComputeContext
from tracker.tasks.probing.evaluation import evaluate
from tracker.tasks.probing.grammemes import dictionary_labels
from tracker.tasks.probing.settings import Settings
from tracker.vectors.store import open_model, write_model
from tracker.vectors.training.cbow import cbow_epoch
from tracker.vectors.training.corpus import corpus_digest, prepare
from tracker.vectors.training.settings import Training
from tracker.vectors.training.trainer import FIRST_RATE, LAST_RATE, as_source, epochs, untrained


def with_gensim(model, corpus, training, context):
    list(epochs(model, corpus, training, context))


def with_tracker(model, corpus, training, context):
    schedule = np.linspace(FIRST_RATE, LAST_RATE, training.epochs + 1)
    for epoch, rates in enumerate(pairwise(schedule)):
        cbow_epoch(model, corpus, training, epoch, rates, context)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, required=True)
    parser.add_argument("--dim", type=int, default=Training.dim)
    parser.add_argument("--epochs", type=int, default=Training.epochs)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--cache-dir", type=Path, help="a folder that keeps the prepared corpus")
    options = parser.parse_args()
    training = Training(dim=options.dim, epochs=options.epochs)
    context = ComputeContext(options.threads)
    tasks = dictionary_labels(["transitivity", "animacy"])

    with tempfile.TemporaryDirectory() as folder:
        cache_dir = options.cache_dir or Path(folder)
        corpus = prepare(
            options.corpus, corpus_digest(options.corpus), Training(), cache_dir, cache_dir, context
        )
        print(f"{corpus.tokens:,} tokens, {options.dim} dimensions, {options.threads} threads")
        # numba compiles on first use.
        cbow_epoch(untrained(corpus, training, context), corpus, training, 0, (0, 0), context)

        speed, f1 = {}, {}
        for name, run in (("gensim", with_gensim), ("tracker", with_tracker)):
            model = untrained(corpus, training, context)
            start, start_cpu = time.perf_counter(), time.process_time()
            run(model, corpus, training, context)
            seconds, cpu = time.perf_counter() - start, time.process_time() - start_cpu
            speed[name] = corpus.tokens * training.epochs / seconds
            write_model(as_source(model, training), Path(folder, name))
            stored = open_model(Path(folder, name))
            for task, labels in tasks.items():
                found = evaluate(stored, labels, Settings("svm", keep=False), context, Path(folder))
                f1[name, task] = found.scores[0].weighted_f1
            scores = ", ".join(f"{task} F1 {f1[name, task]:.3f}" for task in tasks)
            print(f"{name:8} {speed[name]:11,.0f} words/s ({cpu:.1f} s of CPU), {scores}")

    gap = max(abs(f1["tracker", task] - f1["gensim", task]) for task in tasks)
    print(f"{speed['tracker'] / speed['gensim']:.1f}x gensim's speed, F1 within {gap:.3f}")


if __name__ == "__main__":
    main()
