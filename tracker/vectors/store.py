"""Models on disk: written once, named by content, opened by memory mapping."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np

from tracker.arrays import Floats, Ints
from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.hashing import file_hash
from tracker.vectors.model import Vectors
from tracker.vectors.source import CheckedSource, Source
from tracker.vectors.subwords import Ngrams, Subwords
from tracker.vectors.vocabulary import Vocabulary

MANIFEST = "model.json"
# The arrays that name a model. The others follow from these, and norms round by the processor.
CONTENT = ("vectors", "text", "offsets", "counts", "buckets", "slots", "output")
EDGE_BYTES = 4096


class DamagedModel(TrackerError):
    """A file of a stored model is not as it was written."""


@dataclass(frozen=True)
class Summary:
    """What the database records of a stored model."""

    digest: str
    words: int
    dim: int
    tagged: bool
    has_subwords: bool
    has_output: bool
    vocabulary_digest: str


class StoredVectors(Vectors):
    """The model in a folder in the store. Nothing is read from disk until it is touched.

    It is pickled as its folder, so handing it to another process or machine costs nothing.
    """

    def __init__(self, folder: Path, manifest: dict[str, Any], arrays: dict[str, Any]) -> None:
        index = {name: arrays[name] for name in Vocabulary.array_names()}
        vocabulary, subwords = Vocabulary(manifest["tagged"], **index), None
        if ngrams := manifest["ngrams"]:
            subwords = Subwords(Ngrams(**ngrams), arrays["buckets"], arrays.get("slots"))
        super().__init__(vocabulary, arrays["vectors"], arrays["norms"], subwords)
        self.folder = folder.absolute()
        self.counts: Ints | None = arrays.get("counts")  # (words,)
        self.output: Floats | None = arrays.get("output")  # (words, dim) word2vec's W_out

    def __reduce__(self) -> tuple[Callable[[Path], "StoredVectors"], tuple[Path]]:
        return open_model, (self.folder,)


def write_model(
    source: Source,
    folder: Path,
    context: ComputeContext = ComputeContext(),  # noqa: B008
) -> Summary:
    """Check a model and write it into a new folder inside a scratch folder.

    The caller publishes the folder by renaming it to the model's digest. Progress up to the end
    is the source's to report.
    """
    folder.mkdir()
    layout: dict[str, tuple[str, list[int]]] = {}
    checksums: dict[str, str] = {}

    def write(name: str, blocks: Iterable[Any]) -> None:
        layout[name], checksums[name] = _write_array(folder / f"{name}.bin", blocks)

    checked = CheckedSource(source)
    write("vectors", checked.vectors())
    write("norms", [checked.norms])
    if (counts := checked.counts()) is not None:
        write("counts", [counts])
    if source.buckets is not None:
        write("buckets", checked.buckets())
    if source.output is not None:
        write("output", checked.output())
    if source.slots is not None:
        write("slots", [source.slots.astype(np.int32)])
    vocabulary = Vocabulary.build(checked.entries, counts, checked.norms > 0)
    if not vocabulary.usable.any():
        raise TrackerError(f"{source.origin}: holds no word with a vector other than zero.")
    for name in Vocabulary.array_names():
        write(name, [getattr(vocabulary, name)])

    ngrams = source.ngrams and asdict(source.ngrams)
    manifest = {
        "tagged": vocabulary.tagged,
        "ngrams": ngrams,
        "arrays": layout,
        "sha256": checksums,
        "edges": {name: _edges(folder / f"{name}.bin") for name in layout},
    }
    (folder / MANIFEST).write_text(json.dumps(manifest))
    content = json.dumps([ngrams, *(checksums.get(name) for name in CONTENT)])
    digest = hashlib.sha256(content.encode()).hexdigest()
    context.report(1)
    words, dim = layout["vectors"][1]
    tagged, has_subwords, has_output = vocabulary.tagged, "buckets" in layout, "output" in layout
    return Summary(digest, words, dim, tagged, has_subwords, has_output, vocabulary.digest())


def open_model(folder: Path) -> StoredVectors:
    """Map a stored model into memory, having checked each file's size and ends, or all of it."""
    with _intact(folder / MANIFEST):
        manifest = json.loads((folder / MANIFEST).read_bytes())
        arrays: dict[str, Any] = {}
        for name, (dtype, shape) in manifest["arrays"].items():
            with _intact(path := folder / f"{name}.bin"):
                arrays[name] = np.asarray(np.memmap(path, dtype, "r")).reshape(shape)
        for name, edges in manifest["edges"].items():
            if _edges(path := folder / f"{name}.bin") != edges:
                raise _damaged(path)
        _verify_changed(folder, manifest["sha256"])
        return StoredVectors(folder, manifest, arrays)


def _verify_changed(folder: Path, checksums: dict[str, str]) -> None:
    """Read through the files written to or copied since the manifest was, which dates a check."""
    checked = (folder / MANIFEST).stat().st_mtime_ns
    changed = [name for name in checksums if (folder / f"{name}.bin").stat().st_mtime_ns > checked]
    for name in changed:
        if file_hash(path := folder / f"{name}.bin") != checksums[name]:
            raise _damaged(path)
    if changed:
        with suppress(OSError):  # a read-only store is checked each time
            os.utime(folder / MANIFEST)


def _write_array(path: Path, blocks: Iterable[Any]) -> tuple[tuple[str, list[int]], str]:
    """Write blocks of rows end to end. Returns the array's type and shape, and its SHA-256."""
    checksum, rows = hashlib.sha256(), 0
    with path.open("wb") as file:
        for block in map(np.ascontiguousarray, blocks):
            checksum.update(block.data)
            file.write(block.data)
            rows += len(block)
    return (block.dtype.str, [rows, *block.shape[1:]]), checksum.hexdigest()


def _edges(path: Path) -> int:
    """A checksum of a file's two ends, which shows one that was zeroed or replaced."""
    data = np.memmap(path, np.uint8, "r")
    return crc32(data[:EDGE_BYTES].tobytes() + data[-EDGE_BYTES:].tobytes())


@contextmanager
def _intact(path: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        raise TrackerError(f"The store file {path} may not be read: check its owner.") from error
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise _damaged(path) from error


def _damaged(path: Path) -> DamagedModel:
    state = "damaged" if path.exists() else "missing"
    return DamagedModel(
        f"The store file {path} is {state}: add, pull, derive or train the model again."
    )
