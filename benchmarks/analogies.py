"""The main job on the built-in model and suite, beside gensim and beside cached rows in NumPy.

Ours is the whole command, with its database and MLflow writes, in a folder that already has the
store, mlflow.db and the compiled kernels. The peers find the best answer alone and store nothing;
they are timed on a sample, and scaled to the questions that the model can answer.
"""

import argparse
import sqlite3
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors
from harness import peak_megabytes, seconds
from threadpoolctl import threadpool_limits

from tracker.compute import ComputeContext, cores
from tracker.resources import SEEDS
from tracker.tasks.analogies.files import read_analogies
from tracker.tasks.analogies.methods import cos_add
from tracker.tasks.analogies.questions import ask
from tracker.tasks.analogies.search import TILE, search
from tracker.vectors.store import open_model

ONE = ("run", "analogies", "--model", "navec-news", "--method", "3cosadd")
ALL = ("run", "analogies", "--all")


def timed(function, *arguments):
    began = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - began


def afresh(folder, measure, command, **options):
    with sqlite3.connect(folder / "tracker.db") as database:
        run_ids = [run_id for (run_id,) in database.execute("select id from runs")]
    for run_id in run_ids:
        seconds(folder, "runs", "remove", run_id, "--yes", **options)
    return measure(folder, *command, **options)


def whole_commands(folder, repeats, **options):
    """The seconds of `--all`, and of 3CosAdd alone, in a folder that has run both before."""
    every = afresh(folder, seconds, ALL, **options)
    return every, statistics.median(afresh(folder, seconds, ONE, **options) for _ in range(repeats))


def with_gensim(model, rows, sample):
    peer = KeyedVectors(model.dim)
    peer.add_vectors(model.vocabulary.entries(), model.vectors)
    peer.fill_norms()
    asked = [[peer.index_to_key[row] for row in three] for three in rows[:sample]]
    with np.errstate(invalid="ignore"):  # the zero vector of <pad>
        spent = timed(
            lambda: [peer.most_similar([a_star, b], [a], topn=1) for a, a_star, b in asked]
        )
    return spent * len(rows) / len(asked)


def with_cached_rows(vectors, rows, sample):
    """Hyperwords' way: every word's similarities once, then three rows combined per question."""
    words, places = np.unique(rows, return_inverse=True)
    began = time.perf_counter()
    cached = vectors[words] @ vectors.T
    caching = time.perf_counter() - began
    # In the suite's order, in which neighbouring questions share rows, as the peer would meet them.
    runs = np.random.default_rng(0).choice(len(rows) - 100, sample // 100)
    sampled = (runs[:, None] + np.arange(100)).ravel()
    began = time.perf_counter()
    for (a, a_star, b), inputs in zip(places[sampled], rows[sampled], strict=True):
        scores = cached[a_star] - cached[a] + cached[b]
        scores[inputs] = -np.inf
        scores.argmax()
    return caching + (time.perf_counter() - began) * len(rows) / len(sampled)


def bare_products(vectors, pairs):
    """The kernel's own matrix products and nothing else."""
    both = np.vstack([pairs.offset, pairs.source], dtype=np.float32)

    def multiply(start):
        both @ vectors[start : start + TILE].T

    with threadpool_limits(1), ThreadPoolExecutor(cores()) as pool:
        list(pool.map(multiply, range(0, len(vectors), TILE)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--released", type=Path, help="an earlier release's `tracker`, to time too")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print(f"--all in an empty folder: {seconds(folder, *ALL):.1f} s")
        print(f"--all again: {seconds(folder, *ALL):.2f} s")
        with sqlite3.connect(folder / "tracker.db") as database:
            (stored,) = database.execute("select count(*) from predictions").fetchone()
        print(f"database: {(folder / 'tracker.db').stat().st_size / stored:.0f} bytes a prediction")
        resident, private = afresh(folder, peak_megabytes, ALL)
        print(f"peak of --all, all processes: {resident:,.0f} MB, {private:,.0f} MB of it private")
        every, one = whole_commands(folder, args.repeats)
        if args.released:
            (theirs := folder / "released").mkdir()
            program = [args.released.absolute()]
            seconds(theirs, *ALL, program=program)
            old_every, old_one = whole_commands(theirs, args.repeats, program=program)
            print(f"released --all: {old_every:.1f} s; ours takes {every / old_every:.2f} of that")
            print(f"released 3CosAdd: {old_one:.1f} s; ours is {old_one / one:.2f}x as fast")

        model = open_model(next(folder.glob("tracker-store/models/*")))
        ((_, questions, answerable, _),) = ask(
            model, read_analogies(SEEDS / "ru-analogies").content, True, False, 0
        )
        asked = questions.where(answerable)
        source, star = asked.pairs.source_rows[:, 0], asked.pairs.star_rows[:, 0]
        rows = np.stack([source[asked.example], star[asked.example], source[asked.target]], axis=1)
        vectors = model.vectors / np.maximum(model.norms, 1e-30).astype(np.float32)[:, None]
        gensim = with_gensim(model, np.random.default_rng(0).permutation(rows), 1000)
        cached = with_cached_rows(vectors, rows, 30_000)
        repeats = range(args.repeats)
        blas = min(timed(bare_products, vectors, asked.pairs) for _ in repeats)
        kernel = min(timed(search, asked, cos_add(asked), ComputeContext(cores())) for _ in repeats)

    print(f"{len(asked):,} answerable questions of {len(questions):,}, on {cores()} cores")
    print(f"3CosAdd, whole command: {one:.1f} s")
    for peer, spent in (("gensim most_similar", gensim), ("cached rows", cached)):
        on_all = spent * len(questions) / len(asked)
        print(f"{peer}: {spent:,.1f} s, {spent / one:.1f}x; for all questions {on_all / one:.1f}x")
    print(f"--all, whole command: {every:.1f} s, {every / cached:.2f} of cached rows for one")
    print(f"search {kernel:.2f} s, its bare BLAS products {blas:.2f} s: {kernel / blas:.2f}x")


if __name__ == "__main__":
    main()
