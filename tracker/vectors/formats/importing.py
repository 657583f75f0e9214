"""From any model file to the store. The format is told by content, never by the file's ending."""

import json
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.text.encoding import check_encoding
from tracker.vectors.formats.fasttext import is_fasttext, read_fasttext
from tracker.vectors.formats.gensim_save import is_pickle, read_gensim
from tracker.vectors.formats.matrix import is_matrix, read_matrix
from tracker.vectors.formats.navec import is_navec, read_navec
from tracker.vectors.formats.package import File, Package
from tracker.vectors.formats.table import is_vector_table, read_vector_table
from tracker.vectors.formats.word2vec import (
    is_glove,
    is_word2vec_binary,
    is_word2vec_text,
    read_word2vec,
)
from tracker.vectors.source import Source
from tracker.vectors.store import Summary, write_model
from tracker.wording import examples


class Format(NamedTuple):
    """A kind of model file."""

    name: str
    sniff: Callable[[File], bool]
    read: Callable[[File, Package], Source]


# Those that keep the most come first: an archive that has a model in several gives the first.
FORMATS = (
    Format("fasttext", is_fasttext, read_fasttext),
    Format("gensim", is_pickle, read_gensim),
    Format("word2vec-binary", is_word2vec_binary, read_word2vec),
    Format("word2vec-text", is_word2vec_text, read_word2vec),
    Format("navec", is_navec, read_navec),
    Format("glove", lambda file: is_glove(file) and not is_vector_table(file), read_word2vec),
    Format("numpy", is_matrix, read_matrix),
    # Last, since a table beside another model is more likely its scores.
    Format("table", is_vector_table, read_vector_table),
)
_PLAIN_NUMBERS = ("numpy", "table", "glove")
# What is often taken for a model, by how it starts in lower case.
_LOOKALIKES = {
    (b"\x93numpy",): "is a NumPy array, but no matrix of numbers with a row for each word",
    (b"<!doctype", b"<html"): "is a web page, not a model: download the file that it links to",
    (b"version https://git-lfs",): "is a Git LFS pointer: fetch the model with `git lfs pull`",
    (b"\xff\xfe", b"\xfe\xff"): "is UTF-16 text: save it as UTF-8",
    (b"rar!", b"7z\xbc\xaf", b"\x28\xb5\x2f\xfd"): "is a rar, 7z or zstd archive: unpack it first",
}


@dataclass(frozen=True)
class ImportedModel:
    """A model just written, and what was learnt on the way."""

    summary: Summary
    format: str
    params: dict[str, Any]  # what the file, or the meta.json beside it, says of its training
    notes: list[str]  # lines for the user


def import_model(
    path: Path, folder: Path, scratch: Path, context: ComputeContext, encoding: str | None = None
) -> ImportedModel:
    """Read a model from a file, a folder or an archive into the new `folder`.

    What must be unpacked goes into `scratch`, an existing folder that the caller deletes.
    """
    encoding = encoding and check_encoding(encoding)
    try:
        if path.exists() and not (path.is_file() or path.is_dir()):
            raise TrackerError(f"{path}: is a pipe or a device. Save the model to a file first.")
        with ExitStack() as opened:
            package = Package(path, opened, scratch, context.part(0, 0.95), encoding)
            format, file = _choose(path, package.files)
            source = format.read(file, package)
            source.origin = str(file.path)
            params = _description(file, package) | source.params
            summary = write_model(source, folder, context)
    except OSError as error:
        raise TrackerError(f"Cannot add {error.filename or path}: {error.strerror}.") from error
    if package.repaired:
        package.notes.append(
            "Words with a cut or invalid character, kept with its bytes spelt out: "
            f"{len(package.repaired):,}, such as {examples(package.repaired)}."
        )
    return ImportedModel(summary, format.name, params, source.notes + package.notes)


def _choose(path: Path, files: list[File]) -> tuple[Format, File]:
    """The one model among some files."""
    found: dict[Path, tuple[Format, File]] = {}
    for format in FORMATS:
        for file in files:
            if file.path not in found and format.sniff(file):
                found[file.path] = format, file
    if not found:
        raise TrackerError(f"{path}: {_why_no_model(files)}.")
    format, file = next(iter(found.values()))
    # `model.bin` and `model.txt` are one model, and a table of numbers beside a model is none.
    models = [
        other
        for kind, other in found.values()
        if kind == format or (kind.name not in _PLAIN_NUMBERS and other.stem != file.stem)
    ]
    if len(models) > 1:
        names = examples([each.path.name for each in models])
        remedy = "Add one of them" if path.is_dir() else "Unpack it and add one of them"
        raise TrackerError(f"{path}: holds {len(models)} models, such as {names}. {remedy}.")
    return format, file


def _why_no_model(files: list[File]) -> str:
    if not any(file.head for file in files):
        return "is empty"
    for starts, cause in _LOOKALIKES.items():
        if len(files) == 1 and files[0].head.lstrip()[:32].lower().startswith(starts):
            return cause
    return f"holds no model in a known format ({', '.join(format.name for format in FORMATS)})"


def _description(model: File, package: Package) -> dict[str, Any]:
    """The description that NLPL and Navec pack beside a model."""
    for file in package.files:
        if file.path == model.path.with_name("meta.json"):
            try:
                # Databases refuse NaN in JSON.
                return dict(json.loads(file.head, parse_constant=str))
            except (ValueError, TypeError, RecursionError):
                package.notes.append(f"{file.path} is not a JSON object: left out.")
    return {}
