"""A corpus prepared as in Romanov (2017), section 4.1, and kept by its content."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.text.writing import publish
from tracker.vectors.training.settings import VERSION
from tracker.vectors.training.texts import corpus_files, documents, unreadable

PIECE_BYTES = 1 << 18

_RUSSIAN_WORD = re.compile(r"\b[а-яё]{2,}\b", re.IGNORECASE)


@dataclass(frozen=True)
class Prepared:
    """A UTF-8 file with a sentence on each line, and one space between tokens."""

    file: Path
    sentences: int
    tokens: int


def corpus_digest(path: Path) -> str:
    """A hash of the bytes of a file, an archive or a folder's files, whatever their names."""
    digest = hashlib.sha256()
    for file in corpus_files(path):
        try:
            with file.open("rb") as stream:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
        except OSError as error:
            raise unreadable(str(file), error) from error
    return digest.hexdigest()


def check_corpus(path: Path) -> None:
    """Refuse a corpus with no Russian text, reading no further than the first Russian word."""
    blank = True
    for document in documents(path, ComputeContext()):
        for block in document:
            if _RUSSIAN_WORD.search(block):
                return
            blank = blank and not block.strip("\ufeff").strip()
    fault = "is empty" if blank else "has no Russian words"
    raise TrackerError(f"The corpus {path} {fault}: give one that holds Russian text.")


def prepare(
    path: Path, digest: str, lemmas: bool, cache_dir: Path, scratch: Path, context: ComputeContext
) -> Prepared:
    """The corpus with this digest, from `cache_dir`, or else prepared from `path` and put there.

    `scratch` is the caller's own folder on the same file system. Two processes that prepare one
    corpus at once write the same bytes, so it does not matter whose file stays.
    """
    file = cache_dir / f"{digest}-{'lemmas' if lemmas else 'forms'}-{VERSION}.txt"
    if not file.exists():
        _check_unchanged(path, digest)
        check_corpus(path)
        with (draft := scratch / file.name).open("wb") as output:
            output.writelines(_lines(path, lemmas, context))
        _check_unchanged(path, digest)
        publish(draft, file)
    sentences = spaces = 0
    for piece in pieces(file):
        sentences += piece.count(b"\n")
        spaces += piece.count(b" ")
    context.report(1)
    return Prepared(file, sentences, sentences + spaces)


def pieces(file: Path) -> Iterator[bytes]:
    """A prepared file in pieces of whole sentences, each a moment's work."""
    with file.open("rb") as stream:
        while piece := stream.read(PIECE_BYTES):
            yield piece + stream.readline()


def _lines(path: Path, lemmas: bool, context: ComputeContext) -> Iterator[bytes]:
    from tracker.vectors.training.sentences import one_per_line, passages
    from tracker.vectors.training.tokens import Tokens

    tokens = Tokens(lemmas)
    for document in documents(path, context):
        for passage in passages(document):
            yield tokens.lines(one_per_line(passage))


def _check_unchanged(path: Path, digest: str) -> None:
    if corpus_digest(path) != digest:
        raise TrackerError(
            f"The corpus {path} has changed since the training was asked for: ask for it again."
        )
