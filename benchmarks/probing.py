"""Probing MiniLM's layers on a treebank, beside a plain transformers and scikit-learn script.

    python benchmarks/probing.py ru_gsd-ud-dev.conllu.xz [--layers 0,4,8] [--features Case]

Ours is one whole `run classify --classifier logistic`: start-up, encoding the sentences, and also
the baselines, compression and MLflow. The script encodes once for all layers and features, and
runs `GridSearchCV` on all cores with the same estimator, grid, and outer and inner folds. It fits
every C from zero. Ours starts each fit from the last, and stops once F1 has passed its peak.
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from harness import seconds
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler
from transformers import AutoModel, AutoTokenizer

from tracker import Tracker
from tracker.tasks.probing.files import read_labels
from tracker.tasks.probing.folds import apart_from, inner_splits
from tracker.tasks.probing.settings import CLASSIFIERS

MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
BATCH = 32


def encode(sentences, layers):
    """Each token's mean subword vector, (layers, dim), by its sentence and span."""
    tokenizer, model = AutoTokenizer.from_pretrained(MINILM), AutoModel.from_pretrained(MINILM)
    texts, found = sorted(sentences, key=len), {}
    for batch in (texts[i : i + BATCH] for i in range(0, len(texts), BATCH)):
        inputs = tokenizer(batch, padding=True, return_offsets_mapping=True, return_tensors="pt")
        offsets = inputs.pop("offset_mapping").numpy()
        with torch.inference_mode():
            states = model(**inputs, output_hidden_states=True).hidden_states
        states = np.stack([states[layer].numpy() for layer in layers], axis=2)
        for text, own, (starts, ends) in zip(batch, states, offsets.swapaxes(1, 2), strict=True):
            for start, end in sentences[text]:
                first = start - (text[start - 1 : start] == " ")
                found[text, (start, end)] = own[(ends > first) & (starts < end)].mean(axis=0)
    return found


def probe(x, y, groups, folds):
    predicted, logistic = np.empty_like(y), CLASSIFIERS["logistic"]
    for fold in np.unique(folds):
        train, test = apart_from(folds == fold, groups), folds == fold
        scaler, splits = StandardScaler(), inner_splits(y[train], groups[:, train], 0, np.inf)
        search = GridSearchCV(
            logistic.make_estimator(), logistic.grid, scoring="f1_weighted", cv=splits, n_jobs=-1
        )
        search.fit(scaler.fit_transform(x[train]), y[train])
        predicted[test] = search.predict(scaler.transform(x[test]))
    return f1_score(y, predicted, average="weighted")


def plain(treebank, folds_by_feature, layers):
    sets = {name: read_labels(treebank, feature=name).content for name in folds_by_feature}
    vectors, scores = encode(next(iter(sets.values())).sentences, layers), {}
    for feature, labels in sets.items():
        rows, folds = folds_by_feature[feature].to_numpy().T
        tokens = [labels.words[row] for row in rows]
        x = np.array([vectors[token.sentence, token.span] for token in tokens])
        y, groups = np.array([token.label for token in tokens]), labels.groups[:, rows]
        for i, layer in enumerate(layers):
            scores[feature, f"m-L{layer}"] = probe(x[:, i], y, groups, folds)
    return scores


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("treebank", type=Path)
    parser.add_argument("--layers", default=",".join(map(str, range(13))))
    parser.add_argument("--features", nargs="+", default=["Case", "Number", "Gender"])
    arguments = parser.parse_args()
    treebank, features = arguments.treebank.resolve(), arguments.features

    with TemporaryDirectory() as folder:
        for feature in features:
            named = "--name", feature, "--feature", feature
            seconds(folder, "data", "import", "labels", treebank, *named)
        layers = "--layers", arguments.layers
        seconds(folder, "models", "encode", "m", "--from", MINILM, *layers, "--top", 100)
        tasks = [f"--task={feature}" for feature in features]
        ours = seconds(folder, "run", "classify", "--model=m", *tasks, "--classifier=logistic")
        lab = Tracker(folder)
        scores = lab.sql("SELECT task, model, run_id, weighted_f1 FROM classification_scores")
        query = """SELECT p.position, fold FROM classified_words p JOIN runs r ON r.id = run_id
            JOIN labelled_words w ON (w.dataset_id, w.position) = (r.dataset_id, p.position)
            WHERE run_id = {} AND label IS NOT NULL ORDER BY p.position"""
        folds = {row.task: lab.sql(query.format(row.run_id)) for row in scores.itertuples()}

    began = time.perf_counter()
    peer = plain(treebank, folds, list(map(int, arguments.layers.split(","))))
    theirs = time.perf_counter() - began
    scores["plain"] = [peer[row.task, row.model] for row in scores.itertuples()]
    scores["gain"] = scores.weighted_f1 - scores.plain
    print(scores.drop(columns="run_id").round(4).to_string(index=False))
    print(f"tracker {ours:.0f} s, plain {theirs:.0f} s: {theirs / ours:.1f}x")
    print(f"The lowest gain in F1 is {scores.gain.min():+.4f}")


if __name__ == "__main__":
    main()
