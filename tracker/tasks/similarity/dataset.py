"""Similarity sets in the database."""

from pathlib import Path

from sqlalchemy import Connection, select

from tracker.storage.bulk import insert_rows
from tracker.storage.datasets import DatasetKind
from tracker.tasks.similarity.files import read_similarity, write_similarity
from tracker.tasks.similarity.pairs import SimilarityPair, SimilaritySet
from tracker.tasks.similarity.tables import RatedPair
from tracker.text.keys import Word
from tracker.text.reading import Reading


class SimilaritySets(DatasetKind[SimilaritySet]):
    name = "similarity"
    noun = "similarity set"

    def read(self, path: Path, encoding: str | None) -> Reading[SimilaritySet]:
        return read_similarity(path, encoding)

    def write(self, content: SimilaritySet, path: Path) -> None:
        write_similarity(content, path)

    def words(self, content: SimilaritySet) -> list[Word]:
        return [word for pair in content for word in (pair.first, pair.second)]

    def counts(self, content: SimilaritySet) -> dict[str, int]:
        return {"pairs": len(content)}

    def store(self, connection: Connection, dataset_id: int, content: SimilaritySet) -> None:
        columns = "dataset_id", "position", "word1", "pos1", "word2", "pos2", "rating"
        rows = ((dataset_id, i, *p.first, *p.second, p.score) for i, p in enumerate(content))
        insert_rows(connection, RatedPair, columns, rows)

    def load(self, connection: Connection, dataset_id: int) -> SimilaritySet:
        rows = connection.execute(
            select(RatedPair).filter_by(dataset_id=dataset_id).order_by("position")
        )
        return tuple(
            SimilarityPair(Word(row.word1, row.pos1), Word(row.word2, row.pos2), row.rating)
            for row in rows
        )
