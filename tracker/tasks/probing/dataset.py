"""Label sets in the database."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sqlalchemy import Connection, select

from tracker.hashing import content_hash
from tracker.storage.bulk import insert_rows
from tracker.storage.datasets import DatasetKind
from tracker.storage.tables import Dataset
from tracker.tasks.probing.files import read_labels, write_labels
from tracker.tasks.probing.grammemes import GRAMMEMES, describe, dictionary_labels
from tracker.tasks.probing.labels import LabelledWord, LabelSet
from tracker.tasks.probing.tables import StoredLabel, StoredSentence
from tracker.text.keys import Word
from tracker.text.reading import Reading

_COLUMNS = "word", "pos", *LabelledWord._fields[1:-2], "sentence_position", "span_start", "span_end"
_FIRST_FIELDS = 5  # all that a row had in release 0.1


class LabelSets(DatasetKind[LabelSet]):
    name = "labels"
    noun = "task"
    builtin = tuple(GRAMMEMES)
    builtin_origin = "OpenCorpora dictionary"
    options = ("feature",)

    def read(
        self, path: Path, encoding: str | None, feature: str | None = None
    ) -> Reading[LabelSet]:
        read = read_labels(path, encoding, feature)
        return replace(read, content=describe(read.content))

    def write(self, content: LabelSet, path: Path) -> None:
        write_labels(content, path)

    def digest(self, content: LabelSet) -> str:
        rows = [row if any(row[_FIRST_FIELDS:]) else row[:_FIRST_FIELDS] for row in content.words]
        return content_hash({"words": rows})

    def read_builtin(self, names: Sequence[str]) -> dict[str, LabelSet]:
        return dictionary_labels(names)

    def words(self, content: LabelSet) -> list[Word]:
        return [entry.word for entry in content.words]

    def counts(self, content: LabelSet) -> dict[str, int]:
        classes = {word.label for word in content.words} - {None}
        return {"words": len(content.words), "classes": len(classes)}

    def store(self, connection: Connection, dataset_id: int, content: LabelSet) -> None:
        sentences = [
            (dataset_id, i, text, json.dumps(spans))
            for i, (text, spans) in enumerate(content.sentences.items())
        ]
        columns = ["dataset_id", "position", "sentence", "spans"]
        insert_rows(connection, StoredSentence, columns, sentences)
        positions = {text: i for i, text in enumerate(content.sentences)}
        rows = (
            (dataset_id, i, *word, *rest, positions.get(sentence or ""), *(span or (None, None)))
            for i, (word, *rest, sentence, span) in enumerate(content.words)
        )
        insert_rows(connection, StoredLabel, ["dataset_id", "position", *_COLUMNS], rows)

    def load(self, connection: Connection, dataset_id: int) -> LabelSet:
        query = select(StoredSentence).filter_by(dataset_id=dataset_id).order_by("position")
        sentences = {
            row.sentence: [(start, end) for start, end in json.loads(row.spans)]
            for row in connection.execute(query)
        }
        texts = dict(enumerate(sentences))
        labels = select(*(getattr(StoredLabel, name) for name in _COLUMNS))
        rows = connection.execute(labels.filter_by(dataset_id=dataset_id).order_by("position"))
        words = tuple(
            LabelledWord._make((Word(word, pos), *rest, texts.get(at), end and (start, end)))
            for word, pos, *rest, at, start, end in rows
        )
        return LabelSet(words, sentences, self.is_of_lemmas(connection, dataset_id))

    def is_of_lemmas(self, connection: Connection, dataset_id: int) -> bool:
        origin = connection.scalars(select(Dataset.origin).filter_by(id=dataset_id)).one()
        return origin.partition(", release ")[0] == self.builtin_origin
