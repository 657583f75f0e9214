"""Small datasets, and ways to save them."""

import csv
import io

import openpyxl

from tracker.tasks.analogies.files import read_analogies
from tracker.tasks.analogies.suite import Category, Pair
from tracker.tasks.probing.files import read_labels
from tracker.tasks.probing.labels import LabelledWord, LabelSet
from tracker.tasks.similarity.files import read_similarity
from tracker.tasks.similarity.pairs import SimilarityPair
from tracker.text.keys import Word


def labelled(*rows):
    return LabelSet(tuple(LabelledWord(*row) for row in rows))


def pair(source, *targets, pos=(None, None)):
    return Pair(Word(source, pos[0]), tuple(Word(target, pos[1]) for target in targets))


def saved(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def text(rows, delimiter=",", end="\n", **options):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter, lineterminator=end, **options).writerows(rows)
    return buffer.getvalue()


def workbook(**named_rows):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in named_rows.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


# For each kind: its reader, a clean table, its header in Russian, and what the table holds.
KINDS = {
    "analogies": (
        read_analogies,
        [
            ["category", "source", "target"],
            ["род", "nan", "null"],
            ["род", "актёр", "актриса/артистка"],
            ["столицы", "нью дели", "1e5"],
            ["столицы", "пекин", "китай"],
        ],
        ["Категория", "Слово", "Ответ"],
        (
            Category("род", (pair("nan", "null"), pair("актёр", "актриса", "артистка"))),
            Category("столицы", (pair("нью дели", "1e5"), pair("пекин", "китай"))),
        ),
    ),
    "labels": (
        read_labels,
        [
            ["word", "label"],
            ["nan", "вещь"],
            ["ёж", "живое"],
            ["новый год", "вещь"],
            ["1e5", "вещь"],
            ["кот", "живое"],
        ],
        ["Слово", "Класс"],
        labelled(
            (Word("1e5"), "вещь"),
            (Word("nan"), "вещь"),
            (Word("ёж"), "живое"),
            (Word("кот"), "живое"),
            (Word("новый год"), "вещь"),
        ),
    ),
    "similarity": (
        read_similarity,
        [
            ["word1", "word2", "score"],
            ["nan", "null", "-0.5"],
            ["кот", "пёс", "6.15"],
            ["новый год", "1e5", "7"],
        ],
        ["Слово 1", "Слово 2", "Оценка"],
        (
            SimilarityPair(Word("nan"), Word("null"), -0.5),
            SimilarityPair(Word("кот"), Word("пёс"), 6.15),
            SimilarityPair(Word("новый год"), Word("1e5"), 7.0),
        ),
    ),
}
GOOGLE = """\
: столицы
Афины_S Греция_S Нью::Дели_S Индия_S
нью::дели_S индия_S афины_S греция_S
афины_s греция_s нью::дели_s индия_s
: наречия
лёгкий_A легко_ADV легкий_A легко_ADV
"""
GOOGLE_SUITE = (
    Category(
        "столицы",
        (pair("афины", "греция", pos=("S", "S")), pair("нью дели", "индия", pos=("S", "S"))),
        questions=((0, 1), (1, 0)),
    ),
    Category("наречия", (pair("лёгкий", "легко", pos=("A", "ADV")),), questions=((0, 0),)),
)


SCORES = "word1,word2,score\nкот,пёс,1\n"
