"""Analogy suites in the database."""

import json
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from sqlalchemy import Connection, insert, select, update

from tracker.hashing import content_hash
from tracker.resources import SEEDS
from tracker.storage.bulk import insert_rows
from tracker.storage.datasets import DatasetKind
from tracker.tasks.analogies.files import read_analogies, write_analogies
from tracker.tasks.analogies.suite import Category, Pair, Suite, count_questions
from tracker.tasks.analogies.tables import ListedQuestion, StoredCategory, StoredPair
from tracker.text.keys import Word
from tracker.text.reading import Reading

BUILTIN_SUITE = "ru-analogies"


class Suites(DatasetKind[Suite]):
    name = "analogies"
    noun = "analogy suite"
    builtin = (BUILTIN_SUITE,)
    seeded = True

    def read(self, path: Path, encoding: str | None) -> Reading[Suite]:
        return read_analogies(path, encoding)

    def write(self, content: Suite, path: Path) -> None:
        write_analogies(content, path)

    def read_builtin(self, names: Sequence[str]) -> dict[str, Suite]:
        return {BUILTIN_SUITE: _read_seed(SEEDS / BUILTIN_SUITE)}

    def words(self, content: Suite) -> list[Word]:
        pairs = [pair for category in content for pair in category.pairs]
        return [word for pair in pairs for word in (pair.source, *pair.targets)]

    def counts(self, content: Suite) -> dict[str, int]:
        return {
            "pairs": sum(len(category.pairs) for category in content),
            "categories": len(content),
            "questions": sum(map(count_questions, content)),
        }

    def digest(self, content: Suite) -> str:
        """Groups only arrange the scores, so changing them makes no new revision."""
        return content_hash([{k: v for k, v in vars(c).items() if k != "group"} for c in content])

    def annotate(self, connection: Connection, dataset_id: int, content: Suite) -> None:
        c = StoredCategory
        stored = connection.execute(select(c).filter_by(dataset_id=dataset_id).order_by(c.position))
        for row, category in zip(stored.all(), content, strict=True):
            if row.category_group != category.group:
                regrouped = update(c).filter_by(id=row.id).values(category_group=category.group)
                connection.execute(regrouped)

    def store(self, connection: Connection, dataset_id: int, content: Suite) -> None:
        categories = [
            {
                "dataset_id": dataset_id,
                "position": position,
                "name": category.name,
                "title": category.title,
                "needs_forms": category.needs_forms,
                "lists_questions": category.questions is not None,
                "category_group": category.group,
            }
            for position, category in enumerate(content)
        ]
        connection.execute(insert(StoredCategory), categories)
        stored = list(zip(category_ids(connection, dataset_id), content, strict=True))
        pairs = (
            (id_, position, *pair.source, "/".join(texts), json.dumps(texts), pair.targets[0].pos)
            for id_, category in stored
            for position, pair in enumerate(category.pairs)
            for texts in [[word.text for word in pair.targets]]
        )
        words = "source", "source_pos", "target", "targets", "target_pos"
        insert_rows(connection, StoredPair, ["category_id", "position", *words], pairs)
        questions = (
            (id_, position, *question)
            for id_, category in stored
            for position, question in enumerate(category.questions or ())
        )
        columns = "category_id", "position", "example", "target"
        insert_rows(connection, ListedQuestion, columns, questions)

    def load(self, connection: Connection, dataset_id: int) -> Suite:
        return load_suite(connection, dataset_id)


def category_ids(connection: Connection, dataset_id: int) -> list[int]:
    """The ids of a suite's categories, in the suite's order."""
    c = StoredCategory
    return list(
        connection.scalars(select(c.id).where(c.dataset_id == dataset_id).order_by(c.position))
    )


def load_suite(connection: Connection, dataset_id: int) -> Suite:
    of_suite = StoredCategory.dataset_id == dataset_id
    pairs, questions = defaultdict(list), defaultdict(list)
    for row in connection.execute(
        select(StoredPair).join(StoredCategory).where(of_suite).order_by(StoredPair.position)
    ):
        targets = tuple(Word(text, row.target_pos) for text in json.loads(row.targets))
        pairs[row.category_id].append(Pair(Word(row.source, row.source_pos), targets))
    for question in connection.execute(
        select(ListedQuestion)
        .join(StoredCategory)
        .where(of_suite)
        .order_by(ListedQuestion.position)
    ):
        questions[question.category_id].append((question.example, question.target))
    return tuple(
        Category(
            row.name,
            tuple(pairs[row.id]),
            row.title,
            row.needs_forms,
            tuple(questions[row.id]) if row.lists_questions else None,
            row.category_group,
        )
        for row in connection.execute(
            select(StoredCategory).where(of_suite).order_by(StoredCategory.position)
        )
    )


@cache
def _read_seed(folder: Path) -> Suite:
    return read_analogies(folder, "utf-8").content
