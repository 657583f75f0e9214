"""`compare` on models with different vocabularies, against real runs on models that were cut."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import tiny
from sklearn.neighbors import KNeighborsClassifier

import tracker
from tracker.tasks.analogies import evaluation
from tracker.tasks.analogies.methods import METHODS

PAIRS = {
    "one": [(f"a{i}", f"b{i}") for i in range(16)],
    "two": [(f"c{i}", f"d{i}") for i in range(16)],
}
WORDS = [word for pairs in PAIRS.values() for pair in pairs for word in pair]
RARE = [f"{stem}{i}" for stem in ("ёж", "еж") for i in range(200)]  # two spellings of each
EVERY_METHOD = [option for method in METHODS for option in ("--method", method)]


def vectors(rng, words):
    """Offsets that often fail, and many near-copies of right answers to compete with them."""
    found, offset = {}, rng.normal(size=8)
    for source, target in (pair for pairs in PAIRS.values() for pair in pairs):
        found[source] = rng.normal(size=8)
        found[target] = found[source] + offset + 0.5 * rng.normal(size=8)
    for i in range(200):
        found[f"ёж{i}"] = found[WORDS[i % len(WORDS)]] + 0.5 * rng.normal(size=8)
        found[f"еж{i}"] = found[WORDS[i % len(WORDS)]] + 0.1 * rng.normal(size=8)
    return {word: found[word].round(3) for word in words}


def add_datasets(cli):
    pairs = [(name, *pair) for name, own in PAIRS.items() for pair in own]
    words = [*WORDS, *(f"ёж{i}" for i in range(200))]
    for kind, header, rows in (
        ("analogies", "category source target", pairs),
        ("labels", "word label", [(word, "xy"[i % 2]) for i, word in enumerate(words)]),
        ("similarity", "word1 word2 score", [(WORDS[i], f"еж{i}", i % 7) for i in range(40)]),
    ):
        lines = ["\t".join(map(str, row)) for row in (header.split(), *rows)]
        (cli.folder / "data.tsv").write_text("\n".join(lines))
        cli("data", "import", kind, "data.tsv", "--name", kind)


def run(cli, models, *methods, classify=True):
    named = [option for model in models for option in ("--model", model)]
    cli("run", "analogies", *named, "--suite", "analogies", *methods)
    if classify:
        tracker.Tracker().run_classify(models, "labels", "svm", keep=False)
        cli("run", "similarity", *named)


def add_unrelated(cli, seed, count=2):
    """Models that each lack a few of the suite's words and a third of the others."""
    rng = np.random.default_rng(seed)
    add_datasets(cli)
    for n in range(count):
        words = [word for word in WORDS if rng.random() > 0.03]
        words += [f"{stem}{i}" for stem in ("ёж", "еж") for i in range(200) if rng.random() > 0.45]
        model = vectors(rng, rng.permutation(words)) | {"<pad>": np.zeros(8)}
        tiny.add_model(cli, f"m{n}", model)
    return [f"m{n}" for n in range(count)]


def figures(rows):
    names = "dataset", "category", "model", "method", "versus_model"
    return {
        tuple((row[name] or "").removesuffix("-cut") for name in names): [
            row[name] for name in ("value", "low", "high", "p_holm", "scored", "in_mean")
        ]
        for row in rows
    }


@pytest.fixture
def searches(monkeypatch):
    calls, find_correct = [], evaluation.find_correct
    monkeypatch.setattr(evaluation, "find_correct", lambda *a: calls.append(a) or find_correct(*a))
    return calls


def test_a_model_cut_to_its_commonest_words_differs_from_its_parent_by_nothing(cli, searches):
    add_datasets(cli)
    tiny.add_model(cli, "parent", vectors(np.random.default_rng(0), WORDS + RARE))
    cli("models", "derive", "top", "--from", "parent", "--top", len(WORDS) + 60)
    run(cli, ["parent", "top"], *EVERY_METHOD)
    cli(
        "run",
        "analogies",
        "--model",
        "top",
        "--suite",
        "analogies",
        "--method",
        "lrcos",
        "--seed",
        1,
    )
    own = {
        row["model"]: row
        for row in cli.sql("select * from analogy_summary where method = '3cosadd'")
    }
    assert own["top"]["accuracy"] > own["parent"]["accuracy"] + 0.05
    gaps = [row for row in cli.json("compare") if row["versus_model"] and not row["is_baseline"]]
    assert {row["method"] for row in gaps} == {*METHODS, "svm", None} - {"spelling"}
    assert {(row["value"], row["significant"]) for row in gaps} == {(0, False)}
    assert not searches


@pytest.mark.parametrize("seed", range(3))
def test_unrelated_models_score_as_if_they_had_been_cut_to_the_words_they_share(cli, seed):
    models = add_unrelated(cli, seed, count=2 + seed % 2)
    for model in models:
        others = [option for other in models if other != model for option in ("--vocab-of", other)]
        cli("models", "derive", f"{model}-cut", "--from", model, *others)
    cut = [f"{model}-cut" for model in models]
    run(
        cli,
        models + cut,
        *(EVERY_METHOD if seed == 0 else ["--method", "3cosadd", "--method", "lrcos"]),
    )
    found = cli.json("compare", *models)
    assert figures(found) == figures(cli.json("compare", *cut))
    for real in cli.sql("select * from analogy_scores where model like '%-cut'"):
        place = "analogies", real["category"], real["model"][:2], real["method"], ""
        assert figures(found)[place][0] == pytest.approx(real["accuracy"])
    assert figures(found) != figures(cli.json("compare", *models, "--own"))


def test_a_search_is_made_once_and_a_damaged_cache_is_made_anew(cli, searches):
    run(cli, add_unrelated(cli, 0), "--method", "3cosadd", classify=False)
    first = cli.json("compare")
    assert cli.json("compare", "--category", "one") and cli.json("compare") == first
    assert len(searches) == 2
    for file in (cli.folder / "tracker-store/cache/comparisons").iterdir():
        file.write_bytes(file.read_bytes()[:100])
    assert cli.json("compare") == first and len(searches) == 4


def test_nothing_is_searched_again_where_vocabularies_are_equal(cli, searches):
    model = add_unrelated(cli, 0, count=1)[0]
    cli("models", "derive", "centred", "--from", model, "--drop-components", 1)
    run(cli, [model, "centred"], "--method", "3cosadd", "--method", "lrcos", classify=False)
    assert any(row["versus_model"] for row in cli.json("compare")) and not searches


def test_subwords_give_a_set_method_no_examples_that_another_model_lacks(cli, searches):
    from gensim.models import FastText

    add_datasets(cli)
    words, lab = [*WORDS[10:], *(f"еж{i}" for i in range(50))], tracker.Tracker()
    model = FastText([words], vector_size=8, min_count=1, bucket=500, min_n=1, workers=1).wv
    lab.add_model(model, "subwords")
    lab.add_model({word: model[word] for word in words}, "plain")
    run(cli, ["subwords", "plain"], "--method", "3cosadd", "--method", "3cosavg", classify=False)
    assert {row["value"] for row in cli.json("compare") if row["versus_model"]} == {0}
    assert [method.pairwise for _, _, method, *_ in searches] == [False]


def test_without_the_vectors_there_is_no_test(cli):
    run(cli, add_unrelated(cli, 0), "--method", "3cosadd")
    shutil.rmtree(cli.folder / "tracker-store/models")
    rows = cli.json("compare")
    assert {row["kind"] for row in rows if row["versus_model"]} == {"similarity"}
    assert all(row["value"] is not None for row in rows)
    printed = " ".join(cli("compare").stdout.split())
    assert printed.count("No difference is tested") == 2 and "not in the store" in printed
    assert "*" not in cli("compare", "--wide", "--kind", "analogies").stdout


def test_a_method_that_is_gone_is_read_but_not_tested(cli, monkeypatch):
    run(cli, add_unrelated(cli, 0), "--method", "3cosadd", "--method", "3cosmul", classify=False)
    monkeypatch.delitem(METHODS, "3cosmul")
    rows = cli.json("compare")
    assert {row["method"] for row in rows} == {"3cosadd", "3cosmul"}
    assert {row["method"] for row in rows if row["versus_model"]} == {"3cosadd"}
    assert "There is no method '3cosmul'" in " ".join(cli("compare").stdout.split())
    assert cli.json("failures", "--method", "3cosmul")
    assert any(row["versus_model"] for row in cli.json("compare", "m0"))


def test_models_that_share_no_word_get_no_score(cli):
    add_datasets(cli)
    lab, rng = tracker.Tracker(), np.random.default_rng(0)
    lab.add_model(vectors(rng, WORDS[:32]), "one")
    lab.add_model(vectors(rng, WORDS[32:]), "two")
    lab.run_analogies(["one", "two"], "3cosadd", "analogies")
    assert lab.compare().value.isna().all()
    assert "The models share no word" in " ".join(cli("compare").stdout.split())


def classify_overlapping(neighbours):
    """Two models of 60 words that share 40, among them just 4 of the class `rare`."""
    lab, words = tracker.Tracker(), [f"w{i}" for i in range(80)]
    labels = ["rare" if i % 10 == 0 else "xy"[i % 2] for i in range(80)]
    lab.import_dataset("labels", pd.DataFrame({"word": words, "label": labels}), "labels")
    for name, own in (("one", words[:60]), ("two", words[20:])):
        lab.add_model((own, np.random.default_rng(0).normal(size=(60, 4))), name)
    lab.run_classify(["one", "two"], "labels", [KNeighborsClassifier(neighbours)], keep=False)
    return lab


def test_a_class_too_rare_among_the_shared_words_is_not_counted_as_scored(cli):
    assert set(classify_overlapping(3).compare().scored) == {36}


def test_a_plugin_that_fails_on_the_shared_words_is_not_tested(cli):
    assert classify_overlapping(38).compare().p.isna().all()
    assert "n_neighbors = 38" in " ".join(cli("compare").stdout.split())


def add_twins(cli):
    """The same directions under two names, which no comparison may tell apart."""
    add_datasets(cli)
    model, lab = vectors(np.random.default_rng(0), WORDS + RARE), tracker.Tracker()
    lab.add_model(model, "one")
    lab.add_model({word: 2 * vector for word, vector in model.items()}, "twin")
    return lab


def gaps_between_models(lab):
    return set(lab.compare().query("versus_model.notna() and not is_baseline").value)


def test_a_seed_never_sets_two_models_apart(cli, searches):
    lab = add_twins(cli)
    for seed, model in enumerate(["one", "twin"]):
        lab.run_analogies(model, "lrcos", "analogies", seed=seed)
        lab.run_classify(model, "labels", "svm", seed=seed, keep=False)
    assert lab.sql("select count(distinct weighted_f1) n from classification_runs").n[0] == 2
    assert gaps_between_models(lab) == {0}
    assert [seed for *_, seed, _ in searches] == [1]
    assert "one seed for all: one." in " ".join(cli("compare").stdout.split())


def test_an_edited_plugin_never_sets_two_models_apart(cli):
    lab = add_twins(cli)
    lab.run_analogies("one", {"mine": lambda a, a_star, b: b}, "analogies")
    lab.run_analogies("twin", {"mine": lambda a, a_star, b: b + a_star - a}, "analogies")
    assert gaps_between_models(lab) == {0}
    assert set(lab.compare().value) >= set(lab.compare("twin").value)  # by the later function


@pytest.mark.parametrize("freed", [False, True])
def test_an_older_algorithm_never_sets_two_models_apart(cli, monkeypatch, freed):
    lab = add_twins(cli)
    lab.run_analogies("one", "3cosadd", "analogies")
    newer = replace(METHODS["only-b"], version=METHODS["3cosadd"].version + 1)
    monkeypatch.setitem(METHODS, "3cosadd", newer)
    lab.run_analogies("twin", "3cosadd", "analogies")
    if freed:
        lab.remove_model("one", keep_results=True)
    assert gaps_between_models(lab) == (set() if freed else {0})
