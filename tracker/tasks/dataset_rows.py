"""Datasets' contents, to rows and back."""

import json
from collections import defaultdict

from sqlalchemy import Connection, insert, select

from tracker.storage.bulk import insert_rows
from tracker.tasks.analogies.suite import Category, Pair, Suite
from tracker.tasks.analogies.tables import ListedQuestion, StoredCategory, StoredPair
from tracker.tasks.probing.labels import LabelledWord, LabelSet
from tracker.tasks.probing.tables import StoredLabel
from tracker.tasks.similarity.pairs import SimilarityPair, SimilaritySet
from tracker.tasks.similarity.tables import RatedPair
from tracker.text.keys import Word


def category_ids(connection: Connection, dataset_id: int) -> list[int]:
    """The ids of a suite's categories, in the suite's order."""
    c = StoredCategory
    return list(
        connection.scalars(select(c.id).where(c.dataset_id == dataset_id).order_by(c.position))
    )


def store_suite(connection: Connection, dataset_id: int, suite: Suite) -> None:
    categories = [
        {
            "dataset_id": dataset_id,
            "position": position,
            "name": category.name,
            "title": category.title,
            "needs_forms": category.needs_forms,
            "lists_questions": category.questions is not None,
        }
        for position, category in enumerate(suite)
    ]
    connection.execute(insert(StoredCategory), categories)
    stored = list(zip(category_ids(connection, dataset_id), suite, strict=True))
    pairs = (
        (id_, position, *pair.source, "/".join(texts), json.dumps(texts), pair.targets[0].pos)
        for id_, category in stored
        for position, pair in enumerate(category.pairs)
        for texts in [[word.text for word in pair.targets]]
    )
    insert_rows(connection, StoredPair, pairs)
    questions = (
        (id_, position, *question)
        for id_, category in stored
        for position, question in enumerate(category.questions or ())
    )
    insert_rows(connection, ListedQuestion, questions)


def load_suite(connection: Connection, dataset_id: int) -> Suite:
    of_suite = StoredCategory.dataset_id == dataset_id
    pairs, questions = defaultdict(list), defaultdict(list)
    for row in connection.execute(
        select(StoredPair).join(StoredCategory).where(of_suite).order_by(StoredPair.position)
    ):
        targets = tuple(Word(text, row.target_pos) for text in json.loads(row.targets))
        pairs[row.category_id].append(Pair(Word(row.source, row.source_pos), targets))
    for asked in connection.execute(
        select(ListedQuestion)
        .join(StoredCategory)
        .where(of_suite)
        .order_by(ListedQuestion.position)
    ):
        questions[asked.category_id].append((asked.example, asked.target))
    return tuple(
        Category(
            row.name,
            tuple(pairs[row.id]),
            row.title,
            row.needs_forms,
            tuple(questions[row.id]) if row.lists_questions else None,
        )
        for row in connection.execute(
            select(StoredCategory).where(of_suite).order_by(StoredCategory.position)
        )
    )


def store_labels(connection: Connection, dataset_id: int, labels: LabelSet) -> None:
    rows = ((dataset_id, i, *word, *rest) for i, (word, *rest) in enumerate(labels.words))
    insert_rows(connection, StoredLabel, rows)


def load_labels(connection: Connection, dataset_id: int) -> LabelSet:
    rows = connection.execute(
        select(StoredLabel.__table__)
        .where(StoredLabel.dataset_id == dataset_id)
        .order_by("position")
    )
    return LabelSet(tuple(LabelledWord(Word(word, pos), *rest) for _, _, word, pos, *rest in rows))


def store_similarity(connection: Connection, dataset_id: int, pairs: SimilaritySet) -> None:
    rows = ((dataset_id, i, *one, *other, score) for i, (one, other, score) in enumerate(pairs))
    insert_rows(connection, RatedPair, rows)


def load_similarity(connection: Connection, dataset_id: int) -> SimilaritySet:
    rows = connection.execute(
        select(RatedPair).where(RatedPair.dataset_id == dataset_id).order_by("position")
    )
    return tuple(
        SimilarityPair(Word(row.word1, row.pos1), Word(row.word2, row.pos2), row.rating)
        for row in rows
    )
