"""What cells hold: words with their parts of speech, and names of categories and classes."""

import re
from collections.abc import Iterable
from unicodedata import normalize

from tracker.text.keys import Word, key, spelling
from tracker.text.sheets import Sheet, tidy
from tracker.text.tables import Record, RecordTable
from tracker.text.tags import TAGS, is_tagged, split_tag
from tracker.wording import quoted

MAX_LENGTH = 500  # of a word, a label, a category's name or its title

_POS_NAMES = {
    "NOUN": "n сущ существительное",
    "VERB": "infn гл глаг глагол",
    "ADJ": "adjf adjective прил прилагательное",
    "ADV": "advb adverb нар нареч наречие",
}
_POS = {tag.lower(): tag for tag in TAGS} | {
    name: tag for tag, names in _POS_NAMES.items() for name in names.split()
}
# What a spreadsheet leaves of a cell that it took for a formula (`-то`) or for a date (`1-2`).
_SPOILT = re.compile(
    r"#(NAME\?|ИМЯ\?|VALUE!|ЗНАЧ!|REF!|ССЫЛКА!|N/A|Н/Д|DIV/0!|ДЕЛ/0!)|\d{4}-\d\d-\d\d 00:00:00"
)
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ufffd-\uffff]")


class WordReader:
    """Reads the words of one table, which has tags if nearly all of those words have one."""

    def __init__(self, table: RecordTable, columns: Iterable[str]) -> None:
        self._sheet = table.sheet
        self._known: dict[str, Word] = {}  # a Google-format file has each word many times
        cells = [record.cells.get(column) for column in columns for record in table.records]
        self._tagged = is_tagged([_upper_tag(cell.rstrip("/")) for cell in cells if cell])

    def one(self, record: Record, column: str, pos_column: str) -> Word:
        """The word in a cell. Its own tag outranks the part-of-speech column."""
        return self._word(record, column, record.cells[column], pos_column)

    def several(self, record: Record, column: str, pos_column: str) -> tuple[Word, ...]:
        """The distinct words in a cell such as `a/b`, all with the first one's part of speech."""
        cell = record.cells[column]
        if "/" not in cell or _SPOILT.fullmatch(cell):
            return (self.one(record, column, pos_column),)
        parts = [*filter(None, map(tidy, cell.split("/")))] or [cell]
        words = [self._word(record, column, part, pos_column) for part in parts]
        distinct: dict[str, Word] = {}
        for word in words:
            distinct.setdefault(key(word.text), Word(word.text, words[0].pos))
        return tuple(distinct.values())

    def _word(self, record: Record, column: str, cell: str, pos_column: str) -> Word:
        if (word := self._known.get(cell)) is None:
            check_text(self._sheet, record, column, cell)
            text, tag = split_tag(_upper_tag(cell)) if self._tagged else (cell, None)
            word = self._known[cell] = Word(tidy(spelling(text)), tag)
            if not word.text:
                raise self._sheet.error(
                    record.number, f"the {column} cell is empty: fill it in, or remove the row."
                )
        return (
            word if word.pos else Word(word.text, part_of_speech(self._sheet, record, pos_column))
        )


def part_of_speech(sheet: Sheet, record: Record, column: str) -> str | None:
    """The tag that a cell names, if it is not empty."""
    if not (cell := record.cells.get(column)):
        return None
    if tag := _POS.get(cell.lower().rstrip(".")):
        return tag
    raise sheet.error(
        record.number,
        f"{column} is {quoted(cell)}: use a Universal or Mystem tag, such as NOUN or S.",
    )


def names_in(table: RecordTable, column: str) -> list[str]:
    """Each record's category or label. Names that differ only by case or spaces become one."""
    cells = [record.cells.get(column, "") for record in table.records]
    spellings: dict[str, str] = {}
    identities: dict[str, str] = {}
    for record, cell in zip(table.records, cells, strict=True):
        if cell not in identities:
            check_text(table.sheet, record, column, cell)
            identity = identities[cell] = name_key(cell)
            # The greatest spelling is the lower-case one, whatever the order of the rows.
            name = " ".join(normalize("NFC", cell).replace("\u0301", "").split())
            spellings[identity] = max(spellings.get(identity, ""), name)
    return [spellings[identities[cell]] for cell in cells]


def name_key(name: str) -> str:
    """Two categories or labels are the same when these are."""
    return "".join(key(name).split())


def check_text(sheet: Sheet, record: Record, column: str, cell: str) -> None:
    """Refuse what cannot be a word or a name."""
    if len(cell) > MAX_LENGTH:
        cause = f"is longer than the limit of {MAX_LENGTH} characters: shorten it"
    elif _CONTROL.search(cell):
        cause = "holds a damaged or control character: retype it"
    elif _SPOILT.fullmatch(cell):
        cause = "was spoilt by a spreadsheet: format it as text and retype it"
    else:
        return
    raise sheet.error(record.number, f"the {column} cell {quoted(cell)} {cause}.")


def _upper_tag(cell: str) -> str:
    """Case never matters in a dataset, so `москва_propn` has a tag."""
    word, underscore, tag = cell.rpartition("_")
    return word + underscore + tag.upper() if word else cell
