"""Adding a model to the store, against gensim's `load_word2vec_format` on the same file.

Ours includes checking, hashing, indexing the vocabulary and writing; gensim only reads. Each side
runs in a fresh process, timed after its imports and a warm-up on a tiny file. For the size of
cc.ru.300: `python benchmarks/models.py --words 2000000 --formats binary`.
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import in_fresh_process, own_peak_megabytes

LETTERS = np.array(list("абвгдежзиклмнопрстуфхцчшыэюя"))
POOL = 1000


def made_up_words(count):
    letters = np.random.default_rng(0).choice(LETTERS, (count, 9))
    return letters.view("U9").ravel().tolist()


def write_model_file(path, words, dim, binary):
    """Vectors with six decimals, as word2vec prints them. They repeat, which neither side sees."""
    vectors = np.random.default_rng(0).normal(0, 0.3, (POOL, dim)).astype(np.float32)
    rows = [row.tobytes() if binary else b" ".join(b"%f" % x for x in row) for row in vectors]
    with path.open("wb") as file:
        file.write(b"%d %d\n" % (words, dim))
        for number, word in enumerate(made_up_words(words)):
            file.write(b"%b %b\n" % (word.encode(), rows[number % POOL]))


def with_tracker(path, threads):
    from tracker.compute import ComputeContext
    from tracker.vectors.formats.importing import import_model

    import_model(path, path.with_suffix(".store"), path.parent, ComputeContext(threads))


def with_gensim(path, threads):
    from gensim.models import KeyedVectors

    KeyedVectors.load_word2vec_format(path, binary=path.suffix == ".bin")


def measure(load, tiny, path, threads):
    """Seconds, CPU seconds and peak megabytes of this process."""
    load(tiny, threads)
    start, cpu = time.perf_counter(), time.process_time()
    load(path, threads)
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
    return seconds, cpu, own_peak_megabytes()


def time_opening(store):
    from tracker.text.keys import Word
    from tracker.vectors.store import open_model

    start = time.perf_counter()
    model = open_model(store)
    model.embed([Word(model.vocabulary.entry(0))])
    return time.perf_counter() - start


def time_subwords(dim, count=100_000):
    """Seconds that we and gensim take to build vectors for unseen words."""
    from gensim.models.fasttext import FastTextKeyedVectors

    from tracker.vectors.subwords import Ngrams, Subwords

    peer = FastTextKeyedVectors(dim, min_n=3, max_n=6, bucket=200_000)
    peer.vectors_ngrams = np.random.default_rng(0).random((peer.bucket, dim), np.float32)
    subwords, words = Subwords(Ngrams(3, 6), peer.vectors_ngrams), made_up_words(count)
    subwords.build(words[:1])
    start = time.perf_counter()
    ours = subwords.build(words)
    middle = time.perf_counter()
    theirs = peer[words]
    end = time.perf_counter()
    assert np.array_equal(ours, theirs)
    return middle - start, end - middle


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--words", type=int, default=250_000)
    parser.add_argument("--dim", type=int, default=300)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument(
        "--formats", nargs="+", choices=["text", "binary"], default=["text", "binary"]
    )
    args = parser.parse_args()
    print(f"{args.words:,} x {args.dim}, a matrix of {4 * args.words * args.dim / 1e6:,.0f} MB")
    for kind in args.formats:
        with tempfile.TemporaryDirectory() as folder:
            suffix = ".bin" if kind == "binary" else ".txt"
            tiny, path = Path(folder, "tiny" + suffix), Path(folder, "model" + suffix)
            # A child's peak memory starts from its parent's, so the parent stays small.
            for file, words in ((tiny, 10), (path, args.words)):
                in_fresh_process(write_model_file, file, words, args.dim, kind == "binary")
            ours = in_fresh_process(measure, with_tracker, tiny, path, args.threads)
            opening = in_fresh_process(time_opening, path.with_suffix(".store"))
            shutil.rmtree(path.with_suffix(".store"))
            theirs = in_fresh_process(measure, with_gensim, tiny, path, args.threads)
        line = "{:.2f} s ({:.2f} s of CPU, peak {:,.0f} MB)".format
        print(f"{kind}: tracker {line(*ours)}, gensim {line(*theirs)}: {theirs[0] / ours[0]:.1f}x")
        print(f"{kind}: opening the stored model and finding a word {opening * 1000:.1f} ms")
    count = min(args.words, 100_000)
    ours, theirs = time_subwords(args.dim, count)
    print(
        f"{count:,} unseen words: tracker {ours:.2f} s, gensim {theirs:.2f} s: {theirs / ours:.1f}x"
    )


if __name__ == "__main__":
    main()
