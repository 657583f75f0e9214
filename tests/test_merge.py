"""`tracker merge` gives the database in which all runs were made, and never touches its source."""

import os
import shutil
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
import tiny
from databases import SOLVE, classify, contents, execute, fill, stored_files
from test_upgrade import released  # noqa: F401
from waiting import until

from tracker import Tracker
from tracker.storage.workspace import Workspace


@pytest.fixture
def elsewhere(cli, monkeypatch):
    """Commands in the `with` block run in a folder beside this one, by default on SQLite."""

    @contextmanager
    def work_in(name="theirs", db=""):
        (folder := cli.folder.with_name(name)).mkdir(exist_ok=True)
        with monkeypatch.context() as there:
            there.chdir(folder)
            there.setattr(cli, "folder", folder)
            there.setenv("TRACKER_DB", db)
            yield

    return work_in


def files(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


def added(cli, *arguments):
    return {row["what"]: row["added"] for row in cli.json("merge", *arguments)}


def without_ids(rows):
    return [{key: value for key, value in row.items() if "run_id" not in key} for row in rows]


def my_runs(cli):
    tiny.add_suite(cli)  # so that ids differ between the databases
    tiny.add_random(cli, "mine", seed=1)
    cli("run", "analogies", "--model", "mine", "--suite", "mine")


def their_runs(cli, suite):
    tiny.add_random(cli, "random")
    cli("models", "derive", "few", "--from", "random", "--top", 50)
    cli("run", "analogies", "--model", "random", "--model", "few", "--suite", suite)
    classify(cli)


@pytest.mark.both_databases
def test_compare_is_as_if_all_runs_were_made_here(cli, elsewhere):
    def answers():
        compared = without_ids(cli.json("compare"))
        failed = cli.sql(
            "select model, method, a, b, predicted from failed_analogies order by 1,2,3,4"
        )
        return compared, failed, cli.json("label", 8, "w1")

    with elsewhere("whole", os.getenv("TRACKER_DB", "sqlite:///whole") + "_whole"):
        my_runs(cli)
        their_runs(cli, "mine")
        expected = answers()
    with elsewhere():
        their_runs(cli, "random")  # the same pairs as `mine`
    my_runs(cli)
    assert added(cli, "../theirs") == {"models": 2, "datasets": 1, "runs": 6}
    shutil.rmtree("../theirs")
    assert answers() == expected
    assert ", reused" in cli("run", "analogies", "--model", "few", "--suite", "mine").stderr
    assert ", reused" in cli("models", "derive", "few", "--from", "random", "--top", 50).stderr


@pytest.mark.parametrize("database", ["postgres"])
def test_a_project_moves_to_postgres_and_back(cli, monkeypatch, elsewhere):
    def everything():
        tables = contents(Workspace.locate().db)
        return {
            name: [{k: v for k, v in row.items() if not k.endswith("_at")} for row in rows]
            for name, rows in tables.items()
        }

    url = os.environ["TRACKER_DB"]
    with elsewhere("work"):
        fill(cli)
        expected, run = everything(), cli.json("runs", "show", 1)
    cli("merge", ".")
    assert everything() == expected and cli.json("runs", "show", 1) == run
    with elsewhere("back"):
        cli("merge", url, "--store", "../work/tracker-store")
        assert everything() == expected and cli.json("runs", "show", 1) == run
        assert len(stored_files()) == 2


@pytest.mark.both_databases
def test_a_folder_of_the_release_is_merged_whole_and_stays_as_it_is(cli, released, elsewhere):  # noqa: F811
    source = os.getenv("TRACKER_DB", "../work"), "--store", "../work/tracker-store"
    before = contents(db := Workspace.locate().db)
    db.engine.dispose()
    on_disk = files(cli.folder)
    with elsewhere("new"):
        finished = [run for run in released["table"]["runs"] if run["status"] == "finished"]
        assert added(cli, *source)["runs"] == len(finished)
        assert len(cli.sql("select * from analogy_predictions")) == len(
            released["view"]["analogy_predictions"]
        )
        cli("compare")
    assert files(cli.folder) == on_disk and contents(db) == before


@pytest.fixture
def theirs(cli, elsewhere):
    with elsewhere():
        tiny.set_up(cli)
        cli("models", "edit", "tiny", "--group", "recipe", "--param", "window=5")
        cli(*tiny.RUN, "--method", "3cosadd")
    return "../theirs"


@pytest.mark.both_databases
def test_a_second_merge_adds_nothing(cli, theirs):
    cli("merge", theirs)
    before = contents(Workspace.locate().db)
    assert added(cli, theirs) == {"models": 0, "datasets": 0, "runs": 0}
    assert contents(Workspace.locate().db) == before


@pytest.mark.parametrize("taken", ["model", "dataset"])
def test_a_name_clash_names_the_prefix_and_adds_nothing(cli, theirs, taken):
    if taken == "model":
        tiny.add_model(cli, vectors={"кот": [1, 0], "пёс": [0, 1]})
    else:
        tiny.add_suite(cli, pairs=tiny.PAIRS[:2])
    before = contents(Workspace.locate().db), stored_files()
    assert "--prefix" in cli.error("merge", theirs)
    assert (contents(Workspace.locate().db), stored_files()) == before


def test_a_prefix_sets_their_models_groups_and_datasets_apart(cli, theirs):
    tiny.add_model(cli, vectors={"кот": [1, 0], "пёс": [0, 1]})
    tiny.add_suite(cli, pairs=tiny.PAIRS[:2])
    assert added(cli, theirs, "--prefix", "anna-")["runs"] == 1
    assert cli.sql("select distinct model, model_group, dataset from scores") == [
        {"model": "anna-tiny", "model_group": "anna-recipe", "dataset": "anna-capitals"}
    ]
    assert set(added(cli, theirs, "--prefix", "anna-").values()) == {0}


def test_a_later_revision_follows_the_one_merged_before(cli, theirs, elsewhere):
    cli("merge", theirs)
    with elsewhere():
        tiny.add_suite(cli, pairs=tiny.PAIRS[:3])
        cli(*tiny.RUN, "--method", "3cosadd")
    cli("merge", theirs)
    assert cli.sql("select distinct revision from scores where is_current") == [{"revision": 2}]


def test_a_run_on_an_earlier_revision_does_not_become_current(cli, theirs):
    tiny.set_up(cli)
    tiny.add_suite(cli, pairs=tiny.PAIRS[:3])
    cli(*tiny.RUN, "--method", "3cosadd")
    assert added(cli, theirs)["runs"] == 1
    assert cli.sql("select distinct revision from scores where is_current") == [{"revision": 2}]


def test_a_queued_run_takes_their_result(cli, theirs):
    tiny.set_up(cli)
    cli(*tiny.RUN, "--method", "3cosadd", "--enqueue-only")
    cli("merge", theirs)
    assert cli.sql("select id, status from runs") == [{"id": 1, "status": "finished"}]
    assert len(cli.sql("select * from analogy_predictions")) == 12


def test_a_queued_run_keeps_its_note_and_a_study_that_both_ran(cli, theirs, elsewhere):
    study = "[[analogies]]\nmodels = ['tiny']\nsuites = ['capitals']\nmethods = ['3cosadd']"
    (file := cli.folder.with_name("paper.toml")).write_text(study)
    with elsewhere():
        cli("run", "study", file)
    tiny.set_up(cli)
    cli("run", "study", file, "--enqueue-only")
    cli("runs", "edit", 1, "--note", "Table 2", "--tag", "mine")
    cli("merge", theirs)
    (run,) = cli.json("runs", "show", 1)
    kept = [run[name] for name in ("status", "studies", "note", "tags")]
    assert kept == ["finished", "paper", "Table 2", "mine"]


def test_a_return_to_earlier_content_stays_the_latest_revision(cli, theirs, elsewhere):
    with elsewhere():
        for pairs in (tiny.PAIRS[:3], tiny.PAIRS):
            tiny.add_suite(cli, pairs=pairs)
            cli(*tiny.RUN, "--method", "3cosadd")
    tiny.add_suite(cli)
    cli("merge", theirs)
    assert [row["size"] for row in cli.json("data", "list") if row["name"] == "capitals"] == [4]
    assert cli.sql("select distinct revision from scores where is_current") == [{"revision": 3}]
    assert set(added(cli, theirs).values()) == {0}


def add_to_group(name, value, **params):
    Tracker().add_model({"кот": [1, value], "пёс": [0, 1]}, name, group="base", params=params)


@pytest.mark.parametrize(
    ("mine", "others"),
    [({"window": 2, "seed": 1}, {"window": 9, "seed": 2}), ({}, {})],
    ids=["another recipe", "an unknown recipe"],
)
def test_groups_that_share_only_a_name_are_not_joined(cli, elsewhere, mine, others):
    add_to_group("a", 1, **mine)
    with elsewhere():
        add_to_group("b", 2, **others)
    assert "'base'" in cli.error("merge", "../theirs")


def test_other_seeds_of_a_recipe_join_its_group(cli, elsewhere):
    add_to_group("a", 1, window=2, seed=1)
    with elsewhere():
        add_to_group("b", 2, window=2, seed=2)
    cli("merge", "../theirs")
    assert cli.sql("select model_group from models") == [{"model_group": "base"}] * 2


def test_a_group_that_was_merged_before_can_grow(cli, elsewhere):
    for value, name in enumerate("ab"):
        with elsewhere():
            add_to_group(name, value)
        assert added(cli, "../theirs")["models"] == 1


def test_a_training_of_several_models_is_not_taken_for_ours(cli, elsewhere):
    (corpus := cli.folder.with_name("corpus.txt")).write_text("кот видит пса\n" * 50)
    train = "run", "train", "w", "--corpus", corpus, "--no-lemmas", "--dim=4", "--epochs=2"
    with elsewhere():
        cli(*train, "--checkpoints", "--group", "recipe")
        # On several threads, the same training gives other vectors.
        execute("update models set digest = 'a' || substr(digest, 3), has_vectors = false")
    cli(*train, "--checkpoints", "--group", "recipe")
    assert added(cli, "../theirs", "--prefix", "anna-") == {"models": 2, "datasets": 0, "runs": 1}
    made = "select m.name, r.name as run from models m join runs r on r.id = made_by order by m.id"
    assert [tuple(row.values()) for row in cli.sql(made)] == [
        (f"{run}-epoch{epoch}", run) for run in ("w", "anna-w") for epoch in (1, 2)
    ]
    assert "--group anna-recipe" in cli.json("runs", "show", 2)[0]["command"]


def plain_sum(a, a_star, b):
    return b + a_star


def test_a_plug_ins_results_come_without_its_code(cli, theirs, elsewhere):
    with elsewhere():
        Tracker().run_analogies(["tiny"], [plain_sum], ["capitals"])
        # No code of this digest is at hand.
        execute("update runs set spec = json_set(spec, '$.plugin_digest', 'ab') where id = 2")
    assert added(cli, theirs, "--prefix", "anna-")["runs"] == 2
    assert {row["method"] for row in cli.json("compare")} == {"3cosadd", "plain_sum"}
    assert cli.json("runs", "show", 2)[0]["command"] is None


def test_freed_vectors_stay_freed_and_their_results_come(cli, theirs, elsewhere):
    with elsewhere():
        cli("models", "remove", "tiny", "--keep-results", "--yes")
    assert "--store" not in cli("merge", theirs).stdout
    assert cli.json("compare") and "Only the results" in cli.error(*SOLVE)


def test_a_classifier_can_follow_its_run(cli, elsewhere):
    with elsewhere():
        tiny.add_random(cli, "random")
        classify(cli)
    Path("../theirs/tracker-store").rename("../store")
    cli("merge", "../theirs")
    cli("merge", "../theirs", "--store", "../store")
    assert cli.json("label", 1, "w1")[0]["word"] == "w1"


def test_results_come_without_the_store_and_vectors_can_follow(cli, theirs):
    Path(theirs, "tracker-store").rename("../store")
    assert "--store" in cli("merge", theirs).stdout
    assert cli.json("compare")
    Tracker().merge(theirs, store="../store")
    assert cli.json(*SOLVE)[0]["word"] == "италия"


@pytest.mark.both_databases
def test_a_merge_killed_midway_leaves_nothing(cli, theirs):
    cli("db", "upgrade")
    workspace = Workspace.locate()
    before = contents(workspace.db)
    with workspace.store.lock("models"):  # it waits here with all rows written
        merging = cli.spawn("merge", theirs)
        until(lambda: any(cli.folder.glob("tracker-store/scratch/*/*/vectors.bin")))
        merging.kill()
        merging.wait()
    assert contents(workspace.db) == before and stored_files() == []
    assert added(cli, theirs)["runs"] == 1


def test_a_digest_that_is_a_path_is_refused(cli, theirs):
    with closing(sqlite3.connect(f"{theirs}/tracker.db", isolation_level=None)) as database:
        database.execute("update models set digest = '../../elsewhere'")
    assert "damaged" in cli.error("merge", theirs)


@pytest.mark.parametrize(("source", "cause"), [("nowhere", "no tracker database"), (".", "into")])
def test_a_wrong_source_gets_one_line(cli, source, cause):
    cli("db", "upgrade")
    assert cause in cli.error("merge", source)


def test_a_run_can_be_merged_and_removed_twice(cli, theirs):
    for run_id in (1, 2):
        cli("merge", theirs)
        cli("runs", "remove", run_id, "--yes")
    assert cli.json("runs", "list") == []


@pytest.mark.parametrize(("prefix", "sweep"), [("", 3), ("anna-", "anna-3")])
def test_a_param_named_sweep_may_be_a_number(cli, elsewhere, prefix, sweep):
    with elsewhere():
        Tracker().add_model(tiny.VECTORS, "theirs", params={"sweep": 3})
    cli("merge", "../theirs", "--prefix", prefix)
    assert [model["params.sweep"] for model in cli.json("models", "list")] == [sweep]
