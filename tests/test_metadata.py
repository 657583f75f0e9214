"""Models carry params, tags, notes, metrics, a group and a step."""

import pytest
import tiny

from tracker import Tracker, TrackerError

both_databases = pytest.mark.both_databases
ON_RANDOM = "run", "analogies", "--suite", "random", "--method", "3cosadd"


def listed(cli, *options):
    return {model["name"]: model for model in cli.json("models", "list", *options)}


@pytest.fixture
def epochs(cli):
    """The group `net`, with steps 1 and 2."""
    tiny.add_random(cli, "random")
    for step in (2, 1):
        tiny.add_random(cli, f"net-{step}", seed=step)
        cli("models", "edit", f"net-{step}", "--group", "net", "--step", step)


@both_databases
def test_params_keep_their_types_in_the_views(cli):
    tiny.add_model(cli)
    given = "window=5", "rate=0.025", "корпус=новости", "id=007", "lemmas=true", "gone=1"
    cli("models", "edit", "tiny", *(f"--param={param}" for param in given))
    cli("models", "edit", "tiny", "--param", "gone=", "--metric", "loss=0.5", "--tag", "ёлка")
    rows = cli.sql("select key, value, number from model_params where model = 'tiny'")
    assert {row["key"]: (row["value"], row["number"]) for row in rows} == {
        "dim": ("5", 5),
        "window": ("5", 5),
        "rate": ("0.025", 0.025),
        "корпус": ("новости", None),
        "id": ("007", None),
        "lemmas": ("true", None),
    }
    assert cli.sql("select metric, value from model_metrics") == [{"metric": "loss", "value": 0.5}]
    assert cli.sql("select tag from model_tags") == [{"tag": "ёлка"}]


def test_models_are_listed_by_tag_param_and_group(cli, epochs):
    cli("models", "edit", "net", "--tag", "mine", "--tag", "old", "--note", "Two epochs")
    cli("models", "edit", "net-2", "--untag", "old", "--param", "window=2")
    assert list(listed(cli, "net")) == ["net-1", "net-2"]
    assert list(listed(cli, "--tag", "mine", "--tag", "old")) == ["net-1"]
    assert listed(cli, "--param", "window=2").keys() == {"net-2"}
    assert listed(cli)["net-2"]["params.window"] == 2
    assert "window=2" in cli("models", "list", "net-2").stdout


@both_databases
def test_a_group_is_scored_by_its_name_and_gives_a_curve(cli, epochs):
    cli(*ON_RANDOM, "--model", "net")
    cli("run", "analogies", "--suite", "random", "--method", "lrcos", "--model", "net-1")
    cli(
        "run", "analogies", "--suite", "random", "--method", "lrcos", "--model", "net-1", "--seed=4"
    )
    rows = cli.sql(
        "select step, method, seed, is_current from scores "
        "where model_group = 'net' and metric = 'strict_accuracy' order by run_id"
    )
    assert [tuple(row.values()) for row in rows] == [
        (1, "3cosadd", 0, True),
        (2, "3cosadd", 0, True),
        (1, "lrcos", 0, False),
        (1, "lrcos", 4, True),
    ]


def test_a_group_is_derived_into_a_group(cli, epochs):
    cli("models", "edit", "net", "--param", "seed=3")
    cli("models", "derive", "few", "--from", "net", "--top", 100)
    few = listed(cli, "few")
    assert {name: (m["step"], m["words"]) for name, m in few.items()} == {
        "few-1": (1, 100),
        "few-2": (2, 100),
    }
    assert (few["few-2"]["params.seed"], few["few-2"]["params.top"]) == (3, 100)


@both_databases
def test_a_renamed_model_keeps_its_runs(cli):
    tiny.add_random(cli, "random")
    tiny.add_random(cli, "another", seed=1)
    derive = "models", "derive", "few", "--top", 50, "--vocab-of", "another"
    cli(*derive, "--from", "random", "--vocab-of", "random")
    cli(*ON_RANDOM, "--model", "random")
    cli("run", "analogies", "--suite", "random", "--model", "random", "--enqueue-only")
    cli("models", "edit", "random", "--name", "a-base")
    cli("worker", "--drain")
    assert ", reused" in cli(*ON_RANDOM, "--model", "a-base").stderr
    assert ", reused" in cli(*derive, "--from", "a-base", "--vocab-of", "a-base").stderr
    assert [run["name"] for run in cli.json("runs", "list", "--status", "finished")] == [
        "few",
        "3cosadd · a-base · random",
        "3cosavg · a-base · random",
    ]
    tiny.add_random(cli, "random")  # the old name is free, and its runs are its own
    assert ", reused" not in cli(*ON_RANDOM, "--model", "random").stderr
    assert len(cli.sql("select * from analogy_summary")) == 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("net-1 --name net-2", "already named 'net-2'"),
        ("random --name net", "A group is already named"),
        ("net --name other", "is a group"),
        ("net-1 --group random", "A model is already named"),
        ("net-1 --param window", "window=5"),
        ("net-1 --metric loss=high", "finite number"),
        ("net-1 --step -1", "whole number"),
        ("nets --tag a", "no stored model"),
    ],
)
def test_a_bad_edit_changes_nothing(cli, epochs, arguments, cause):
    before = listed(cli)
    assert cause in cli.error("models", "edit", *arguments.split(), "--tag", "new")
    assert listed(cli) == before


def test_results_outlive_freed_vectors(cli, epochs):
    cli(*ON_RANDOM, "--model", "net")
    folders = len(list(cli.folder.glob("tracker-store/models/*")))
    cli("models", "remove", "net-1", "--keep-results", "--yes")
    assert len(list(cli.folder.glob("tracker-store/models/*"))) == folders - 1
    assert len(cli.sql("select * from analogy_summary")) == 2
    assert "Only the results of net-1" in cli.error("solve", "net-1", "w0", "w1", "w2")
    scored = cli.json("run", "analogies", "--suite", "random", "--model", "net")
    assert {row["model"] for row in scored} == {"net-2"}
    tiny.add_random(cli, "net-1", seed=1)
    cli("solve", "net-1", "w0", "w1", "w2")
    assert listed(cli)["net-1"]["step"] == 1


def test_a_group_is_removed_by_its_name(cli, epochs):
    assert "net-1, net-2" in cli("models", "remove", "net", "--yes").stdout
    assert list(listed(cli)) == ["random"]


def test_a_run_takes_tags_and_a_note(cli):
    tiny.set_up(cli)
    cli(*tiny.RUN)
    cli("runs", "edit", 1, "--tag", "paper", "--tag", "draft", "--note", "Table 2")
    cli("runs", "edit", 1, "--untag", "draft")
    (shown,) = cli.json("runs", "show", 1)
    assert (shown["tags"], shown["note"]) == ("paper", "Table 2")


def test_a_training_records_its_recipe(cli):
    (cli.folder / "text.txt").write_text("Мама мыла раму и пела песню дома.\n" * 50)
    cli("run", "train", "mine", "--corpus", "text.txt", "--dim", 4, "--window", 2, "--seed", 7)
    model = listed(cli)["mine"]
    names = "window", "dim", "seed", "corpus", "algorithm"
    assert [model[f"params.{name}"] for name in names] == [2, 4, 7, "text.txt", "cbow"]
    assert "params.buckets" not in model


def test_nested_params_are_flattened_and_a_database_can_be_named(cli):
    lab = Tracker(db="sqlite:///other.db")
    lab.add_model(tiny.VECTORS, "m", params={"optimiser": {"rate": 0.1}, "layers": [1, 2]})
    (model,) = lab.models().to_dict("records")
    assert (model["params.optimiser.rate"], model["params.layers"]) == (0.1, "[1, 2]")
    assert not (cli.folder / "tracker.db").exists()
    with pytest.raises(TrackerError, match="finite number"):
        lab.edit_model("m", metrics={"loss": float("nan")})


def test_a_group_with_no_vectors_left_still_shows_its_finished_runs(cli, epochs):
    cli(*ON_RANDOM, "--model", "net")
    cli("models", "remove", "net", "--keep-results", "--yes")
    assert cli(*ON_RANDOM, "--model", "net").stderr.count(", reused") == 2
    assert "missing" not in cli("report").stderr


def test_a_param_named_sweep_does_not_take_over_a_models_name(cli, epochs):
    cli("models", "edit", "net", "--param", "sweep=random")
    assert {row["model"] for row in cli.json(*ON_RANDOM, "--model", "random")} == {"random"}
