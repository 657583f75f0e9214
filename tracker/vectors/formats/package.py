"""What the user points at: a file, a folder or an archive, as the plain files that it holds.

Members are read in place. One that must lie on disk is copied under a name of our choosing, so
no name in an archive ever decides where anything is written.
"""

import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any

import numpy as np

from tracker.arrays import Ints
from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.text.archives import UNPACKING_ERRORS, decompressor, is_tar, is_zip
from tracker.vectors import limits
from tracker.vectors.source import BLOCK_BYTES

HEAD_BYTES = 1 << 20  # holds a text row of the widest model allowed
MAX_FILES = 1000
MAX_NESTING = 4
TYPICAL_COMPRESSION = 2.5
FETCH_AGAIN = "Download or copy it again."


@dataclass(frozen=True)
class File:
    """Some bytes with a name."""

    path: Path  # as the user sees it: `180.zip/model.bin`
    size: int  # a guess inside a compressed stream, whose length is not recorded
    opener: Callable[[], AbstractContextManager[IO[bytes]]]
    place: tuple[Path, int] | None = None  # the file and offset where it lies uncompressed

    @classmethod
    def at(cls, path: Path) -> "File":
        """A file on disk."""
        return cls(path, path.stat().st_size, lambda: path.open("rb"), (path, 0))

    @cached_property
    def head(self) -> bytes:
        """The first bytes, by which the format is told."""
        with self.open() as stream:
            return stream.read(HEAD_BYTES)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Open for reading, and put into words what the unpackers raise meanwhile."""
        try:
            with self.opener() as stream:
                yield stream
        except EOFError as error:
            raise self.fault(
                f"is cut short: its compressed data stop early. {FETCH_AGAIN}"
            ) from error
        except UNPACKING_ERRORS as error:
            raise self.fault(f"is cut short or damaged ({error}). {FETCH_AGAIN}") from error
        except OSError as error:
            if error.errno:  # the system's, where gzip and bz2 give none
                raise
            raise self.fault(f"is damaged ({error}). {FETCH_AGAIN}") from error

    def decompressed(self) -> "File":
        """What a compressed stream holds, or else this file."""
        if not (decompress := decompressor(self.head)):
            return self
        size = int(self.size * TYPICAL_COMPRESSION)
        return File(self.path, size, partial(_decompressed, self, decompress))

    def fault(self, cause: str) -> TrackerError:
        """An error that names this file."""
        return TrackerError(f"{self.path}: {cause}")


class Package:
    """The files under a path, with every layer of packing taken off."""

    def __init__(self, path: Path, scratch: Path, context: ComputeContext) -> None:
        self.context = context
        self._scratch = scratch
        self._packed_bytes = self._unpacked_bytes = self._members = 0
        paths = sorted(filter(Path.is_file, path.iterdir())) if path.is_dir() else [path]
        self.files = [file for path in paths for file in self._add(path)]

    def find(self, path: Path) -> File | None:
        """The file that goes with a model under this name, or the first one packed in it."""
        found = [file for file in self.files if file.path.is_relative_to(path)]
        if not found and path.is_file():
            found = self._add(path)
        return next(iter(found), None)

    def chunks(self, file: File, context: ComputeContext) -> Iterator[bytes]:
        """A file from start to end, with progress."""
        with file.open() as stream:
            done = 0
            while chunk := stream.read(BLOCK_BYTES):
                done += len(chunk)
                if file.place is None:
                    self._unpacked_bytes += len(chunk)
                    self._check_unpacked(file, self._unpacked_bytes)
                context.report(min(1, done / max(1, file.size)))
                yield chunk

    def mapped(self, file: File) -> Ints:
        """A file's bytes, memory-mapped."""
        file = self.on_disk(file)
        assert file.place
        if not file.size:
            return np.empty(0, np.uint8)
        return np.asarray(np.memmap(file.place[0], np.uint8, "r", file.place[1], (file.size,)))

    def on_disk(self, file: File) -> File:
        """The same file where it can be sought in, unpacked into the scratch folder if need be."""
        if file.place:
            return file
        share = min(0.5, file.size / (TYPICAL_COMPRESSION * self._packed_bytes))
        unpacking, self.context = self.context.part(0, share), self.context.part(share, 1)
        with NamedTemporaryFile(dir=self._scratch, delete=False) as copy:
            copy.writelines(self.chunks(file, unpacking))
        return replace(File.at(Path(copy.name)), path=file.path)

    def _add(self, path: Path) -> list[File]:
        file = File.at(path)
        self._packed_bytes += file.size
        return list(self._unwrap(file, MAX_NESTING))

    def _unwrap(self, file: File, layers: int) -> Iterator[File]:
        if (stream := file.decompressed()) is not file:
            inner = iter([stream])
        elif is_zip(file.head):
            inner = _zip_members(self.on_disk(file))
        elif is_tar(file.head):
            inner = _tar_members(self.on_disk(file))
        else:
            yield file
            return
        if not layers:
            raise file.fault(f"is packed more than {MAX_NESTING} layers deep: unpack it first.")
        for member in inner:
            self._members += 1
            if self._members > MAX_FILES:
                raise file.fault(f"holds over {MAX_FILES:,} files: unpack the model from it.")
            if stream is file:  # else the size is only a guess
                self._check_unpacked(member, member.size)
            yield from self._unwrap(member, layers - 1)

    def _check_unpacked(self, file: File, size: int) -> None:
        plausible = limits.SWELLING_FREE_BYTES + limits.MAX_SWELLING * self._packed_bytes
        if size > (limit := min(limits.MAX_BYTES, plausible)):
            raise file.fault(
                f"unpacks to over {limit:,} bytes, the limit for {self._packed_bytes:,} packed."
            )


@contextmanager
def _decompressed(file: File, decompress: Callable[..., Any]) -> Iterator[IO[bytes]]:
    with file.opener() as packed, decompress(packed) as stream:
        yield stream


def _zip_members(archive: File) -> Iterator[File]:
    @contextmanager
    def opened(member: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
        with archive.opener() as stream, zipfile.ZipFile(stream) as files:
            try:
                inner = files.open(member)
            except RuntimeError as error:
                raise archive.fault(
                    "needs a password or an unusual unpacker: unpack it first."
                ) from error
            with inner:
                yield inner

    with archive.open() as stream, zipfile.ZipFile(stream) as files:
        members = [member for member in files.infolist() if not member.is_dir()]
    for member in members:
        yield File(_inside(archive, member.filename), member.file_size, partial(opened, member))


def _tar_members(archive: File) -> Iterator[File]:
    @contextmanager
    def opened(member: tarfile.TarInfo) -> Iterator[IO[bytes]]:
        with archive.opener() as stream, tarfile.open(fileobj=stream, mode="r:") as files:
            inner = files.extractfile(member)
            assert inner
            yield inner

    assert archive.place
    disk, start = archive.place
    with archive.open() as stream, tarfile.open(fileobj=stream, mode="r:") as files:
        members = [member for member in files if member.isfile()]  # links are never followed
    for member in members:
        place = None if member.issparse() else (disk, start + member.offset_data)
        yield File(_inside(archive, member.name), member.size, partial(opened, member), place)


def _inside(archive: File, name: str) -> Path:
    return Path(f"{archive.path}/{''.join(c if c.isprintable() else '?' for c in name)}")
