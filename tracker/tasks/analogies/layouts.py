"""From the rows of one sheet to categories: tables of pairs, BATS files and the Google format."""

import re
from collections.abc import Sequence
from functools import cache, partial
from unicodedata import normalize

from tracker.errors import TrackerError
from tracker.tasks.analogies.suite import Category, Pair, Suite
from tracker.text.cells import Words, check_text, names_in
from tracker.text.keys import key
from tracker.text.reading import Reading, tally
from tracker.text.sheets import Row, Sheet, tidy
from tracker.text.tables import (
    HEAD_ROWS,
    Layout,
    Record,
    Table,
    first_stands_alone,
    is_comment,
    skipped_note,
    table_of,
)
from tracker.wording import quoted

MAX_PAIRS = 5_000  # in a category

QUESTION = ("example_source", "example_target", "source", "target")
PAIRS = Layout(
    names={
        "category": "section, relation, group, type, категория, раздел, отношение, группа, тип",
        "example_source": "a",
        "example_target": "a*",
        "source": "b, word, word 1, source word, from,"
        " источник, слово, слово 1, первое слово, исходное, исходное слово",
        "target": "b*, expected, word 2, target word, targets, to, answer, answers,"
        " цель, ответ, ответы, слово 2, второе слово, целевое, целевое слово",
        "example_source_pos": "",
        "example_target_pos": "",
        "source_pos": "часть речи источника",
        "target_pos": "часть речи цели",
        "title": "description, название, заголовок, описание",
        "needs_forms": "нужны формы",
    },
    required=("source", "target"),
    orders=(("category", "source", "target"), ("source", "target")),
    starts_with_header=partial(first_stands_alone, "category"),
)

_SECTION = re.compile(r":\s*\w|:$")
_BATS_NAME = re.compile(r"(\S+) \[(.+)\]")  # E01 [country - capital]
_YES_NO = dict.fromkeys(["yes", "y", "true", "1", "да", "истина"], True) | dict.fromkeys(
    ["no", "n", "false", "0", "нет", "ложь"], False
)


def categories_of(sheet: Sheet) -> Reading[Suite]:
    """A sheet's categories. Where it names none, it is one, named after the sheet or the file."""
    stem = tidy(normalize("NFC", sheet.title or sheet.path.stem))
    bats = _BATS_NAME.fullmatch(stem)
    own_name, own_title = bats.groups() if bats else (stem, "")
    if _is_google(sheet):
        table, format = _google_table(sheet), "Google"
    else:
        table, format = table_of(sheet, PAIRS), "BATS" if bats else sheet.format
    sheet = table.sheet
    notes = table.notes + ([] if bats else table.assumptions)  # BATS files never have a header

    groups: dict[str, list[Record]] = {}
    name = ""
    for record, cell in zip(table.records, names_in(table, "category"), strict=True):
        name = cell or name  # an empty cell continues the one above, as merged cells are saved
        groups.setdefault(name, []).append(record)
    if "" in groups and len(groups) > 1 and format != "Google":
        raise sheet.fault(groups[""][0].number, "the category cell is empty: fill it in.")

    if "" in groups and not stem.isprintable():
        raise TrackerError(f"The name {quoted(stem)} cannot name a category: rename the file.")

    words = Words(table, QUESTION)
    repeats: dict[str, list[str]] = {"repeated pair": [], "repeated question": []}
    suite = []
    for name, records in groups.items():
        pairs, questions, repeated = _pairs(sheet, records, words)
        repeats["repeated question" if questions else "repeated pair"] += repeated
        title, needs_forms = description(sheet, records)
        title = title if title or name else own_title
        suite.append(Category(name or own_name, pairs, title, needs_forms, questions or None))
    for noun, cases in repeats.items():
        notes += tally("Left out {}", noun, cases)
    answers = [word.text for category in suite for pair in category.pairs for word in pair.targets]
    listing = [answer for answer in answers if ", " in answer]
    notes += tally("Kept {} with a comma whole, since only / parts answers", "answer", listing)
    return Reading(tuple(suite), format, tuple(notes))


def description(sheet: Sheet, records: Sequence[Record]) -> tuple[str, bool]:
    """The first title in one category's records, and whether any says that it needs forms."""
    title, needs_forms = "", False
    for record in records:
        if not title and (title := record.cells.get("title", "")):
            check_text(sheet, record, "title", title)
        if cell := record.cells.get("needs_forms"):
            if key(cell) not in _YES_NO:
                raise sheet.fault(record.number, f"needs_forms is {quoted(cell)}: write yes or no.")
            needs_forms |= _YES_NO[key(cell)]
    return title, needs_forms


def _pairs(
    sheet: Sheet, records: Sequence[Record], words: Words
) -> tuple[tuple[Pair, ...], tuple[tuple[int, int], ...], list[str]]:
    """One category's distinct pairs and questions, and the rows that only repeat one."""
    pairs: list[Pair] = []
    indexes: dict[tuple[str, frozenset[str]], int] = {}
    key_of = cache(key)

    def index(record: Record, source: str, target: str) -> int:
        pair = Pair(
            words.one(record, source, f"{source}_pos"),
            words.several(record, target, f"{target}_pos"),
        )
        identity = key_of(pair.source.text), frozenset(key_of(word.text) for word in pair.targets)
        if identity not in indexes:
            if len(pairs) == MAX_PAIRS:
                raise sheet.fault(
                    record.number,
                    f"a category has more than the limit of {MAX_PAIRS:,} pairs: split it.",
                )
            indexes[identity] = len(pairs)
            pairs.append(pair)
        return indexes[identity]

    lists_questions = any(record.cells.get(name) for record in records for name in QUESTION[:2])
    if lists_questions and not {*QUESTION} <= records[0].cells.keys():
        raise sheet.fault(records[0].number, f"a question needs the columns {', '.join(QUESTION)}.")
    rows: dict[tuple[int, int], None] = {}
    repeats = []
    for record in records:
        example = index(record, *QUESTION[:2]) if lists_questions else -1
        row = example, index(record, *QUESTION[2:])
        if row in rows:
            repeats.append(" ".join(filter(None, map(record.cells.get, QUESTION))))
        rows[row] = None
    return tuple(pairs), tuple(rows) if lists_questions else (), repeats


def _is_google(sheet: Sheet) -> bool:
    """Whether a sheet has `: section` lines, or is plain text with four words on every line."""
    head = [row for row in sheet.rows if not is_comment(row)][:HEAD_ROWS]
    if (header := PAIRS.header(head)) is not None:
        # `слово слова ответ ответы` reads as a header, but under a section it is a question.
        return any(map(_is_section, head[:header]))
    return any(map(_is_section, head)) or (
        sheet.format == "text" and all(len(row.cells) == len(QUESTION) for row in head)
    )


def _is_section(row: Row) -> bool:
    return row.cells[0].startswith(":") and _SECTION.match(row.text) is not None


def _google_table(sheet: Sheet) -> Table:
    """The Google format's lines as a table of questions."""
    first_section = next((row.number for row in sheet.rows if _is_section(row)), 0)
    records, skipped = [], []
    category = ""
    for row in sheet.rows:
        cells = [*filter(None, row.cells)]
        if len(cells) != len(QUESTION):
            cells = row.text.split(" ")  # tabs and spaces mixed
        if _is_section(row):
            if not (category := row.text[1:].strip()):
                raise sheet.fault(row.number, "the section has no name: write one after the colon.")
        elif is_comment(row) or (row.number < first_section and len(cells) != len(QUESTION)):
            skipped.append(row)
        elif len(cells) == len(QUESTION):
            named = dict(zip(QUESTION, cells, strict=True), category=category)
            records.append(Record(row.number, named))
        else:
            raise sheet.fault(
                row.number,
                f"a question has 4 words, but {quoted(row.text)} has {len(cells)}."
                " Mend the line; join the parts of one name with `::`.",
            )
    if not records:
        raise sheet.fault(sheet.rows[-1].number, "the file ends before any question.")
    return Table(sheet, records, skipped_note(skipped), [])
