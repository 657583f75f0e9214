"""Cross-validation of every classifier, its scores and its baselines."""

import pickle
from dataclasses import asdict, replace
from itertools import product

import numpy as np
import pytest
import skops.io
from labelled_words import DIM, label_set, made_up_words, model_and_labels
from model_files import stored
from sklearn import metrics
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import GaussianNB

from tracker.compute import ComputeContext
from tracker.errors import TrackerError, Unanswerable
from tracker.tasks.probing.cross_validation import cross_validate
from tracker.tasks.probing.evaluation import evaluate
from tracker.tasks.probing.folds import assign_folds, inner_splits
from tracker.tasks.probing.labelling import Labeller
from tracker.tasks.probing.problem import build_dataset
from tracker.tasks.probing.settings import CLASSIFIERS, FEATURES, Classifier, Settings
from tracker.vectors.subwords import Ngrams


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="module")
def worlds(tmp_path_factory):
    """A model and its labels, by the number of classes."""
    return {n: model_and_labels(tmp_path_factory.mktemp("models") / "m", n) for n in (2, 3)}


@pytest.fixture(scope="module", autouse=True)
def short_training():
    def shortened(name, **parameters):
        make = CLASSIFIERS[name].make_estimator
        return replace(CLASSIFIERS[name], make_estimator=lambda: make().set_params(**parameters))

    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(CLASSIFIERS, "forest", shortened("forest", n_estimators=15))
        patch.setitem(CLASSIFIERS, "mlp", shortened("mlp", max_iter=30, learning_rate_init=0.01))
        for name in ("svm", "svm-rbf"):
            patch.setitem(CLASSIFIERS, name, replace(CLASSIFIERS[name], grid={"C": (0.1, 1.0)}))
        yield


@pytest.fixture(scope="module", params=list(product(CLASSIFIERS, FEATURES)), ids="-".join)
def run(request, worlds, cache):
    settings = Settings(*request.param)
    model, labels = worlds[3 if settings.features == "both" else 2]
    result = evaluate(model, labels, settings, ComputeContext(), cache)
    words = [labels.words[i] for i in result.indices]
    return settings, model, words, pickle.loads(pickle.dumps(result))


def test_every_classifier_learns(run):
    _, _, words, result = run
    assert (len(words), result.scored, result.labelled) == (150, 140, 150)
    assert result.scores[0].weighted_f1 > 0.7 > 0.5 > result.baselines["majority"].weighted_f1
    assert np.isfinite(result.score).all()


def test_each_fold_chooses_from_the_grid(run):
    settings, _, _, result = run
    grid = settings.find_classifier().grid
    assert [set(fold) for fold in result.parameters] == [set(grid)] * 5
    assert all(fold[name] in grid[name] for fold in result.parameters for name in grid)


def test_the_scores_are_those_of_the_predictions(run):
    _, _, words, result = run
    slices = {"homonym": "is_homonym", "proper": "is_proper", "rank 1-10k": "word", "all": "word"}
    assert {score.name for score in result.scores} == set(slices)
    for name, flag in slices.items():
        pairs = zip(words, result.predicted, strict=True)
        true, said = np.array([(w.label, p) for w, p in pairs if w.label and getattr(w, flag)]).T
        f1 = [metrics.f1_score(true, said, average=mean) for mean in ("weighted", "macro")]
        (score,) = [score for score in result.scores if score.name == name]
        assert score[1:] == pytest.approx([len(true), *f1], abs=1e-12)
    assert np.array_equal(result.confusion, metrics.confusion_matrix(true, said))
    expected = np.transpose(metrics.precision_recall_fscore_support(true, said))
    assert np.array([row[1:] for row in result.classes]) == pytest.approx(expected)
    assert result.confusion.trace() == (true == said).sum()


def test_the_manuals_recipe_agrees_with_the_labeller(run):
    settings, model, words, result = run
    texts = [w.word.text for w in words]
    trusted = ["tracker.tasks.probing.forest.BinnedForestClassifier"]
    kept = skops.io.loads(
        result.classifier, trusted=trusted if settings.classifier == "forest" else []
    )
    vectors = model.embed([w.word for w in words]).vectors[:, : len(kept["mean"])]
    columns = (vectors - kept["mean"]) / kept["scale"]
    if len(kept["ngrams"]):
        counter = CountVectorizer(analyzer="char", ngram_range=(2, 5), vocabulary=kept["ngrams"])
        counts = counter.transform(f"<{text}>" for text in texts).toarray()
        columns = np.hstack([columns, counts * kept["weight"]])
    *labelled, unknown = Labeller(result.classifier, model).label([*texts, "неизвестница"])
    assert [label for label, _ in labelled] == list(kept["estimator"].predict(columns))
    assert np.mean([w.label == found[0] for w, found in zip(words, labelled, strict=True)]) > 0.75
    assert unknown[0] == ("feminine" if settings.features == "spelling" else None)


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_shuffled_labels_fall_to_chance(worlds, cache, classifier):
    model, labels = worlds[2]
    shuffled = np.random.default_rng(5).permutation([w.label for w in labels.words])
    labels = label_set([w.word.text for w in labels.words], shuffled)
    result = evaluate(
        model, labels, Settings(classifier, "both", keep=False), ComputeContext(), cache
    )
    assert max(result.scores[0].weighted_f1, result.baselines["spelling"].weighted_f1) < 0.62
    assert result.classifier is None


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_nothing_is_learnt_from_the_scored_fold(worlds, classifier):
    problem = build_dataset(*worlds[3], Settings(classifier))
    first, *others = np.flatnonzero(problem.folds == 0)
    y, vectors, keys = problem.y.copy(), problem.vectors.copy(), list(problem.keys)
    y[problem.folds == 0], vectors[others] = 0, 1000
    for row in others:
        keys[row] = keys[first] + "ъ"
    changed = replace(problem, y=y, vectors=vectors, keys=keys)
    before, after = (
        cross_validate(each, CLASSIFIERS[classifier], "both", ComputeContext())
        for each in (problem, changed)
    )
    assert (before.score[first], before.parameters[0]) == (after.score[first], after.parameters[0])


@pytest.mark.parametrize(
    ("classifier", "features"), [*product(CLASSIFIERS, ["vectors"]), ("svm", "spelling")]
)
def test_results_do_not_depend_on_threads(worlds, cache, classifier, features):
    settings = Settings(classifier, features, keep=False)
    one, three = (
        evaluate(*worlds[3], settings, ComputeContext(threads), cache) for threads in (1, 3)
    )
    np.testing.assert_equal(asdict(one), asdict(three))


def test_folds_are_stratified_and_seeded():
    y = np.random.default_rng(6).choice(4, 203, p=[0.05, 0.15, 0.3, 0.5])
    folds = assign_folds(y, np.arange(203), 0)
    assert all(np.ptp(np.bincount(folds[y == k], minlength=5)) <= 1 for k in range(4))
    assert not np.array_equal(folds, assign_folds(y, np.arange(203), 1))


def test_a_word_has_the_same_fold_under_every_model(worlds, tmp_path):
    model, labels = worlds[2]
    smaller = stored(tmp_path / "m", model.vocabulary.entries()[:90], model.vectors[:90])
    whole, part = (build_dataset(each, labels, Settings("svm")) for each in (model, smaller))
    assert np.array_equal(whole.folds[np.isin(whole.indices, part.indices)], part.folds)


def test_sampled_inner_folds_keep_even_the_rarest_class():
    y = np.array([0] * 997 + [1])
    for train, validation in inner_splits(y, np.arange(998)[None], 0, 90):
        assert set(y[train]) == {0, 1}
        assert not set(train) & set(validation)
        assert 80 < len(train) + len(validation) < 100


def test_a_class_with_one_training_word_is_fitted(tmp_path):
    texts, _, vectors = made_up_words(40, 2)
    model = stored(tmp_path / "m", texts, vectors)
    data = build_dataset(model, label_set(texts, ["a", "b"] * 20), Settings("svm"))
    y = np.zeros(40, int)
    y[[np.argmax(data.folds == 0), np.argmax(data.folds == 1)]] = 1
    result = cross_validate(replace(data, y=y), CLASSIFIERS["svm"], "vectors", ComputeContext())
    assert (result.predicted == y).mean() > 0.8


def test_any_estimator_is_a_classifier(worlds):
    data = build_dataset(*worlds[3], Settings("svm"))
    classifier = Classifier(GaussianNB, {"var_smoothing": (1e9, 1e-9)})
    result = cross_validate(data, classifier, "vectors", ComputeContext())
    assert result.parameters == [{"var_smoothing": 1e-9}] * 5
    assert (result.predicted == data.y)[data.y >= 0].mean() > 0.9


def baselines(world, cache, seed=0):
    settings = Settings("forest", seed=seed, keep=False)
    return evaluate(*world, settings, ComputeContext(), cache).baselines


def test_the_spelling_baseline_is_the_spelling_svm(worlds, cache):
    svm = evaluate(*worlds[2], Settings("svm", "spelling", keep=False), ComputeContext())
    expected = svm.predicted, svm.scores[0].weighted_f1
    assert baselines(worlds[2], cache)["spelling"] == svm.baselines["spelling"] == expected


def test_the_spelling_baseline_is_cached_for_its_words_and_seed(worlds, tmp_path):
    baselines(worlds[2], tmp_path)
    (file,) = tmp_path.iterdir()
    np.savez(file, predicted=np.zeros(150, int))
    assert set(baselines(worlds[2], tmp_path)["spelling"].predicted) == {"feminine"}
    assert len(set(baselines(worlds[2], tmp_path, seed=1)["spelling"].predicted)) == 2


@pytest.mark.parametrize("length", [0, 600])
def test_a_damaged_baseline_is_computed_again(worlds, tmp_path, length):
    expected = baselines(worlds[2], tmp_path)
    (file,) = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:length])
    assert baselines(worlds[2], tmp_path) == expected


def test_a_run_needs_no_place_for_its_cache(worlds, cache, tmp_path):
    assert baselines(worlds[2], tmp_path / "missing") == baselines(worlds[2], cache)


def test_unseen_words_get_vectors_from_subwords(tmp_path):
    texts, labels, vectors = made_up_words(80, 2)
    buckets = np.random.default_rng(7).normal(size=(500, DIM))
    model = stored(tmp_path / "m", texts[:50], vectors[:50], ngrams=Ngrams(3, 4), buckets=[buckets])
    for unseen, slices in [(False, {"all": 50}), (True, {"all": 80, "seen": 50, "unseen": 30})]:
        result = evaluate(
            model, label_set(texts, labels), Settings("svm", unseen=unseen), ComputeContext()
        )
        assert {s.name: s.words for s in result.scores[: len(slices)]} == slices
        assert result.frequency_ranks.count(None) == 30 * unseen
        assert (Labeller(result.classifier, model).label(["новинка"])[0][0] is not None) == unseen


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["a", "b"] * 5, "has 10 labelled words"),
        (["a"] * 40, "Every word has the label 'a'"),
        (["a"] * 36 + ["b"] * 4, "too few words labelled 'b', and no two classes are left"),
        (["a"] * 150 + ["b"] * 10, "too few words labelled 'b'"),
        ([None] * 140 + ["a", "b"] * 10, "knows 10 labelled words"),
    ],
)
def test_too_little_to_learn_from_is_unanswerable(worlds, labels, message):
    texts = made_up_words(160, 2)[0][: len(labels)]
    with pytest.raises(Unanswerable, match=message):
        evaluate(worlds[2][0], label_set(texts, labels), Settings("svm"), ComputeContext())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (Settings("tree"), "tree"),
        (Settings("svm", "sounds"), "sounds"),
        (Settings("svm", unseen=True), "no subwords"),
        (Settings("svm-rbf"), "svm-rbf takes at most 100 words"),
    ],
)
def test_impossible_settings_are_refused(worlds, monkeypatch, settings, message):
    monkeypatch.setitem(CLASSIFIERS, "svm-rbf", replace(CLASSIFIERS["svm-rbf"], max_words=100))
    with pytest.raises(TrackerError, match=message):
        evaluate(*worlds[2], settings, ComputeContext())


def test_words_that_share_no_ngram_have_a_baseline_but_no_dense_spelling(tmp_path):
    texts = [chr(ord("一") + i) for i in range(30)]
    world = stored(tmp_path / "m", texts), label_set(texts, ["a", "b"] * 15)
    assert baselines(world, None)["spelling"].weighted_f1 < 0.62
    with pytest.raises(Unanswerable, match="No two words share a character n-gram"):
        evaluate(*world, Settings("forest", "spelling"), ComputeContext())


def test_progress_is_reported_after_every_fit(worlds):
    shares = []
    evaluate(*worlds[2], Settings("svm"), ComputeContext(1, shares.append))
    assert shares == sorted(shares) and (shares[0], shares[-1]) == (0, 1)
    assert np.diff(shares).max() < 0.02


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_a_run_stops_when_its_report_raises(worlds, classifier):
    shares = []

    def report(share):
        shares.append(share)
        if len(shares) > 3:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        evaluate(*worlds[2], Settings(classifier), ComputeContext(2, report))
    assert len(shares) < 20
