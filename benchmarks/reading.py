"""Time the commands that read results, on 7 models x 8 methods of the built-in suite.

That is 12 million predictions. The models are variants of navec-news cut down to its commonest
words and the suite's: quick to evaluate, yet able to answer as much. Each command is timed whole,
as a new process, and the recipe, on the largest category, also as a query alone. The yardstick is
the database itself counting the same outcomes with GROUP BY.

    python benchmarks/reading.py [--folder DIR]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import tracker
from tracker.storage.datasets import BUILTIN_SUITE, load_dataset
from tracker.storage.model_files import load_model
from tracker.tasks.analogies.methods import HONEST_METHODS

MODELS = {f"drop-{n}": n for n in range(7)}
COMMON_WORDS = 10_000
RECIPE = """
    SELECT b, expected, predicted, COUNT(*) AS questions FROM failed_analogies
    WHERE model = 'drop-3' AND method = '3cosadd' AND category = 'A14'
    GROUP BY b, expected, predicted ORDER BY questions DESC LIMIT 10
"""
YARDSTICK = "SELECT run_id, category_id, outcome, COUNT(*) FROM predictions GROUP BY 1, 2, 3"
COMMANDS = {
    "compare": ["compare"],
    "compare, all rows": ["compare", "--format", "csv"],
    "failures": ["failures"],
    "failures of a word": ["failures", "--word", "москва"],
    "report": ["report"],
    "recipe": ["sql", RECIPE],
    "start-up alone": ["sql", "SELECT 1"],
    "GROUP BY outcome": ["sql", YARDSTICK],
}


def add_small_model(lab: tracker.Tracker, file: Path) -> None:
    model = load_model(lab.workspace, "navec-news")
    suite = load_dataset(lab.workspace, BUILTIN_SUITE, 1)
    words = [word for c in suite for pair in c.pairs for word in (pair.source, *pair.targets)]
    ranks = model.vocabulary.ranks
    asked = model.vocabulary.resolve(words)
    rows = np.union1d(np.argsort(ranks)[:COMMON_WORDS], asked[asked >= 0])
    entries = (
        f"{model.vocabulary.entry(row)} ".encode() + model.vectors[row].tobytes()
        for row in rows[np.argsort(ranks[rows])]
    )
    file.write_bytes(b"\n".join([f"{len(rows)} {model.dim}".encode(), *entries]))
    lab.add_model(file, "drop-0")
    file.unlink()


def build(lab: tracker.Tracker) -> int:
    """Fill the folder, reusing what is there. Gives the number of predictions."""
    add_small_model(lab, lab.workspace.folder / "small.bin")
    for name, components in list(MODELS.items())[1:]:
        lab.derive_model(name, "drop-0", drop_components=components)
    return int(lab.run_analogies(list(MODELS), HONEST_METHODS)["questions"].sum())


def report(name: str, work: Callable[[], object]) -> None:
    clock, processor = time.perf_counter(), sum(os.times()[:4])
    work()
    clock, processor = time.perf_counter() - clock, sum(os.times()[:4]) - processor
    print(f"{name:20}{clock:6.2f} s  ({processor:.2f} s of CPU)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--folder", type=Path, help="keep the working folder here, and reuse it")
    parser.add_argument("--only", action="append", choices=COMMANDS, help="time just this")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        lab = tracker.Tracker(folder)
        print(f"{build(lab):,} predictions")
        report("recipe, query alone", partial(lab.sql, RECIPE))
        for name in options.only or COMMANDS:
            command = [sys.executable, "-m", "tracker", *COMMANDS[name]]
            report(
                name, partial(subprocess.run, command, cwd=folder, check=True, capture_output=True)
            )


if __name__ == "__main__":
    main()
