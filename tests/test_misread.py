"""Files as people bring them. Each in misread/ is `clean.vec` or `pairs.csv` in another form."""

import gzip
import io
import json
import random
from pathlib import Path

import model_files as files
import numpy as np
import pandas as pd
import pytest
from model_files import VECTORS
from test_datasets import KINDS, pair, saved, text, workbook

from tracker.errors import TrackerError
from tracker.resources import SEEDS
from tracker.tasks.analogies.files import read_analogies
from tracker.tasks.similarity.files import read_similarity
from tracker.text import folders, sheets

MISREAD = Path(__file__).parent / "misread"
WORDS = ["и", '"', "а,б", "глава 2", "nan", "1e5", "3.5", "ёж", "Москва", "стол"]
LINES = "\n".join(WORDS) + "\n"
FRAME = pd.DataFrame(VECTORS, index=WORDS)
NAMED = FRAME.add_prefix("dim_").rename_axis("слово")


def exported_model(cli, path, name="m"):
    cli("models", "add", path, "--name", name)
    cli("models", "export", name, f"{name}.bin")
    return Path(f"{name}.bin").read_bytes()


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
def test_a_model_is_its_clean_twin(cli, name):
    assert exported_model(cli, MISREAD / name) == exported_model(cli, MISREAD / "clean.vec", "twin")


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


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def npz(*unnamed, **arrays):
    np.savez_compressed(file := io.BytesIO(), *unnamed, **arrays)
    return file.getvalue()


BARE = FRAME.to_csv(sep="\t", header=False, index=False)
MATRIX = npy(VECTORS)
# The first file is the one that is named.
MODELS = {
    "no header": {"m": FRAME.to_csv(header=False)},
    "tabs": {"m": FRAME.to_csv(sep="\t")},
    "spaces": {"m": FRAME.to_csv(sep=" ")},
    "Excel": {"m": NAMED.to_csv(sep=";", decimal=",", lineterminator="\r\n").encode("utf-8-sig")},
    "R": {"m": NAMED.to_csv(sep=" ", index_label=False)},
    "row numbers and counts": {"m": FRAME.reset_index(names="word").assign(count=7).to_csv()},
    "words last": {"m": NAMED.assign(word=WORDS).to_csv(index=False)},
    "title and CR": {"m": "sep=,\r# Векторы\r" + NAMED.to_csv(lineterminator="\r")},
    "title as wide as the table": {"m": "Векторы,,,,,,\n2027,,,,,,\n" + FRAME.to_csv()},
    "columns reversed": {"m": NAMED.iloc[:, ::-1].to_csv()},
    "gzip": {"m": gzip.compress(FRAME.to_csv().encode())},
    "numbers under a header": {"m.csv": pd.DataFrame(VECTORS).to_csv(), "m.txt": LINES},
    "savetxt": {"m.txt": BARE.replace("\t", " "), "words.txt": LINES.replace("\n", "\r\n")},
    "Projector": {"t.tsv": BARE, "metadata.tsv": "word\tcount\n" + LINES.replace("\n", "\t7\n")},
    "counts": {"m.npy": MATRIX, "vocab.txt": LINES.replace("\n", " 7\n")},
    "namesake": {"m.npy": MATRIX, "m.vocab": LINES, "vocab.txt": LINES[::-1].strip()},
    "text beside": {"m.npy": MATRIX, "m.txt": files.glove(), "vocab.txt": LINES},
    "JSON list": {"m.npy": npy(np.asfortranarray(VECTORS, float)), "m.json": json.dumps(WORDS)},
    "JSON rows": {
        "m.npy": MATRIX,
        "vocab.json": json.dumps({w: WORDS.index(w) for w in sorted(WORDS)}),
    },
    "JSON words": {"m.npy": MATRIX, "itos.json": json.dumps(dict(enumerate(WORDS)))},
    "unnamed arrays": {"m": npz(WORDS, VECTORS, np.arange(10))},
    "objects": {"m": npz(w=np.array(WORDS, object), v=VECTORS)},
    "bytes": {"m": npz(w=[word.encode() for word in WORDS], v=VECTORS)},
    "npz and list": {"m.npz": npz(VECTORS), "vocab.txt": LINES},
}


def written(folder, contents):
    paths = [saved(folder / "given" / name, content) for name, content in contents.items()]
    return paths[0]


@pytest.mark.parametrize("form", MODELS)
def test_a_matrix_or_a_table_gives_its_words_and_vectors(cli, form):
    clean = files.word2vec_binary([word.replace(" ", "::") for word in WORDS])
    assert exported_model(cli, written(cli.folder, MODELS[form])) == clean


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("кот 0 1\nпёс 0.5 1\n", ["кот", "пёс"]),
        ("7 0.1 1.5 2\n3 0.5 1.5 2\n", ["7", "3"]),
        ("0 0.1 1.5 2\n1 0.5 1.5 2\n", ["0", "1"]),
        (",0,1\n7,0.1,1.5\n3,0.5,1.5\n", ["7", "3"]),
        ("2 2\nглава 2 0.5 1.5\nту 154 м 0.5 -1.5\n", ["глава::2", "ту::154::м"]),
    ],
)
def test_numbers_that_are_words_or_vectors_stay_so(cli, content, words):
    cli("models", "add", saved(cli.folder / "m", content), "--name", "m")
    cli("models", "export", "m", "out.txt")
    assert [line.split()[0] for line in Path("out.txt").read_text().splitlines()[1:]] == words


MODEL_FAULTS = {
    "holds 10 vectors but no words. Put": {"m.tsv": BARE},
    "10 vectors but no words. Put a word for each beside it, one a line, in v.vocab": {
        "v.npy": MATRIX
    },
    "but no words, and m.vocab lists 9": {"m.npy": MATRIX, "m.vocab": LINES[2:]},
    "in a_words.txt or in b_words.txt": {
        "m.npy": MATRIX,
        "a_words.txt": LINES,
        "b_words.txt": LINES.upper(),
    },
    "--encoding": {"m.npy": MATRIX, "m.vocab": LINES.encode("koi8-r")},
    "no matrix of numbers": {"m.npy": npy(VECTORS[0])},
    "holds 2 models": {"m": npz(WORDS, VECTORS, VECTORS)},
    "line 12 ('шар') has 3 cells, not 7": {"m": FRAME.to_csv() + "шар,1,2\n"},
    "line 12 ('шар') has '' in place of a number": {"m": FRAME.to_csv() + "шар,1,2,,4,5,6\n"},
    "line 2 ('шар') has '' in": {"m": ",0,1\nшар,,\nкот,0.5,1\nпёс,1,0.5\n"},
    "line 1 ('шар') has 0 values": {"m": "шар\nкот 0.5 1.5\nпёс 0.5 1\n"},
    "line 3 ('шар') has 3 values, not 2": {"m": "2 2\nкот 0.5 1.5\nшар 0.5 12 0.5\n"},
}


@pytest.mark.parametrize("cause", MODEL_FAULTS)
def test_a_faulty_matrix_or_table_is_refused_with_the_cause(cli, cause):
    path = written(cli.folder, MODEL_FAULTS[cause])
    assert cause in cli.error("models", "add", path, "--name", "m")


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
            assert "Windows-1251 from KOI8-R: give --encoding" in str(error)
            refused += 1
    assert refused < 30
