"""The plain files in folders, archives and compressed streams, which are told by content.

Nothing is written to disk here, so no name in an archive decides where anything lands.
"""

import bz2
import gzip
import lzma
import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from io import BufferedReader
from pathlib import Path, PurePath
from typing import Any, Self

from tracker.errors import TrackerError

COMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
FETCH_AGAIN = "Download or copy it again."
_SIGNATURES = {
    ".gz": (b"\x1f\x8b\x08",),
    ".bz2": tuple(b"BZh%d1AY&SY" % level for level in range(1, 10)),
    ".xz": (b"\xfd7zXZ\0",),
}
# An xlsx or docx file is a zip, whose first member's name mostly starts so. It is a plain file.
_OFFICE_PARTS = (b"[Content_Types]", b"_rels/", b"docProps/", b"xl/")
_UTF8_NAME = 0x800  # a flag of a zip's member
_UNPACKING_ERRORS = (
    EOFError,
    OSError,
    RuntimeError,  # a zip's password or version
    UnicodeDecodeError,  # a member's name
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
)


@dataclass(frozen=True)
class Member:
    """A file, open for as long as the one on disk that holds it."""

    path: Path  # as the user sees it: `180.zip/model.bin`
    stream: BufferedReader
    disk: BufferedReader  # the file on disk, whose position tells the progress
    span: tuple[int, int] | None  # its offset and size there, unless it is compressed

    @classmethod
    def on_disk(cls, path: Path, stream: BufferedReader) -> Self:
        return cls(path, stream, stream, (0, os.fstat(stream.fileno()).st_size))

    @property
    def progress(self) -> float:
        """The share of the file on disk that has been read."""
        return min(1, self.disk.tell() / os.fstat(self.disk.fileno()).st_size)

    @contextmanager
    def reading(self) -> Iterator[BufferedReader]:
        """The stream from its start. What the unpackers raise meanwhile is put into words."""
        try:
            if self.stream.seekable():  # a pipe is not, and is read once
                self.stream.seek(0)
            yield self.stream
        except _UNPACKING_ERRORS as error:
            if isinstance(error, OSError) and error.errno:  # the system's; gzip and bz2 give none
                raise
            raise TrackerError(
                f"Cannot read {self.path}: it is cut short, damaged or locked ({error}). "
                + FETCH_AGAIN
            ) from error


def walk(
    file: Member, layers: int, before_archive: Callable[[Member], Member] = lambda archive: archive
) -> Iterator[Member]:
    """The plain files under at most so many layers of packing, without hidden ones.

    Reading each before taking the next unpacks a compressed tar in one pass. A caller that goes
    back and forth gives `before_archive`, which puts an archive on disk before it is opened.
    """
    with file.reading() as stream:
        head = stream.peek(tarfile.BLOCKSIZE)
    if suffix := next((key for key, starts in _SIGNATURES.items() if head.startswith(starts)), ""):
        inner = iter([_inside(file, "", COMPRESSORS[suffix](stream))])
    elif is_zip(head) and not (head[30:].startswith(_OFFICE_PARTS) or file.path.suffix == ".xlsx"):
        inner = _zip_members(before_archive(file))
    elif head[257:263] in (b"ustar\0", b"ustar "):
        inner = _tar_members(before_archive(file))
    else:
        yield file
        return
    if not layers:
        raise TrackerError(f"{file.path} is packed too many layers deep: unpack it first.")
    for member in inner:
        yield from walk(member, layers - 1, before_archive)


def is_zip(head: bytes) -> bool:
    return head.startswith((b"PK\x03\x04", b"PK\x05\x06"))  # the latter has no members


def is_hidden(name: PurePath) -> bool:
    """Whether a file in a folder or archive is one that macOS, an editor or Office left there."""
    return any(part.startswith((".", "~$", "__MACOSX")) and part != ".." for part in name.parts)


def _zip_members(archive: Member) -> Iterator[Member]:
    with archive.reading() as stream:
        files = zipfile.ZipFile(stream)
        for name in sorted(files.namelist(), key=PurePath):
            if not (name.endswith("/") or is_hidden(PurePath(name))):
                yield _inside(archive, _zip_name(files.getinfo(name)), files.open(name))


def _zip_name(info: zipfile.ZipInfo) -> str:
    """macOS leaves UTF-8 names unmarked, and a Russian Windows writes them in its DOS code page."""
    written = info.filename.encode("cp437", "replace")
    # From Python 3.12 on, zipfile also finds the Unicode name that WinRAR puts in an extra field.
    if info.flag_bits & _UTF8_NAME or written.decode("cp437") != info.filename:
        return info.filename
    with suppress(UnicodeDecodeError):
        return written.decode()
    return written.decode("cp866")


def _tar_members(archive: Member) -> Iterator[Member]:
    with archive.reading() as stream:
        end = 0
        for info in (files := tarfile.TarFile(fileobj=stream)):
            end = info.offset_data + (0 if info.sparse else info.size)
            if info.isfile() and not is_hidden(PurePath(info.name)):  # links are never followed
                outer = None if info.sparse else archive.span
                span = outer and (outer[0] + info.offset_data, info.size)
                yield _inside(archive, info.name, files.extractfile(info), span)
        # tarfile takes a missing or broken header for the end. Reading on tests gzip's checksum.
        has_end_mark = stream.tell() >= end + -end % tarfile.BLOCKSIZE + tarfile.BLOCKSIZE
        rest = iter(partial(stream.read, tarfile.RECORDSIZE), b"")
        if not has_end_mark or any(part.strip(b"\0") for part in rest):
            raise tarfile.ReadError("a header is missing")


def _inside(outer: Member, name: str, stream: Any, span: tuple[int, int] | None = None) -> Member:
    shown = "".join(c if c.isprintable() else "?" for c in name)
    return Member(Path(f"{outer.path}/{shown}"), BufferedReader(stream), outer.disk, span)
