"""The whole `tracker run classify`, with our estimators and with scikit-learn's in their place.

Both sides run one classifier on the built-in model, with the same words, folds, scaling and grid:
only the estimator differs. `svm` is set against `LinearSVC`, and `forest` against
`RandomForestClassifier` with as many trees. A time is the CPU time of all the command's processes,
with its baselines, the saved classifier and MLflow. Each command has a folder that is set up, and
holds no baseline yet. On the default tasks the peers take several minutes each.
"""

import argparse
import os
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from harness import finish, seconds, start

from tracker import Tracker

PEERS = {"svm": "sklearn.svm:LinearSVC", "forest": "sklearn.ensemble:RandomForestClassifier"}
# Python runs this at the start of the command, and of the processes that compute for it.
SITECUSTOMIZE = """
from dataclasses import replace
from pkgutil import resolve_name
from tracker.tasks.probing.settings import CLASSIFIERS
CLASSIFIERS[{name!r}] = replace(
    CLASSIFIERS[{name!r}], make_estimator=lambda: resolve_name({peer!r})()
)
"""


def cpu_seconds(process):
    spent = {}
    while process.poll() is None:
        with suppress(psutil.Error):
            parent = psutil.Process(process.pid)
            for each in (parent, *parent.children(recursive=True)):
                spent[each.pid] = sum(each.cpu_times()[:2])
        time.sleep(0.1)
    finish(process)
    return sum(spent.values())


def measure(name, tasks, peer=None):
    """CPU seconds, and each task's weighted F1."""
    command = "run", "classify", "--model=navec-news", f"--classifier={name}"
    with TemporaryDirectory() as folder:
        seconds(folder, "run", "analogies", "--model=navec-news", "--method=3cosavg")
        seconds(folder, *command, *(f"--task={task}" for task in tasks), "--enqueue-only")
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        if peer:
            Path(folder, "sitecustomize.py").write_text(SITECUSTOMIZE.format(name=name, peer=peer))
            environment["PYTHONPATH"] = folder
        process = start(folder, *command, *(f"--task={task}" for task in tasks), env=environment)
        spent = cpu_seconds(process)
        scores = Tracker(folder).sql("SELECT task, weighted_f1 FROM classification_scores")
    return spent, ", ".join(f"{task} {f1:.4f}" for task, f1 in sorted(scores.to_numpy().tolist()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", default=["animacy", "transitivity"])
    parser.add_argument("--classifiers", nargs="+", choices=PEERS, default=PEERS)
    arguments = parser.parse_args()
    for name in arguments.classifiers:
        ours, f1 = measure(name, arguments.tasks)
        print(f"{name}: {ours:.0f} s; F1 {f1}", flush=True)
        theirs, f1 = measure(name, arguments.tasks, PEERS[name])
        print(f"{PEERS[name]}: {theirs:.0f} s, {theirs / ours:.1f}x (target: 3x); F1 {f1}")


if __name__ == "__main__":
    main()
