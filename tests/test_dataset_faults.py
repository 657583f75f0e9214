"""Damaged and oversized datasets."""

import random
import re
import zipfile
from datetime import datetime

import pytest
from dataset_files import GOOGLE, KINDS, SCORES, saved, text, workbook

from tracker.errors import TrackerError
from tracker.tasks.analogies import files as analogy_files
from tracker.tasks.analogies.files import read_analogies
from tracker.tasks.probing.files import read_labels
from tracker.text import sheets

PAIRS = "category,source,target\nрод,кот,кошка\n"
FAULTS = [
    ("similarity", SCORES + "чай,кофе,nan", "line 3: the score 'nan' is not a finite number"),
    ("similarity", SCORES + "чай,кофе,1e999", "line 3: the score '1e999'"),
    ("similarity", "чай,кофе,NaN\nкот,пёс,1", "line 1: the score 'NaN'"),
    ("similarity", SCORES + "чай,кофе,6,15", "line 3: the table has 3 columns, but .* has 4"),
    ("similarity", SCORES + "\nчай,ко", "line 4: the table has 3 columns, but .* has 2"),
    ("similarity", (SCORES + "чай,кофе,1ю").encode()[:-1], "line 3 is cut short"),
    ("similarity", SCORES.encode() + "чай,кофе,1".encode("cp1251"), "line 3 is .* not in UTF-8"),
    ("labels", "word,label\nкот,да\n".encode("cp866"), "has one class"),
    ("analogies", "Он;Она;Зачем\nкот;кошка;\nлев;львица;так", "taken for category, source, target"),
    ("similarity", SCORES + '"чай,кофе,2\nа,б,3', "line 3: a quotation mark is not closed"),
    ("similarity", SCORES + ",кофе,2", "line 3: the word1 cell is empty"),
    ("similarity", "word1,word2,score\n", "a header and no rows"),
    ("similarity", "word1,word2,sim,mean\nа,б,1,2", "'sim' and 'mean' both name the score"),
    ("similarity", workbook(a=[["а", "б", 1], ["в", "г", datetime(2020, 6, 1)]]), "row 2"),
    ("labels", "word,label\nкот,да\nстол\n", "line 3: the table has 2 columns"),
    ("labels", "word,label\nкот,да\n#ИМЯ?,нет\n", "line 3: .* spoilt by a spreadsheet"),
    ("labels", "word,label\nкот,да\nпёс,Да\n", "has one class"),
    ("labels", "word,label,pos\nкот,да,зверь\n", "line 2: pos is 'зверь'"),
    ("labels", "род,word\nм,кот\nж,кот\n", "line 1: cannot tell the columns"),
    ("labels", "word,label\nкот,\x1b[1mда\n", "line 2: .* control character"),
    ("labels", f"word,label\n{'я' * 501},да\n", "line 2: .* limit of 500 characters"),
    ("analogies", GOOGLE + "тихий_A тихо_ADV злой_A", "line 7: a question has 4 words"),
    ("analogies", "category,target\nрод,кошка\nрод,львица", "cannot tell the columns"),
    ("analogies", PAIRS + "род,лев,", "line 3: the target cell is empty"),
    ("analogies", "кот и кошка\nлев и львица\n", "asks no questions"),
    ("analogies", "source,target,needs_forms\nа,б,maybe\n", "line 2: needs_forms is 'maybe'"),
    ("analogies", "а - б в - г\nд - е ж - з\n", "cannot tell the columns"),
    ("analogies", " \n\n", "is empty"),
    ("analogies", b"", "is empty"),
    ("analogies", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0", "neither xlsx nor text"),
    ("analogies", workbook(a=[["а", "б"]])[:-100], "damaged xlsx"),
]


@pytest.mark.parametrize(("kind", "content", "cause"), FAULTS, ids=[case[2] for case in FAULTS])
def test_a_fault_gets_one_line_with_the_file_and_stores_nothing(cli, kind, content, cause):
    saved(cli.folder / "faulty", content)
    line = cli.error("data", "import", kind, "faulty", "--name", "mine")
    assert re.match(f"Error: faulty.*{cause}", line)
    assert not (cli.folder / "tracker.db").exists()


@pytest.mark.parametrize("kind", KINDS)
def test_damage_anywhere_is_read_or_refused_but_never_a_crash(tmp_path, kind):
    read, rows, *_ = KINDS[kind]
    rng = random.Random(0)
    refusals = []
    for _ in range(150):
        data = bytearray(rng.choice([text(rows), text(rows[1:], "\t"), GOOGLE]).encode())
        for _ in range(rng.randint(1, 4)):
            start = rng.randrange(len(data) + 1)
            data[start : start + rng.choice([0, 2, 30])] = rng.choice(',;\t \n"#:/').encode()
        try:
            assert read(saved(tmp_path / "damaged", bytes(data))).content
        except TrackerError as error:
            refusals.append(str(error))
    assert refusals
    assert all(refusal.isprintable() for refusal in refusals)


def grid(categories, pairs):
    rows = (f"к{i},с{j},о{j}\n" for i in range(categories) for j in range(pairs))
    return "category,source,target\n" + "".join(rows)


@pytest.mark.parametrize(("categories", "pairs"), [(1, 2000), (500, 4)])
def test_large_suites_are_within_the_limits(tmp_path, categories, pairs):
    suite = read_analogies(saved(tmp_path / "large.csv", grid(categories, pairs))).content
    assert [len(category.pairs) for category in suite] == [pairs] * categories


@pytest.mark.parametrize(
    ("content", "limit"),
    [
        (grid(1, 5001), "5,000 pairs"),
        (grid(3, 4100), "50,000,000 questions"),
        (grid(analogy_files.MAX_CATEGORIES + 1, 1), "5,000 categories"),
        ("a b\n" * (sheets.MAX_ROWS + 1), "1,000,000 rows"),
        ("a," * 2000, "1,000 columns"),
    ],
    ids=["pairs", "questions", "categories", "rows", "columns"],
)
def test_limits(tmp_path, content, limit):
    with pytest.raises(TrackerError, match=f"the limit of {limit}"):
        read_analogies(saved(tmp_path / "huge.csv", content))


def test_the_size_limit_counts_a_workbook_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, "MAX_BYTES", 2**20)
    with zipfile.ZipFile(tmp_path / "book.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 2**21)
    for path in (tmp_path / "book.xlsx", saved(tmp_path / "table.csv", b"a" * 2**21)):
        with pytest.raises(TrackerError, match="the limit of 1 MB"):
            read_labels(path)
