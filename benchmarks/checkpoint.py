"""What tracking costs a training from Python, beside gensim's own evaluation.

A checkpoint is a 100,000 x 100 model stored from memory and scored by 3CosAdd on the built-in
suite, mirrored to MLflow. The vectors are random and hold all the suite's words. The first
checkpoint also starts the helper processes, so it is given apart. gensim's
`evaluate_word_analogies` is timed on a sample of the same questions, and scaled to all of them.
"""

import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from gensim.models import KeyedVectors

from tracker import Tracker
from tracker.resources import SEEDS
from tracker.tasks.analogies.files import read_analogies
from tracker.tasks.analogies.suite import count_questions

WORDS, DIM, EPOCHS, SAMPLE = 100_000, 100, 4, 2000


def timed(function, *arguments, **options):
    began = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - began, result


def token(word):
    return word.text.replace(" ", "::")


def random_model(suite, rng):
    pairs = [pair for category in suite for pair in category.pairs]
    words = list({token(word): None for pair in pairs for word in (pair.source, *pair.targets)})
    model = KeyedVectors(DIM)
    words += [f"w{i}" for i in range(WORDS - len(words))]
    model.add_vectors(words, rng.standard_normal((WORDS, DIM), np.float32))
    return model


def with_gensim(model, suite, folder, rng):
    sizes = np.array([count_questions(category) for category in suite])
    lines = [": sample"]
    for index in rng.choice(len(suite), SAMPLE, p=sizes / sizes.sum()):
        pairs = suite[index].pairs
        chosen = [pairs[i] for i in rng.choice(len(pairs), 2, replace=False)]
        lines.append(" ".join(token(w) for pair in chosen for w in (pair.source, pair.targets[0])))
    (file := folder / "sample.txt").write_text("\n".join(lines))
    spent, (_, sections) = timed(model.evaluate_word_analogies, file)
    assert len(sections[-1]["correct"]) + len(sections[-1]["incorrect"]) == SAMPLE
    return spent * sizes.sum() / SAMPLE


def checkpoint(lab, model, epoch):
    lab.add_model(model, f"epoch{epoch}", group="net", step=epoch)
    lab.run_analogies([f"epoch{epoch}"], ["3cosadd"])


def small_overhead(lab, epoch):
    """The seconds of a small evaluation that are not its computing."""
    spent, scores = timed(lab.run_analogies, [f"epoch{epoch}"], ["3cosadd"], ["small"])
    return spent - lab.show_run(scores.run_id[0]).compute_seconds[0]


def main():
    suite, rng = read_analogies(SEEDS / "ru-analogies").content, np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as name:
        lab, epochs = Tracker(name), range(1, EPOCHS + 1)
        first, *later = (timed(checkpoint, lab, random_model(suite, rng), n)[0] for n in epochs)
        small = pd.DataFrame([(f"w{i}", f"w{i + 20}") for i in range(20)])
        lab.import_dataset("analogies", small, "small")
        overhead = statistics.median(small_overhead(lab, epoch) for epoch in epochs)
        peer = with_gensim(random_model(suite, rng), suite, Path(name), rng)
    ours = statistics.median(later)
    print(f"one checkpoint: {ours:.2f} s; the first, in an empty folder: {first:.1f} s")
    print(f"evaluate_word_analogies: {peer:,.0f} s, {peer / ours:.0f}x")
    print(f"a small evaluation adds {overhead:.2f} s to its computing")


if __name__ == "__main__":
    main()
