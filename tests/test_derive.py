"""Derived models, against the same steps done plainly."""

import itertools

import numpy as np
import pytest
from gensim.models import KeyedVectors
from model_files import COUNTS, DIM, VECTORS, WORDS, stored, word2vec_text
from sklearn.decomposition import PCA

from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.vectors import source
from tracker.vectors.derive import derive
from tracker.vectors.recipe import Recipe
from tracker.vectors.store import open_model, write_model
from tracker.vectors.subwords import Ngrams

OUTPUT = VECTORS[::-1] * 2
BUCKETS = np.random.default_rng(2).normal(size=(50, DIM))


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 3 * 4 * DIM)


@pytest.fixture
def folders(tmp_path):
    return (tmp_path / str(number) for number in itertools.count())


@pytest.fixture
def derived(folders):
    def derived(model, vocab_of=(), **options):
        write_model(
            derive(model, Recipe(**options), vocab_of, ComputeContext()), folder := next(folders)
        )
        return open_model(folder)

    return derived


@pytest.fixture
def full(folders):
    """A model with every optional part, its rarest word first."""
    parts = {"ngrams": Ngrams(3, 4), "buckets": [BUCKETS], "output": [OUTPUT]}
    return stored(next(folders), WORDS, VECTORS, counts=COUNTS[::-1], **parts)


def all_but_the_top(vectors, fitted_on, dropped):
    pca = PCA(dropped).fit(fitted_on.astype(float))
    return vectors - pca.inverse_transform(pca.transform(vectors))


@pytest.mark.mirrored
def test_the_command_composes_options_and_logs_the_recipe(cli):
    for name, rows in (("whole", slice(None)), ("other", slice(1, None))):
        (cli.folder / name).write_bytes(word2vec_text(WORDS[rows], VECTORS[rows]))
        cli("models", "add", name, "--name", name)
    command = ("models", "derive", "small", "--from", "whole")
    assert "needs the output matrix" in cli.error(*command, "--matrix", "out")
    cli(*command, "--drop-components", 1, "--top", 7, "--vocab-of", "other")
    cli("models", "export", "small", "small.vec")
    small = KeyedVectors.load_word2vec_format("small.vec")
    assert small.index_to_key == WORDS[1:8]
    assert np.allclose(small.vectors, all_but_the_top(VECTORS[1:8], VECTORS[1:8], 1), atol=1e-5)
    mlflow = cli.mlflow()
    (run,) = mlflow.search_runs([it.experiment_id for it in mlflow.search_experiments()])
    assert run.data.params.items() >= {"from": "whole", "top": "7", "vocab_of": "other"}.items()


def test_dropping_components_carries_subwords_through(derived, full):
    model = derived(full, drop_components=2)
    assert np.allclose(model.vectors, all_but_the_top(VECTORS, VECTORS, 2), atol=1e-5)
    unseen = all_but_the_top(full.subwords.build(["котёнок"]), VECTORS, 2)
    assert np.allclose(model.subwords.build(["котёнок"]), unseen, atol=1e-5)
    assert np.array_equal(model.counts, full.counts)
    assert model.output is None


def test_service_entries_and_zero_vectors_do_not_move_the_components(derived, folders):
    vectors = np.vstack([VECTORS, np.zeros(DIM), np.full(DIM, 99)])
    model = derived(stored(next(folders), [*WORDS, "ноль", "</s>"], vectors), drop_components=1)
    assert np.allclose(model.vectors[:-2], all_but_the_top(VECTORS, VECTORS, 1), atol=1e-5)
    assert not model.vectors[-2].any()


@pytest.mark.parametrize(
    ("matrix", "vectors"), [("out", OUTPUT), ("stacked", np.hstack([VECTORS, OUTPUT]))]
)
def test_the_output_matrix_comes_without_subwords(derived, full, matrix, vectors):
    model = derived(full, matrix=matrix)
    assert np.array_equal(model.vectors, vectors)
    assert model.subwords is model.output is None


def test_top_goes_by_counts_and_keeps_every_part(derived, full):
    model = derived(full, top=4)
    assert model.vocabulary.entries() == WORDS[-4:]
    assert np.array_equal(model.vectors, VECTORS[-4:])
    assert np.array_equal(model.output, OUTPUT[-4:])
    assert np.array_equal(model.counts, full.counts[-4:])
    assert np.array_equal(model.subwords.buckets, full.subwords.buckets)
    assert derived(full, top=99).vocabulary.entries() == WORDS


def test_a_shared_vocabulary_is_found_by_key_and_has_no_subwords(derived, folders, full):
    tagged = stored(next(folders), ["москва_PROPN", "еж_NOUN", "кот_NOUN", "слон_NOUN"])
    cased = stored(next(folders), ["МОСКВА", "Ёж", "дом"])
    model = derived(full, [tagged, cased])
    assert model.vocabulary.entries() == ["ёж", "Москва"]
    assert model.subwords is None
    assert derived(tagged, [full, cased]).vocabulary.keys() == model.vocabulary.keys()


def test_forms_are_pooled_by_their_counts(derived, folders):
    entries, counts = ["дом", "Кошки", "кошка", "web", "кошкой"], np.array([5, 4, 3, 2, 1])
    forms = stored(next(folders), entries, VECTORS[:5], counts=counts)
    model = derived(forms, pool_lemmas=True)
    cat = (4 * VECTORS[1] + 3 * VECTORS[2] + VECTORS[4]) / 8
    assert model.vocabulary.entries() == ["кошка", "дом", "web"]
    assert np.allclose(model.vectors, [cat, VECTORS[0], VECTORS[3]])
    assert model.counts.tolist() == [8, 5, 2]


def test_without_counts_forms_are_pooled_by_rank_and_tags_pick_the_lemma(derived, folders):
    entries = ["стали_VERB", "стали_NOUN", "сталь_NOUN", "Нью::Йорк_PROPN"]
    model = derived(stored(next(folders), entries, VECTORS[:4]), pool_lemmas=True)
    assert model.vocabulary.entries() == ["стать_VERB", "сталь_NOUN", "нью::йорк_PROPN"]
    assert np.allclose(model.vectors[1], np.average(VECTORS[1:3], 0, [1 / 2, 1 / 3]))


def test_options_together_are_the_options_in_their_documented_order(derived, folders, full):
    other = stored(next(folders), WORDS[:-1])
    together = derived(full, [other], matrix="stacked", pool_lemmas=True, top=7, drop_components=2)
    model = derived(derived(derived(full, matrix="stacked"), pool_lemmas=True), [other])
    model = derived(derived(model, top=7), drop_components=2)
    assert together.vocabulary.entries() == model.vocabulary.entries()
    assert np.allclose(together.vectors, model.vectors, atol=1e-5)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"matrix": "out"}, "needs the output matrix"),
        ({"matrix": "both"}, "choose from in, out, stacked"),
        ({"top": 0}, "1 or more"),
        ({"drop_components": -1}, "0 or more"),
        ({"drop_components": DIM}, "drop at most 5"),
        ({"drop_components": 2, "top": 3}, "drop at most 1"),
    ],
)
def test_what_cannot_be_done_is_refused(derived, folders, options, cause):
    with pytest.raises(TrackerError, match=cause):
        derived(stored(next(folders), WORDS), **options)


def test_models_that_share_no_word_are_refused_with_the_cause(derived, folders, full):
    with pytest.raises(TrackerError, match=r"share no word.*another language"):
        derived(full, [stored(next(folders), ["the", "cat"])])
