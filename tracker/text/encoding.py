"""Turning bytes into text."""

import codecs
import re
from itertools import islice

from tracker.errors import TrackerError

REMEDY = "save it as UTF-8, or name its encoding with --encoding (a Russian Windows writes cp1251)"
# The encodings that are told by content, each with the confidence that it takes. Below that lie
# damaged UTF-8, and text in capitals: those of Windows-1251 are the small letters of KOI8-R.
_LEAST_CONFIDENCE = {
    **dict.fromkeys(["utf-8", "utf-8-sig", "utf-16"], 0.0),
    **dict.fromkeys(["cp1251", "koi8-r", "cp866", "mac-cyrillic"], 0.1),
    "cp1252": 0.005,
}
# Only these words tell, and the zeros of a binary file. Shown much English too, chardet takes any
# Russian beside it for Western.
_NOT_ASCII = re.compile(rb"(?<![A-Za-z])[A-Za-z]*+[\0\x80-\xff][A-Za-z\0\x80-\xff]*")
_SAMPLED_WORDS = 10_000


def detect_encoding(data: bytes) -> str:
    """The encoding of a text or of its start. In doubt it is UTF-8, which refuses other text."""
    import chardet  # slow to import

    sample = b"\n".join(word[0] for word in islice(_NOT_ASCII.finditer(data), _SAMPLED_WORDS))
    found = chardet.detect(sample, include_encodings=_LEAST_CONFIDENCE, compat_names=False)
    name = found["encoding"]
    return name if name and found["confidence"] >= _LEAST_CONFIDENCE[name] else "utf-8"


def check_encoding(name: str) -> str:
    """Python's own name for the text encoding that a user gave."""
    try:
        "a".encode(name)
    except (LookupError, TypeError, ValueError) as error:
        raise TrackerError(
            f"There is no encoding {name!r}: give --encoding a name such as cp1251 or koi8-r."
        ) from error
    return codecs.lookup(name).name
