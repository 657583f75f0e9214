"""Stored models as word2vec files."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tracker.arrays import Floats
from tracker.compute import ComputeContext
from tracker.text.archives import COMPRESSORS
from tracker.text.writing import replacing
from tracker.vectors.model import Vectors
from tracker.vectors.source import spans

_SPACE = re.compile(r"\s", re.ASCII)


def export_word2vec(model: Vectors, path: Path, context: ComputeContext) -> None:
    """Write a model whole or not at all: binary if the name ends in `.bin`, otherwise text."""
    opener = COMPRESSORS.get(path.suffix, open)  # gensim goes by the name
    binary = (path.name if opener is open else path.stem).lower().endswith(".bin")
    with replacing(path) as draft, opener(draft, "wb") as file:
        file.writelines(_chunks(model, binary, context))


def _chunks(model: Vectors, binary: bool, context: ComputeContext) -> Iterator[bytes]:
    # The format has no counts, and tells frequency by order.
    rows = np.argsort(model.vocabulary.ranks)
    entries = model.vocabulary.entries(rows)
    yield b"%d %d\n" % model.vectors.shape
    for span in spans(len(rows), model.dim, context):
        vectors = model.vectors[rows[span]]
        # A space would end the word. `::` stands for it, and gives the same key.
        words = (_SPACE.sub("::", entry).encode() for entry in entries[span])
        values = map(np.ndarray.tobytes, vectors) if binary else _decimals(vectors)
        yield b"".join(b"%b %b\n" % line for line in zip(words, values, strict=True))


def _decimals(vectors: Floats) -> list[bytes]:
    """Each row as the shortest decimals that read back to the same float32 values."""
    numbers = pa.array(vectors.ravel()).cast(pa.string())
    rows = pa.ListArray.from_arrays(np.arange(0, vectors.size + 1, vectors.shape[1]), numbers)
    return list(pc.binary_join(rows, " ").cast(pa.binary()).to_pylist())
