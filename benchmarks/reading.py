"""Time the commands that read results, on 7 models and every honest method.

The suite is the built-in one. The models are variants of navec-news cut down to its commonest
words and the suite's: quick to evaluate, yet able to answer as much. Each command is timed whole,
as a new process, and the recipe, on the largest category, also as a query alone. The yardstick is
the database itself counting the same outcomes with GROUP BY.

    python benchmarks/reading.py [--folder DIR]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import seconds

import tracker
from tracker.storage.datasets import dataset_words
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


def build(lab):
    """Fill the folder, reusing what is there. Gives the number of predictions."""
    model = load_model(lab.workspace, "navec-news")
    vocabulary = model.vocabulary
    asked = vocabulary.resolve(list(dataset_words(lab.workspace, "ru-analogies")))
    rows = np.union1d(vocabulary.most_frequent(COMMON_WORDS), asked[asked >= 0])
    rows = rows[np.argsort(vocabulary.ranks[rows])]
    lab.add_model((list(map(vocabulary.entry, rows)), model.vectors[rows]), "drop-0")
    for name, components in list(MODELS.items())[1:]:
        lab.derive_model(name, "drop-0", drop_components=components)
    return int(lab.run_analogies(list(MODELS), HONEST_METHODS)["questions"].sum())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--folder", type=Path, help="keep the working folder here, and reuse it")
    parser.add_argument("--only", action="append", choices=COMMANDS, help="time just this")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        lab = tracker.Tracker(folder)
        print(f"{build(lab):,} predictions")
        began = time.perf_counter()
        lab.sql(RECIPE)
        print(f"{'recipe, query alone':20}{time.perf_counter() - began:6.2f} s")
        for name in options.only or COMMANDS:
            print(f"{name:20}{seconds(folder, *COMMANDS[name]):6.2f} s")


if __name__ == "__main__":
    main()
