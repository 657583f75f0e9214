"""Users' label sets as tables of a word and its class."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from tracker.errors import TrackerError
from tracker.text.cells import WordReader, names_in
from tracker.text.exporting import export, write_table
from tracker.text.keys import Word, key
from tracker.text.reading import Reading, count_note
from tracker.text.tables import Layout, first_stands_alone, read_table

_LAYOUT = Layout(
    names={
        "word": "words, lemma, token, слово, слова, лемма, лексема",
        "label": "labels, class, category, метка, класс, категория, признак",
        "pos": "part of speech, часть речи",
    },
    required=("word", "label"),
    orders=(("word", "label"), ("word", "label", "pos")),
    starts_with_header=partial(first_stands_alone, "label"),
)


def read_labels(path: Path, encoding: str | None = None) -> Reading[list[tuple[Word, str | None]]]:
    """Read a table `word, label` into one row per word key, in key order.

    The label is None where a word's labels conflict, or where it has none.
    """
    table, notes = read_table(path, _LAYOUT, encoding)
    words = WordReader(table, ["word"])
    found: dict[str, tuple[Word, set[str]]] = {}
    repeats = []
    for record, label in zip(table.records, names_in(table, "label"), strict=True):
        word = words.one(record, "word", "pos")
        _, labels = found.setdefault(key(word.text), (word, set()))
        if label in labels:
            repeats.append(word.text)
        labels.add(label)
    rows = [(word, labels - {""}) for _, (word, labels) in sorted(found.items())]
    conflicting = [word.text for word, labels in rows if len(labels) > 1]
    unlabelled = [word.text for word, labels in rows if not labels]
    notes += count_note("Left out {}", "repeated word", repeats)
    notes += count_note(
        "Will predict but not score {} with conflicting labels", "word", conflicting
    )
    notes += count_note("Will predict but not score {} with no label", "word", unlabelled)
    content = [(word, min(labels) if len(labels) == 1 else None) for word, labels in rows]
    if len(classes := {label for _, label in content if label}) < 2:
        raise TrackerError(
            f"{path} has {'one class' if classes else 'no class'} once conflicting labels are"
            " set aside: a label set needs at least two."
        )
    return Reading(content, table.sheet.format, tuple(notes))


def write_labels(words: Sequence[tuple[Word, str | None]], path: Path) -> None:
    """Write a table that `read_labels` gives back exactly. None is an empty label."""
    content = sorted(words, key=lambda row: key(row[0].text))
    rows = [{"word": word.text, "label": label or "", "pos": word.pos} for word, label in content]
    export(content, path, read_labels, partial(write_table, _LAYOUT, rows))
