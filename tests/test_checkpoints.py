"""Scores after every epoch, replicates and sweeps."""

import random
from pathlib import Path

import numpy as np
import pytest
import tiny
from databases import contents
from gensim.models import FastText, Word2Vec

from tracker import Tracker, TrackerError
from tracker.tracking.launching import work_off

WORDS = [f"сло{a}{b}" for a in "абвгд" for b in "еж"]
_rng = random.Random(0)
SENTENCES = [_rng.choices(WORDS, k=8) for _ in range(100)]
TRAIN = "run", "train", "--corpus", "text.txt", "--dim", 4, "--threads", 1, "--no-lemmas"


@pytest.fixture
def lab(cli):
    tiny.add_suite(cli, "pairs", list(zip(WORDS[::2], WORDS[1::2], strict=True)))
    Path("text.txt").write_text("\n".join(map(" ".join, SENTENCES)))
    return Tracker()


def trained(kind=Word2Vec, callbacks=(), **options):
    options = {"vector_size": 4, "epochs": 3, "workers": 1, "sample": 0} | options
    return kind(SENTENCES, callbacks=callbacks, **options)


def curve(lab, group):
    return lab.sql(
        f"select step, value from scores where model_group = '{group}' and dataset = 'pairs' "
        "and method = '3cosadd' and metric = 'mrr' order by step"
    )


@pytest.mark.parametrize(("kind", "options"), [(Word2Vec, {}), (FastText, {"bucket": 50})])
def test_a_callback_sees_each_epoch_and_changes_nothing(lab, kind, options):
    watched = trained(kind, [lab.gensim_callback("net", "3cosadd", "pairs", "all")], **options)
    plain = trained(kind, **options)
    assert np.array_equal(watched.wv.vectors, plain.wv.vectors)
    assert curve(lab, "net").step.tolist() == [1, 2, 3]
    first, second, last = (lab.load_vectors(f"net-epoch{n}")[WORDS] for n in (1, 2, 3))
    assert np.allclose(last, plain.wv[WORDS], atol=1e-6) and not np.allclose(first, second)


def test_only_the_last_epochs_vectors_stay_but_every_loss(lab):
    model = trained(callbacks=[lab.gensim_callback("net", "3cosadd", "pairs")], compute_loss=True)
    models = lab.models("net")
    assert models.has_vectors.tolist() == [False, False, True]
    assert len(list(Path("tracker-store/models").iterdir())) == 1
    assert models["metrics.loss"].sum() == pytest.approx(model.get_latest_training_loss())


def test_another_seed_is_a_replicate_and_another_recipe_is_not(lab):
    callback = lab.gensim_callback("net", "3cosadd", "pairs")
    for options in ({"seed": 1}, {"seed": 2}, {"window": 2}):
        trained(callbacks=[callback], epochs=1, **options)
    assert lab.models()[["name", "group"]].to_numpy().tolist() == [
        ["net-epoch1", "net"],
        ["net-run2-epoch1", "net"],
        ["net-v2-epoch1", "net-v2"],
    ]


def test_a_failed_evaluation_never_stops_the_training(lab, caplog):
    model = trained(callbacks=[lab.gensim_callback("net", "3cosadd")])  # it lacks the suite's words
    assert np.array_equal(model.wv.vectors, trained().wv.vectors)
    assert caplog.text.count("was not scored") == 3


def test_a_slip_is_named_before_the_training_starts(lab):
    with pytest.raises(TrackerError, match="no method '3cos'"):
        lab.gensim_callback("net", "3cos")


@pytest.mark.parametrize("window", ["2+2", "2+0"])
def test_checkpoints_and_one_thread_give_the_same_model(cli, lab, window):
    options = "--window", window, "--epochs", 2
    _, said, notes = cli(*TRAIN, "net", *options, "--checkpoints")
    assert notes.count("Skipped") == 1  # ru-analogies, for both epochs
    cli(*TRAIN, "plain", *options)
    assert "by epoch" in said and curve(lab, "net").step.tolist() == [1, 2]
    models = lab.sql("select digest, has_vectors from models order by id")
    assert models.digest[0] != models.digest[1] == models.digest[2]
    assert models.has_vectors.tolist() == [False, True, True]
    runs = len(lab.runs())
    cli(*TRAIN, "net", *options, "--checkpoints")
    cli("models", "remove", "net-epoch2", "--yes")
    assert lab.runs(kind="train").name.tolist() == ["net", "plain"] and len(lab.runs()) == runs - 2


def test_another_corpus_is_another_recipe(lab):
    callback = lab.gensim_callback("net", "3cosadd", "pairs")
    for sentences in (SENTENCES, SENTENCES[:50]):
        Word2Vec(sentences, vector_size=4, epochs=1, workers=1, callbacks=[callback])
    assert lab.models().group.tolist() == ["net", "net-v2"]


def test_a_nested_param_does_not_make_a_replicate_another_recipe(lab):
    callback = lab.gensim_callback("net", "3cosadd", "pairs", params={"data": {"years": [1, 2]}})
    for seed in (1, 2):
        trained(callbacks=[callback], epochs=1, seed=seed)
    assert lab.models().group.tolist() == ["net", "net"]


def test_epochs_that_were_to_be_kept_survive_asking_again(cli, lab):
    for keep in (["--keep", "all"], []):
        cli(*TRAIN, "net", "--epochs", 2, "--checkpoints", *keep)
    assert lab.models("net").has_vectors.all()


def test_the_listing_says_which_epoch_still_has_vectors(cli, lab):
    cli(*TRAIN, "net", "--epochs", 2, "--checkpoints")
    header, _, *rows = cli("models", "list", "net", "--format", "markdown").stdout.splitlines()
    column = [cell.strip(" ").replace("\\", "") for cell in header.split("|")].index("has_vectors")
    assert [row.split("|")[column].strip() for row in rows[:2]] == ["no", "yes"]


def test_a_declined_removal_changes_nothing(cli, lab):
    cli(*TRAIN, "net", "--epochs", 2, "--checkpoints")
    before = contents(lab.workspace.db)
    assert cli.attempt("models", "remove", "net-epoch2", stdin="n\n").status == 1
    assert contents(lab.workspace.db) == before


def test_a_group_is_listed_with_its_params_once(cli, lab):
    for step in (1, 2):
        lab.add_model(tiny.VECTORS, f"n{step}", params={"window": 5, "rate": step}, group="net")
    said = cli("models", "list").stdout
    assert said.count("window=5") == 1 and "rate=1" in said and "rate=2" in said
    assert "left out" in said and "window=5" in cli("models", "list", "n2").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("net", "A group is already named 'net'"),
        ("tiny --checkpoints", "A model is already named 'tiny'"),
        ("new --group tiny", "A model is already named 'tiny'"),
        ("new --group new", "A model is already named 'new'"),
        ("new --group navec-news", "built-in"),
    ],
)
def test_a_name_that_cannot_be_saved_is_refused_before_the_training(cli, lab, arguments, cause):
    lab.add_model(tiny.VECTORS, "tiny", group="net")
    assert cause in cli.error(*TRAIN, *arguments.split())
    assert lab.runs().empty


CHECKPOINTED = """
[train.net]
corpus = "text.txt"
dim = 4
epochs = 2
lemmas = false
checkpoints = true

[derive.few]
from = "net"
top = 9

[[analogies]]
models = ["net", "few"]
suites = ["pairs"]
methods = ["only-b"]
"""


def test_a_study_resumes_between_a_training_and_the_scoring_of_its_epochs(cli, lab):
    Path("study.toml").write_text(CHECKPOINTED)
    lab.run_study("study.toml", enqueue_only=True)
    work_off(lab.workspace, [1])
    for _ in range(2):
        assert lab.run_study("study.toml").model.tolist() == ["net-epoch2", "few-epoch2"]
    assert curve(lab, "net").step.tolist() == [1, 2]


def test_what_is_derived_from_a_sweep_is_no_set_of_replicates(lab):
    for window in (2, 5):
        lab.add_model(tiny.VECTORS, f"w2v-window{window}", params={"sweep": "w2v"})
    lab.derive_model("few", "w2v", top=5)
    few = lab.models("few")
    assert few.name.tolist() == ["few-window2", "few-window5"] and few.group.isna().all()


SWEEP = """
[train.w2v]
corpus = "text.txt"
dim = [3, 4]
window = 2
epochs = 1
lemmas = false
seeds = [1, 2]

[derive.few]
from = "w2v"
top = [9]

[[analogies]]
models = ["w2v", "few"]
suites = ["pairs"]
methods = ["3cosadd"]
"""


def test_lists_make_a_sweep_and_seeds_make_replicates(cli, lab):
    Path("sweep.toml").write_text(SWEEP)
    assert lab.run_study("sweep.toml").model.nunique() == 8
    columns = ["name", "group", "params.dim", "params.seed"]
    assert lab.models("w2v")[columns].to_numpy().tolist() == [
        [f"w2v-dim{dim}-seed{seed}", f"w2v-dim{dim}", dim, seed]
        for dim in (3, 4)
        for seed in (1, 2)
    ]
    assert lab.models("few")[columns[:2]].to_numpy().tolist() == [
        [f"few-top9-dim{dim}-seed{seed}", f"few-top9-dim{dim}"] for dim in (3, 4) for seed in (1, 2)
    ]
    runs = len(lab.runs())
    lab.run_study("sweep.toml")
    assert len(lab.runs()) == runs == 16


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("dim = []", "make 0 models"),
        ("dim = [3, 'four']", "train.a.dim: input should be a valid integer"),
        ("seeds = 3", "train.a.seeds"),
        ("seeds = [1]\nseed = 2", "either seed or seeds"),
        ("seeds = [1]\n[derive.a]\nfrom = 'a-seed1'", "A group is already named 'a'"),
        ("dim = [3, 3]", "Two steps make the model 'a-dim3'"),
    ],
)
def test_a_bad_sweep_is_refused(cli, lab, entry, cause):
    Path("sweep.toml").write_text(f"[train.a]\ncorpus = 'text.txt'\n{entry}")
    assert cause in cli.error("run", "study", "sweep.toml")
