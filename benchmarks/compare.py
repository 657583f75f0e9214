"""`compare` after the `navec` study, against the time of that study's analogy runs."""

import os
import shutil
import tempfile
import tomllib
from pathlib import Path

from harness import seconds

from tracker import Tracker
from tracker.resources import SEEDS

STUDY = tomllib.loads((SEEDS / "studies" / "navec.toml").read_text())


def repeated(option, values):
    return [part for value in values for part in (option, value)]


def main(folder):
    os.environ["TRACKER_MIRROR"] = "off"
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
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
