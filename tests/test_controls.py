"""Lemmas kept together, fixed splits, rare classes, and the controls of a probe."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from labelled_words import made_up_words
from model_files import stored
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.preprocessing import StandardScaler

from tracker import Tracker
from tracker.analysis import statistics
from tracker.compute import ComputeContext
from tracker.errors import Unanswerable
from tracker.tasks.probing import problem
from tracker.tasks.probing.evaluation import evaluate
from tracker.tasks.probing.folds import assign_folds, inner_splits
from tracker.tasks.probing.labels import LabelledWord, LabelSet
from tracker.tasks.probing.settings import CLASSIFIERS, Settings
from tracker.text.dictionary import analyzer
from tracker.text.keys import Word

TEXTS, LABELS, VECTORS = made_up_words(200, 2)
NOUNS = """автобус берег вагон гвоздь дворец журнал завод карандаш лагерь магазин народ овраг палец
рынок сапог театр улица фонарь хвост цветок чайник школа щука юбка яблоко книга лампа машина нитка
одеяло подушка рубашка собака тарелка утка ферма церковь шапка ягода бумага ворона газета дорога
ерунда жилетка зеркало игрушка комната лопата монета ножка облако песня ракета сумка трава"""


def labelled(texts, labels, **columns):
    rows = pd.DataFrame({"word": list(map(Word, texts)), "label": labels, **columns})
    return LabelSet(tuple(LabelledWord(**row) for row in rows.to_dict("records")))


def probe(model, labels, classifier="logistic", **options):
    return evaluate(model, labels, Settings(classifier, keep=False, **options), ComputeContext())


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return stored(tmp_path_factory.mktemp("model") / "m", TEXTS, VECTORS)


@pytest.fixture(scope="module")
def forms():
    """Nouns' forms, with a vector near their lemma's and a label drawn for the lemma."""
    random, rows = np.random.default_rng(0), {}
    for lemma in NOUNS.split():
        centre, label = random.normal(size=100), random.choice(["a", "b"])
        for form in analyzer().parse(lemma)[0].lexeme:
            rows[form.word.replace("ё", "е")] = label, centre + random.normal(size=100) / 5
    return (
        list(rows),
        [label for label, _ in rows.values()],
        np.array([v for _, v in rows.values()]),
    )


@pytest.fixture
def lab(cli):
    lab = Tracker()
    lab.add_model((TEXTS, VECTORS), "toy")
    return lab


def test_labels_random_by_lemma_give_chance_for_every_classifier_and_baseline(lab, forms):
    texts, labels, vectors = forms
    lab.add_model((texts, vectors), "forms")
    lab.import_dataset("labels", pd.DataFrame({"word": texts, "label": labels}), "random")
    lab.run_classify(["forms"], ["random"], list(CLASSIFIERS), keep=False)
    rows = lab.compare(["forms"]).query("versus_model.isna()").set_index("method")
    assert set(rows.index) == {*CLASSIFIERS, "majority", "frequency", "spelling"}
    query = "SELECT classifier AS method, predicted FROM word_predictions UNION ALL "
    said = lab.sql(query + "SELECT baseline, predicted FROM baseline_predictions")
    true = pd.Series(labels).value_counts(normalize=True)
    for method, row in rows.iterrows():
        rates = said.predicted[said.method == method].value_counts(normalize=True)
        chance = (true * 2 * true * rates / (true + rates)).sum()  # of guesses at these rates
        assert row.low <= chance <= row.high, method


def test_the_same_labels_leak_when_each_form_is_called_a_lemma(forms, tmp_path):
    texts, labels, vectors = forms
    result = probe(stored(tmp_path / "m", texts, vectors), labelled(texts, labels, lemma=texts))
    assert min(result.scores[0].weighted_f1, result.baselines["spelling"].weighted_f1) > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_no_fold_splits_a_lemma(seed):
    random = np.random.default_rng(seed)
    lemmas, y = random.zipf(1.3, 500) % 90, random.choice(3, 500, p=[0.01, 0.29, 0.7])
    assert pd.Series(assign_folds(y, lemmas, seed)).groupby(lemmas).nunique().max() == 1
    for train, validation in inner_splits(y, lemmas[None], seed, 300):
        assert not set(lemmas[train]) & set(lemmas[validation])


def test_copies_of_a_word_in_one_cluster_do_not_narrow_an_interval():
    labels, *guesses = np.random.default_rng(1).integers(3, size=(3, 80))
    once = statistics.weighted_f1(labels, np.array(guesses), np.arange(80)[None])
    copies = (np.repeat(each, 4, axis=-1) for each in (labels, guesses, [np.arange(80)]))
    clustered = statistics.weighted_f1(*copies)
    assert clustered.intervals == pytest.approx(once.intervals)
    pair = np.array([[0], [1]])
    assert clustered.differences(*pair) == pytest.approx(once.differences(*pair))


def test_fixed_splits_fit_on_train_tune_on_dev_and_score_test(model):
    splits = np.repeat(["train", "dev", "test"], [100, 40, 60])
    lemmas = [*TEXTS[:185], *TEXTS[:15]]
    result = probe(model, labelled(TEXTS, LABELS, split=splits, lemma=lemmas))
    x, y = StandardScaler().fit(VECTORS[:100]).transform(VECTORS), np.array(LABELS)
    peer = LogisticRegression(**result.parameters[0]).fit(x[:100], y[:100])
    assert result.score == pytest.approx(peer.predict_proba(x[140:]).max(axis=1), abs=1e-3)
    assert (result.scored, result.labelled, result.measures["lemma_overlap"]) == (60, 60, 0.25)

    # With few words of one class to learn from, only a dev split that has some asks for a large C.
    y[:100][np.flatnonzero(y[:100] == "feminine")[8:]] = ""
    chosen = []
    for dev in (y[100:140], np.where(y[100:140] == "feminine", "", y[100:140])):
        labels = labelled(TEXTS, [*y[:100], *dev, *y[140:]], split=splits)
        chosen.append(probe(model, labels).parameters[0]["C"])
    assert chosen[0] > chosen[1] == 0.01


def test_models_that_differ_in_train_alone_are_fitted_again_for_a_comparison(lab):
    splits = np.repeat(["train", "test"], 100)
    lab.import_dataset(
        "labels", pd.DataFrame({"word": TEXTS, "label": LABELS, "split": splits}), "s"
    )
    lab.add_model((TEXTS[70:], 2 * VECTORS[70:]), "fewer")
    lab.run_classify(["toy", "fewer"], ["s"], ["logistic"])
    rows = lab.compare().query("versus_model.isna() and not is_baseline")
    assert list(rows.scored) == [100, 100]
    assert rows.compression.iloc[0] == pytest.approx(rows.compression.iloc[1], rel=1e-3)


def test_only_cross_validation_doubles_the_variance(lab):
    words = pd.DataFrame({"word": TEXTS, "label": np.random.default_rng(3).permutation(LABELS)})
    lab.import_dataset("labels", words[100:], "folds")
    lab.import_dataset("labels", words.assign(split=np.repeat(["train", "test"], 100)), "fixed")
    lab.run_classify(["toy"], ["folds", "fixed"], ["logistic"])
    rows = lab.compare().query("versus_model.isna() and not is_baseline").set_index("dataset")
    width = rows.high - rows.low
    assert width["folds"] / width["fixed"] == pytest.approx(2**0.5, abs=0.1)


def test_compression_is_high_only_where_vectors_tell_the_labels(model):
    shuffled = np.random.default_rng(2).permutation(LABELS)
    real, random = (probe(model, labelled(TEXTS, y)).measures for y in (LABELS, shuffled))
    assert real["compression"] > 2 and 0.7 < random["compression"] < 1.02


def test_the_control_task_shows_a_probe_that_remembers_lemmas(forms, tmp_path):
    texts, labels, vectors = forms
    model = stored(tmp_path / "m", texts, vectors)
    splits = np.resize(["train", "train", "test"], len(texts))
    result = probe(model, labelled(texts, labels, split=splits), control=True)
    assert result.measures["control_accuracy"] > 0.9 and abs(result.measures["selectivity"]) < 0.1


def test_the_frequency_baseline_finds_labels_that_follow_frequency(model):
    result = probe(model, labelled(TEXTS, ["common"] * 80 + ["rare"] * 120))
    assert result.baselines["frequency"].weighted_f1 == 1


@pytest.mark.mirrored
def test_controls_and_a_rare_class_reach_the_command_compare_mlflow_and_the_report(lab, cli):
    labels = ["vocative", *LABELS[1:]]
    lab.import_dataset("labels", pd.DataFrame({"word": TEXTS, "label": labels}), "kinds")
    options = "--model", "toy", "--task", "kinds", "--classifier", "logistic", "--control"
    ran = cli("run", "classify", *options)
    (run,) = cli.sql("SELECT * FROM classification_scores")
    assert (run["words"], run["coverage"], run["rare_classes"]) == (199, 0.995, "vocative")
    assert 0.3 < run["selectivity"] < 0.65
    cli("report")
    page = cli.folder / "report.html"
    for shown in (ran.stdout + ran.stderr, page.read_text(), cli("compare").stdout):
        assert all(f"{run[m]:.3f}" in shown for m in ("frequency_f1", "compression", "selectivity"))
    assert "too rare to fit: vocative" in " ".join((ran.stdout + ran.stderr).split())
    mlflow = cli.mlflow()
    (logged,) = mlflow.search_runs(mlflow.get_experiment_by_name("tracker-classify").experiment_id)
    assert {"frequency_f1", "compression", "selectivity"} <= set(logged.data.metrics)


def test_too_many_classes_are_refused(model, monkeypatch):
    monkeypatch.setattr(problem, "MAX_CLASSES", 9)
    with pytest.raises(Unanswerable, match="There are 10 classes, and 9 is the limit"):
        probe(model, labelled(TEXTS, list("abcdefghij") * 20))


def test_tuning_stops_once_it_has_passed_the_peak(model, monkeypatch):
    # The second value ruins the fit, and the third would raise.
    grid = {"class_weight": (None, {0: 1e-9}, "no such weights")}
    monkeypatch.setitem(CLASSIFIERS, "svm-rbf", replace(CLASSIFIERS["svm-rbf"], grid=grid))
    result = probe(model, labelled(TEXTS, LABELS), "svm-rbf")
    assert result.parameters == [{"class_weight": None}] * 5


@pytest.mark.parametrize("top", [1, 2])
def test_only_scores_of_0_and_1_get_average_precision(lab, top):
    scores = np.arange(40) % (top + 1)
    pairs = pd.DataFrame({"word1": TEXTS[:40], "word2": TEXTS[40:80], "score": scores})
    lab.import_dataset("similarity", pairs, "related")
    result = lab.run_similarity(["toy"], ["related"])
    assert ("average_precision" in result) == (top == 1)
    if top == 1:
        found = lab.sql("SELECT rating, cosine FROM similarity_predictions")
        expected = average_precision_score(found.rating, found.cosine)
        assert result.average_precision[0] == pytest.approx(expected)


def tokens(sentences=40, seed=0):
    """Ten tokens a sentence, with a label drawn for the sentence and a vector near its own."""
    random, rows = np.random.default_rng(seed), np.repeat(np.arange(sentences), 10)
    texts = np.take(TEXTS, random.zipf(1.1, len(rows)) % len(TEXTS)).tolist()
    labels = labelled(
        texts,
        random.choice(["a", "b"], sentences)[rows],
        lemma=texts,
        sentence=(rows + 1).astype(str),
    )
    vectors = random.normal(size=(sentences, 60))[rows] + random.normal(size=(len(rows), 60)) / 5
    return labels, vectors.astype(np.float32)


@pytest.mark.parametrize("seed", range(3))
def test_no_training_token_shares_a_lemma_or_a_sentence_with_a_tested_one(model, seed):
    labels, _ = tokens(seed=seed)
    data = problem.build_dataset(model, labels, Settings("svm", seed=seed))
    splits = []
    for fold in data.scored_folds:
        train = data.training_rows(fold)
        inner = inner_splits(data.y[train], data.groups[:, train], seed, np.inf)
        assert len(inner) == 3 and len(train) > 0.4 * len(data.y)
        splits += [(train, np.flatnonzero(data.folds == fold))]
        splits += [(train[fitted], train[held_out]) for fitted, held_out in inner]
    assert sum(len(tested) for _, tested in splits[::4]) == len(labels.words)
    for field in ("lemma", "sentence"):
        values = np.array([getattr(token, field) for token in data.words])
        assert not any(set(values[train]) & set(values[tested]) for train, tested in splits)


def test_labels_random_by_sentence_give_chance_and_no_compression_in_context(model):
    labels, vectors = tokens()
    result = evaluate(model, labels, Settings("logistic"), ComputeContext(), in_context=vectors)
    assert result.scored == 400
    assert result.scores[0].weighted_f1 < 0.7 and result.measures["compression"] < 1.05


def test_tokens_of_one_sentence_are_unanswerable(model):
    with pytest.raises(Unanswerable, match="none to learn from: add sentences"):
        probe(model, labelled(TEXTS, LABELS, sentence="one"))


def test_older_runs_are_fitted_again_only_where_their_folds_leaked(lab):
    words = pd.DataFrame({"word": TEXTS, "label": LABELS})
    sentences = [" ".join(TEXTS[i - i % 4 :][:4]) for i in range(len(TEXTS))]
    frames = {
        "words": words,
        "forms": words.assign(lemma=TEXTS[:100] * 2),
        "tokens": words.assign(sentence=sentences, position=[1, 2, 3, 4] * 50),
    }
    for name, frame in frames.items():
        lab.import_dataset("labels", frame, name)
    runs = lab.run_classify(["toy"], list(frames), ["logistic"]).set_index("task")
    with lab.workspace.db.write() as connection:
        connection.exec_driver_sql("UPDATE runs SET version = 1")
        connection.exec_driver_sql("UPDATE classified_words SET predicted = 'feminine'")
    found = lab.compare().query("versus_model.isna() and not is_baseline").set_index("dataset")
    for leaked in ("forms", "tokens"):
        assert found.value[leaked] == pytest.approx(runs.weighted_f1[leaked])
    assert found.value["words"] < 0.4
