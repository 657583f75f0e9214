"""The process itself: its version, its streams, and slips that must get one line."""

import os
import shlex
from importlib.metadata import version
from pathlib import Path

import pytest
import tiny
from databases import TWO_WORDS

from tracker import Tracker, TrackerError


def test_version(cli):
    assert cli("--version").stdout == f"tracker {version('embedding-tracker')}\n"


@pytest.mark.parametrize("descriptor", [0, 1, 2])
def test_a_closed_stream_is_no_fault(cli, descriptor):
    (cli.folder / "model.bin").write_bytes(TWO_WORDS)
    add = "models", "add", "model.bin", "--name", "m"
    result = cli.finish(*add, preexec_fn=lambda: os.close(descriptor))
    assert (result.status, result.stderr) == (0, "")
    assert len(cli.json("models", "list")) == 1


@pytest.mark.parametrize("command", ["", "--help", "data list", "sql select*from(pairs)"])
def test_a_reader_that_has_left_is_no_fault(cli, command):
    cli("db", "upgrade")
    reading, writing = os.pipe()
    os.close(reading)
    assert cli.finish(*command.split(), stdout=writing).stderr == ""
    os.close(writing)


def test_a_full_standard_output_gets_one_line(cli):
    cli("db", "upgrade")
    with Path("/dev/full").open("w") as full:
        result = cli.finish("data", "list", stdout=full)
    assert result.status == 1 and result.stderr.count("\n") == 1 and "space" in result.stderr


@pytest.mark.parametrize("option", ["colour=red", "port=red", "sslmode=red"])
def test_a_wrong_option_in_the_database_address_gets_one_line(cli, monkeypatch, option):
    monkeypatch.setenv("TRACKER_DB", f"postgresql://127.0.0.1:1/db?{option}")
    assert option.partition("=")[0] in cli.error("db", "upgrade")


@pytest.mark.both_databases
def test_a_file_name_in_a_legacy_encoding_is_stored(cli):
    legacy = cli.folder / os.fsdecode("модель.txt".encode("cp1251"))
    legacy.write_text("кот 1 0\nпёс 0 1\n")
    assert cli.json("models", "add", legacy, "--name", "m")[0]["words"] == 2


def test_an_unknown_kind_of_run_is_named(cli):
    cli("db", "upgrade")
    assert "choose from analogies" in cli.error("runs", "list", "--kind", "analogy")


def test_a_missing_file_is_a_tracker_error_in_python(cli):
    with pytest.raises(TrackerError, match="nowhere"):
        Tracker().add_model("nowhere", "n")


REQUESTS = [
    ("run", "analogies", "--model", "it's mine", "--suite", "random", "--method=lrcos", "--seed=3"),
    ("run", "classify", "--model=random", "--task=labels", "--classifier=svm", "--features=both"),
    ("models", "derive", "few $x", "--from", "random", "--top", 50, "--vocab-of", "it's mine"),
    ("run", "train", "new", "--corpus", "my corpus.txt", "--no-lemmas", "--dim=4", "--window=2+0"),
]


@pytest.mark.parametrize("asked", REQUESTS, ids=lambda asked: asked[1])
def test_runs_show_gives_the_command_that_repeats_the_run(cli, asked):
    tiny.add_random(cli, "random")
    tiny.add_random(cli, "it's mine")
    labels = "".join(f"w{i},{'ab'[i % 2]}\n" for i in range(60))
    Path("labels.csv").write_text("word,label\n" + labels)
    cli("data", "import", "labels", "labels.csv", "--name", "labels")
    Path("my corpus.txt").write_text("Кот видит пса, а пёс видит кота.\n" * 50)
    cli(*asked)
    program, *arguments = shlex.split(cli.json("runs", "show", 1)[0]["command"])
    assert program == "tracker" and ", reused" in cli(*arguments).stderr
    assert len(cli.json("runs", "list")) == 1
    assert Tracker().show_run(1).command.item() == shlex.join([program, *arguments])
