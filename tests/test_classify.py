"""`run classify` and `label`, through the command."""

from pathlib import Path

import numpy as np
import pytest
from labelled_words import made_up_words
from model_files import word2vec_text
from sklearn import metrics

from tracker.tasks.probing.settings import CLASSIFIERS


@pytest.fixture
def imported(cli):
    """A model `toy`, and a function that imports labels for its words."""
    texts, labels, vectors = made_up_words(110, 2)
    Path("toy.vec").write_bytes(word2vec_text(texts[:100], vectors[:100].astype(np.float32)))
    cli("models", "add", "toy.vec", "--name", "toy")

    def add(name, labels=labels, more=()):
        rows = [("word", "label"), *zip(texts, labels, strict=False), *more]
        Path("labels.csv").write_text("\n".join(map(",".join, rows)), encoding="utf-8")
        cli("data", "import", "labels", "labels.csv", "--name", name)
        return texts, labels

    return add


def test_the_command_stores_scores_that_its_predictions_bear_out(cli, imported):
    texts, labels = imported("kinds", more=[(made_up_words(110, 2)[0][0], "masculine")])
    imported("shuffled", np.random.default_rng(8).permutation(labels))
    chosen = [part for name in CLASSIFIERS for part in ("--classifier", name)]
    cli("run", "classify", "--model", "toy", "--task", "kinds", "--task", "shuffled", *chosen)

    scores = cli.sql("SELECT * FROM classification_scores")
    assert len(scores) == 2 * len(CLASSIFIERS)
    for score in scores:
        run = f"WHERE run_id = {score['run_id']}"
        rows = cli.sql(f"SELECT * FROM word_predictions {run}")
        assert {row["word"] for row in rows} == set(texts[:100])
        true, said = np.array([(r["label"], r["predicted"]) for r in rows if r["label"]]).T
        assert score["words"] == len(true) == 100 - (score["task"] == "kinds")
        for mean in ("weighted", "macro"):
            assert score[f"{mean}_f1"] == pytest.approx(metrics.f1_score(true, said, average=mean))
        assert len(cli.sql(f"SELECT word FROM misclassified_words {run}")) == (true != said).sum()
        f1 = score["weighted_f1"]
        assert f1 > 0.85 if score["task"] == "kinds" else f1 < 0.65

        if score["task"] == "kinds":
            words = [texts[2].upper(), texts[3], "неизвестница"]
            given = cli.json("label", score["run_id"], *words)
            assert [row["label"] for row in given] == [*labels[2:4], None]
            assert cli.json("label", score["run_id"], stdin="\n".join(words)) == given
    assert "No vector, so no label, for: ъ" in cli("label", scores[0]["run_id"], "ъ").stderr


def test_the_scores_of_several_models_print_as_tables_in_80_columns(cli, imported):
    imported("transitivity-mine")
    cli("models", "derive", "toy-with-a-long-name", "--from", "toy", "--top", "90")
    models = "--model", "toy", "--model", "toy-with-a-long-name"
    printed = cli("run", "classify", *models, "--task", "transitivity-mine").stdout
    headers = [line.split()[2:] for line in printed.splitlines() if line.startswith("task ")]
    assert headers == [
        ["svm", "forest", "mlp", "majority", "frequency", "spelling"],
        ["svm", "forest", "mlp", "words", "coverage"],
    ]


@pytest.mark.both_databases
def test_the_baselines_predictions_are_stored(cli, imported):
    imported("kinds")
    cli("run", "classify", "--model", "toy", "--task", "kinds", "--classifier", "svm")
    (scores,) = cli.sql("SELECT * FROM classification_scores")
    for baseline in ("majority", "frequency", "spelling"):
        rows = cli.sql(
            "SELECT label, predicted FROM baseline_predictions JOIN labelled_words "
            f"USING (position) WHERE baseline = '{baseline}'"
        )
        true, said = np.array([(row["label"], row["predicted"]) for row in rows]).T
        assert len(rows) == 100
        f1 = metrics.f1_score(true, said, average="weighted")
        assert scores[f"{baseline}_f1"] == pytest.approx(f1)


def test_a_damaged_classifier_is_named(cli, imported):
    imported("kinds")
    cli("run", "classify", "--model", "toy", "--task", "kinds", "--classifier", "svm")
    for file in cli.folder.glob("tracker-store/classifiers/*"):
        file.write_bytes(file.read_bytes()[:-30])
    assert "missing or damaged" in cli.error("label", 1, "ъ")


def test_a_refused_run_says_why_and_the_others_finish(cli, imported):
    imported("kinds")
    imported("lopsided", ["a"] * 97 + ["b"] * 13)
    run = ("run", "classify", "--model", "toy", "--classifier", "svm", "--task", "kinds")
    assert "subwords, which toy lacks" in cli.error(*run, "--unseen")
    assert "vectors, spelling, both" in cli.error(*run, "--features", "sounds")
    result = cli.attempt(*run, "--task", "lopsided")
    assert result.status != 0
    assert "too few words labelled 'b', and no two classes are left" in result.stderr
    assert cli.sql("SELECT task FROM classification_scores") == [{"task": "kinds"}]
