"""The layouts of analogy suites: Google, BATS, folders, sheets and typed lists."""

from dataclasses import replace

import pandas as pd
import pytest
from dataset_files import GOOGLE, GOOGLE_SUITE, pair, saved, workbook

from tracker import Tracker
from tracker.errors import TrackerError
from tracker.resources import SEEDS
from tracker.tasks.analogies.files import read_analogies, write_analogies
from tracker.tasks.analogies.suite import Category, Pair
from tracker.text.keys import Word


def test_import_says_what_it_read_and_what_it_left_out(cli):
    path = saved(cli.folder / "questions.txt", GOOGLE)
    result = cli("data", "import", "analogies", path, "--name", "mine")
    assert result.stdout.splitlines()[2].split() == ["mine", "1", "Google", "3", "2", "3"]
    assert "Left out 1 repeated question" in result.stdout + result.stderr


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


CAPITALS = "китай,пекин\nфранция,париж\nиталия,рим\nяпония,токио\nчехия,прага\nкуба,гавана\n"
PLURALS = "кот,коты\nстол,столы\nокно,окна\nкнига,книги\nлес,леса\nрека,реки\n"


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("страна,столица", CAPITALS),
        ("Страны,Главный город", CAPITALS),
        ("country,capital", CAPITALS),
        ("ед. ч.,мн. ч.", PLURALS),
        ("слово,множественное число", PLURALS),
        ("Singular,Plural", "cat,cats\ndog,dogs\n"),
    ],
)
def test_a_header_in_the_user_s_words_gives_the_clean_table(tmp_path, header, rows):
    clean = read_analogies(saved(tmp_path / "a/t.csv", f"source,target\n{rows}"))
    assert read_analogies(saved(tmp_path / "t.csv", f"{header}\n{rows}")).content == clean.content


def test_a_first_row_that_may_be_a_header_is_refused(tmp_path):
    with pytest.raises(TrackerError, match=r"line 1: .* may be a header or data.*source, target"):
        read_analogies(saved(tmp_path / "t.csv", "country,capital\nchina,beijing\nperu,lima"))


@pytest.mark.parametrize(
    "table",
    ["сша,вашингтон\n" + CAPITALS, "страна,страны\n" + PLURALS, "летел,прилетел\n" + PLURALS],
)
def test_an_odd_first_pair_is_a_pair(tmp_path, table):
    assert len(read_analogies(saved(tmp_path / "t.csv", table)).content[0].pairs) == 7


def test_a_header_above_merged_category_cells_is_no_category(tmp_path):
    rows = "".join(f",{row}\n" for row in CAPITALS.split())
    table = f"тема,страна,столица\nмир{rows}род,кот,кошка\n,лев,львица"
    suite = read_analogies(saved(tmp_path / "t.csv", table)).content
    assert [category.name for category in suite] == ["мир", "род"]


def test_a_frame_s_column_names_are_never_a_pair(cli):
    frame = pd.DataFrame({"он": ["кот", "лев"], "она": ["кошка", "львица"]})
    assert Tracker().import_dataset("analogies", frame, "mine").pairs.tolist() == [2]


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
