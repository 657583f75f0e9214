"""Models and datasets from each kind of source, at one size and at ten times that size.

Each cell is CPU seconds, from Python and then as a whole command, where there is one.
"""

import argparse
import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from gensim.models import KeyedVectors
from harness import seconds
from shapes import made_up_words

from tracker import Tracker

DIM = 100


def cpu_seconds(call):
    def spent():
        """With helper processes, whether they have ended or not."""
        family = psutil.Process(), *psutil.Process().children(recursive=True)
        return sum(sum(process.cpu_times()[:4]) for process in family)

    before = spent()
    call()
    return spent() - before


def model_steps(lab, folder, words):
    matrix = np.random.default_rng(0).standard_normal((len(words), DIM), np.float32)
    (keyed := KeyedVectors(DIM)).add_vectors(words, matrix)
    keyed.save(str(folder / "m.kv"))
    np.save(folder / "m.npy", matrix)
    (folder / "m.vocab").write_text("\n".join(words), "utf-8")
    objects = {
        "matrix": (words, matrix),
        "frame": pd.DataFrame(matrix, words),
        "dict": dict(zip(words, matrix, strict=True)),
        "gensim": keyed,
    }
    for name, source in objects.items():
        yield f"add {name}", None, lambda n=name, s=source: lab.add_model(s, n)
    yield "load_vectors", None, lambda: lab.load_vectors("matrix")
    for name in ("m.bin", "m.vec"):
        export = f"models export matrix {name}"
        yield f"export {name}", export, lambda n=name: lab.export_model("matrix", folder / n)
    lines = (folder / "m.vec").read_text("utf-8").replace(" ", ",").partition("\n")[2]
    (folder / "m.csv").write_text(",".join(["", *map(str, range(DIM))]) + "\n" + lines, "utf-8")
    for name in ("m.vec", "m.csv", "m.npy", "m.kv"):
        add = f"models add {name} --name {name}2"
        yield f"add {name}", add, lambda n=name: lab.add_model(folder / n, n)
    yield (
        "derive",
        "models derive d2 --from matrix --vocab-of frame --drop-components 3",
        lambda: lab.derive_model("d", "matrix", vocab_of=["frame"], drop_components=2),
    )
    asked = words[: len(words) // 1000]
    yield (
        "neighbours",
        f"neighbours matrix {' '.join(asked)}",
        lambda: lab.neighbours("matrix", *asked),
    )
    yield "solve", f"solve matrix {' '.join(words[:3])}", lambda: lab.solve("matrix", *words[:3])
    for number in range(len(words) // 1000):
        params = {f"p{n}": n * number for n in range(10)}
        lab.add_model((words[:5], matrix[:5]), f"g{number}", params=params, group="g", step=number)
    yield "list", "models list --param p0=0", lambda: lab.models(params={"p0": 0})
    yield "edit", "models edit g --tag b", lambda: lab.edit_model("g", tags=["a"])


def dataset_steps(lab, folder, words):
    half = len(words) // 4
    pairs = pd.DataFrame({"source": words[:half], "target": words[half : 2 * half]})
    pairs["category"] = [f"c{row // 50}" for row in range(half)]
    labels = pd.DataFrame({"word": words[:half], "label": pairs.index % 3})
    tokens = labels.assign(sentence=pairs.target + " " + pairs.source, position=2)
    scores = pairs.set_axis(["word1", "word2", "score"], axis=1).assign(score=pairs.index % 10)
    (folder / "bats").mkdir()
    for name, rows in pairs.groupby("category"):
        bats = folder / "bats" / f"{name} [a - b].txt"
        rows[["source", "target"]].to_csv(bats, sep="\t", header=False, index=False)
    shutil.make_archive(folder / "bats", "zip", folder / "bats")
    pairs.to_csv(folder / "pairs.csv.gz", index=False)
    tokens.to_csv(folder / "tokens.csv", index=False)
    for kind, name in (
        ("analogies", "bats.zip"),
        ("analogies", "pairs.csv.gz"),
        ("labels", "tokens.csv"),
    ):
        command = f"data import {kind} {name} --name {name}2"
        yield f"import {name}", command, lambda k=kind, n=name: lab.import_dataset(k, folder / n, n)
    for kind, frame in {"analogies": pairs, "labels": labels, "similarity": scores}.items():
        yield f"import {kind} frame", None, lambda k=kind, f=frame: lab.import_dataset(k, f, k)
    export = "data export analogies a.csv"
    yield "export a.csv", export, lambda: lab.export_dataset("analogies", folder / "a.csv")


def timed(words):
    with tempfile.TemporaryDirectory() as name:
        lab, folder = Tracker(name), Path(name)
        for steps in (model_steps, dataset_steps):
            for step, command, call in steps(lab, folder, made_up_words(words)):
                times = [cpu_seconds(call)]
                if command:
                    times.append(cpu_seconds(lambda c=command: seconds(folder, *c.split())))
                yield step, " / ".join(f"{each:.2f}" for each in times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--words", type=int, default=20_000, help="at the smaller size")
    words = parser.parse_args().words
    os.environ["TRACKER_MIRROR"] = "off"
    small, large = dict(timed(words)), dict(timed(10 * words))
    print(f"| | {words:,} words | {10 * words:,} words |")
    for step in small:
        print(f"| {step} | {small[step]} | {large[step]} |")


if __name__ == "__main__":
    main()
