"""Models from Python objects, and back to gensim's."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from tracker.arrays import Floats
from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.vectors.formats.gensim_save import gensim_params, real_counts
from tracker.vectors.source import Source, in_blocks, matrix_source
from tracker.vectors.store import StoredVectors
from tracker.vectors.subwords import Ngrams, Subwords

_ACCEPTED = (
    "give a path, a gensim model or its KeyedVectors, (words, matrix), a frame indexed by word, "
    "or a dict of vectors"
)


def read_object(model: Any, context: ComputeContext) -> Source:
    """A model in memory, which is neither copied whole nor changed."""
    if hasattr(getattr(model, "wv", model), "index_to_key"):
        return _read_gensim(model, context)
    if isinstance(model, Mapping):
        rows = [_as_array(vector) for vector in model.values()]
        if len(shapes := {row.shape for row in rows}) > 1:
            found = " and ".join(map(str, sorted(shapes)[:2]))
            raise TrackerError(f"The vectors differ in shape ({found}): give them one length.")
        return _read_matrix(list(model), rows, context)
    if hasattr(model, "columns"):
        if model.index.dtype.kind in "iu":
            raise TrackerError("The frame's index holds no words: use set_index on their column.")
        return _read_matrix(model.index, model.to_numpy(), context)
    if isinstance(model, tuple) and len(model) == 2:
        return _read_matrix(model[0], model[1], context)
    raise TrackerError(f"A {type(model).__name__} is not a model with words: {_ACCEPTED}.")


def to_keyed_vectors(model: StoredVectors) -> Any:
    """gensim's KeyedVectors, with the most frequent word first as gensim expects."""
    from gensim.models import KeyedVectors

    rows, keyed = np.argsort(model.vocabulary.ranks), KeyedVectors(model.dim)
    keyed.vectors, keyed.index_to_key = model.vectors[rows], model.vocabulary.entries(rows)
    keyed.key_to_index = {entry: row for row, entry in enumerate(keyed.index_to_key)}
    if model.counts is not None:
        keyed.expandos["count"] = model.counts[rows]
    return keyed


def _read_matrix(words: Any, matrix: Any, context: ComputeContext) -> Source:
    entries, vectors = _entries(words), _as_array(matrix)
    if entries and (vectors.ndim != 2 or len(vectors) != len(entries)):
        raise TrackerError(
            f"There are {len(entries):,} words, but the vectors have the shape {vectors.shape}: "
            "give a matrix with one row for each word."
        )
    return matrix_source(entries, vectors, context)


def _read_gensim(model: Any, context: ComputeContext) -> Source:
    keyed = getattr(model, "wv", model)
    entries = _entries([key for key in keyed.index_to_key if key is not None])
    size, subwords, encoded = len(entries), None, None
    if getattr(keyed, "bucket", 0) and keyed.max_n:
        subwords = Subwords(Ngrams(keyed.min_n, keyed.max_n), keyed.vectors_ngrams)
        encoded = [entry.encode() for entry in entries]
    # gensim composes fastText's word vectors only once training ends.
    own = getattr(keyed, "vectors_vocab", None)
    vectors = keyed.vectors if own is None else own
    source = matrix_source(entries, vectors, context, subwords, encoded)
    if "count" in keyed.expandos:
        source.counts = real_counts(keyed.expandos["count"][:size])
    if getattr(model, "negative", 0) and hasattr(model, "syn1neg"):
        source.output = in_blocks(model.syn1neg[:size], ComputeContext())
    source.params = gensim_params(vars(keyed) | vars(model))
    return source


def _entries(words: Sequence[Any]) -> list[str]:
    if isinstance(words, str) or not hasattr(words, "__len__"):
        raise TrackerError(f"The words must be a list, and come first: {_ACCEPTED}.")
    if isinstance(words, Mapping):
        raise TrackerError("The words must be a list in the order of the rows, not a dict.")
    for row, word in enumerate(words, 1):
        if not isinstance(word, str | Integral):
            raise TrackerError(f"Entry {row:,} is {word!r:.40}, not a word: drop that row.")
    return [str(word).encode(errors="backslashreplace").decode() for word in words]


def _as_array(values: Any) -> Floats:
    if hasattr(values, "detach"):  # a torch tensor, maybe on a GPU or in half precision
        values = values.detach().cpu().float().numpy()
    try:
        array = np.asarray(values)
        return array if array.dtype.kind == "f" else array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise TrackerError(f"The vectors are not a matrix of numbers ({error}).") from None
