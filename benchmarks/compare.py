"""`compare` after the `navec` study, or with --groups among many models in groups of ten."""

import argparse
import os
import shutil
import tempfile
import tomllib
from pathlib import Path

import numpy as np
from harness import seconds

from tracker import Tracker
from tracker.resources import SEEDS

STUDY = tomllib.loads((SEEDS / "studies" / "navec.toml").read_text())


def repeated(option, values):
    return [part for value in values for part in (option, value)]


def among_many(folder, groups):
    """Every model has a run on one category, and two groups have runs on the whole suite."""
    lab, rng = Tracker(folder), np.random.default_rng(0)
    lab.add_model({"word": [1.0]}, "first")  # this stores the built-in suite too
    words = lab.sql("select source as word from pairs union select target from pairs").word.tolist()
    names = [f"group{group}" for group in range(groups)]
    for name in names:
        for seed in range(10):
            lab.add_model((words, rng.normal(size=(len(words), 8))), f"{name}-{seed}", group=name)
    lab.run_analogies(names, methods="only-b", categories="A1")
    lab.run_analogies(names[:2])
    spent = min(seconds(folder, "compare", *names[:2], "--suite", "ru-analogies") for _ in range(3))
    print(
        f"compare of two groups of ten by two methods, among {10 * groups:,} models: {spent:.1f} s"
    )


def after_study(folder):
    lab, cache = Tracker(folder), folder / "tracker-store" / "cache" / "comparisons"
    for name, recipe in STUDY["derive"].items():
        options = {option: value for option, value in recipe.items() if option != "from"}
        lab.derive_model(name, recipe["from"], **options)
    (analogies,) = STUDY["analogies"]
    chosen = *repeated("--model", analogies["models"]), *repeated("--method", analogies["methods"])
    runs = seconds(folder, "run", "analogies", *chosen)
    rest = seconds(folder, "run", "study", "navec")
    print(f"The study's analogy runs: {runs:.1f} s; its classification runs: {rest:.1f} s")

    def measure(label, *arguments):
        before = len(list(cache.glob("run-*")))
        spent = seconds(folder, "compare", *arguments)
        again = len(list(cache.glob("run-*"))) - before
        print(
            f"{label}: {spent:.1f} s, {spent / runs:.2f} of the analogy runs; {again} runs redone"
        )

    measure("The first compare")
    measure("The next")
    shutil.rmtree(cache)
    measure("The first, of analogies alone", "--kind", "analogies")
    shutil.rmtree(cache)
    measure("The first, of equal vocabularies", "navec-news", "navec-abtt3")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", type=int)
    count = parser.parse_args().groups
    os.environ["TRACKER_MIRROR"] = "off"
    with tempfile.TemporaryDirectory() as temporary:
        if count:
            among_many(Path(temporary), count)
        else:
            after_study(Path(temporary))
