"""What the user points at: a file, a folder or an archive, as the plain files that it holds."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np

from tracker.arrays import Ints
from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.text.archives import Member, walk
from tracker.text.encoding import REMEDY
from tracker.vectors import limits
from tracker.vectors.source import BLOCK_BYTES
from tracker.wording import quoted

HEAD_BYTES = 1 << 20  # holds a text row of the widest model allowed
MAX_FILES = 1000
MAX_LAYERS = 4


class File(Member):
    """A file that may be a model, or a part of one."""

    @cached_property
    def head(self) -> bytes:
        """The first bytes, by which the format is told."""
        with self.reading() as stream:
            return stream.read(HEAD_BYTES)

    @property
    def stem(self) -> str:
        """Its name without any endings."""
        return self.path.name.partition(".")[0]

    def error(self, cause: str) -> TrackerError:
        """An error that names this file."""
        return TrackerError(f"{self.path}: {cause}")


class Package:
    """The files under a path, with every layer of packing taken off. `opened` closes them."""

    def __init__(
        self,
        path: Path,
        opened: ExitStack,
        scratch: Path | None = None,
        context: ComputeContext = ComputeContext(),  # noqa: B008
        encoding: str | None = None,
    ) -> None:
        self.path, self.context, self.encoding = path, context, encoding
        self._opened, self._scratch = opened, scratch
        self._packed_bytes = self._unpacked_bytes = 0
        self.notes: list[str] = []  # for the user
        self.repaired: list[str] = []  # the words that `decode` had to spell out
        self.files: list[File] = []
        for each in sorted(filter(Path.is_file, path.iterdir())) if path.is_dir() else [path]:
            self._add(each)

    def find(self, path: Path) -> File | None:
        """The file that goes with a model under this name, or the first one packed in it."""
        for file in self.files:
            if file.path.is_relative_to(path):
                return file
        return next(iter(self._add(path)), None) if path.is_file() else None

    def decode(self, file: File, words: Iterable[bytes]) -> list[str]:
        """A file's words as text: from UTF-8, which the formats prescribe, or as the user says.

        word2vec and fastText cut long words at a byte count, often in the middle of a letter. The
        stray byte is spelt out, as `\\xd0`: dropping it could turn the stump into another word.
        Other invalid bytes mean another encoding, and pass only if the user has named this one.
        """
        encoding, decoded = self.encoding or "utf-8", []
        for word in words:
            try:
                decoded.append(word.decode(encoding))
            except UnicodeDecodeError as error:
                spelt_out = word.decode(encoding, "backslashreplace")
                if error.end < len(word) and not self.encoding:
                    raise file.error(
                        f"its words are not UTF-8, such as {quoted(spelt_out)}: {REMEDY}. "
                        "If only a few words are damaged, --encoding utf-8 keeps them as they are."
                    ) from error
                decoded.append(spelt_out)
                self.repaired.append(spelt_out)
        return decoded

    def chunks(self, file: Member, context: ComputeContext) -> Iterator[bytes]:
        """A file from start to end, with progress."""
        plausible = limits.EXPANSION_FREE_BYTES + limits.MAX_EXPANSION * self._packed_bytes
        limit = min(limits.MAX_BYTES, plausible)
        with file.reading() as stream:
            while chunk := stream.read(BLOCK_BYTES):
                if file.span is None:
                    self._unpacked_bytes += len(chunk)
                if self._unpacked_bytes > limit:
                    raise TrackerError(
                        f"{file.path}: unpacks to over {limit:,} bytes, the limit for "
                        f"{self._packed_bytes:,} packed."
                    )
                context.report(file.progress)
                yield chunk

    def mapped(self, file: File) -> Ints:
        """A file's bytes, memory-mapped."""
        unpacked = self.unpacked(file)
        assert unpacked.span
        offset, size = unpacked.span
        if not size:
            return np.empty(0, np.uint8)
        return np.asarray(np.memmap(unpacked.disk.name, np.uint8, "r", offset, (size,)))

    def unpacked(self, file: Member) -> Member:
        """The same file where it can be sought in, copied into the scratch folder if need be."""
        if file.span:
            return file
        unpacking, self.context = self.context.part(0, 0.3), self.context.part(0.3, 1)
        with NamedTemporaryFile(dir=self._scratch, delete=False) as copy:
            copy.writelines(self.chunks(file, unpacking))
        return Member.on_disk(file.path, self._opened.enter_context(Path(copy.name).open("rb")))

    def _add(self, path: Path) -> list[File]:
        self._packed_bytes += path.stat().st_size
        packed = Member.on_disk(path, self._opened.enter_context(path.open("rb")))
        known = len(self.files)
        for member in walk(packed, MAX_LAYERS, self.unpacked):
            if len(self.files) == MAX_FILES:
                raise TrackerError(
                    f"{path}: is one of over {MAX_FILES:,} files: add the model alone."
                )
            self.files.append(File(**vars(member)))
        return self.files[known:]
