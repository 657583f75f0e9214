"""From the rows of one sheet to categories: tables of pairs, BATS files and the Google format."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from unicodedata import normalize

from tracker.errors import TrackerError
from tracker.tasks.analogies.headings import starts_with_header
from tracker.tasks.analogies.suite import Category, Pair, Suite
from tracker.text.cells import WordReader, check_text, names_in
from tracker.text.keys import key
from tracker.text.reading import Reading, count_note
from tracker.text.sheets import Row, Sheet, tidy
from tracker.text.tables import (
    HEAD_ROWS,
    Layout,
    Record,
    RecordTable,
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
        "category_group": "группа категорий",
    },
    required=("source", "target"),
    orders=(("category", "source", "target"), ("source", "target")),
    starts_with_header=starts_with_header,
    second_meanings=dict.fromkeys(["group", "группа"], "category_group"),
)

_SECTION = re.compile(r":\s*\w|:$")
_BATS_NAME = re.compile(r"(\S+) \[(.+)\]")  # E01 [country - capital]
_BATS_FOLDER = re.compile(r"\d_(\w+)")  # 1_Inflectional_morphology
_GOOGLE_SYNTACTIC = re.compile(r"gram\d")  # gram1-adjective-to-adverb
_YES_NO = dict.fromkeys(["yes", "y", "true", "1", "да", "истина"], True) | dict.fromkeys(
    ["no", "n", "false", "0", "нет", "ложь"], False
)


def categories_of(sheet: Sheet) -> Reading[Suite]:
    """A sheet's categories. Where it names none, it is one, named after the sheet or the file."""
    stem = tidy(normalize("NFC", sheet.title or sheet.path.stem))
    bats = _BATS_NAME.fullmatch(stem)
    own_name, own_title = bats.groups() if bats else (stem, "")
    folder = bats and _BATS_FOLDER.fullmatch(sheet.path.absolute().parent.name)
    own_group = folder[1].lower().replace("_", "-") if folder else None
    if bats:  # published sets have rows with a space for the tab
        rows = [Row(n, cells if cells[1:] else cells[0].split(" ")) for n, cells in sheet.rows]
        sheet = replace(sheet, rows=rows)
    if _is_google(sheet):
        table, format = _google_table(sheet), "Google"
    elif bats:  # which never has a header of its own
        table, format = table_of(sheet, replace(PAIRS, starts_with_header=lambda _: False)), "BATS"
    else:
        table, format = table_of(sheet, PAIRS), sheet.format
    sheet = table.sheet
    notes = table.notes + ([] if bats else table.assumptions)

    by_category: dict[str, list[Record]] = {}
    name = ""
    for record, cell in zip(table.records, names_in(table, "category"), strict=True):
        name = cell or name  # an empty cell continues the one above, as merged cells are saved
        by_category.setdefault(name, []).append(record)
    if "" in by_category and len(by_category) > 1 and format != "Google":
        raise sheet.error(by_category[""][0].number, "the category cell is empty: fill it in.")

    if "" in by_category and not stem.isprintable():
        raise TrackerError(f"The name {quoted(stem)} cannot name a category: rename the file.")

    words = WordReader(table, QUESTION)
    repeats: dict[str, list[str]] = {"repeated pair": [], "repeated question": []}
    suite = []
    for name, records in by_category.items():
        pairs, questions, repeated = _pairs(sheet, records, words)
        repeats["repeated question" if questions else "repeated pair"] += repeated
        title = "" if name else own_title
        category = Category(name or own_name, pairs, title, False, questions or None, own_group)
        suite.append(described(category, sheet, records))
    for noun, cases in repeats.items():
        notes += count_note("Left out {}", noun, cases)
    answers = [word.text for category in suite for pair in category.pairs for word in pair.targets]
    listing = [answer for answer in answers if ", " in answer]
    notes += count_note("Kept {} with a comma whole, since only / parts answers", "answer", listing)
    grouped = with_google_groups(suite) if format == "Google" else tuple(suite)
    return Reading(grouped, format, tuple(notes))


def described(category: Category, sheet: Sheet, records: Sequence[Record]) -> Category:
    """The category with its records' first title and group, and needing forms if any says so."""

    def first(column: str) -> str | None:
        for record in records:
            if cell := record.cells.get(column):
                check_text(sheet, record, column, cell)
                return cell
        return None

    needs_forms = category.needs_forms
    for record in records:
        if cell := record.cells.get("needs_forms"):
            if key(cell) not in _YES_NO:
                raise sheet.error(record.number, f"needs_forms is {quoted(cell)}: write yes or no.")
            needs_forms |= _YES_NO[key(cell)]
    title, group = first("title") or category.title, first("category_group") or category.group
    return replace(category, title=title, needs_forms=needs_forms, group=group)


def with_google_groups(suite: Sequence[Category]) -> Suite:
    """Where sections are named `gram1-...`, those are syntactic and the others semantic."""
    groups = ["syntactic" if _GOOGLE_SYNTACTIC.match(c.name) else "semantic" for c in suite]
    if "syntactic" not in groups:
        return tuple(suite)
    return tuple(replace(c, group=group) for c, group in zip(suite, groups, strict=True))


def _pairs(
    sheet: Sheet, records: Sequence[Record], words: WordReader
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
                raise sheet.error(
                    record.number,
                    f"a category has more than the limit of {MAX_PAIRS:,} pairs: split it.",
                )
            indexes[identity] = len(pairs)
            pairs.append(pair)
        return indexes[identity]

    lists_questions = any(record.cells.get(name) for record in records for name in QUESTION[:2])
    if lists_questions and not {*QUESTION} <= records[0].cells.keys():
        raise sheet.error(records[0].number, f"a question needs the columns {', '.join(QUESTION)}.")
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


def _google_table(sheet: Sheet) -> RecordTable:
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
                raise sheet.error(row.number, "the section has no name: write one after the colon.")
        elif is_comment(row) or (row.number < first_section and len(cells) != len(QUESTION)):
            skipped.append(row)
        elif len(cells) == len(QUESTION):
            named = dict(zip(QUESTION, cells, strict=True), category=category)
            records.append(Record(row.number, named))
        else:
            raise sheet.error(
                row.number,
                f"a question has 4 words, but {quoted(row.text)} has {len(cells)}."
                " Mend the line; join the parts of one name with `::`.",
            )
    if not records:
        raise sheet.error(sheet.rows[-1].number, "the file ends before any question.")
    return RecordTable(sheet, records, skipped_note(skipped), [])
