"""Every command and API call, on made-up inputs of shapes that nothing was tuned to.

Each step is timed as a whole command, and then from Python in a process that stays. Time should
grow no faster than the job: words x dimensions for a model, times pairs for analogies.
"""

import argparse
import struct
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from harness import peak_megabytes, seconds, start

from tracker import Tracker
from tracker.tasks.analogies.methods import HONEST_METHODS
from tracker.vectors.formats.fasttext import MAGIC

BLOCK = 10_000
LETTERS = np.array(list("абвгдежзийклмнопрстуфхцчшщъыьэюя"))
QUERY = "select * from failed_analogies where category = 'c0' and method = '3cosavg'"


class Shape(NamedTuple):
    words: int = 250_000
    dim: int = 300
    categories: int = 10
    pairs: int = 100  # in each
    tag: str = ""
    buckets: int = 0


SHAPES = {
    "plain": Shape(),
    "tagged": Shape(tag="_NOUN"),
    "subwords": Shape(buckets=2_000_000),
    "50 dim.": Shape(dim=50),
    "1,000 dim.": Shape(dim=1000),
    "10,000 words": Shape(words=10_000),
    "2M words": Shape(words=2_000_000),
    "2,000 pairs": Shape(words=50_000, categories=1, pairs=2000),
    "500 categories": Shape(categories=500, pairs=5),
}


def made_up_words(count):
    """Distinct words of seven letters."""
    numbers = np.arange(count) * 0x2545F491 % 32**7
    return LETTERS[numbers[:, None] // 32 ** np.arange(7) % 32].view("U7").ravel().tolist()


def write_inputs(folder, shape):
    """Random vectors, in which each answer lies near its source plus one offset."""
    rng, used = np.random.default_rng(0), shape.categories * shape.pairs
    words = made_up_words(shape.words)
    first = rng.standard_normal((BLOCK, shape.dim), np.float32)
    first[used : 2 * used] = 3 * first[used : 2 * used] + first[:used] + first[-1]

    def blocks(rows):
        for row in range(0, rows, BLOCK):
            yield rng.standard_normal(first.shape, np.float32) if row else first

    with (folder / "model.bin").open("wb") as file:
        (write_fasttext if shape.buckets else write_word2vec)(file, shape, words, blocks)
    tables = {
        "analogies": [(f"c{i // shape.pairs}", words[i], words[i + used]) for i in range(used)],
        "labels": [(words[i], "abc"[first[i, :3].argmax()]) for i in range(5000)],
        "similarity": [(words[i], words[i + used], i % 10) for i in range(1000)],
    }
    for kind, rows in tables.items():
        (folder / f"{kind}.csv").write_text("".join(",".join(map(str, r)) + "\n" for r in rows))
    return words[:BLOCK]


def write_word2vec(file, shape, words, blocks):
    file.write(b"%d %d\n" % (shape.words, shape.dim))
    rows = (row for block in blocks(shape.words) for row in block)
    for word, row in zip(words, rows, strict=True):
        file.write(f"{word}{shape.tag} ".encode() + row.tobytes())


def write_fasttext(file, shape, words, blocks):
    settings = shape.dim, 5, 5, 5, 5, 1, 2, 2, shape.buckets, 3, 6, 100, 1e-4
    file.write(MAGIC + struct.pack("<i12id", 12, *settings))
    file.write(struct.pack("<3i2q", shape.words, shape.words, 0, 0, -1))
    file.writelines(word.encode() + struct.pack("<xqx", 5) for word in words)
    file.write(struct.pack("<?2q", False, shape.words + shape.buckets, shape.dim))
    file.writelines(blocks(shape.words))
    file.writelines(block / 10 for block in blocks(shape.buckets))
    file.write(struct.pack("<?2q", False, shape.words, shape.dim))
    file.writelines(blocks(shape.words))


def steps(lab, words):
    """By name, the arguments of a command and the same as a call."""
    here = lab.workspace.folder

    def classifier():
        return lab.runs(kind="classify").id.max()

    def analogies(method):
        command = f"run analogies --model m --suite analogies --method {method}"
        return method, command, lambda: lab.run_analogies("m", method, "analogies")

    yield (
        "models add",
        "models add model.bin --name m",
        lambda: lab.add_model(here / "model.bin", "m"),
    )
    for kind in ("analogies", "labels", "similarity"):
        command = f"data import {kind} {kind}.csv --name {kind}"
        yield f"import {kind}", command, lambda k=kind: lab.import_dataset(k, here / f"{k}.csv", k)
    yield from map(analogies, ("3cosadd", "3cosavg", "lrcos"))
    yield "run similarity", "run similarity --model m", lambda: lab.run_similarity("m")
    command = "run classify --model m --task labels --classifier svm"
    yield "run classify", command, lambda: lab.run_classify("m", "labels", "svm")
    run_id = classifier()
    yield "label", ["label", run_id, *words], lambda: lab.label(run_id, words)
    yield "solve", ["solve", "m", *words[:3]], lambda: lab.solve("m", *words[:3])
    yield "compare", "compare", lab.compare
    yield "failures", "failures", lab.failures
    yield "sql", ["sql", QUERY], lambda: lab.sql(QUERY)
    yield "report", "report", lab.report
    command = "models derive d --from m --drop-components 2"
    yield "models derive", command, lambda: lab.derive_model("d", "m", drop_components=2)
    yield "models export", "models export m m.bin", lambda: lab.export_model("m", here / "m.bin")
    command = "data export analogies a.csv"
    yield "data export", command, lambda: lab.export_dataset("analogies", here / "a.csv")
    yield "models remove", "models remove d --yes", lambda: lab.remove_model("d")
    yield "data remove", "data remove analogies --yes", lambda: lab.remove_dataset("analogies")


def by_command(folder, command):
    return seconds(folder, *(command.split() if isinstance(command, str) else command))


def by_call(call):
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def shapes(folder, names):
    lab, commands, calls = Tracker(folder), {}, {}
    for name in names:
        words = write_inputs(folder, SHAPES[name])
        for step, command, _ in steps(lab, words):
            commands.setdefault(step, []).append(by_command(folder, command))
            if step == "sql":
                run = "run analogies --model m --suite analogies --method 3cosmul"
                _, private = peak_megabytes(folder, *run.split())
                commands.setdefault("private MB of a run", []).append(private)
                lab.remove_run(lab.runs().id.max())
        lab.remove_model("m")
        for step, _, call in steps(lab, words):
            calls.setdefault(step, []).append(by_call(call))
        lab.remove_model("m")
    for title, table in (("Command", commands), ("Python", calls)):
        print("|", " | ".join([title, *names]), "|")
        for step, row in table.items():
            print("|", " | ".join([step, *(f"{value:,.1f}" for value in row)]), "|")


def many_runs(folder):
    """The other commands, over 1,000 finished runs."""
    words = write_inputs(folder, Shape(BLOCK, 10, 1, 12))
    lab, names = Tracker(folder), [f"n{i}" for i in range(25)]
    for name in names:
        lab.add_model(folder / "model.bin", name)
    for name in names[:5]:
        lab.import_dataset("analogies", folder / "analogies.csv", name)
    spent = by_call(lambda: lab.run_analogies(names, HONEST_METHODS, names[:5]))
    print(f"1,000 small runs from Python: {spent:.0f} s")
    text = np.random.default_rng(0).choice(words[:1000], (10_000, 10))
    (folder / "text.txt").write_text("\n".join(map(" ".join, text)))
    last = lab.runs().id.max()
    commands = f"""
        --help; run analogies --help; runs list; runs show {last}; models list; data list;
        models pull; compare; failures; report; sync; db upgrade; run study navec --dry-run;
        run train t --corpus text.txt --enqueue-only; runs cancel {last + 1}; runs retry {last + 1};
        worker --drain; runs remove {last} --yes
    """
    for command in map(str.strip, commands.split(";")):
        print(f"tracker {command}: {by_command(folder, command):.2f} s")
    with start(folder, "ui", "--port", 5987, stdout=subprocess.PIPE) as ui:
        print(f"tracker ui, until it serves: {by_call(ui.stdout.readline):.2f} s")
        ui.terminate()
    for call in (lab.runs, lab.models, lab.datasets, lab.compare, lab.failures, lab.sync):
        print(f"Tracker: {call.__name__}: {by_call(call):.2f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="*", choices=SHAPES, default=SHAPES)
    parser.add_argument("--many-runs", action=argparse.BooleanOptionalAction, default=True)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        seconds(name, "db", "upgrade")
        seconds(name, "sync")
        shapes(Path(name), args.shapes)
        if args.many_runs:
            many_runs(Path(name))


if __name__ == "__main__":
    main()
