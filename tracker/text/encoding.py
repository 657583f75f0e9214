"""Turning bytes into text."""

import codecs
import re
from contextlib import suppress
from itertools import islice

from charset_normalizer import from_bytes

from tracker.errors import TrackerError

# With no such list, KOI8-R is taken for Japanese.
ENCODINGS = ["utf_8", "utf_16", "cp1251", "koi8_r", "cp866", "cp1252"]
REMEDY = "save it as UTF-8, or name its encoding with --encoding"
# The library takes a table's many delimiters and digits for noise, so it is shown spaces for them.
_AS_SPACES = bytes.maketrans(b"\t,;|_0123456789", b" " * 15)
# These two hold the same letters in another order, and one's lower case is the other's upper.
_ALIKE = ("cp1251", "koi8_r")
_FEW_LETTERS = 1000
_SAMPLED_WORDS = 100


def detect_encoding(data: bytes, origin: object = "The file") -> str | None:
    """The likeliest of `ENCODINGS` for a text or its start, or None if it is in none of them."""
    with suppress(UnicodeDecodeError):  # the library may prefer a code page even to valid UTF-8
        codecs.getincrementaldecoder("utf-8")().decode(data)
        return "utf-8"
    if not (best := from_bytes(data.translate(_AS_SPACES), cp_isolation=ENCODINGS).best()):
        return None
    if best.encoding not in _ALIKE:
        return best.encoding
    russian = [name for name in _ALIKE if _is_russian(data.decode(name, "replace"))]
    if len(russian) == 1:
        return russian[0]
    letters = [match[0] for match in islice(re.finditer("[А-я]", str(best)), _FEW_LETTERS)]
    if len(letters) < _FEW_LETTERS and 2 * sum(map(str.isupper, letters)) > len(letters):
        raise TrackerError(
            f"{origin} has too little text to tell Windows-1251 from KOI8-R: "
            "give --encoding cp1251 or --encoding koi8-r, or save it as UTF-8."
        )
    return best.encoding


def _is_russian(text: str) -> bool:
    """Whether the dictionary has most of its first words. Short ones could be there by chance."""
    from tracker.text.dictionary import dictionary  # slow to import

    words = [word[0].lower() for word in islice(re.finditer("[А-яЁё]{4,}", text), _SAMPLED_WORDS)]
    return 2 * sum(map(dictionary("ru").word_is_known, words)) > len(words)


def check_encoding(name: str) -> str:
    """Python's own name for the text encoding that a user gave."""
    try:
        "a".encode(name)
    except (LookupError, TypeError, ValueError) as error:
        raise TrackerError(
            f"There is no encoding {name!r}: give --encoding a name such as cp1251 or koi8-r."
        ) from error
    return codecs.lookup(name).name
