"""Turning bytes into text."""

import codecs
from contextlib import suppress

from charset_normalizer import from_bytes

from tracker.errors import TrackerError

# With no such list, KOI8-R is taken for Japanese.
ENCODINGS = ["utf_8", "utf_16", "cp1251", "koi8_r", "cp866", "cp1252"]
REMEDY = "save it as UTF-8, or name its encoding with --encoding"
# The library takes a table's many delimiters and digits for noise, so it is shown spaces for them.
_AS_SPACES = bytes.maketrans(b"\t,;|_0123456789", b" " * 15)


def detect_encoding(data: bytes) -> str | None:
    """The likeliest of `ENCODINGS` for a text or its start, or None if it is in none of them."""
    with suppress(UnicodeDecodeError):  # the library may prefer a code page even to valid UTF-8
        codecs.getincrementaldecoder("utf-8")().decode(data)
        return "utf-8"
    match = from_bytes(data.translate(_AS_SPACES), cp_isolation=ENCODINGS).best()
    return match.encoding if match else None


def check_encoding(name: str) -> str:
    """Python's own name for the text encoding that a user gave."""
    try:
        "a".encode(name)
    except (LookupError, TypeError, ValueError) as error:
        raise TrackerError(
            f"There is no encoding {name!r}: give --encoding a name such as cp1251 or koi8-r."
        ) from error
    return codecs.lookup(name).name
