"""Made-up words, labels and vectors for the tests of probing."""

import numpy as np
from model_files import stored

from tracker.tasks.probing.labels import LabelledWord, LabelSet
from tracker.text.keys import Word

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


def model_and_labels(folder, classes):
    """A model that lacks 10 of 160 words. Another 10 have no label."""
    texts, labels, vectors = made_up_words(160, classes)
    return stored(folder, texts[:150], vectors[:150]), label_set(texts, [None] * 10 + labels[10:])
