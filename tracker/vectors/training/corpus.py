"""A corpus prepared as in Romanov (2017), section 4.1, and kept by its content."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.hashing import file_hash
from tracker.text.encoding import check_encoding
from tracker.text.languages import INSTALL_UK, LANGUAGES, has_dictionary, language_of
from tracker.text.writing import publish
from tracker.vectors.training.settings import Training
from tracker.vectors.training.texts import corpus_files, documents

PIECE_CHARACTERS = 1 << 17
_SAMPLED_WORDS = 1000  # of each block, to tell its language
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
        digest.update(bytes.fromhex(file_hash(file)))
    return digest.hexdigest()


def check_corpus(
    path: Path, training: Training, encoding: str | None = None, *, whole: bool = False
) -> None:
    """Refuse a corpus that is mostly not in the training's language. Any text suits `other`.

    Unless `whole`, it is read only until that language is ahead.
    """
    wanted = training.language
    if training.lemmas and not has_dictionary(wanted):
        raise TrackerError(f"Ukrainian lemmas need a dictionary: {INSTALL_UK}, or use --no-lemmas.")
    sizes: Counter[str] = Counter()
    for block in chain.from_iterable(documents(path, ComputeContext(), encoding)):
        words = block.split()
        if found := language_of(words[:: len(words) // _SAMPLED_WORDS + 1]) or language_of(words):
            sizes["other" if wanted == "other" else found] += len(block)
        if (wanted == "other" or not whole) and 2 * sizes[wanted] > sizes.total():
            return
    if not sizes:
        raise TrackerError(f"The corpus {path} is empty of words: give one that holds text.")
    if sizes.pop(wanted, 0) < sizes.total():
        found = sizes.most_common(1)[0][0]
        raise TrackerError(
            f"The corpus {path} is mostly not in {LANGUAGES[wanted]}, but in {LANGUAGES[found]}: "
            f"give --language {found}."
        )


def prepare(
    path: Path,
    digest: str,
    training: Training,
    cache_dir: Path,
    scratch: Path,
    context: ComputeContext,
    encoding: str | None = None,
) -> PreparedCorpus:
    """The corpus with this digest, from `cache_dir`, or else prepared from `path` and put there.

    `scratch` is the caller's own folder on the same file system. Two processes that prepare one
    corpus at once write the same bytes, so it does not matter whose file stays.
    """
    from tracker.vectors.training.tokens import Tokeniser

    kind = "lemmas" if training.lemmas else "forms"
    file = cache_dir / f"{digest}-{training.language}-{kind}-{_CACHE_VERSION}.txt"
    if not file.exists():
        check_unchanged(path, digest, encoding)
        check_corpus(path, training, encoding, whole=True)
        tokeniser = Tokeniser(training.lemmas, training.language)
        with (draft := scratch / file.name).open("w", encoding="utf-8", newline="") as output:
            for document in documents(path, context, encoding):
                for passage in tokeniser.passages(document):
                    output.writelines(
                        " ".join(each) + "\n" for each in tokeniser.sentences(passage)
                    )
        check_unchanged(path, digest, encoding)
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


def check_unchanged(path: Path, digest: str, encoding: str | None) -> None:
    if corpus_digest(path, encoding) != digest:
        raise TrackerError(f"The corpus {path} has changed since the run was asked for: ask again.")
