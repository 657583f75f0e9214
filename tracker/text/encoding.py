"""The encodings that Russian text is saved in."""

from charset_normalizer import from_bytes

ENCODINGS = "UTF-8, UTF-16 or Windows-1251"
WINDOWS = "cp1251"


def encoding_of(data: bytes, *, prose: bool) -> str | None:
    """Unicode if the bytes are valid in it. Only `prose` must look like language: lists do not."""
    mess = 0.2 if prose else 100
    valid = from_bytes(data, cp_isolation=["utf_8", "utf_16", WINDOWS], threshold=mess)
    return max((match.encoding for match in valid), key=WINDOWS.__ne__, default=None)


def first_line_not_utf8(data: bytes) -> int:
    """Where to look for damage, or 0."""
    sound, damage, _ = data.decode(errors="replace").partition("\ufffd")
    return sound.count("\n") + 1 if damage else 0
