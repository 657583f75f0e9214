"""A task from outside the package gets all that a built-in one does."""

from pathlib import Path

import numpy as np
import pytest
from toy_task import Length

from tracker import Tracker

WORDS = [f"w{i}" for i in range(40)]


@pytest.fixture
def lab(cli):
    lab = Tracker(tasks=[Length])
    lab.add_model((WORDS, np.full((40, 2), 1.0)), "long")
    lab.add_model((WORDS, np.linspace(0.1, 0.9, 80).reshape(40, 2)), "short")
    Path("words.txt").write_text("\n".join(WORDS))
    lab.import_dataset("words", "words.txt", "forty")
    return lab


@pytest.mark.both_databases
@pytest.mark.mirrored
def test_it_is_queued_mirrored_compared_and_reported(cli, lab):
    queued = lab.evaluate(Length, ["long", "short"], enqueue_only=True)
    assert queued.status.tolist() == ["queued", "queued"]
    lab.work(drain=True)
    assert lab.evaluate(Length, ["long", "short"]).share_long.tolist() == [1, 0.25]

    mlflow = cli.mlflow()
    copies = mlflow.search_runs([mlflow.get_experiment_by_name("tracker-length").experiment_id])
    assert {run.data.params["model"]: run.data.metrics["share_long"] for run in copies} == {
        "long": 1,
        "short": 0.25,
    }

    (gap,) = lab.compare().dropna(subset="versus_model").itertuples()
    assert (gap.model, gap.versus_model, gap.value, gap.significant) == (
        "long",
        "short",
        0.75,
        True,
    )
    page = lab.report().read_text()
    assert "share of long vectors" in page.lower() and "significant" in page


def test_a_study_takes_its_options(lab):
    Path("study.toml").write_text('[[length]]\nmodels = ["short"]\nthreshold = 0.0')
    assert lab.run_study("study.toml").share_long.tolist() == [1]


def test_its_runs_trouble_no_tracker_that_lacks_it(cli, lab):
    lab.evaluate(Length, ["long"])
    Path("ratings.csv").write_text("w1,w2,1\nw3,w9,2\nw5,w30,4\n")
    cli("data", "import", "similarity", "ratings.csv", "--name", "ratings")
    cli("run", "similarity", "--model", "short")
    assert {row["kind"] for row in cli.json("compare")} == {"similarity"}
    cli("report")
    assert cli.json("runs", "show", 1)[0]["threshold"] == 1
    assert cli.sql("select value from scores where kind = 'length'") == [{"value": 1}]
