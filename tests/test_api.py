"""The Python API takes what notebooks have at hand, and the messages that both share."""

from inspect import signature

import numpy as np
import pandas as pd
import pytest
import tiny
from waiting import until

from tracker import Tracker, TrackerError


def test_values_from_frames_serve_as_arguments(cli):
    tiny.add_random(cli, "random")
    labels = pd.DataFrame({"word": [f"w{i}" for i in range(60)], "label": ["a", "b"] * 30})
    labels.to_csv("labels.csv")
    lab = Tracker()
    lab.import_dataset("labels", "labels.csv", "sides")
    assert lab.derive_model("few", "random", top=np.int64(100)).words.tolist() == [100]
    scores = lab.run_classify(lab.models().name, ["sides"], ["svm"], seed=np.int64(1))
    assert scores.model.tolist() == ["random", "few"]
    assert lab.label(scores.run_id[0], labels.word[:3]).word.tolist() == ["w0", "w1", "w2"]
    assert lab.show_run(scores.run_id[1]).seed.tolist() == [1]
    with pytest.raises(TrackerError, match="nan is not a word"):
        lab.label(scores.run_id[0], pd.Series(["w0", np.nan]))
    lab.remove_run(lab.runs().id.iloc[-1])
    assert len(lab.runs()) == 2


def test_a_missing_number_is_nan_so_that_comparing_it_is_no_error(cli):
    cli("db", "upgrade")
    frame = Tracker().sql("select 1 as step union all select null")
    assert [step for step in frame.step if step > 0] == [1]


@pytest.mark.parametrize("database", ["postgres"])
def test_a_dropped_tracker_leaves_no_connection(cli):
    cli("db", "upgrade")
    query = "select count(*) as n from pg_stat_activity where datname = current_database()"
    before = cli.sql(query)[0]["n"]
    for _ in range(10):
        Tracker().runs()
    until(lambda: cli.sql(query)[0]["n"] <= before, seconds=5)


def test_slips_are_named(cli, monkeypatch):
    tiny.set_up(cli)
    assert "write A1, minding capitals" in cli.error("solve", "tiny", "рим", "--category", "а1")
    assert "not -1" in cli.error("run", "classify", "--model", "tiny", "--seed", -1)
    assert "(see --suite)" in cli.error("solve", "tiny", "рим", "--category", "capital")
    assert "a model and then three words" in cli.error("solve", "париж", "франция", "рим")
    assert cli.error("models", "add", "nope.bin", "--name", "x") == (
        "Error: nope.bin: No such file or directory."
    )
    tiny.add_random(cli, "random")
    cli(*tiny.RUN)
    cli("run", "analogies", "--model", "random", "--suite", "random")
    assert "share no dataset" in cli.error("compare", "tiny", "random")
    monkeypatch.setenv("TRACKER_MIRROR", "false")
    assert "set it to on or off" in cli.error("runs", "list")


def test_output_is_utf8_in_any_locale(cli, monkeypatch):
    tiny.set_up(cli)
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert "─\nкот" in cli.spawn("sql", "select 'кот'", encoding="utf-8").communicate()[0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda lab: lab.run_analogies(), "Name a model with `models`, .* or pass `all`"),
        (lambda lab: lab.derive_model("a", "tiny", drop_components=-1), "^`drop_components` is"),
        (lambda lab: lab.run_classify("tiny", unseen=True), "^`unseen` builds"),
        (lambda lab: lab.run_analogies("tiny", "--top"), "no method '--top'"),
        (lambda lab: lab.run_analogies("tiny", sead=1), "no option 'sead'"),
    ],
)
def test_errors_name_arguments_and_not_flags(cli, call, message):
    tiny.set_up(cli)
    with pytest.raises(TrackerError, match=message):
        call(Tracker())


def test_help_shows_a_tasks_options():
    lab = Tracker()
    assert {"models", "features", "unseen", "all"} <= {*signature(lab.run_classify).parameters}
    assert signature(lab.train_model).parameters["dim"].default == 300
