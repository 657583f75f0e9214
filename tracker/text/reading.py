"""What a reader gives back: the content, and an account of what it left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from tracker.wording import EXAMPLES, counted, examples

T = TypeVar("T")


@dataclass(frozen=True)
class Reading(Generic[T]):
    """A dataset as read from a file or a folder."""

    content: T
    format: str  # for the user: `Google`, `BATS`, `CSV`, `TSV`, `xlsx`, `folder`...
    notes: tuple[str, ...]  # one sentence each: what was left out, and what was assumed


def count_note(sentence: str, noun: str, cases: Sequence[str]) -> list[str]:
    """A note that counts cases into the sentence's `{}` and shows a few, if there are any."""
    if not cases:
        return []
    more = ", …" if len(cases) > EXAMPLES else ""
    return [f"{sentence.format(counted(len(cases), noun))}: {examples(cases)}{more}."]
