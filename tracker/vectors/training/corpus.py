"""A corpus prepared as in Romanov (2017), section 4.1, and kept by its content."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.text.encoding import check_encoding
from tracker.text.writing import publish
from tracker.vectors.training.texts import corpus_files, documents

PIECE_CHARACTERS = 1 << 17
_CACHE_VERSION = 2  # raise it when a corpus would be prepared differently


@dataclass(frozen=True)
class PreparedCorpus:
    """A UTF-8 file with a sentence on each line, and one space between tokens."""

    file: Path
    sentences: int
    tokens: int


def corpus_digest(path: Path, encoding: str | None = None) -> str:
    """A hash of a corpus's bytes, whatever its files' names, and of its encoding if given."""
    digest = hashlib.sha256(check_encoding(encoding).encode() if encoding else b"")
    for file in corpus_files(path):
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()


def check_corpus(path: Path, encoding: str | None = None) -> None:
    """Refuse a corpus with no Russian text, reading no further than the first Russian word."""
    from tracker.vectors.training.russian import has_words

    blank = True
    for document in documents(path, ComputeContext(), encoding):
        for block in document:
            if has_words(block):
                return
            blank = blank and not block.strip("\ufeff").strip()
    fault = "is empty" if blank else "has no Russian words"
    raise TrackerError(f"The corpus {path} {fault}: give one that holds Russian text.")


def prepare(
    path: Path,
    digest: str,
    lemmas: bool,
    cache_dir: Path,
    scratch: Path,
    context: ComputeContext,
    encoding: str | None = None,
) -> PreparedCorpus:
    """The corpus with this digest, from `cache_dir`, or else prepared from `path` and put there.

    `scratch` is the caller's own folder on the same file system. Two processes that prepare one
    corpus at once write the same bytes, so it does not matter whose file stays.
    """
    from tracker.vectors.training.tokens import Tokeniser, passages

    file = cache_dir / f"{digest}-{'lemmas' if lemmas else 'forms'}-{_CACHE_VERSION}.txt"
    if not file.exists():
        _check_unchanged(path, digest, encoding)
        check_corpus(path, encoding)
        tokeniser = Tokeniser(lemmas)
        with (draft := scratch / file.name).open("w", encoding="utf-8", newline="") as output:
            for document in documents(path, context, encoding):
                for passage in passages(document):
                    output.writelines(
                        " ".join(each) + "\n" for each in tokeniser.sentences(passage)
                    )
        _check_unchanged(path, digest, encoding)
        publish(draft, file)
    sentences = spaces = 0
    for piece in pieces(file):
        sentences += piece.count("\n")
        spaces += piece.count(" ")
    context.report(1)
    return PreparedCorpus(file, sentences, sentences + spaces)


def pieces(file: Path) -> Iterator[str]:
    """A prepared file in pieces of whole sentences, each a moment's work."""
    with file.open(encoding="utf-8") as stream:
        while piece := stream.read(PIECE_CHARACTERS):
            yield piece + stream.readline()


def _check_unchanged(path: Path, digest: str, encoding: str | None) -> None:
    if corpus_digest(path, encoding) != digest:
        raise TrackerError(
            f"The corpus {path} has changed since the training was asked for: ask for it again."
        )
