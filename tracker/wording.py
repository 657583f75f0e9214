"""Counts, and pieces of users' files, as messages give them."""

from collections.abc import Sequence

LONGEST_QUOTE = 60
EXAMPLES = 3


def quoted(text: str) -> str:
    """Shortened, on one line, and with nothing invisible."""
    short = text if len(text) <= LONGEST_QUOTE else text[: LONGEST_QUOTE - 1] + "…"
    return f"'{short}'" if short.isprintable() else repr(short)


def examples(texts: Sequence[str]) -> str:
    """The first few, quoted."""
    return ", ".join(map(quoted, texts[:EXAMPLES]))


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}" if n == 1 else f"{n:,} {noun}s"
