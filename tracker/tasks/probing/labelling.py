"""Applying a run's classifier to new words."""

from collections.abc import Sequence

import numpy as np

from tracker.tasks.probing.fitted import SavedClassifier
from tracker.tasks.probing.ngrams import count_ngrams
from tracker.text.keys import Word, key
from tracker.text.tags import parse_word
from tracker.vectors.model import Vectors


class Labeller:
    """A kept classifier, with the model whose vectors it was fitted on."""

    def __init__(self, classifier: bytes, model: Vectors) -> None:
        kept = SavedClassifier.loads(classifier)
        self._model, self._fitted, self._lookup = model, kept.fitted, kept.lookup
        others = kept.lookup.other_keys.tolist(), kept.lookup.other_pos.tolist()
        self._pos = dict(zip(*others, strict=True))

    def label(self, texts: Sequence[str]) -> list[tuple[str | None, float | None]]:
        """Each word's label and score, or two Nones if it lacks a vector that it needs."""
        words = [self._word(text) for text in texts]
        encoder = self._fitted.encoder
        if len(encoder.mean):
            embedded = self._model.embed(words, unseen=self._lookup.unseen)
            vectors, known = embedded.vectors, embedded.known
        else:
            vectors, known = np.zeros((len(words), 0), np.float32), np.ones(len(words), bool)
        counts = count_ngrams([key(word.text) for word in words], encoder.ngrams)
        classes, scores = self._fitted.predict(vectors, counts)
        labels = self._fitted.estimator.classes_[classes].tolist()
        return [
            (label, score) if has_vector else (None, None)
            for label, score, has_vector in zip(labels, scores.tolist(), known, strict=True)
        ]

    def _word(self, written: str) -> Word:
        text, tag = parse_word(written)
        if tag is None and self._model.vocabulary.tagged:
            tag = self._pos.get(key(text), self._lookup.pos) or None
        return Word(text, tag)
