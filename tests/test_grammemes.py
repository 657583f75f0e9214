"""Label sets, classifiers, cross-validation and kept classifiers."""

import pickle
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest
import skops.io
from model_files import stored, word2vec_text
from scipy.sparse import csr_array, random_array
from sklearn import metrics
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from tracker.compute import ComputeContext
from tracker.errors import TrackerError, Unanswerable
from tracker.tasks.probing import forest, grammemes, mlp, svm
from tracker.tasks.probing.evaluation import evaluate
from tracker.tasks.probing.fitted import UNREADABLE
from tracker.tasks.probing.folds import Learner
from tracker.tasks.probing.labelling import Labeller
from tracker.tasks.probing.labels import LabelledWord, LabelSet
from tracker.tasks.probing.ngrams import count_ngrams, find_ngrams
from tracker.tasks.probing.problem import build_dataset
from tracker.tasks.probing.settings import CLASSIFIERS, FEATURES, Settings
from tracker.tasks.probing.training import Training, stratified_folds
from tracker.text.keys import Word
from tracker.text.readings import lemmas
from tracker.vectors.subwords import Ngrams

ENDINGS = {"feminine": "ица", "masculine": "ник", "neuter": "ство"}
DIM = 8


def made_up_words(count, classes):
    """Words whose ending, and whose vector, give away their class four times in five."""
    random = np.random.default_rng(0)
    y = np.arange(count) % classes
    shown = np.where(random.random(count) < 0.8, y, random.integers(classes, size=count))
    names, endings = list(ENDINGS), list(ENDINGS.values())
    texts = ["".join(random.choice(list("бвгдлмпрауо"), 7)) + endings[k] for k in shown]
    vectors = random.normal(size=(count, DIM)) + 3 * np.eye(DIM)[y]
    return texts, [names[k] for k in y], vectors


def label_set(texts, labels, pos=None):
    return LabelSet(
        tuple(
            LabelledWord(Word(text, pos), label, i % 4 == 0, i % 7 == 0, False)
            for i, (text, label) in enumerate(sorted(zip(texts, labels, strict=True)))
        )
    )


def training(x, y, sparse=None):
    sparse = csr_array((len(y), 0), dtype=np.float32) if sparse is None else sparse
    return Training(x.astype(np.float32), sparse, y, np.unique(y), 0, lambda: None)


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="module")
def worlds(tmp_path_factory):
    """For two and three classes: a model that lacks 10 of 160 words, 10 more having no label."""
    made = {}
    for classes in (2, 3):
        texts, labels, vectors = made_up_words(160, classes)
        folder = tmp_path_factory.mktemp("models") / "model"
        model = stored(folder, texts[:150], vectors[:150])
        made[classes] = model, label_set(texts, [None] * 10 + labels[10:])
    return made


@pytest.fixture(autouse=True)
def short_training(monkeypatch):
    monkeypatch.setattr(mlp, "TUNING_STEPS", 5)
    monkeypatch.setattr(mlp, "MIN_STEPS", 60)
    for name, grid in {"svm": (0.1, 1.0), "forest": (5, 15), "mlp": ((32,), (32, 16))}.items():
        monkeypatch.setitem(CLASSIFIERS, name, replace(CLASSIFIERS[name], grid=grid))
    monkeypatch.setattr(svm, "ONE_SPLIT_FROM", 100)


def test_the_dictionary_gives_labels_conflicts_and_flags(monkeypatch):
    some = "барак везти ель ёж изменить казнить мальчик москва мыться ножницы печь сирота быстро"
    keys = sorted(some.replace("ё", "е").split())
    monkeypatch.setattr(grammemes, "lemmas", lambda: keys)
    sets = grammemes.dictionary_labels(list(grammemes.GRAMMEMES))
    found = {name: {w.word.text: w for w in labels.words} for name, labels in sets.items()}
    labels = {name: {text: w.label for text, w in found[name].items()} for name in found}
    assert labels["transitivity"] == {
        "везти": None,
        "изменить": None,
        "казнить": "transitive",
        "мыться": "intransitive",
        "печь": "transitive",
    }
    assert labels["aspect"]["казнить"] is None
    assert labels["aspect"]["изменить"] == "perfective"
    assert [labels["animacy"][w] for w in ("барак", "мальчик", "ножницы")] == [
        None,
        "animate",
        "inanimate",
    ]
    assert (labels["gender"]["сирота"], labels["gender"]["ель"]) == ("common", "feminine")
    assert "ножницы" not in labels["gender"]
    assert found["animacy"]["москва"] == (("москва", "PROPN"), "inanimate", False, True, False)
    assert found["animacy"]["печь"] == (("печь", "NOUN"), "inanimate", True, False, False)
    assert found["aspect"]["мыться"] == (("мыться", "VERB"), "imperfective", False, False, True)


def test_all_lemmas_are_listed_once_by_key():
    keys = lemmas()
    assert len(keys) == len(set(keys)) > 150_000
    assert {"елка", "читать"} <= set(keys)
    assert not {"ёлка", "читала"} & set(keys)


def test_a_users_words_are_sorted_and_flagged():
    words = [Word("ёлка"), Word("гусь"), Word("мылась"), Word("гуглиться"), Word("ыыы", "PROPN")]
    described = grammemes.describe([(word, "x") for word in [*words, Word("стекло")]])
    assert [(w.word.text, *w[2:]) for w in described.words if w.word.text != "гусь"] == [
        ("гуглиться", False, False, True),
        ("ёлка", False, False, False),
        ("мылась", False, False, True),
        ("стекло", True, False, False),
        ("ыыы", False, True, False),
    ]
    assert not described.words[1].is_reflexive


def test_ngram_counts_are_those_of_scikit_learn():
    keys = ["мама", "я", "", "нью йорк", "a😀b", "аааааааа", "<>"]
    peer = CountVectorizer(analyzer="char", ngram_range=(2, 5))
    expected = peer.fit_transform([f"<{key}>" for key in keys]).toarray()
    assert sorted(find_ngrams(keys)) == list(peer.get_feature_names_out())
    ngrams = peer.get_feature_names_out().astype("U5")
    assert np.array_equal(count_ngrams(keys, ngrams).toarray(), expected)
    assert np.array_equal(count_ngrams(keys, ngrams[::2].copy()).toarray(), expected[:, ::2])
    assert count_ngrams([""], ngrams).sum() == 1


@pytest.mark.parametrize("c", [0.01, 10.0])
@pytest.mark.parametrize(("dim", "ngrams", "classes"), [(12, 0, 2), (0, 60, 2), (12, 60, 3)])
def test_the_linear_svm_reaches_liblinears_optimum(c, dim, ngrams, classes):
    random = np.random.default_rng(1)
    dense = random.normal(size=(300, dim)).astype(np.float32)
    sparse = random_array((300, ngrams), density=0.1, dtype=np.float32, rng=random).tocsr()
    x = np.hstack([dense, sparse.toarray()])
    y = x @ random.normal(size=(dim + ngrams, classes)) + random.normal(size=(300, classes))
    y = y.argmax(axis=1)
    ours = svm.fit_linear(training(dense, y, sparse), [c])
    peer = LinearSVC(C=c, dual=False, tol=1e-9).fit(x, y)
    assert ours.decision_function(x) == pytest.approx(peer.decision_function(x), abs=0.02)


def test_a_trees_splits_are_the_best_by_gini():
    random = np.random.default_rng(2)
    bins = random.integers(forest.BINS, size=(4, 400), dtype=np.uint8)
    y = (bins[2] + random.integers(30, size=400)) // 32
    weights = random.integers(3, size=400)
    nodes, totals = forest._grow(bins, y, weights, 3, 4, 0)
    peer = DecisionTreeClassifier(max_depth=1).fit(bins.T, y, weights).tree_
    assert (nodes[0, 1], nodes[0, 2]) == (peer.feature[0], int(peer.threshold[0]))
    assert totals[1:3] == pytest.approx(peer.value[1:, 0] * peer.weighted_n_node_samples[1:, None])
    leaves = totals[nodes[:, 0] == forest.LEAF]
    assert (np.count_nonzero(leaves, axis=1) == 1).all()
    assert leaves.sum() == weights.sum()


def test_the_forest_predicts_as_scikit_learns_does():
    random = np.random.default_rng(3)
    x = random.normal(size=(2500, 9)).astype(np.float32)
    y = (x[:, 0] * x[:, 1] + x[:, 2] > 0).astype(int)
    ours = forest.fit_forest(training(x[:500], y[:500]), [50])
    peer = RandomForestClassifier(50, random_state=0).fit(x[:500], y[:500])
    assert ours.score(x[500:], y[500:]) == pytest.approx(peer.score(x[500:], y[500:]), abs=0.02)
    assert ours.feature_importances_ == pytest.approx(peer.feature_importances_, abs=0.05)


def test_the_perceptrons_gradients_are_its_losss_slopes():
    random = np.random.default_rng(4)
    x, y = random.normal(size=(6, 4)).astype(np.float32), np.arange(6) % 3
    shapes = [(4, 5), (5, 4), (4, 3), 5, 4, 3]
    arrays = [random.normal(size=shape).astype(np.float32) / 2 for shape in shapes]
    masks = [(random.random((6, size)) > 0.3) * np.float32(1.5) for size in (4, 5, 4)]

    def loss(arrays):
        layer = x
        for weight, bias, mask in zip(arrays[:3], arrays[3:], masks, strict=True):
            logits = (layer * mask) @ weight + bias
            layer = logits.clip(min=0)
        return (np.log(np.exp(logits).sum(axis=1)) - logits[np.arange(6), y]).mean()

    gradients = mlp._gradients(x.copy(), y, arrays[:3], arrays[3:], masks)
    for i, gradient in enumerate(gradients):
        step = [np.zeros(shape) for shape in shapes]
        before = loss([array + zero for array, zero in zip(arrays, step, strict=True)])
        step[i] = 1e-6 * random.normal(size=shapes[i])
        after = loss([array + change for array, change in zip(arrays, step, strict=True)])
        assert (gradient * step[i]).sum() == pytest.approx(after - before, rel=1e-2)


@pytest.mark.parametrize("classifier", CLASSIFIERS)
@pytest.mark.parametrize(("features", "classes"), list(zip(FEATURES, (2, 2, 3), strict=True)))
def test_every_classifier_keeps_the_contract(worlds, cache, classifier, features, classes):
    model, labels = worlds[classes]
    result = evaluate(model, labels, Settings(classifier, features), ComputeContext(), cache)
    result = pickle.loads(pickle.dumps(result))
    words = [labels.words[i] for i in result.indices]
    assert (len(words), result.scored, result.labelled) == (150, 140, 150)
    assert result.scores[0].weighted_f1 > 0.7 > 0.5 > result.majority_f1
    assert np.isfinite(result.score).all()
    kind = CLASSIFIERS[classifier]
    assert [fold[kind.parameter] in kind.grid for fold in result.parameters] == [True] * 5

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

    # The recipe in the manual, with nothing of this package, agrees with the labeller.
    texts = [w.word.text for w in words]
    kept = skops.io.loads(result.classifier, trusted=["sklearn.tree._tree.Tree"])
    vectors = model.embed([w.word for w in words]).vectors[:, : len(kept["mean"])]
    columns = (vectors - kept["mean"]) / kept["scale"]
    if len(kept["ngrams"]):
        counter = CountVectorizer(analyzer="char", ngram_range=(2, 5), vocabulary=kept["ngrams"])
        counts = counter.transform(f"<{text}>" for text in texts).toarray()
        columns = np.hstack([columns, counts * kept["weight"]])
    *labelled, unknown = Labeller(result.classifier, model).label([*texts, "неизвестница"])
    assert [label for label, _ in labelled] == list(kept["estimator"].predict(columns))
    assert np.mean([w.label == found[0] for w, found in zip(words, labelled, strict=True)]) > 0.75
    assert unknown[0] == ("feminine" if features == "spelling" else None)


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_shuffled_labels_fall_to_chance(worlds, cache, classifier):
    model, labels = worlds[2]
    shuffled = np.random.default_rng(5).permutation([w.label for w in labels.words])
    labels = label_set([w.word.text for w in labels.words], shuffled)
    result = evaluate(
        model, labels, Settings(classifier, "both", keep=False), ComputeContext(), cache
    )
    assert max(result.scores[0].weighted_f1, result.spelling_f1) < 0.62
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
        Learner.of(each, classifier, "both").predict_fold(0, lambda: None)
        for each in (problem, changed)
    )
    assert (before.score[0], before.choice) == (after.score[0], after.choice)


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_results_do_not_depend_on_threads(worlds, cache, classifier):
    settings = Settings(classifier, keep=False)
    one, three = (
        evaluate(*worlds[3], settings, ComputeContext(threads), cache) for threads in (1, 3)
    )
    np.testing.assert_equal(asdict(one), asdict(three))


def test_folds_are_stratified_seeded_and_the_same_for_every_model(worlds, tmp_path):
    y = np.random.default_rng(6).choice(4, 203, p=[0.05, 0.15, 0.3, 0.5])
    folds = stratified_folds(y, 5, 0)
    assert all(np.ptp(np.bincount(folds[y == k], minlength=5)) <= 1 for k in range(4))
    assert not np.array_equal(folds, stratified_folds(y, 5, 1))

    model, labels = worlds[2]
    smaller = stored(tmp_path / "m", model.vocabulary.entries()[:90], model.vectors[:90])
    whole, part = (build_dataset(each, labels, Settings("svm")) for each in (model, smaller))
    assert np.array_equal(whole.folds[np.isin(whole.indices, part.indices)], part.folds)


def test_a_sampled_split_keeps_even_the_rarest_class():
    y = np.array([0] * 997 + [1])
    inner, held = training(np.zeros((998, 1)), y).split(at_most=90)
    assert set(inner.y) == {0, 1}
    assert 80 < len(inner.y) + len(held.y) < 100


def test_the_spelling_baseline_is_the_spelling_svm_and_is_remembered(worlds, tmp_path):
    def baseline(seed=0):
        settings = Settings("svm", seed=seed, keep=False)
        return evaluate(*worlds[2], settings, ComputeContext(), tmp_path).spelling_f1

    itself = evaluate(*worlds[2], Settings("svm", "spelling", keep=False), ComputeContext())
    assert baseline() == itself.spelling_f1 == itself.scores[0].weighted_f1
    (memo,) = tmp_path.iterdir()
    memo.write_text("0.125")
    assert baseline() == 0.125 != baseline(seed=1)
    memo.write_text("")
    assert baseline() == itself.spelling_f1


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


def test_the_labeller_finds_the_entries_that_the_run_did(tmp_path):
    texts, labels, vectors = made_up_words(60, 2)
    feminine, masculine = 5 * np.eye(DIM)[:2]
    twins = ["печь_VERB", "печь_NOUN", "орёл_NOUN", "орёл_PROPN"]
    entries = twins + [f"{text}_NOUN" for text in texts]
    model = stored(tmp_path / "m", entries, [masculine, feminine, feminine, masculine, *vectors])
    eagle = LabelledWord(Word("орёл", "PROPN"), None, True, True, False)
    words = LabelSet((*label_set(texts, labels, "NOUN").words, eagle))
    labeller = Labeller(evaluate(model, words, Settings("svm"), ComputeContext()).classifier, model)
    found = labeller.label(["Пе́чь", "печь_VERB", "ОРЕЛ", "", "Пе́чь"])
    assert [label for label, _ in found] == ["feminine", "masculine", "masculine", None, "feminine"]
    assert labeller.label([]) == []


@pytest.mark.parametrize(
    "content", [b"", skops.io.dumps([1]), skops.io.dumps({"linear": False, "estimator": print})]
)
def test_a_foreign_classifier_file_is_refused(worlds, content):
    with pytest.raises(UNREADABLE):
        Labeller(content, worlds[2][0])


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["a", "b"] * 5, "has 10 labelled words"),
        (["a"] * 40, "Every word has the label 'a'"),
        (["a"] * 36 + ["b"] * 4, "knows 4 of the 4 words labelled 'b', fewer than the 5 folds"),
        (["a"] * 150 + ["b"] * 10, "knows 0 of the 10 words labelled 'b'"),
        ([None] * 140 + ["a", "b"] * 10, "knows 10 labelled words"),
    ],
)
def test_too_little_to_learn_from_is_unanswerable(worlds, labels, message):
    texts = made_up_words(160, 2)[0][: len(labels)]
    with pytest.raises(Unanswerable, match=message):
        evaluate(worlds[2][0], label_set(texts, labels), Settings("svm"), ComputeContext())


def test_impossible_settings_are_refused(worlds, monkeypatch):
    for wrong in ({"classifier": "tree"}, {"features": "sounds"}):
        with pytest.raises(TrackerError, match=str(*wrong.values())):
            Settings(**{"classifier": "svm"} | wrong)
    with pytest.raises(TrackerError, match="no subwords"):
        evaluate(*worlds[2], Settings("svm", unseen=True), ComputeContext())
    monkeypatch.setitem(CLASSIFIERS, "svm-rbf", replace(CLASSIFIERS["svm-rbf"], max_words=100))
    with pytest.raises(TrackerError, match="svm-rbf takes at most 100 words"):
        evaluate(*worlds[2], Settings("svm-rbf"), ComputeContext())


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
    for file in cli.folder.glob("tracker-store/classifiers/*"):
        file.write_bytes(file.read_bytes()[:-30])
    assert "missing or damaged" in cli.error("label", scores[0]["run_id"], "ъ")


def test_a_refused_run_says_why_and_the_others_finish(cli, imported):
    imported("kinds")
    imported("lopsided", ["a"] * 97 + ["b"] * 13)
    run = ("run", "classify", "--model", "toy", "--classifier", "svm", "--task", "kinds")
    assert "subwords, which toy lacks" in cli.error(*run, "--unseen")
    assert "vectors, spelling, both" in cli.error(*run, "--features", "sounds")
    result = cli.attempt(*run, "--task", "lopsided")
    assert result.status != 0
    assert "knows 3 of the 13 words labelled 'b', fewer than the 5 folds" in result.stderr
    assert cli.sql("SELECT task FROM classification_scores") == [{"task": "kinds"}]
