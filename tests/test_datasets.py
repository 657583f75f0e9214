"""Tables as people save them, for every kind of dataset."""

import csv
import statistics
import subprocess
import sys
import unicodedata

import pytest
from dataset_files import KINDS, SCORES, labelled, pair, saved, text, workbook

from tracker.tasks.analogies.files import read_analogies
from tracker.tasks.analogies.suite import Pair
from tracker.tasks.probing.files import read_labels
from tracker.tasks.similarity.files import read_similarity
from tracker.text.keys import Word


def each(change, rows):
    return [[change(cell) for cell in row] for row in rows]


FORMS = {
    "clean": text,
    "tabs": lambda rows: text(rows, "\t"),
    "semicolons": lambda rows: text(each(lambda cell: cell.replace(".", ","), rows), ";"),
    "quoted decimal commas": lambda rows: text(each(lambda cell: cell.replace(".", ","), rows)),
    "spaces": lambda rows: text(each(lambda cell: cell.replace(" ", "::"), rows), " "),
    "all quoted": lambda rows: text(rows, quoting=csv.QUOTE_ALL).replace('","', '" , "'),
    "BOM and CRLF": lambda rows: text(rows, end="\r\n").encode("utf-8-sig"),
    "CR": lambda rows: text(rows, end="\r"),
    "Windows-1251": lambda rows: text(rows, ";").encode("cp1251"),
    "UTF-16": lambda rows: text(rows, "\t", "\r\n").encode("utf-16"),
    "decomposed": lambda rows: unicodedata.normalize("NFD", text(rows)),
    "title": lambda rows: "sep=;\nМой набор, версия 2\n\n" + text(rows, ";"),
    "empty rows": lambda rows: text(rows).replace("\n", "\n,,\n \n"),
    "stray spaces": lambda rows: text(each(lambda cell: f" {cell}\u200b\xa0 ", rows)),
    "capitals": lambda rows: text(each(str.upper, rows[:-2]) + rows[-2:]).replace("РОД", "род"),
    "stress marks": lambda rows: text(rows).replace("о", "о\u0301"),
    "no header": lambda rows: text(rows[1:]),
    "title and no header": lambda rows: "Мой набор слов\n" + text(rows[1:], "\t"),
    "unknown header": lambda rows: text([["икс", "игрек", "зет"][: len(rows[0])], *rows[1:]]),
    "columns reversed": lambda rows: text(row[::-1] for row in rows),
    "more columns": lambda rows: text([i or "", *row, "note"] for i, row in enumerate(rows)),
    "comments": lambda rows: "# " + text(rows, "\t") + "# конец\n",
    "joined files": lambda rows: text([*rows[:2], rows[0], *rows[2:]]),
    "repeats": lambda rows: text(rows) + text(rows[1:]).replace("ё", "е"),
    "xlsx": lambda rows: workbook(data=rows),
    "xlsx with margins": lambda rows: workbook(
        cover=[["Набор"]], data=[["Мой набор"], [], *([None, *row] for row in rows)]
    ),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_table_as_people_save_it_reads_as_a_clean_one(tmp_path, kind, form):
    read, rows, _, content = KINDS[kind]
    assert read(saved(tmp_path / "table", FORMS[form](rows))).content == content


@pytest.mark.parametrize("kind", KINDS)
def test_only_changed_content_makes_a_new_revision(cli, kind):
    _, rows, *_ = KINDS[kind]
    for form in ("clean", "Windows-1251", "xlsx with margins"):
        path = saved(cli.folder / "table", FORMS[form](rows))
        (imported,) = cli.json("data", "import", kind, path, "--name", "mine")
        assert imported["revision"] == 1, form
    path = saved(cli.folder / "table", text(rows[:-1]))
    assert cli.json("data", "import", kind, path, "--name", "mine")[0]["revision"] == 2


def test_similarity_is_scored_over_the_covered_pairs(cli):
    model = saved(cli.folder / "model.txt", "4 2\nкот 1 0\nпес 4 3\nлев 3 4\nчай 0 1\n")
    table = "Слово 1;Слово 2;Оценка\nКот;пёс;8\nкот;лев;9,5\nкот;чай;1\nкот;ёж;5\n"
    cli("models", "add", model, "--name", "tiny")
    cli("data", "import", "similarity", saved(cli.folder / "s.csv", table), "--name", "mine")
    cli("run", "similarity", "--model", "tiny", "--dataset", "mine")
    pearson = statistics.correlation([0.8, 0.6, 0], [8, 9.5, 1])
    assert cli.sql("select pairs, covered, spearman, pearson from similarity_scores") == [
        pytest.approx({"pairs": 4, "covered": 3, "spearman": 0.5, "pearson": pearson}, abs=1e-5)
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_russian_column_names_leave_nothing_to_note(tmp_path, kind):
    read, rows, header, content = KINDS[kind]
    reading = read(saved(tmp_path / "table.csv", text([header, *rows[1:]])))
    assert (reading.content, reading.format, reading.notes) == (content, "CSV", ())


@pytest.mark.parametrize("kind", KINDS)
def test_import_takes_a_named_encoding(cli, kind):
    read, rows, _, content = KINDS[kind]
    saved(cli.folder / "mac.csv", text(rows).encode("mac-cyrillic"))
    cli("data", "import", kind, "mac.csv", "--name", "mine", "--encoding", "mac-cyrillic")
    cli("data", "export", "mine", "out.csv")
    assert read(cli.folder / "out.csv").content == content


@pytest.mark.parametrize("name", ["klingon", "base64"])
@pytest.mark.parametrize(
    "command",
    ["data import similarity f --name m", "models add f --name m", "run train m --corpus f"],
)
def test_an_unknown_encoding_is_refused(cli, command, name):
    saved(cli.folder / "f", SCORES)
    assert f"no encoding '{name}'" in cli.error(*command.split(), "--encoding", name)


def test_labels_have_one_row_per_key(tmp_path):
    table = (
        "word;label;pos\nёж;Не живое;сущ\nЕЖ;неживое;\nвезти;да;V\nвезти;нет;V\n"
        "#кот;да;\nдом;;\nя;;\nя;да;"
    )
    reading = read_labels(saved(tmp_path / "labels.csv", table))
    assert reading.content == labelled(
        (Word("#кот"), "да"),
        (Word("везти", "V"), None),
        (Word("дом"), None),
        (Word("ёж", "NOUN"), "неживое"),
        (Word("я"), "да"),
    )
    assert reading.notes == (
        "Left out 1 repeated word: 'еж'.",
        "Will predict but not score 1 word with conflicting labels: 'везти'.",
        "Will predict but not score 1 word with no label: 'дом'.",
    )


def test_similarity_keeps_separate_judgements_of_one_pair(tmp_path):
    table = "# Word1\tWord2\tAverage Score\n" + "".join(
        f"{first}_NOUN\t{second}_NOUN\t{score}\n"
        for first, second, score in ["ая1", "яа1", "ая2", "ая1"]
    )
    first, second = Word("а", "NOUN"), Word("я", "NOUN")
    reading = read_similarity(saved(tmp_path / "pairs.tsv", table))
    assert reading.content == ((first, second, 1), (second, first, 1), (first, second, 2))


def test_utf8_with_few_letters_beyond_ascii_is_not_taken_for_windows_1251(tmp_path):
    path = saved(tmp_path / "pairs.csv", "é,№1,1\nnaïve,ъ,2\n")
    assert [pair.second.text for pair in read_similarity(path).content] == ["№1", "ъ"]


def test_dashes_commas_and_numbers_that_are_data_stay_data(tmp_path):
    labels = read_labels(saved(tmp_path / "signs.txt", "кот - NOUN\nпёс + NOUN\nдом - NOUN"))
    assert [entry.label for entry in labels.content.words] == ["-", "-", "+"]
    for table in (",м,ж\n1,а,б\n1,в,г\n2,д,е\n2,ж,з", "м - ж,а,б\nм - ж,в,г\nм - с,д,е\nм - с,ж,з"):
        assert [len(c.pairs) for c in read_analogies(saved(tmp_path / "a", table)).content][
            -2:
        ] == [2, 2]
    reading = read_analogies(saved(tmp_path / "list", "кот - кошка, киса\nлев - львица, лва"))
    assert reading.content[0].pairs[0] == Pair(Word("кот"), (Word("кошка, киса"),))
    assert "Kept 2 answers with a comma whole" in reading.notes[-1]


def test_a_detected_code_page_is_named_as_an_assumption(tmp_path):
    path = saved(tmp_path / "labels.csv", "word,label\nкот,да\nдом,нет".encode("cp1251"))
    assert read_labels(path).notes == ("Read as cp1251: if 'дом нет' is garbled, give --encoding.",)


RUSSIAN = "повар,повариха ткач,ткачиха певец,певица герой,героиня волк,волчица тигр,тигрица"
GERMAN = "Koch,Köchin Bauer,Bäuerin Graf,Gräfin Hund,Hündin Wolf,Wölfin"


@pytest.mark.parametrize(
    ("rows", "encoding"),
    [(RUSSIAN, "koi8-r"), (RUSSIAN, "cp866"), (RUSSIAN, "cp1251"), (GERMAN, "cp1252")],
    ids=["koi8", "dos", "windows", "western"],
)
def test_a_code_page_is_told_by_content(tmp_path, rows, encoding):
    path = saved(tmp_path / "p.csv", "\n".join(["source,target", *rows.split()]).encode(encoding))
    (category,) = read_analogies(path).content
    assert category.pairs == tuple(pair(*row.split(",")) for row in rows.lower().split())


def test_many_tabs_and_digits_do_not_hide_a_code_page(tmp_path):
    table = "".join(f"{row},6.15\n" for row in RUSSIAN.split()).replace(",", "\t")
    path = saved(tmp_path / "scores.tsv", table.encode("cp1251"))
    assert read_similarity(path).content[0] == (Word("повар"), Word("повариха"), 6.15)


def test_the_readers_import_no_heavy_library():
    code = (
        "import sys; import tracker.tasks.analogies.files, tracker.tasks.probing.files;"
        "import tracker.tasks.similarity.files;"
        "print({'openpyxl', 'pandas', 'numpy'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
