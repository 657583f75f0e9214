"""Telling compressed streams and archives by their first bytes."""

import bz2
import gzip
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

COMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_SIGNATURES = {
    ".gz": (b"\x1f\x8b\x08",),
    ".bz2": tuple(b"BZh%d1AY&SY" % level for level in range(1, 10)),
    ".xz": (b"\xfd7zXZ\0",),
}
# What unpacking damaged data raises, beside OSError and EOFError.
UNPACKING_ERRORS = (
    zlib.error,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
    NotImplementedError,  # a zip's version
    UnicodeDecodeError,  # a member's name
)


def decompressor(head: bytes) -> Callable[..., Any] | None:
    """The `open` that reads a stream which begins so, or None if it is not compressed."""
    for suffix, starts in _SIGNATURES.items():
        if head.startswith(starts):
            return COMPRESSORS[suffix]
    return None


def is_zip(head: bytes) -> bool:
    return head.startswith((b"PK\x03\x04", b"PK\x05\x06"))  # the latter has no members


def is_tar(head: bytes) -> bool:
    return head[257:263] in (b"ustar\0", b"ustar ")


def is_litter(name: PurePath) -> bool:
    """Whether a file in a folder or archive is one that macOS, an editor or Office left there."""
    return any(part.startswith((".", "~$", "__MACOSX")) and part != ".." for part in name.parts)
