"""An exported dataset reads back the same, holds no formula, and overwrites nothing else."""

import csv
import random

import openpyxl
import pytest
import tiny
from dataset_files import GOOGLE_SUITE, SCORES, labelled, pair, saved

from tracker.errors import TrackerError
from tracker.resources import SEEDS
from tracker.tasks.analogies.files import read_analogies, write_analogies
from tracker.tasks.analogies.suite import Category
from tracker.tasks.probing.files import read_labels, write_labels
from tracker.tasks.similarity.files import read_similarity, write_similarity
from tracker.tasks.similarity.pairs import SimilarityPair
from tracker.text import keys
from tracker.text.keys import Word
from tracker.text.spreadsheet import as_text, from_text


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


def test_labels_stored_with_apostrophes_apart_are_exported(cli, monkeypatch):
    saved(cli.folder / "l.csv", "word,label\nоб’єкт,a\nобід,b\n")
    with monkeypatch.context() as released:
        released.setattr(keys, "KEY_FOLDS", [("ё", "е")])
        cli("data", "import", "labels", "l.csv", "--name", "mine")
    cli("data", "export", "mine", "out.tsv")
    assert (cli.folder / "out.tsv").read_text("utf-8") == "word\tlabel\nоб’єкт\ta\nобід\tb\n"
