"""Users' label sets: tables of a word and its class, treebanks, and folders of fixed splits."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from unicodedata import normalize

from tracker.errors import TrackerError
from tracker.tasks.probing.labels import LabelledWord, LabelSet, Span
from tracker.tasks.probing.treebank import TREEBANK_SUFFIXES, parse_treebank
from tracker.text.cells import WordReader, check_text, name_key, names_in
from tracker.text.exporting import export, write_table
from tracker.text.folders import TABLE_SUFFIXES, table_files
from tracker.text.keys import Word, key, spelling
from tracker.text.reading import Reading, count_note
from tracker.text.sheets import tidy
from tracker.text.tables import Layout, Record, RecordTable, first_stands_alone, parse_table
from tracker.wording import examples, quoted

_LAYOUT = Layout(
    names={
        "lemma": "",
        "word": "words, lemma, token, form, слово, слова, лемма, лексема, словоформа",
        "label": "labels, class, category, метка, класс, категория, признак",
        "pos": "part of speech, часть речи",
        "split": "выборка",
        "sentence": "предложение",
        "position": "позиция",
        "offset": "",
    },
    required=("word", "label"),
    orders=(("word", "label"), ("word", "label", "pos")),
    starts_with_header=partial(first_stands_alone, "label"),
    second_meanings=dict.fromkeys(["lemma", "лемма", "лексема"], "lemma"),
)
_SPLITS = {
    **dict.fromkeys(["train", "training", "tr"], "train"),
    **dict.fromkeys(["dev", "development", "val", "valid", "validation", "va"], "dev"),
    **dict.fromkeys(["test", "testing", "te"], "test"),
}


def read_labels(
    path: Path, encoding: str | None = None, feature: str | None = None
) -> Reading[LabelSet]:
    """One row for each word or token. Its label is None where it has several, or none."""
    files, notes = table_files(path, (*TABLE_SUFFIXES, *TREEBANK_SUFFIXES))
    # A treebank comes with its raw text, in files named train, dev and test too.
    treebanks = [file for file in files if file.suffix.lower() in TREEBANK_SUFFIXES]
    splits = _splits_of_files(path, treebanks or list(files))
    notes += count_note("Left out {}", "file", [file.name for file in files if file not in splits])
    rows: list[LabelledWord] = []
    sentences: dict[str, set[Span]] = defaultdict(set)
    for file, split in splits.items():
        if treebanks or feature:
            table, tokens = parse_treebank(file, files[file], feature, encoding)
            for text, spans in tokens.items():
                sentences[text].update(spans)
        else:
            table, table_notes = parse_table(file, files[file], _LAYOUT, encoding)
            notes += [f"{file.name}: {note}" if split else note for note in table_notes]
        rows += _rows(table, split, notes)
    words = _merged(rows, notes)
    _check(path, words)
    for entry in words:
        if entry.sentence and entry.span:
            sentences[entry.sentence].add(entry.span)
    content = LabelSet(words, {text: sorted(sentences[text]) for text in sorted(sentences)})
    return Reading(content, table.sheet.format, tuple(notes))


def write_labels(labels: LabelSet, path: Path) -> None:
    """Write a table that `read_labels` gives back exactly, but for the dictionary's flags."""
    words = sorted(labels.words, key=_identity)  # version 0.1 put apostrophes in another order
    content = LabelSet(
        tuple(e._replace(is_homonym=False, is_proper=False, is_reflexive=False) for e in words)
    )
    rows = [
        {
            "word": entry.word.text,
            "label": entry.label or "",
            "pos": entry.word.pos,
            "lemma": entry.lemma,
            "split": entry.split,
            "sentence": entry.sentence,
            "offset": str(entry.span[0]) if entry.span else None,
        }
        for entry in content.words
    ]
    export(content, path, read_labels, partial(write_table, _LAYOUT, rows))


def _splits_of_files(path: Path, files: Sequence[Path]) -> dict[Path, str | None]:
    """The files to read. Where there are several, their names tell their splits."""
    if len(files) == 1:
        return {files[0]: None}
    splits: dict[Path, str | None] = {}
    for file in files:
        for part in re.findall("[a-z]{3,}", file.stem.lower()):
            if part in _SPLITS:
                splits[file] = _SPLITS[part]
    if not splits or len({file.parent for file in splits}) > 1:
        raise TrackerError(
            f"{path} holds {len(files)} tables, such as {examples([file.name for file in files])}: "
            "give one of them, or one folder of files named train, dev and test."
        )
    return splits


def _rows(table: RecordTable, split: str | None, notes: list[str]) -> Iterator[LabelledWord]:
    reader, columns = WordReader(table, ["word"]), table.records[0].cells
    words = [reader.one(record, "word", "pos") for record in table.records]
    placing = [column for column in ("position", "offset") if column in columns]
    spans: Sequence[Span | None] = [None] * len(words)
    if "sentence" in columns and placing:
        spans = _spans(table, words)
    elif "sentence" in columns or placing:
        notes.append("Read as words out of context: tokens need both a sentence and a position.")
    labels = names_in(table, "label")
    for record, word, label, span in zip(table.records, words, labels, spans, strict=True):
        check_text(table.sheet, record, "lemma", lemma := record.cells.get("lemma", ""))
        own_split = _SPLITS.get(record.cells.get("split", "").lower(), split)
        if "split" in columns and not own_split:
            cell = quoted(record.cells["split"])
            raise table.sheet.error(record.number, f"split is {cell}: use train, dev or test.")
        yield LabelledWord(
            word,
            label,
            lemma=tidy(spelling(lemma)) or None,
            split=own_split,
            sentence=_sentence(record) if span else None,
            span=span,
        )


def _spans(table: RecordTable, words: Sequence[Word]) -> list[Span | None]:
    """Where each word stands. Positions count from 1, or from 0 if only that fits every row."""
    readings = []
    for first in (1, 0):
        spans = [_span(*each, first) for each in zip(table.records, words, strict=True)]
        if None not in spans:
            return spans
        readings.append(spans)
    row = min(readings, key=lambda spans: spans.count(None)).index(None)
    raise table.sheet.error(
        table.records[row].number,
        f"{quoted(words[row].text)} is not at that place in its sentence. A position counts what "
        "stands between spaces, and an offset counts characters from 0.",
    )


def _sentence(record: Record) -> str:
    return normalize("NFC", record.cells["sentence"])  # a tokenizer may not know a decomposed й


def _span(record: Record, word: Word, first: int) -> Span | None:
    sentence, wanted = _sentence(record), key(word.text)
    place = record.cells.get("offset", record.cells.get("position", "")).removesuffix(".0")
    if not place.isdecimal():
        return None
    starts: Sequence[int] = [int(place)]
    if "offset" not in record.cells:
        tokens = dict(enumerate(re.finditer(r"\S+", sentence), first))
        starts = range(*tokens[int(place)].span()) if int(place) in tokens else []
    for start in starts:  # past any punctuation, and with room for stress marks
        for end in range(min(start + 2 * len(wanted) + 2, len(sentence)), start, -1):
            if tidy(key(sentence[start:end])) == wanted and not sentence[end - 1].isspace():
                return start, end
    return None


def _identity(row: LabelledWord) -> tuple[str, str, str, Span]:
    return key(row.word.text), row.split or "", row.sentence or "", row.span or (0, 0)


def _merged(rows: Sequence[LabelledWord], notes: list[str]) -> tuple[LabelledWord, ...]:
    """Each word or token once, in an order that does not depend on the rows'."""
    # Two files may spell one label differently.
    names = {name_key(label): label for label in sorted({row.label or "" for row in rows})}
    found: dict[tuple[str, str, str, Span], list[LabelledWord]] = defaultdict(list)
    repeats = []
    for row in rows:
        row = row._replace(label=names[name_key(row.label or "")])
        same = found[_identity(row)]
        if any(row.label == other.label for other in same):
            repeats.append(row.word.text)
        same.append(row)
    words, conflicting, unlabelled = [], list[str](), list[str]()
    for _, same in sorted(found.items()):
        labels = {row.label for row in same if row.label}
        if len(labels) != 1:
            (conflicting if labels else unlabelled).append(same[0].word.text)
        lemma = min((row.lemma for row in same if row.lemma), default=None)
        words.append(same[0]._replace(label=min(labels) if len(labels) == 1 else None, lemma=lemma))
    unscored = "Will predict but not score {} with "
    notes += count_note("Left out {}", "repeated word", repeats)
    notes += count_note(unscored + "conflicting labels", "word", conflicting)
    notes += count_note(unscored + "no label", "word", unlabelled)
    return tuple(words)


def _check(path: Path, words: Sequence[LabelledWord]) -> None:
    if len(classes := {entry.label for entry in words} - {None}) < 2:
        raise TrackerError(
            f"{path} has {'one class' if classes else 'no class'} once conflicting labels are"
            " set aside: a label set needs at least two."
        )
    splits = {entry.split for entry in words}
    if splits != {None} and (missing := {"train", "test"} - splits):
        raise TrackerError(f"{path} has no {min(missing)} split: fixed splits need train and test.")
    if len({entry.sentence is None for entry in words}) > 1:
        raise TrackerError(f"Only some files of {path} have sentences: give them in all or none.")
