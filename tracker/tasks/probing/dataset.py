"""Label sets in the database."""

from collections.abc import Sequence
from pathlib import Path

from sqlalchemy import Connection, select

from tracker.storage.bulk import insert_rows
from tracker.storage.datasets import DatasetKind
from tracker.tasks.probing.files import read_labels, write_labels
from tracker.tasks.probing.grammemes import GRAMMEMES, describe, dictionary_labels
from tracker.tasks.probing.labels import LabelledWord, LabelSet
from tracker.tasks.probing.tables import StoredLabel
from tracker.text.keys import Word
from tracker.text.reading import Reading

_COLUMNS = "word", "pos", *LabelledWord._fields[1:]


class LabelSets(DatasetKind[LabelSet]):
    name = "labels"
    noun = "task"
    builtin = tuple(GRAMMEMES)
    builtin_origin = "OpenCorpora dictionary"

    def read(self, path: Path, encoding: str | None) -> Reading[LabelSet]:
        read = read_labels(path, encoding)
        return Reading(describe(read.content), read.format, read.notes)

    def write(self, content: LabelSet, path: Path) -> None:
        write_labels([(entry.word, entry.label) for entry in content.words], path)

    def read_builtin(self, names: Sequence[str]) -> dict[str, LabelSet]:
        return dictionary_labels(names)

    def words(self, content: LabelSet) -> list[Word]:
        return [entry.word for entry in content.words]

    def counts(self, content: LabelSet) -> dict[str, int]:
        classes = {word.label for word in content.words} - {None}
        return {"words": len(content.words), "classes": len(classes)}

    def store(self, connection: Connection, dataset_id: int, content: LabelSet) -> None:
        rows = ((dataset_id, i, *word, *rest) for i, (word, *rest) in enumerate(content.words))
        insert_rows(connection, StoredLabel, ["dataset_id", "position", *_COLUMNS], rows)

    def load(self, connection: Connection, dataset_id: int) -> LabelSet:
        query = select(*(getattr(StoredLabel, name) for name in _COLUMNS))
        rows = connection.execute(query.filter_by(dataset_id=dataset_id).order_by("position"))
        return LabelSet(tuple(LabelledWord(Word(word, pos), *rest) for word, pos, *rest in rows))
