"""Filling a database, and looking at all that it and its store hold."""

from pathlib import Path

import sqlalchemy as sa
import tiny

from tracker.storage.workspace import Workspace

TWO_WORDS = b"2 1\ncat \0\0\x80?dog \0\0\x80?"  # binary, which needs no compiled loop
SOLVE = ("solve", "tiny", "париж", "франция", "рим")
REVISION = "select version_num from alembic_version"
_REFLECTED = {}  # reading a schema takes longer than reading its rows


def contents(db):
    """Every row of every table, whatever the revision."""
    with db.engine.connect() as connection:
        names = tuple(sa.inspect(connection).get_table_names())
        revision = "alembic_version" in names and connection.scalar(sa.text(REVISION))
        if (schema := (connection.dialect.name, names, revision)) not in _REFLECTED:
            _REFLECTED[schema] = sa.MetaData()
            _REFLECTED[schema].reflect(connection)
        return {
            table.name: [
                row._asdict()
                for row in connection.execute(table.select().order_by(*table.primary_key))
            ]
            for table in _REFLECTED[schema].sorted_tables
            if table.name != "alembic_version"
        }


def execute(statement):
    with Workspace.locate().db.engine.begin() as connection:
        connection.exec_driver_sql(statement)


def stored_files(store="tracker-store"):
    return sorted([*Path(store).glob("models/*"), *Path(store).glob("classifiers/*")])


def classify(cli):
    """Fit a classifier on the model `random`."""
    rows = "".join(f"w{i},{'ab'[i % 2]}\n" for i in range(60))
    (cli.folder / "labels.csv").write_text("word,label\n" + rows)
    cli("data", "import", "labels", "labels.csv", "--name", "labels")
    cli("run", "classify", "--model", "random", "--task", "labels", "--classifier", "svm")


def fill(cli):
    tiny.add_random(cli, "random")
    cli("run", "analogies", "--model", "random", "--suite", "random")
    (cli.folder / "ratings.csv").write_text("word1,word2,score\nw1,w2,1\nw3,w4,2\nw5,w6,4\n")
    cli("data", "import", "similarity", "ratings.csv", "--name", "ratings")
    cli("run", "similarity", "--model", "random")
    classify(cli)
