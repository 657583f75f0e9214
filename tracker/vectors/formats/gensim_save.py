"""What gensim's `save()` writes, in any version: a pickle, with its large arrays beside it."""

from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from tracker.arrays import Floats, Ints
from tracker.errors import TrackerError
from tracker.text.archives import FETCH_AGAIN
from tracker.vectors.formats.npy import map_array
from tracker.vectors.formats.package import File, Package
from tracker.vectors.formats.pickles import MALFORMED, Placeholder, as_numpy, load_as_data
from tracker.vectors.limits import MAX_BUCKETS, check_shape
from tracker.vectors.source import Source, in_blocks, matrix_source
from tracker.vectors.subwords import Ngrams, Subwords
from tracker.wording import quoted

_SAME_NAMES = "window epochs min_count negative hs sample alpha seed min_n max_n"
_PARAMS = {"sg": "algorithm", "iter": "epochs", "bucket": "buckets"} | {
    name: name for name in _SAME_NAMES.split()
}


class _MissingArray(TrackerError):
    """An array's file is not beside the pickle."""


@dataclass(frozen=True)
class _SavedObject:
    """One of the objects that a model consists of."""

    attributes: dict[str, Any]
    infix: str  # in the names of its arrays' files: `model.wv.vectors.npy`
    file: File
    package: Package

    def get(self, *names: str) -> Any:
        """The first attribute that is set: gensim has renamed most of them over the years."""
        for name in names:
            if name in self.attributes.get("__numpys", ()):
                return self._from_npy_file(name)
            if self.attributes.get(name) is not None:
                return as_numpy(self.attributes[name])
        return None

    def part(self, name: str) -> "_SavedObject":
        """The object under this name, or this one in the versions before it was split off."""
        inner = self.attributes.get(name)
        if inner is None:
            return self
        return _SavedObject(inner.state, f"{self.infix}.{name}", self.file, self.package)

    def matrix(self, *names: str, rows: int | None = None, dim: int | None = None) -> Floats | None:
        """An attribute that must be a matrix of this shape, if it is set."""
        matrix: Floats | None = self.get(*names)
        if matrix is None:
            return None
        wanted = (rows or len(matrix), dim or matrix.shape[-1])
        if matrix.dtype.kind != "f" or matrix.shape != wanted:
            raise self.file.error(
                f"its array {names[0]} is {matrix.dtype} of shape {matrix.shape}, where floats of "
                f"shape {wanted} belong. Are its .npy files from another save?"
            )
        return matrix

    def _from_npy_file(self, name: str) -> Any:
        path = self.file.path
        # gensim writes .npz beside a compressed save. Users compress the files one by one.
        stems = [f"{base}{self.infix}.{name}" for base in (path, path.with_suffix(""))]
        endings = (".npy", ".npz", f".npy{path.suffix}")
        for candidate in (stem + ending for stem in stems for ending in endings):
            if file := self.package.find(Path(candidate)):
                return map_array(file, self.package)
        raise _MissingArray(
            f"{path}: its array {Path(stems[0]).name}.npy is missing. gensim saves a model as "
            "several files: keep them together, under their names."
        )


def is_pickle(file: File) -> bool:
    """The opcode that states a pickle's protocol."""
    return file.head[:2] in (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")


def read_gensim(file: File, package: Package) -> Source:
    """Read a Word2Vec, FastText, Doc2Vec or KeyedVectors save, running none of its code."""
    try:
        with package.unpacked(file).reading() as stream:
            try:
                root = load_as_data(stream)
            except (EOFError, *MALFORMED) as error:
                place = f"at byte {stream.tell():,}"
                raise file.error(f"is cut short or damaged {place}. {FETCH_AGAIN}") from error
        return _read(root, file, package)
    except MALFORMED as error:
        raise file.error(f"is not laid out as gensim saves a model. {FETCH_AGAIN}") from error


def _read(root: Any, file: File, package: Package) -> Source:
    is_object = isinstance(root, Placeholder) and isinstance(root.state, dict)
    model = _SavedObject(root.state if is_object else {}, "", file, package)
    keyed = model.part("wv")
    keys = keyed.get("index_to_key", "index2word", "index2entity")
    if keys is None:
        kind = quoted(root.name if isinstance(root, Placeholder) else type(root).__name__)
        raise file.error(
            f"is a pickle of {kind}, not of word vectors. Add a Word2Vec, FastText or "
            "KeyedVectors save. Nothing in the file was run."
        )
    check_shape(file.path, len(keys), 1)
    # gensim 4 leaves out a fastText model's word vectors, which follow from the other arrays.
    finished = keyed.matrix("vectors", "syn0", rows=len(keys))
    vectors = keyed.matrix("vectors_vocab", rows=len(keys)) if finished is None else finished
    if vectors is None:
        raise file.error("lists words but holds no vectors: save the model again after training.")
    # Room that gensim set aside and never filled, as for a word listed twice.
    size = sum(key is not None for key in keys)
    dim = vectors.shape[1]
    check_shape(file.path, size, dim)

    words = [_word(key) for key in keys[:size]]
    subwords = _subwords(model, dim)
    entries, to_compose = package.decode(file, words), words if finished is None else None
    source = matrix_source(entries, vectors, package.context, subwords, to_compose)
    source.counts = _counts(keyed, keys[:size])
    parts = keyed, model.part("vocabulary"), model.part("trainables"), model
    source.params = gensim_params(
        {k: as_numpy(v) for p in parts for k, v in p.attributes.items() if k in _PARAMS}
    )
    if not subwords and keyed.get("ngrams"):
        package.notes.append(
            "Its n-gram vectors are in an early layout that is not read: left out."
        )
    try:
        output = model.part("trainables").matrix("syn1neg", rows=len(keys), dim=dim)
    except _MissingArray:
        output = None
        package.notes.append("The file of its output matrix (syn1neg) is missing: left out.")
    if output is not None:
        source.output = in_blocks(output[:size], package.context.part(1, 1))
    return source


def gensim_params(attributes: dict[str, Any]) -> dict[str, Any]:
    """A model's hyperparameters, under the names of `tracker run train`."""
    params = {
        name: attributes[theirs]
        for theirs, name in _PARAMS.items()
        if isinstance(attributes.get(theirs), Real)
    }
    if "algorithm" in params:
        params["algorithm"] = "skipgram" if params["algorithm"] else "cbow"
    return params


def _word(key: Any) -> bytes:
    key = as_numpy(key)
    if isinstance(key, bytes):
        return key
    if not isinstance(key, str | int):
        raise TypeError("a key is neither a word nor a number")
    return str(key).encode(errors="surrogateescape")


def _counts(keyed: _SavedObject, keys: list[Any]) -> Ints | None:
    if vocab := keyed.get("vocab"):
        vocab = {as_numpy(key): entry for key, entry in vocab.items()}
        listed = [as_numpy(vocab[as_numpy(key)].state.get("count")) or 0 for key in keys]
    else:
        listed = as_numpy((keyed.get("expandos") or {}).get("count", [0] * len(keys)))
    return real_counts(np.array(listed[: len(keys)], np.int64).reshape(len(keys)))


def real_counts(counts: Ints) -> Ints | None:
    """For vectors read from a word2vec file, gensim makes up counts that fall by one each row."""
    invented = len(counts) > 1 and counts[-1] == 1 and (np.diff(counts) == -1).all()
    return None if invented or not counts.any() else counts


def _subwords(model: _SavedObject, dim: int) -> Subwords | None:
    keyed = model.part("wv")
    buckets = keyed.matrix("vectors_ngrams", "syn0_ngrams", dim=dim) if keyed.get("max_n") else None
    if buckets is None or not len(buckets):
        return None
    slots = None
    # Before 3.7.1, only the buckets in use were kept. Later versions may carry an empty table.
    if rows := keyed.get("hash2index"):
        size = keyed.get("bucket") or model.part("trainables").get("bucket")
        if size is None:
            return None
        if size > MAX_BUCKETS:
            raise model.file.error(f"has {size:,} buckets, and the limit is {MAX_BUCKETS:,}.")
        slots = np.full(size, -1, np.int32)
        slots[list(map(as_numpy, rows))] = list(map(as_numpy, rows.values()))
    ngrams = Ngrams(
        int(np.int32(keyed.get("min_n"))),
        int(np.int32(keyed.get("max_n"))),
        hash_code_points=not keyed.get("compatible_hash"),
    )
    return Subwords(ngrams, buckets.astype(np.float32, copy=False), slots)
