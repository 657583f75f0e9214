"""Makes `0.1.0.tar.xz` beside this file: a small folder, as that release filled it.

Run it with the release's own Python: `python tests/released/fill.py`. The archive holds the store,
the rows of every table and view, and what each saved classifier answered.
"""

import json
import os
import random
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

ARCHIVE = Path(__file__).resolve().with_name("0.1.0.tar.xz")
LETTERS = "абвгдежзиклм"
WORDS = [f"сло{a}{b}" for a in LETTERS for b in LETTERS[:6]]
METHODS = "3cosadd 3cosmul only-b ignore-a pair-direction 3cosavg 3cosavg-local lrcos"


def tracker(line):
    command = [sys.executable, "-m", "tracker", *line.split()]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def write_inputs():
    rng = random.Random(0)
    vectors = {word: [round(rng.gauss(0, 1), 3) for _ in range(6)] for word in WORDS}
    for source, target in zip(WORDS[:24:2], WORDS[1:24:2], strict=True):
        vectors[target] = [round(x + 0.5 + rng.gauss(0, 0.4), 3) for x in vectors[source]]
    files = {
        "model.txt": [" ".join([word, *map(str, v)]) for word, v in vectors.items()],
        "pairs.csv": [
            "category,source,target",
            *(f"c{i % 4},{WORDS[i]},{WORDS[i + 1]}" for i in range(0, 24, 2)),
            "c0,кот,кошка",
        ],
        "labels.csv": [
            "word,label",
            *(f"{word},{'high' if v[0] > 0 else 'low'}" for word, v in vectors.items()),
            "кот,low",
        ],
        "ratings.csv": [*(f"{WORDS[i]},{WORDS[i + 3]},{i % 5}" for i in range(20)), "кот,пёс,3"],
        "corpus.txt": [" ".join(rng.choices(WORDS[:20], k=8)) for _ in range(100)],
    }
    for name, lines in files.items():
        Path(name).write_text("\n".join(lines) + "\n")


def fill():
    tracker("models add model.txt --name small")
    tracker("data import analogies pairs.csv --name pairs")
    tracker("data import labels labels.csv --name sides")
    tracker("data import similarity ratings.csv --name ratings")
    tracker("models derive cut --from small --top 50")
    tracker("run train trained --corpus corpus.txt --dim 4 --window 2+1")
    analogies = "run analogies --model small --suite pairs"
    tracker(analogies + "".join(f" --method {name}" for name in METHODS.split()))
    tracker(f"{analogies} --method 3cosavg-insample --method lrcos --seed 1")
    classify = "run classify --model small --task sides"
    for features in ("vectors", "spelling", "both"):
        kinds = "--classifier svm --classifier forest --classifier mlp --classifier svm-rbf"
        tracker(f"{classify} {kinds} --features {features}")
    tracker("run similarity --model small --model cut")
    tracker("run analogies --model cut --suite pairs --method 3cosadd --enqueue-only")
    tracker("run classify --model cut --task sides --classifier svm --enqueue-only")
    tracker("data remove ru-analogies --yes")  # only to keep the archive small


def dump():
    database = sqlite3.connect("tracker.db")
    database.row_factory = sqlite3.Row
    found = {"table": {}, "view": {}, "labels": {}}
    for kind, name in database.execute("select type, name from sqlite_master").fetchall():
        if kind in found:
            found[kind][name] = [dict(row) for row in database.execute(f"select * from {name}")]
    for run in found["table"]["runs"]:
        run["worker"] = None
        if run["kind"] == "train":
            run["spec"] = run["spec"].replace(f"{Path.cwd()}/", "")
    for model in found["table"]["models"]:
        model["details"] = model["details"].replace(f"{Path.cwd()}/", "")
    for run in found["table"]["classification_runs"]:
        line = f"label {run['run_id']} {' '.join(WORDS[::6])} --format json"
        found["labels"][run["run_id"]] = json.loads(tracker(line))
    Path("rows.json").write_text(json.dumps(found, default=bytes.hex))


os.environ["TRACKER_MIRROR"] = "off"
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    write_inputs()
    fill()
    dump()
    with tarfile.open(ARCHIVE, "w:xz") as archive:
        for name in (
            "rows.json",
            "corpus.txt",
            "tracker-store/models",
            "tracker-store/classifiers",
        ):
            archive.add(name)
