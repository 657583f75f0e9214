"""Analogy suites as files and folders."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from tracker.errors import TrackerError
from tracker.tasks.analogies.layouts import PAIRS, categories_of, described, with_google_groups
from tracker.tasks.analogies.suite import Category, Pair, Suite, count_questions
from tracker.text.cells import name_key, part_of_speech
from tracker.text.exporting import export, write_table
from tracker.text.folders import NOT_DATA, table_files
from tracker.text.keys import Word
from tracker.text.reading import Reading, count_note
from tracker.text.sheets import check_limit
from tracker.text.tables import Layout, RecordTable, fitting_sheets, parse_table
from tracker.wording import quoted

MAX_CATEGORIES = 5_000
MAX_QUESTIONS = 50_000_000  # in a suite; the limit on a category's pairs allows it half of these

_MANIFEST = "categories"
_DESCRIPTION = ("title", "source_pos", "target_pos", "needs_forms", "category_group")
_MANIFEST_LAYOUT = Layout(
    names={column: PAIRS.names[column] for column in ("category", *_DESCRIPTION)},
    required=("category",),
    orders=(),
    starts_with_header=lambda _: False,
    second_meanings=PAIRS.second_meanings,
)


def read_analogies(path: Path, encoding: str | None = None) -> Reading[Suite]:
    """Read a Google-format file, a BATS file, a table of pairs, or a folder or archive of them."""
    files, left_out = table_files(path)
    top = min(len(file.parts) for file in files)  # an archive may hold its folder, or only files
    manifests = {
        file: files.pop(file)
        for file in list(files)
        if len(files) > 1 and len(file.parts) == top and file.stem.lower() == _MANIFEST
    }
    reading = _read_files(path, files, encoding)
    suite, notes = reading.content, [*left_out, *reading.notes]
    for manifest, data in manifests.items():
        table, manifest_notes = parse_table(manifest, data, _MANIFEST_LAYOUT, encoding)
        suite = _apply_manifest(suite, table)
        notes += [f"{manifest.name}: {note}" for note in manifest_notes]
    unasked = [category.name for category in suite if not count_questions(category)]
    if len(unasked) == len(suite):
        raise TrackerError(
            f"{path} asks no questions: a category needs two pairs, and {quoted(unasked[0])} has"
            " one. Check that the columns are category, source, target."
        )
    notes += count_note("No question comes of {}, alone in a category", "pair", unasked)
    format = f"{reading.format} folder" if path.is_dir() else reading.format
    return Reading(suite, format, tuple(notes))


def write_analogies(suite: Suite, path: Path) -> None:
    """Write what `read_analogies` gives back exactly: a table, or with no suffix a folder.

    A `.txt` file is in the Google format where that holds the suite, and else tab-separated.
    """
    as_google = path.suffix.lower() == ".txt" and all(category.questions for category in suite)
    if as_google and not any(category.group for category in suite):
        suite = with_google_groups(suite)  # as it will be read back
    rows = [row for category in suite for row in _rows(category, with_description=True)]
    writers = [partial(write_table, PAIRS, rows) if path.suffix else partial(_write_folder, suite)]
    if as_google:
        writers.insert(0, partial(_write_google, suite))
    export(suite, path, read_analogies, *writers)


def _read_files(root: Path, files: Mapping[Path, bytes], encoding: str | None) -> Reading[Suite]:
    found: dict[str, tuple[Category, str]] = {}
    formats, notes, questions = set(), [], 0
    for path, data in files.items():
        sheets, sheet_notes = fitting_sheets(path, data, PAIRS, encoding)
        notes += sheet_notes
        for sheet in sheets:
            reading = categories_of(sheet)
            formats.add(reading.format)
            where = sheet.title or (len(files) > 1 and path.name)
            notes += [f"{where}: {note}" if where else note for note in reading.notes]
            for category in reading.content:
                first, origin = found.setdefault(name_key(category.name), (category, sheet.name))
                if first is not category:
                    raise TrackerError(
                        f"{origin} and {sheet.name} both hold the category"
                        f" {quoted(category.name)}: rename or remove one."
                    )
                questions += count_questions(category)
            check_limit(root, len(found), MAX_CATEGORIES, "categories")
            check_limit(root, questions, MAX_QUESTIONS, "questions")
    suite = tuple(category for category, _ in found.values())
    return Reading(suite, " and ".join(sorted(formats)), tuple(notes))


def _apply_manifest(suite: Suite, table: RecordTable) -> Suite:
    """Categories as the manifest orders and describes them, then those that it does not list."""
    unlisted = {name_key(category.name): category for category in suite}
    listed = []
    for record in table.records:
        name = record.cells["category"]
        if (category := unlisted.pop(name_key(name), None)) is None:
            raise table.sheet.error(
                record.number,
                f"{quoted(name)} has no table or is listed twice: add its file, or remove the row.",
            )
        source_pos = part_of_speech(table.sheet, record, "source_pos")
        target_pos = part_of_speech(table.sheet, record, "target_pos")
        pairs = tuple(
            Pair(
                Word(pair.source.text, pair.source.pos or source_pos),
                tuple(Word(word.text, word.pos or target_pos) for word in pair.targets),
            )
            for pair in category.pairs
        )
        listed.append(described(replace(category, name=name, pairs=pairs), table.sheet, [record]))
    return (*listed, *unlisted.values())


def _description(category: Category) -> dict[str, str | None]:
    return {
        "category": category.name,
        "title": category.title or None,
        "needs_forms": "yes" if category.needs_forms else None,
        "category_group": category.group,
    }


def _rows(category: Category, *, with_description: bool) -> Iterator[dict[str, str | None]]:
    """A row for each pair, or for each question where the category lists them."""
    shared = _description(category) if with_description else {}
    pairs = [_cells("", pair) | shared for pair in category.pairs]
    if category.questions is None:
        yield from pairs
    else:
        examples = [_cells("example_", pair) for pair in category.pairs]
        yield from (examples[i] | pairs[j] for i, j in category.questions)


def _cells(prefix: str, pair: Pair) -> dict[str, str | None]:
    return {
        f"{prefix}source": pair.source.text,
        f"{prefix}target": "/".join(word.text for word in pair.targets),
        f"{prefix}source_pos": pair.source.pos,
        f"{prefix}target_pos": pair.targets[0].pos,
    }


def _write_folder(suite: Suite, folder: Path) -> None:
    folder.mkdir()
    for number, category in enumerate(suite, 1):
        name = category.name
        # Any other name stands inside its file, where it cannot be taken for a path.
        is_file_name = (
            re.fullmatch(r"[^\W_][\w-]{0,99}", name)
            and name.lower() != _MANIFEST
            and not NOT_DATA.match(name)
        )
        rows = [*_rows(category, with_description=not is_file_name)]
        write_table(PAIRS, rows, folder / f"{name if is_file_name else f'_{number}'}.tsv")
    manifest = [_description(category) | {"title": category.title} for category in suite]
    write_table(_MANIFEST_LAYOUT, manifest, folder / f"{_MANIFEST}.tsv")


def _write_google(suite: Suite, path: Path) -> None:
    def token(word: Word) -> str:
        return word.text.replace(" ", "::") + (f"_{word.pos}" if word.pos else "")

    with path.open("w", encoding="utf-8", newline="") as file:
        for category in suite:
            file.write(f": {category.name}\n")
            pairs = [
                f"{token(pair.source)} {'/'.join(map(token, pair.targets))}"
                for pair in category.pairs
            ]
            file.writelines(f"{pairs[i]} {pairs[j]}\n" for i, j in category.questions or ())
