"""Similarity sets as tables of two words and a score."""

import math
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from tracker.tasks.similarity.pairs import SimilarityPair, SimilaritySet
from tracker.text.cells import WordReader
from tracker.text.exporting import export, write_table
from tracker.text.keys import key
from tracker.text.reading import Reading, count_note
from tracker.text.tables import Layout, Record, RecordTable, read_table
from tracker.wording import quoted

_MISSING = ("nan", "inf", "infinity", "na", "n/a", "null", "none")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)


def _starts_with_header(records: Sequence[Record]) -> bool:
    """A score's name begins with a letter, and is not how programs write a missing number."""
    cell = records[0].cells["score"].lower()
    return cell[:1].isalpha() and cell not in _MISSING


_LAYOUT = Layout(
    names={
        "word1": "first, first word, w1, word a, слово 1, первое слово, слово а",
        "word2": "second, second word, w2, word b, слово 2, второе слово, слово б",
        "score": "sim, similarity, relatedness, rating, average score, mean, human mean,"
        " simlex999, оценка, средняя оценка, балл, сходство, близость",
        "pos1": "word1 pos, часть речи 1",
        "pos2": "word2 pos, часть речи 2",
        "pos": "part of speech, часть речи",
    },
    required=("word1", "word2", "score"),
    orders=(("word1", "word2", "score"),),
    starts_with_header=_starts_with_header,
)


def read_similarity(path: Path, encoding: str | None = None) -> Reading[SimilaritySet]:
    """Read a table `word1, word2, score`, leaving out rows that repeat both words and the score.

    A pair turned round or scored differently is a judgement of its own: RuSimLex965 and
    WordSim353 have such pairs, and the published figures count them.
    """
    table, notes = read_table(path, _LAYOUT, encoding)
    words = WordReader(table, ("word1", "word2"))
    pos1, pos2 = (name if name in table.records[0].cells else "pos" for name in ("pos1", "pos2"))
    pairs = []
    scores: dict[tuple[str, str], set[float]] = {}
    repeats = []
    for record in table.records:
        first, second = words.one(record, "word1", pos1), words.one(record, "word2", pos2)
        score = _score(table, record)
        seen = scores.setdefault((key(first.text), key(second.text)), set())
        if score in seen:
            repeats.append(f"{first.text} {second.text}")
        else:
            seen.add(score)
            pairs.append(SimilarityPair(first, second, score))
    rescored = [" ".join(pair) for pair, seen in scores.items() if len(seen) > 1]
    notes += count_note("Left out {}", "repeated pair", repeats)
    notes += count_note("Kept every score of {} with several", "pair", rescored)
    return Reading(tuple(pairs), table.sheet.format, tuple(notes))


def write_similarity(pairs: SimilaritySet, path: Path) -> None:
    """Write a table that `read_similarity` gives back exactly."""
    rows = [
        {"word1": first.text, "word2": second.text, "score": repr(float(score))}
        | {"pos1": first.pos, "pos2": second.pos}
        for first, second, score in pairs
    ]
    export(tuple(pairs), path, read_similarity, partial(write_table, _LAYOUT, rows))


def _score(table: RecordTable, record: Record) -> float:
    cell = record.cells["score"]
    number = cell.replace(",", ".").replace("−", "-").replace("–", "-")
    if _NUMBER.fullmatch(number) and math.isfinite(score := float(number)):
        return score
    raise table.sheet.error(
        record.number,
        f"the score {quoted(cell)} is not a finite number: write it as 6.15 or 6,15,"
        " or remove the row.",
    )
