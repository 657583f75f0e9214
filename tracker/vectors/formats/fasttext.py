"""fastText's own .bin: settings, the dictionary, word and n-gram vectors, the output matrix."""

import re
import struct
from typing import NamedTuple

import numpy as np

from tracker.arrays import Floats, Ints
from tracker.vectors.formats.cursor import Cursor
from tracker.vectors.formats.package import File, Package
from tracker.vectors.limits import MAX_DIM, MAX_WORD_BYTES, check_shape
from tracker.vectors.source import Source, in_blocks, matrix_source
from tracker.vectors.subwords import Ngrams, Subwords

MAGIC = b"\xba\x16\x4f\x2f"  # followed by a version; the earliest files have neither
NEGATIVE_SAMPLING = 2
CBOW, SUPERVISED = 1, 3
_PARAMS = "window", "epochs", "min_count", "negative", "sample", "buckets", "min_n", "max_n"
_SETTINGS = "<12id"
_DICTIONARY = "<3iq"  # entries, words, labels, tokens
_ENTRY = re.compile(rb"([^\0]{0,%d}+)\0(.{8})[\0\1]" % MAX_WORD_BYTES, re.DOTALL)


class Settings(NamedTuple):
    """The training options, as the file lists them."""

    dim: int
    window: int
    epochs: int
    min_count: int
    negative: int
    word_ngrams: int
    loss: int
    model: int
    buckets: int
    min_n: int
    max_n: int
    update_rate: int
    sample: float


def is_fasttext(file: File) -> bool:
    """The magic number, or else settings that make sense."""
    if file.head.startswith(MAGIC):
        return True
    if len(file.head) < struct.calcsize(_SETTINGS):
        return False
    settings = Settings(*struct.unpack_from(_SETTINGS, file.head))
    return 0 < settings.dim <= MAX_DIM and {settings.loss, settings.model} <= {1, 2, 3}


def read_fasttext(file: File, package: Package) -> Source:
    """Read a model, composing each word's vector from its own row and its n-grams'."""
    versioned = file.head.startswith(MAGIC)
    cursor = Cursor(file, package, at=8 if versioned else 0)
    settings = Settings(*cursor.fields(_SETTINGS, "header"))
    if settings.model == SUPERVISED:
        raise file.error(
            "is a supervised fastText classifier, not word vectors: add its .vec file."
        )
    listed, size, _, _ = cursor.fields(_DICTIONARY, "header")
    check_shape(file.path, size, settings.dim)
    if versioned:
        cursor.fields("<q", "header")  # the n-grams that pruning kept, in classifiers only
    if listed < size or min(settings) < 0:
        raise cursor.damaged("header")
    words, counts = _dictionary(cursor, listed)

    def matrix(rows: int, part: str) -> Floats:
        if versioned and cursor.fields("<?", part)[0]:
            raise file.error(
                "is a quantised fastText model: add the .bin or .vec it was made from."
            )
        if cursor.fields("<2q", part) != (rows, settings.dim):
            raise cursor.damaged(f"size of the {part}")
        return cursor.array("<f4", (rows, settings.dim), part)

    inputs = matrix(size + settings.buckets, "input matrix")
    output = matrix(size, "output matrix")
    subwords = None
    if settings.buckets and settings.max_n >= max(1, settings.min_n):
        subwords = Subwords(Ngrams(settings.min_n, settings.max_n), inputs[size:])
    entries = package.decode(file, words[:size])
    source = matrix_source(entries, inputs[:size], package.context, subwords, words)
    source.counts = counts[:size]
    source.params = {name: getattr(settings, name) for name in _PARAMS}
    source.params["algorithm"] = "cbow" if settings.model == CBOW else "skipgram"
    # With hierarchical softmax the rows are a tree's nodes, not words.
    if settings.loss == NEGATIVE_SAMPLING:
        source.output = in_blocks(output, package.context.part(1, 1))
    return source


def _dictionary(cursor: Cursor, entries: int) -> tuple[list[bytes], Ints]:
    """The words and their counts."""
    words: list[bytes] = []
    counts: list[bytes] = []
    while len(words) < entries:
        if not (entry := _ENTRY.match(cursor.data.data, cursor.at)):
            near_end = len(cursor.data) - cursor.at < MAX_WORD_BYTES
            error = cursor.cut_short if near_end else cursor.damaged
            raise error(f"dictionary (word {len(words) + 1:,})")
        words.append(entry[1])
        counts.append(entry[2])
        cursor.at = entry.end()
    return words, np.frombuffer(b"".join(counts), "<i8")
