"""Models cut to the words that they share, as `derive --vocab-of` cuts them, but in memory."""

from collections.abc import Sequence

import numpy as np

from tracker.arrays import Bools
from tracker.compute import ComputeContext
from tracker.text.keys import Word
from tracker.vectors.model import Vectors
from tracker.vectors.source import spans
from tracker.vectors.vocabulary import Vocabulary, entry_keys


class CutModel(Vectors):
    """Some entries of a model, in their order, and without its subwords."""

    def __init__(self, model: Vectors, kept: Bools) -> None:
        rows, whole = np.flatnonzero(kept), model.vocabulary
        vocabulary = Vocabulary.build(whole.entries(rows), -whole.ranks[rows], kept[rows])
        super().__init__(vocabulary, model.vectors[rows], model.norms[rows], None)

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
    ours = part.vocabulary.by_frequency()
    theirs = whole.vocabulary.by_frequency()[: len(ours)]
    blocks = spans(len(ours), part.dim, ComputeContext())
    return part.vocabulary.entries(ours) == whole.vocabulary.entries(theirs) and all(
        np.array_equal(part.vectors[ours[block]], whole.vectors[theirs[block]]) for block in blocks
    )
