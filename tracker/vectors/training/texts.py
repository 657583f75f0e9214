"""The text of a corpus, block by block, out of files, folders and archives."""

import codecs
import re
import tarfile
import zipfile
from collections.abc import Iterator
from functools import partial
from io import BufferedReader
from pathlib import Path, PurePath
from typing import IO, Any

from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.text.archives import UNPACKING_ERRORS, decompressor, is_litter, is_tar, is_zip
from tracker.text.encoding import ENCODINGS, encoding_of

BLOCK_BYTES = 1 << 18
DEEPEST = 6  # layers of compression and archives around one text
_DAMAGED = (OSError, EOFError, *UNPACKING_ERRORS)
# An even number of bytes, the last one ASCII, ends on a whole character in each encoding.
_WHOLE_CHARACTERS = re.compile(rb"(?s)(?:..)*.[\x00-\x7f]|.*")


def corpus_files(path: Path) -> list[Path]:
    """The file itself, or a folder's files at any depth, in an order that is always the same."""
    if not path.exists():
        raise TrackerError(f"The corpus {path} does not exist: give a file, folder or archive.")
    found = sorted(p for p in path.rglob("*") if not is_litter(p.relative_to(path)))
    files = [file for file in found or [path] if file.is_file() and file.stat().st_size]
    if not files:
        raise TrackerError(f"The corpus {path} is empty: give one that holds Russian text.")
    return files


def documents(path: Path, context: ComputeContext) -> Iterator[Iterator[str]]:
    """Each text of a corpus, as blocks that may end anywhere. Finish one before the next."""
    files = corpus_files(path)
    total, done = sum(file.stat().st_size for file in files), 0

    def blocks(name: str, stream: IO[bytes], outer: IO[bytes]) -> Iterator[str]:
        for block in _decoded(name, stream):
            context.report(min((done + outer.tell()) / total, 1))
            yield block

    for file in files:
        try:
            with file.open("rb") as outer:
                for name, stream in _unpacked(str(file), outer, 0):
                    yield blocks(name, stream, outer)
        except (*_DAMAGED, RuntimeError) as error:
            raise unreadable(str(file), error) from error
        done += file.stat().st_size


def unreadable(name: str, error: Exception) -> TrackerError:
    """The refusal of a file that is damaged or locked."""
    return TrackerError(f"Cannot read {name} ({error}): replace it, or take it out of the corpus.")


def _unpacked(name: str, raw: Any, depth: int) -> Iterator[tuple[str, IO[bytes]]]:
    if depth > DEEPEST:
        raise TrackerError(f"{name} is packed more than {DEEPEST} layers deep: unpack it first.")
    stream = BufferedReader(raw) if depth else raw
    head = stream.peek(512)
    if decompress := decompressor(head):
        yield from _unpacked(name, decompress(stream), depth + 1)
        return
    if is_zip(head):
        archive = zipfile.ZipFile(stream)
        for member in sorted(archive.namelist(), key=PurePath):
            if not is_litter(PurePath(member)):
                yield from _unpacked(f"{member} in {name}", archive.open(member), depth + 1)
    elif is_tar(head):
        for member, content in _tar_members(stream):
            yield from _unpacked(f"{member} in {name}", content, depth + 1)
    else:
        yield name, stream


def _tar_members(stream: IO[bytes]) -> Iterator[tuple[str, IO[bytes]]]:
    tar: Any = tarfile.TarFile(fileobj=stream)
    while member := tar.next():
        tar.members.clear()  # or memory would grow with the number of files
        if member.isfile() and not is_litter(PurePath(member.name)):
            yield member.name, tar.extractfile(member)
    # tarfile takes a missing or broken header for the end. Reading on also tests gzip's checksum.
    rest = iter(partial(stream.read, BLOCK_BYTES), b"")
    if stream.tell() < tar.offset + tarfile.BLOCKSIZE or any(part.strip(b"\0") for part in rest):
        raise tarfile.ReadError("the archive is cut short or damaged")


def _decoded(name: str, stream: IO[bytes]) -> Iterator[str]:
    refusal = TrackerError(
        f"{name} is not text in {ENCODINGS}: save it as UTF-8, or take it out of the corpus."
    )
    decoder = None
    try:
        for block in iter(partial(stream.read, BLOCK_BYTES), b""):
            if decoder is None and not block.isascii():
                sample = _WHOLE_CHARACTERS.findall(block)[0] if len(block) == BLOCK_BYTES else block
                if not (encoding := encoding_of(sample, prose=True)):
                    raise refusal
                decoder = codecs.getincrementaldecoder(encoding)()
            yield decoder.decode(block) if decoder else block.decode()
    except UnicodeError as error:
        raise refusal from error
    except _DAMAGED as error:
        raise unreadable(name, error) from error
