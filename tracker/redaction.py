"""Keeping passwords out of everything that is printed, stored or logged."""

import re

from tracker.errors import TrackerError

_IN_ADDRESS = re.compile(r"(://[^\s:/@]*:)\S+@")
_AS_PARAMETER = re.compile(r"(password=)[^\s&]+", re.IGNORECASE)


def redact(text: str) -> str:
    """Text with the passwords of any URLs in it starred out."""
    return _AS_PARAMETER.sub(r"\1***", _IN_ADDRESS.sub(r"\1***@", text))


def one_line(error: BaseException) -> str:
    """What went wrong, fit to be shown or stored."""
    cause = getattr(error, "orig", None) or error  # SQLAlchemy's wrapper adds the whole statement
    line = next(iter(str(cause).strip().splitlines()), "")
    if isinstance(error, OSError) and error.filename:
        line = f"{error.filename}: {error.strerror}."
    elif not isinstance(error, TrackerError | OSError) and cause is error:
        line = f"{type(error).__name__}: {line}".rstrip(": ")
    return redact(line)
