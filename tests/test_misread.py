"""Files as people bring them. Each in misread/ is `clean.vec` or `pairs.csv` in another form."""

import gzip
import io
import random
import struct
import zipfile
from pathlib import Path
from zlib import crc32

import model_files as files
import model_imports
import pytest
from dataset_files import KINDS, pair, saved, text, workbook

from tracker.errors import TrackerError
from tracker.resources import SEEDS
from tracker.tasks.analogies.files import read_analogies
from tracker.tasks.similarity.files import read_similarity
from tracker.text import folders, sheets

add = model_imports.add

MISREAD = Path(__file__).parent / "misread"


def exported_pairs(cli, path):
    cli("data", "import", "analogies", path, "--name", "mine")
    cli("data", "export", "mine", "out.tsv")
    return [line.split("\t")[1:3] for line in Path("out.tsv").read_text("utf-8").splitlines()[1:]]


@pytest.mark.parametrize(
    "name",
    [
        "projector",
        "projector/vectors.tsv",
        "frame.tsv",
        "frame.csv",
        "matrix",
        "matrix/model.npy",
        "arrays.npz",
    ],
)
def test_a_model_is_its_clean_twin(add, name):
    assert add(MISREAD / name)[1].summary == add(MISREAD / "clean.vec")[1].summary


@pytest.mark.parametrize("name", ["pairs.csv", "pairs-koi8.csv", "pairs-dos.csv", "pairs.zip"])
def test_pairs_are_their_clean_twin(cli, name):
    lines = (MISREAD / "pairs.csv").read_text("utf-8").splitlines()
    assert exported_pairs(cli, MISREAD / name) == [line.split(",") for line in lines[1:]]


@pytest.mark.parametrize(
    ("name", "row", "words"),
    [
        ("pairs-western.csv", 0, ["koch", "köchin"]),
        ("I01 [one row with spaces].txt", 2, ["окно", "окна"]),
    ],
)
def test_words_stay_intact(cli, name, row, words):
    assert exported_pairs(cli, MISREAD / name)[row] == words


PACKINGS = {
    "gzip": lambda rows: gzip.compress(text(rows).encode()),
    "zip": lambda rows: files.zipped({"set/README.txt": "About", "set/t.csv": text(rows)}),
    "xlsx in a tgz": lambda rows: gzip.compress(files.tarred({"t.xlsx": workbook(data=rows)})),
}


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_dataset_may_be_packed(tmp_path, kind, packing):
    read, rows, _, content = KINDS[kind]
    assert read(saved(tmp_path / "packed", PACKINGS[packing](rows))).content == content


def test_an_archive_of_a_folder_is_that_folder(tmp_path):
    folder = SEEDS / "ru-analogies"
    archive = files.zipped({f"suite/{path.name}": path.read_bytes() for path in folder.iterdir()})
    assert (
        read_analogies(saved(tmp_path / "a.zip", archive)).content == read_analogies(folder).content
    )


@pytest.mark.parametrize("encoding", ["cp866", "utf-8"])
def test_an_unmarked_name_in_a_zip_names_its_category(tmp_path, encoding):
    name = "столицы".encode(encoding)
    archive = files.zipped({"Q" * len(name) + ".txt": "а\tб\nв\tг"}).replace(b"Q" * len(name), name)
    assert read_analogies(saved(tmp_path / "a.zip", archive)).content[0].name == "столицы"


def test_a_unicode_name_in_a_zip_s_extra_field_names_its_category(tmp_path):
    """As WinRAR writes it. Python reads the field from 3.12 on."""
    name, unicode = "столицы.txt".encode("cp866"), "столицы.txt".encode()
    member = zipfile.ZipInfo("Q" * len(name))
    member.extra = struct.pack("<HHBL", 0x7075, 5 + len(unicode), 1, crc32(name)) + unicode
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(member, "а\tб\nв\tг")
    path = saved(tmp_path / "a.zip", file.getvalue().replace(b"Q" * len(name), name))
    assert read_analogies(path).content[0].name == "столицы"


def test_a_workbook_may_start_with_any_of_its_parts(tmp_path):
    _, rows, _, content = KINDS["similarity"]
    book = zipfile.ZipFile(io.BytesIO(workbook(data=rows)))
    parts = {"customXml/item1.xml": "<a/>"} | {name: book.read(name) for name in book.namelist()}
    assert read_similarity(saved(tmp_path / "t.xlsx", files.zipped(parts))).content == content


def test_a_packed_copy_in_a_folder_gives_way_to_the_plain_file(tmp_path):
    saved(tmp_path / "t.csv", "а,б,1")
    saved(tmp_path / "t.csv.gz", gzip.compress("в,г,2".encode()))
    reading = read_similarity(tmp_path)
    assert reading.content[0].score == 1
    assert reading.notes[0] == "Left out 1 file: 't.csv.gz'."


def test_one_table_is_not_guessed_among_several(tmp_path):
    archive = saved(tmp_path / "a.zip", files.zipped({"a.csv": "а,б,1", "b.csv": "а,б,2"}))
    with pytest.raises(TrackerError, match=r"holds 2 tables, such as 'a\.csv', 'b\.csv'"):
        read_similarity(archive)


def test_the_size_limit_counts_an_archive_unpacked(tmp_path, monkeypatch):
    for module in (sheets, folders):
        monkeypatch.setattr(module, "MAX_BYTES", 2**20)
    with pytest.raises(TrackerError, match="the limit of 1 MB"):
        read_similarity(saved(tmp_path / "a.gz", gzip.compress(b"a" * 2**21)))


@pytest.mark.parametrize(
    ("name", "row"), [("I01 [a - b].txt", "окно окна"), ("pairs.tsv", "окно   окна")]
)
def test_spaces_may_stand_for_one_tab(tmp_path, name, row):
    path = saved(tmp_path / name, f"{row}\r\nдом\tдома\r\nновый  год\tгоды\r\n")
    pairs = pair("окно", "окна"), pair("дом", "дома"), pair("новый год", "годы")
    assert read_analogies(path).content[0].pairs == pairs


def test_spaces_inside_a_quoted_cell_of_several_lines_are_no_tab(tmp_path):
    table = 'source\ttarget\ttitle\nкот\tкошка\t"он\nи  она\nвместе"\nлев\tльвица\t\n'
    assert read_analogies(saved(tmp_path / "t.tsv", table)).content[0].title == "он и она вместе"


def test_a_bare_quotation_mark_between_tabs_is_text(tmp_path):
    table = '"\tзнак\t1\n"а" б\t5"\t2\n"в ""г"""\t"\t3\n"д\tе"\t4\n'
    pairs = read_similarity(saved(tmp_path / "t.tsv", table)).content
    words = [(first.text, second.text) for first, second, _ in pairs]
    assert words == [('"', "знак"), ('"а" б', '5"'), ('в "г"', '"'), ('"д', 'е"')]


@pytest.mark.parametrize("encoding", ["koi8-r", "cp1251"])
def test_a_short_list_in_a_code_page_is_read_or_refused_but_never_garbled(tmp_path, encoding):
    suite, chance, refused = read_analogies(SEEDS / "ru-analogies").content, random.Random(1), 0
    pairs = [(p.source.text, p.targets[0].text) for category in suite for p in category.pairs]
    for _ in range(150):
        rows = chance.sample(pairs, chance.randint(3, 12))
        path = saved(tmp_path / "p.csv", text([("source", "target"), *rows]).encode(encoding))
        try:
            assert read_analogies(path).content[0].pairs[0] == pair(*rows[0])
        except TrackerError as error:
            assert "name its encoding with --encoding" in str(error)
            refused += 1
    assert refused < 3


@pytest.mark.parametrize("encoding", ["koi8-r", "cp1251"])
@pytest.mark.parametrize("table", ["ЧЕСТНЫЙ,ЧЕСТНО\nТИХИЙ,ТИХО\n", "ОТИПЛ,ОСИПЛ\nИСТОН,ИНТОР\n"])
def test_a_list_in_capitals_needs_its_code_page_named(tmp_path, table, encoding):
    path = saved(tmp_path / "p.csv", table.encode(encoding))
    with pytest.raises(TrackerError, match="name its encoding with --encoding"):
        read_analogies(path)
    first = table.lower().split()[0].split(",")
    assert read_analogies(path, encoding).content[0].pairs[0] == pair(*first)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1251", "koi8-r", "cp866", "mac-cyrillic"])
@pytest.mark.parametrize(("before", "after"), [(20_000, 0), (0, 200)])
def test_a_little_russian_among_much_english_is_read(tmp_path, encoding, before, after):
    english = "mother,father,1\n"
    table = english * before + "няня,собака,2\nземля,здание,3\n" + english * after
    pairs = read_similarity(saved(tmp_path / "t.csv", table.encode(encoding))).content
    assert {first.text for first, _, _ in pairs} == {"mother", "няня", "земля"}


def test_english_with_a_word_processor_s_apostrophe_is_read(tmp_path):
    path = saved(tmp_path / "t.csv", "do,don’t,1\ncat,dog,2\n".encode("cp1251"))
    assert read_similarity(path).content[0].second.text == "don’t"
