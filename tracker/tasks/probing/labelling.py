"""A run's saved classifier: its file, and labelling new words with it."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mode
from typing import Any
from zipfile import ZIP_DEFLATED

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.neural_network import MLPClassifier

from tracker.arrays import Floats
from tracker.tasks.probing.probe import (
    Probe,
    join_columns,
    ngram_counter,
    predict_with_scores,
    with_ends_marked,
)
from tracker.tasks.probing.problem import ProbingDataset
from tracker.tasks.probing.settings import CLASSIFIERS, Settings
from tracker.tasks.probing.stored_forest import StoredForest, with_forest_as_data
from tracker.tasks.probing.svm import NewtonSVC
from tracker.text.keys import Word, key
from tracker.text.tags import parse_word
from tracker.vectors.model import Vectors

# All that a file may hold beyond what skops trusts by itself.
TRUSTED_TYPES = [
    "tracker.tasks.probing.forest.BinnedForestClassifier",
    "sklearn.tree._tree.Tree",  # in a plug-in's trees
]


class DamagedClassifier(Exception):
    """A file that is cut or changed, that no run wrote, or that an upgrade has broken."""


@dataclass(frozen=True)
class SavedClassifier:
    """The file holds these fields as a dict, so that it can be used without this package.

    A word's columns are `(vector - mean) / scale`, then its counts of `ngrams` times `weight`.
    """

    estimator: Any
    mean: Floats  # (dim,), or empty if vectors are not used
    scale: Floats
    ngrams: NDArray[np.str_]
    weight: float
    linear: bool  # the estimator takes sparse columns
    unseen: bool
    pos: str | None  # the part of speech of most of the run's words
    other_keys: NDArray[np.str_]  # the words with another one, where the model has tags
    other_pos: NDArray[np.str_]  # theirs, or "" for none


def dump_classifier(
    probe: Probe, data: ProbingDataset, tagged: bool, settings: Settings
) -> bytes | None:
    """A skops file of a probe, or None if loading that could run a user's code.

    `tagged` says that the model's words have tags.
    """
    import skops.io  # imports all of scikit-learn, which a run that keeps nothing is spared

    estimator, scaler, counter = probe.estimator, probe.features.scaler, probe.features.counter
    if isinstance(estimator, NewtonSVC):
        estimator = estimator.as_linear_svc()
    if type(estimator) is MLPClassifier:
        estimator = _without_optimiser(estimator)
    usual_pos = mode(entry.word.pos for entry in data.words)
    other_pos = {
        word_key: entry.word.pos or ""
        for word_key, entry in zip(data.keys, data.words, strict=True)
        if tagged and entry.word.pos != usual_pos
    }
    saved = SavedClassifier(
        estimator,
        mean=np.array(scaler.mean_ if scaler else [], np.float32),
        scale=np.array(scaler.scale_ if scaler else [], np.float32),
        ngrams=np.array(counter.get_feature_names_out() if counter else [], str),
        weight=1.0,
        linear=probe.features.linear,
        unseen=settings.unseen,
        pos=usual_pos,
        other_keys=np.array(list(other_pos), str),
        other_pos=np.array(list(other_pos.values()), str),
    )
    try:
        file = bytes(skops.io.dumps(vars(saved), compression=ZIP_DEFLATED, compresslevel=1))
    except Exception:  # a plug-in may hold anything, and its scores are good without this file
        if settings.classifier in CLASSIFIERS:
            raise
        return None
    return file if set(skops.io.get_untrusted_types(data=file)) <= set(TRUSTED_TYPES) else None


def _without_optimiser(fitted: MLPClassifier) -> MLPClassifier:
    """The same network. skops does not trust Adam's state, and L-BFGS leaves none behind."""
    network = clone(fitted).set_params(solver="lbfgs", max_iter=1, early_stopping=False)
    with warnings.catch_warnings(action="ignore"):
        network.fit(np.zeros((len(fitted.classes_), fitted.n_features_in_), "f4"), fitted.classes_)
    network.coefs_, network.intercepts_ = fitted.coefs_, fitted.intercepts_
    return network.set_params(**fitted.get_params())


class Labeller:
    """A saved classifier, with the model whose vectors it was fitted on."""

    def __init__(self, file_content: bytes, model: Vectors) -> None:
        import skops.io

        self._model = model
        # scikit-learn warns of any file from another version. What counts is whether it works.
        with warnings.catch_warnings(action="ignore"):
            try:
                fields = skops.io.loads(with_forest_as_data(file_content), trusted=TRUSTED_TYPES)
                if isinstance(fields["estimator"], dict):
                    fields["estimator"] = StoredForest(fields["estimator"])
                elif getattr(fields["estimator"], "probability", None) == "deprecated":
                    fields["estimator"].probability = False  # before 1.9, SVC takes it for True
                saved = SavedClassifier(**fields)
                self._saved, self._counter = saved, ngram_counter(vocabulary=saved.ngrams.tolist())
                others = saved.other_keys.tolist(), saved.other_pos.tolist()
                self._pos = dict(zip(*others, strict=True))
                self.label(["слово"])
            except Exception as error:
                raise DamagedClassifier from error

    def label(self, texts: Sequence[str]) -> list[tuple[str | None, float | None]]:
        """Each word's label and score, or two Nones if it lacks a vector that it needs."""
        if not texts:
            return []
        saved, words = self._saved, [self._word(text) for text in texts]
        columns: Any = np.empty((len(words), 0), np.float32)
        known = np.ones(len(words), bool)
        if len(saved.mean):
            embedded = self._model.embed(words, unseen=saved.unseen)
            columns, known = (embedded.vectors - saved.mean) / saved.scale, embedded.known
        if len(saved.ngrams):
            counts = self._counter.transform(with_ends_marked(key(word.text) for word in words))
            columns = join_columns(columns, counts * saved.weight, saved.linear)
        labels, scores = predict_with_scores(saved.estimator, columns)
        return [
            (label, score) if has_vector else (None, None)
            for label, score, has_vector in zip(
                labels.tolist(), scores.tolist(), known, strict=True
            )
        ]

    def _word(self, written: str) -> Word:
        text, tag = parse_word(written)
        if tag is None and self._model.vocabulary.tagged:
            tag = self._pos.get(key(text), self._saved.pos) or None
        return Word(text, tag)
