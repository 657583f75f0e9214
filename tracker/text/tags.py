"""Part-of-speech tags, as RusVectores appends them: `москва_PROPN`, `москва_S`."""

from collections.abc import Sequence
from itertools import islice

from tracker.text.keys import Word, spelling

_UNIVERSAL = "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X"
_MYSTEM = {
    "A": "ADJ",
    "ADVPRO": "ADV",
    "ANUM": "ADJ NUM",
    "APRO": "DET PRON",
    "COM": "X",
    "CONJ": "CCONJ SCONJ",
    "NONLEX": "X",
    "PR": "ADP",
    "S": "NOUN PROPN",
    "SPRO": "PRON",
    "UNKN": "X",
    "V": "VERB AUX",
}
# Each known tag, as the Universal tags that it may stand for.
TAGS = {tag: frozenset([tag]) for tag in _UNIVERSAL.split()} | {
    tag: frozenset(universal.split()) for tag, universal in _MYSTEM.items()
}
NEARLY_ALL = 0.9


def split_tag(entry: str) -> tuple[str, str | None]:
    """`москва_PROPN` as its word and tag. Anything else stays whole, with no tag."""
    word, _, tag = entry.rpartition("_")
    return (word, tag) if word and tag in TAGS else (entry, None)


def parse_word(text: str) -> Word:
    """A written word, with or without a tag."""
    word, tag = split_tag(text)
    return Word(spelling(word), tag)


def is_tagged(entries: Sequence[str]) -> bool:
    """Whether nearly all entries have a tag, so that `vitamin_A` alone does not count."""
    untagged = (entry for entry in entries if split_tag(entry)[1] is None)
    allowed = int((1 - NEARLY_ALL) * len(entries))
    return bool(entries) and next(islice(untagged, allowed, None), None) is None


def fits(tag: str | None, pos: str | None) -> bool:
    """Whether an entry's tag can be a dataset's part of speech, in either tag set."""
    return tag in TAGS and pos in TAGS and not TAGS[tag].isdisjoint(TAGS[pos])
