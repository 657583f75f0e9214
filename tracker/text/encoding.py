"""Turning bytes into text."""

import codecs

from tracker.errors import TrackerError

REMEDY = "save it as UTF-8, or name its encoding with --encoding"
# The encodings that are told by content, each with the confidence that it takes. Below that lie
# damaged UTF-8, and text in capitals: those of Windows-1251 are the small letters of KOI8-R.
_LEAST_CONFIDENCE = {
    **dict.fromkeys(["utf-8", "utf-8-sig", "utf-16"], 0.0),
    **dict.fromkeys(["cp1251", "koi8-r", "cp866"], 0.1),
    "cp1252": 0.015,
}
_ASCII = bytes(range(128))


def detect_encoding(data: bytes) -> str:
    """The encoding of a text or of its start. In doubt it is UTF-8, which refuses other text."""
    import chardet  # slow to import

    found = chardet.detect(
        data.lstrip(_ASCII), include_encodings=_LEAST_CONFIDENCE, compat_names=False
    )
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
