"""Reading and writing analogy suites, label sets and similarity sets."""

import csv
import io
import random
import re
import statistics
import subprocess
import sys
import unicodedata
import zipfile
from dataclasses import replace
from datetime import datetime

import openpyxl
import pytest
import tiny

from tracker.errors import TrackerError
from tracker.resources import SEEDS
from tracker.tasks.analogies import files as analogy_files
from tracker.tasks.analogies.files import read_analogies, write_analogies
from tracker.tasks.analogies.suite import Category, Pair
from tracker.tasks.probing.files import read_labels, write_labels
from tracker.tasks.probing.labels import LabelledWord, LabelSet
from tracker.tasks.similarity.files import read_similarity, write_similarity
from tracker.tasks.similarity.pairs import SimilarityPair
from tracker.text import sheets
from tracker.text.keys import Word
from tracker.text.spreadsheet import as_text, from_text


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


def each(change, rows):
    return [[change(cell) for cell in row] for row in rows]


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
    "empty rows": lambda rows: text(rows, end="\n,,\n \n"),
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


def test_import_says_what_it_read_and_what_it_left_out(cli):
    path = saved(cli.folder / "questions.txt", GOOGLE)
    result = cli("data", "import", "analogies", path, "--name", "mine")
    assert result.stdout.splitlines()[2].split() == ["mine", "1", "Google", "3", "2", "3"]
    assert "Left out 1 repeated question" in result.stdout + result.stderr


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


@pytest.mark.parametrize(
    "form",
    [
        str,
        lambda lines: lines.replace(" ", "\t"),
        lambda lines: lines.replace("_S ", "_S \t", 2),
        lambda lines: ("Мой набор\n\n" + lines).replace("\n", " \r\n").encode("cp1251"),
        lambda lines: workbook(data=[line.split() for line in lines.splitlines()]),
    ],
)
def test_google_format_keeps_its_own_distinct_questions(tmp_path, form):
    reading = read_analogies(saved(tmp_path / "questions.txt", form(GOOGLE)))
    assert (reading.content, reading.format) == (GOOGLE_SUITE, "Google")
    assert reading.notes[-1].startswith("Left out 1 repeated question: 'афины_s")


def test_a_question_made_of_column_names_is_a_question(tmp_path):
    path = saved(tmp_path / "q.txt", ": число\nслово слова ответ ответы\n")
    pairs = pair("слово", "слова"), pair("ответ", "ответы")
    assert read_analogies(path).content == (Category("число", pairs, questions=((0, 1),)),)


def test_bats_folder(tmp_path):
    saved(
        tmp_path / "2_lex/L10 [hypernyms - misc].txt", "ant\tinsect/living_thing/\nvitamin_a\tx\n"
    )
    saved(tmp_path / "2_lex/L9 [plural].txt", "cat cats\ndog dogs")
    saved(tmp_path / "2_lex/._L9 [plural].txt", b"\0\5\x16")
    saved(tmp_path / "README.txt", "All about it")
    reading = read_analogies(tmp_path)
    hypernyms = pair("ant", "insect", "living_thing"), pair("vitamin_a", "x")
    assert reading.content == (
        Category("L9", (pair("cat", "cats"), pair("dog", "dogs")), "plural", group="lex"),
        Category("L10", hypernyms, "hypernyms - misc", group="lex"),
    )
    assert (reading.format, reading.notes) == ("BATS folder", ("Left out 1 file: 'README.txt'.",))


def test_a_manifest_orders_and_describes_a_folder(tmp_path):
    for name in ("A1", "A2"):
        saved(tmp_path / f"{name}.tsv", "source\ttarget\nтихий\tтихо\nзлой\tзло\n")
    manifest = "category,title,source_pos,target_pos,needs_forms\nA2,наречия,прил.,adv,yes\n"
    saved(tmp_path / "categories.csv", manifest)
    pos = "ADJ", "ADV"
    assert read_analogies(tmp_path).content == (
        Category(
            "A2", (pair("тихий", "тихо", pos=pos), pair("злой", "зло", pos=pos)), "наречия", True
        ),
        Category("A1", (pair("тихий", "тихо"), pair("злой", "зло"))),
    )
    saved(tmp_path / "categories.csv", manifest + "A3,,,,no\n")
    with pytest.raises(TrackerError, match=r"categories\.csv, line 3: 'A3' has no table"):
        read_analogies(tmp_path)
    saved(tmp_path / "more/a1.csv", "source,target\nа,б\n")
    with pytest.raises(TrackerError, match="both hold the category"):
        read_analogies(tmp_path)


@pytest.mark.parametrize(
    "header",
    ["category_group,category", "group,category", "Группа,Категория", "category group,group"],
)
def test_a_table_names_the_groups_of_its_categories(tmp_path, header):
    table = f"{header},source,target\nслова,род,кот,кошка\n,род,лев,львица\n,число,а,б\n,число,в,г"
    suite = read_analogies(saved(tmp_path / "pairs.csv", table)).content
    assert [(c.name, c.group) for c in suite] == [("род", "слова"), ("число", None)]


def test_group_alone_names_the_category(tmp_path):
    path = saved(tmp_path / "pairs.csv", "group,source,target\nрод,кот,кошка\nрод,лев,львица")
    assert [(c.name, c.group) for c in read_analogies(path).content] == [("род", None)]


def test_google_sections_named_gram_are_syntactic_and_the_others_semantic(tmp_path):
    lines = ": family\nboy girl king queen\n: gram8-plural\ncat cats dog dogs\n"
    suite = read_analogies(saved(tmp_path / "q.txt", lines)).content
    assert [category.group for category in suite] == ["semantic", "syntactic"]
    for number, each in enumerate([suite, tuple(replace(c, group=None) for c in suite)]):
        write_analogies(each, tmp_path / f"{number}.txt")
        assert (tmp_path / f"{number}.txt").read_text() == lines


def test_the_built_in_suite_has_three_groups():
    groups = [category.group for category in read_analogies(SEEDS / "ru-analogies").content]
    grammar = ["inflection" if number in (7, 10) else "derivation" for number in range(6, 16)]
    assert groups == ["facts"] * 5 + grammar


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


def test_sheets_are_categories_and_merged_cells_continue_one(tmp_path):
    header = ["source", "target"]
    book = workbook(
        числа=[header, [1, "один"], [2, "два"]],
        другое=[["category", *header], ["род", "кот", "кошка"], [None, "лев", "львица"]],
    )
    assert read_analogies(saved(tmp_path / "book.xlsx", book)).content == (
        Category("числа", (pair("1", "один"), pair("2", "два"))),
        Category("род", (pair("кот", "кошка"), pair("лев", "львица"))),
    )


def test_a_first_row_that_may_be_a_header_is_pointed_out(tmp_path):
    reading = read_analogies(saved(tmp_path / "столицы.txt", "страна\tстолица\nкитай\tпекин\n"))
    assert [category.name for category in reading.content] == ["столицы"]
    assert "'страна столица', as data, not as a header" in reading.notes[0]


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


@pytest.mark.parametrize(
    "content",
    [
        "нью йорк - сша\nрим — италия/россия",
        "Столицы\n\n1. нью::йорк -> сша\n2. рим → италия/россия",
        "- нью йорк – сша\n- рим – италия/россия",
        ",город,страна\n0,нью йорк,сша\n1,рим,италия/россия",
    ],
)
def test_pairs_as_people_type_them(tmp_path, content):
    (category,) = read_analogies(saved(tmp_path / "pairs.txt", content)).content
    assert category.pairs == (
        Pair(Word("нью йорк"), (Word("сша"),)),
        Pair(Word("рим"), (Word("италия"), Word("россия"))),
    )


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


def test_an_export_replaces_only_its_own_kind(cli):
    tiny.set_up(cli)
    saved(cli.folder / "rated.csv", SCORES)
    cli("data", "import", "similarity", "rated.csv", "--name", "rated")
    for _ in range(2):
        cli("data", "export", "capitals", "pairs.csv")
        cli("models", "export", "tiny", "tiny.txt.xz")
    files = {name: (cli.folder / name).read_bytes() for name in ("pairs.csv", "rated.csv")}
    assert "holds something else" in cli.error("data", "export", "rated", "pairs.csv")
    saved(cli.folder / "notes.txt", "Buy milk\nCall mum\nFix thesis")
    for name in ("rated.csv", "notes.txt"):
        assert "holds something else" in cli.error("data", "export", "capitals", name)
    for name in ("tracker.db", *files):
        assert "holds something else" in cli.error("models", "export", "tiny", name)
    assert files == {name: (cli.folder / name).read_bytes() for name in files}
    assert len(cli.json("models", "list")) == 1


SCORES = "word1,word2,score\nкот,пёс,1\n"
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


AWKWARD = ["-то", "=x", "'=x", "@я", "а;=1", 'а "б", в', "nan", "1e5", "-1", "007", "#а", "а б"]
SUITE = (
    Category(
        "../=1+1", tuple(pair(word, word, "ёж") for word in AWKWARD), "=а → б", True, group="=г"
    ),
    Category("categories", (pair("а", "б", pos=("S", None)), pair("vitamin_a", "г"))),
    *GOOGLE_SUITE,
)
LABELS = labelled(
    *((Word(word), [None, "=Да", "-"][i % 3]) for i, word in enumerate(sorted(AWKWARD)))
)
SIMILARITY = tuple(SimilarityPair(Word(word), Word("я", "S"), -0.1 - 0.2) for word in AWKWARD)
EXPORTS = {
    "analogies": (write_analogies, read_analogies, SUITE),
    "questions": (write_analogies, read_analogies, GOOGLE_SUITE),
    "labels": (write_labels, read_labels, LABELS),
    "similarity": (write_similarity, read_similarity, SIMILARITY),
}


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".txt", ".xlsx"])
@pytest.mark.parametrize("kind", EXPORTS)
def test_an_export_reads_back_the_same_and_holds_no_formula(tmp_path, kind, suffix):
    write, read, content = EXPORTS[kind]
    path = tmp_path / f"export{suffix}"
    write(content, path)
    assert read(path).content == content
    assert list(tmp_path.iterdir()) == [path]
    if suffix == ".xlsx":
        cells = [cell for row in openpyxl.load_workbook(path).active for cell in row if cell.value]
        assert {cell.data_type for cell in cells} == {"s"}
    else:
        lines = path.read_text(encoding="utf-8").splitlines()
        rows = csv.reader(lines, delimiter="," if suffix == ".csv" else "\t")
        assert not [cell for row in rows for cell in row if cell.startswith(("=", "@", "-т"))]


@pytest.mark.both_databases
def test_a_dataset_comes_out_of_the_database_as_it_went_in(cli):
    for name, (write, read, content) in EXPORTS.items():
        write(content, cli.folder / f"{name}.tsv")
        cli("data", "import", name.replace("questions", "analogies"), f"{name}.tsv", "--name", name)
        cli("data", "export", name, f"{name}.xlsx")
        assert read(cli.folder / f"{name}.xlsx").content == content


def test_the_built_in_suite_exports_as_it_is(cli):
    cli("db", "upgrade")
    cli("data", "export", "ru-analogies", "suite")
    assert read_analogies(cli.folder / "suite").content == (
        read_analogies(SEEDS / "ru-analogies").content
    )


def test_questions_are_exported_in_the_google_format(tmp_path):
    write_analogies(GOOGLE_SUITE[1:], tmp_path / "q.txt")
    assert (tmp_path / "q.txt").read_text(
        "utf-8"
    ) == ": наречия\nлёгкий_A легко_ADV лёгкий_A легко_ADV\n"


def test_a_folder_export_stays_inside_its_folder(tmp_path):
    write_analogies(SUITE, tmp_path / "suite")
    assert read_analogies(tmp_path / "suite").content == SUITE
    assert [path.name for path in tmp_path.iterdir()] == ["suite"]


def test_a_refused_export_loses_nothing(tmp_path):
    kept = saved(tmp_path / "folder/mine.csv", "source,target")
    with pytest.raises(TrackerError, match="Cannot write"):
        write_analogies(SUITE, kept.parent)
    with pytest.raises(TrackerError, match=r"end it with one of \.csv"):
        write_labels(LABELS, kept.with_suffix(".json"))
    with pytest.raises(TrackerError, match="cannot hold this dataset"):
        write_analogies((Category("а", (pair("а", "км/ч"), pair("б", "в"))),), kept)
    assert list(tmp_path.rglob("*")) == [kept.parent, kept]
    assert kept.read_text() == "source,target"


def test_the_spreadsheet_guard_is_reversible():
    guarded = [as_text(cell) for cell in ["=1+1", " @а", "-то", "а;+б", "кто-то", "-0.5"]]
    assert guarded == ["'=1+1", "' @а", "'-то", "а;'+б", "кто-то", "-0.5"]
    rng = random.Random(0)
    for _ in range(5000):
        cell = "".join(rng.choices("'=-;\t\n \"а1", k=rng.randrange(7)))
        assert from_text(as_text(cell)) == cell


def test_the_readers_import_no_heavy_library():
    code = (
        "import sys; import tracker.tasks.analogies.files, tracker.tasks.probing.files;"
        "import tracker.tasks.similarity.files;"
        "print({'openpyxl', 'pandas', 'numpy'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
