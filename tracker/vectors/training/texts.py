"""The text of a corpus, block by block, out of files, folders and archives."""

import codecs
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.text.archives import Member, is_hidden, walk
from tracker.text.encoding import REMEDY, check_encoding, detect_encoding

BLOCK_BYTES = 1 << 18
MAX_LAYERS = 6  # of compression and archives around one text


def corpus_files(path: Path) -> list[Path]:
    """The file itself, or a folder's files at any depth, in an order that is always the same."""
    if not path.exists():
        raise TrackerError(f"The corpus {path} does not exist: give a file, folder or archive.")
    found = sorted(p for p in path.rglob("*") if not is_hidden(p.relative_to(path)))
    files = [file for file in found or [path] if file.is_file() and file.stat().st_size]
    if not files:
        raise TrackerError(f"The corpus {path} is empty: give one that holds text.")
    return files


def documents(
    path: Path, context: ComputeContext, encoding: str | None = None
) -> Iterator[Iterator[str]]:
    """Each text of a corpus, as blocks that may end anywhere. Finish one before the next."""
    files, encoding = corpus_files(path), encoding and check_encoding(encoding)
    total, done = sum(file.stat().st_size for file in files), 0

    def blocks(member: Member) -> Iterator[str]:
        for block in _decoded(member, encoding):
            context.report(min((done + member.disk.tell()) / total, 1))
            yield block

    for file in files:
        with file.open("rb") as stream:
            yield from map(blocks, walk(Member.on_disk(file, stream), MAX_LAYERS))
        done += file.stat().st_size


def _decoded(member: Member, encoding: str | None) -> Iterator[str]:
    """Unless it is given, the encoding is that of the first block that is not plain ASCII."""
    decoder = codecs.getincrementaldecoder(encoding)() if encoding else None
    with member.reading() as stream:
        try:
            for block in iter(partial(stream.read, BLOCK_BYTES), b""):
                if decoder is None and not block.isascii():
                    encoding = detect_encoding(block)
                    decoder = codecs.getincrementaldecoder(encoding)()
                yield decoder.decode(block) if decoder else block.decode()
        except UnicodeError as error:
            name = str(encoding).upper()
            raise TrackerError(
                f"{member.path} is not text in {name}: take it out of the corpus, {REMEDY}."
            ) from error
