"""Whether the first row of a table of pairs is a header in the user's own words."""

import re
from collections import Counter
from collections.abc import Sequence

from tracker.text.keys import key
from tracker.text.tables import Record, first_stands_alone

# Model-written: the starts of words that name a class of words or a side of a relation.
_HEADING = re.compile(
    r"\b(?:стран[аы]\b|государств|столиц|город|валют|язык|национальн|жител|регион|област|штат"
    r"|мужск|женск|муж\.|жен\.|[мж]\. ?р|единствен|множествен|ед\b|мн\b|падеж|форм[аы]\b|лемм"
    r"|глагол|существительн|прилагательн|наречи|инфинитив|(?:не)?совершенн|сравнительн|исходн"
    r"|производн|уменьшительн|антоним|синоним|гип(?:ер)?оним|слов[оа]\b|вопрос\b|ответ\b"
    r"|countr|capital|city|currenc|language|nationalit|masculine|feminine|(?:fe)?male|singular"
    r"|plural|noun|(?:ad)?verb|adjective|infinitive|comparative|lemma|form\b|antonym|synonym"
    r"|hyp(?:er|o)nym|word|source|target|input|output|question|answer|col(?:umn)? ?\d|столбец)"
)
_SAMPLED_ROWS = 100


def starts_with_header(records: Sequence[Record]) -> bool | None:
    """True for `страна, столица` above countries and cities.

    Both cells must be words that head columns. They may still be a pair, so the answer is None
    unless the row also lacks something that most rows below it share.
    """
    if "category" in records[0].cells:
        if first_stands_alone("category", records):
            return True
        if not records[1:] or records[1].cells["category"] in ("", records[0].cells["category"]):
            return False
    first, *others = ((r.cells["source"], r.cells["target"]) for r in records[:_SAMPLED_ROWS])
    if not all(_HEADING.search(key(cell)) for cell in first):
        return False
    if ("pair", "one stem") in (own := _traits(*first)):
        return False
    shared = Counter(trait for pair in others for trait in _traits(*pair) - own)
    return True if 2 * max(shared.values(), default=0) > len(others) else None


def _traits(source: str, target: str) -> set[tuple[str, str]]:
    """Each cell's script, capital letter and grammemes, and whether the two start alike."""
    from tracker.text.dictionary import dictionary  # slow to import

    stem = key(source)[: -(len(source) // 4) or None]
    traits = {("pair", "one stem")} if key(target).startswith(stem) else set()
    for side, cell in (("source", source), ("target", target)):
        traits |= {(side, "Latin" if cell.isascii() else "Cyrillic")}
        traits |= {(side, "capital" if cell[:1].isupper() else "small")}
        parses = dictionary("ru").parse(key(cell).partition("/")[0])
        traits |= {(side, grammeme) for parse in parses for grammeme in parse.tag.grammemes}
    return traits
