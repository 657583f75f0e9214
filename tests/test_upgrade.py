"""A folder that a release filled opens whole. `released/fill.py` says what it holds."""

import json
import sqlite3
import tarfile
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pytest
import sqlalchemy as sa

from tracker.storage import schema
from tracker.storage.workspace import Workspace

RELEASED = "tracker_0007"
DECODERS = {
    sa.JSON: json.loads,
    sa.LargeBinary: bytes.fromhex,
    sa.DateTime: datetime.fromisoformat,
    sa.Boolean: bool,
}
ON_PAIRS = "run", "analogies", "--suite", "pairs"

both_databases = pytest.mark.both_databases


def decoded(column, value):
    decode = next((f for kind, f in DECODERS.items() if isinstance(column.type, kind)), None)
    return decode(value) if decode and value is not None else value


@pytest.fixture
def released(cli):
    """What the release stored, with its database and store laid into the working folder."""
    with tarfile.open(Path(__file__).parent / "released/0.1.0.tar.xz") as archive:
        archive.extractall(filter="data")
    stored = json.loads(Path("rows.json").read_text())
    (db := Workspace.locate().db).create_empty()
    with db.engine.begin() as connection:
        schema.upgrade(connection, RELEASED)
        (tables := sa.MetaData()).reflect(connection)
        for table in tables.sorted_tables:
            if table.name != "alembic_version" and (rows := stored["table"][table.name]):
                rows = [{c.name: decoded(c, row[c.name]) for c in table.c} for row in rows]
                connection.execute(table.insert(), rows)
                if "id" in table.c and not db.file:
                    sequence = f"pg_get_serial_sequence('{table.name}', 'id')"
                    connection.exec_driver_sql(
                        f"select setval({sequence}, max(id)) from {table.name}"
                    )
    return stored


def comparable(rows, columns):
    """In one order, with all numbers and truth values as floats."""
    values = ([row[name] for name in columns] for row in rows)
    return sorted(([float(x) if isinstance(x, int) else x for x in row] for row in values), key=str)


@both_databases
def test_every_view_keeps_its_rows(cli, released):
    assert "tracker db upgrade" in cli.error("runs", "list")
    cli("db", "upgrade")
    for view, before in released["view"].items():
        assert before, view
        columns = [name for name in before[0] if name != "created_at"]
        after = cli.sql(f"select * from {view}")
        after = [row for row in after if row.get("name") != "ru-analogies"]
        assert list(after[0])[: len(before[0])] == list(before[0]), view
        assert comparable(after, columns) == comparable(before, columns), view


@both_databases
def test_sqlite_is_copied_first(cli, released, database):
    said = cli("db", "upgrade").stderr
    assert ("backup" in said) == (database == "sqlite")
    for backup in Path().glob("*.bak"):
        with closing(sqlite3.connect(backup)) as copy:
            assert copy.execute("select * from alembic_version").fetchall() == [(RELEASED,)]


@both_databases
def test_finished_runs_are_reused(cli, released):
    pairwise = "3cosadd", "3cosmul", "only-b", "ignore-a", "pair-direction"
    methods = [part for method in pairwise for part in ("--method", method)]
    assert cli(*ON_PAIRS, "--model", "small", *methods).stderr.count(", reused") == len(pairwise)
    assert ", reused" in cli("run", "similarity", "--model", "small").stderr
    assert ", reused" in cli("models", "derive", "cut", "--from", "small", "--top", 50).stderr
    training = "--corpus", "corpus.txt", "--dim", 4, "--window", "2+1"
    assert ", reused" in cli("run", "train", "trained", *training).stderr
    assert len(cli.json("runs", "list")) == len(released["table"]["runs"])


@both_databases
def test_queued_runs_finish_and_meet_the_old_ones(cli, released, database):
    cli("worker", "--drain")
    assert {run["status"] for run in cli.json("runs", "list")} == {"finished"}
    compared = cli.json("compare", "small", "cut", "--method", "3cosadd")
    assert {row["value"] for row in compared if row["versus_model"]} == {0}
    cli("compare")
    cli("failures")
    if database == "sqlite":  # drawing takes seconds, and is the same on either
        cli("report")


def test_saved_classifiers_label_as_they_did(cli, released):
    cli("db", "upgrade")
    assert len(released["labels"]) == 12
    for run_id, before in released["labels"].items():
        after = cli.json("label", run_id, *(row["word"] for row in before))
        assert [row["label"] for row in after] == [row["label"] for row in before]
        scores = [row["score"] for row in before]
        assert [row["score"] for row in after] == pytest.approx(scores, abs=1e-5)


@both_databases
def test_old_runs_get_the_strict_scores_of_new_ones(cli, released):
    cli("models", "derive", "twin", "--from", "small")
    cli(*ON_PAIRS, "--model", "twin", "--method", "3cosadd")
    cli("run", "similarity", "--model", "twin")
    for view in ("analogy_summary where method = '3cosadd' and", "similarity_scores where"):
        old, new = cli.sql(f"select strict_accuracy, coverage from {view} model <> 'cut'")
        assert old == pytest.approx(new) and 0 < old["strict_accuracy"] < old["coverage"] < 1
    for run in cli.sql("select * from classification_scores"):
        words = cli.sql(f"select * from word_predictions where run_id = {run['run_id']}")
        right = sum(word["label"] == word["predicted"] for word in words)
        assert run["strict_accuracy"] == pytest.approx(right / (len(words) + 1))


def test_a_label_set_keeps_its_revision_when_it_is_imported_again(cli, released):
    cli("db", "upgrade")
    cli("data", "export", "sides", "sides.csv")
    assert cli.json("data", "import", "labels", "sides.csv", "--name", "sides")[0]["revision"] == 1
