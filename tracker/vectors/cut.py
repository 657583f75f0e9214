"""Models cut to the words that they share, as `derive --vocab-of` cuts them, but in memory."""

from collections.abc import Sequence

import numpy as np

from tracker.arrays import Bools, Ints
from tracker.text.keys import Word
from tracker.vectors.model import Embedded, Vectors
from tracker.vectors.vocabulary import Vocabulary, entry_keys


class CutModel:
    """The `Vectors` of some entries of a model, in their order, and without its subwords."""

    has_subwords = False

    def __init__(self, model: Vectors, kept: Bools) -> None:
        rows = np.flatnonzero(kept)
        entries = list(map(model.vocabulary.entry, rows.tolist()))
        self.vectors, self.norms, self.dim = model.vectors[rows], model.norms[rows], model.dim
        self.vocabulary = Vocabulary.build(entries, -model.vocabulary.ranks[rows], kept[rows])

    def embed(self, words: Sequence[Word], *, unseen: bool = True) -> Embedded:
        rows = self.vocabulary.resolve(words)
        return Embedded(np.where(rows[:, None] < 0, 0, self.vectors[rows]), rows, rows >= 0)

    def why_unknown(self, words: Sequence[Word]) -> str:
        return "the models share too few words"


def shared_entries(models: Sequence[Vectors]) -> tuple[list[Bools], int]:
    """Each model's usable entries whose key all the models have, and the number of those keys."""
    vocabularies = [model.vocabulary for model in models]
    # Variants and checkpoints of one model list the same entries, and need their keys just once.
    labels = [hash((each.text.tobytes(), each.offsets.tobytes())) for each in vocabularies]
    distinct = dict(zip(labels, vocabularies, strict=True))
    keys = {n: np.array(entry_keys(v.entries(), v.tagged), object) for n, v in distinct.items()}
    labelled = list(zip(labels, vocabularies, strict=True))
    shared = set(keys[labels[0]][vocabularies[0].usable])
    for label, vocabulary in labelled[1:]:
        shared.intersection_update(keys[label][vocabulary.usable])
    found = {n: np.fromiter(map(shared.__contains__, own), bool) for n, own in keys.items()}
    return [found[label] & vocabulary.usable for label, vocabulary in labelled], len(shared)


def is_top_of(part: Vectors, whole: Vectors) -> bool:
    """Whether one model is the most frequent entries of the other, as `derive --top` makes it."""
    if part.dim != whole.dim or len(part.vocabulary) >= len(whole.vocabulary):
        return False
    ours, theirs = _by_frequency(part), _by_frequency(whole)
    blocks = (slice(start, min(start + 1024, len(ours))) for start in range(0, len(ours), 1024))
    return all(
        np.array_equal(part.vectors[ours[block]], whole.vectors[theirs[block]])
        and all(map(str.__eq__, _entries(part, ours[block]), _entries(whole, theirs[block])))
        for block in blocks
    )


def _by_frequency(model: Vectors) -> Ints:
    rows = np.empty(len(model.vocabulary), np.int64)
    rows[model.vocabulary.ranks - 1] = np.arange(len(rows))
    return rows[model.vocabulary.usable[rows]]


def _entries(model: Vectors, rows: Ints) -> list[str]:
    return list(map(model.vocabulary.entry, rows.tolist()))
