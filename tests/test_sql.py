"""`tracker sql` reads, and never writes."""

import pytest
import tiny
from databases import contents, execute

from tracker.storage.workspace import Workspace


@pytest.mark.both_databases
@pytest.mark.parametrize(
    "query",
    [
        "delete from datasets",
        "select 1; delete from datasets",
        "commit; drop view failed_analogies",
        "with gone as (delete from datasets returning id) select * from gone",
        "select * into copied from datasets",
        "create table t (x integer)",
        "pragma user_version = 3",
        "attach 'other.db' as other",
        "vacuum into 'copy.db'",
    ],
)
def test_sql_cannot_write(cli, query):
    cli("db", "upgrade")
    before = contents(Workspace.locate().db)
    cli.error("sql", query)
    assert contents(Workspace.locate().db) == before
    assert cli.sql("select * from failed_analogies") == []
    assert not {"other.db", "copy.db"} & {file.name for file in cli.folder.iterdir()}


@pytest.mark.parametrize("database", ["postgres"])
@pytest.mark.parametrize("call", ["lo_from_bytea(0, 'new')", "lo_unlink(7)", "lo_put(7, 0, 'new')"])
def test_sql_cannot_change_large_objects(cli, call):
    cli("db", "upgrade")
    execute("select lo_from_bytea(7, 'old')")
    assert "tried to write" in cli.error("sql", f"select {call}")
    objects = "select encode(lo_get(oid), 'escape') as text from pg_largeobject_metadata"
    assert cli.sql(objects) == [{"text": "old"}]


@pytest.mark.both_databases
def test_a_query_is_passed_on_as_typed(cli):
    tiny.add_model(cli)
    query = "select avg(words) as mean, ':a %s' as text from models where name like 't%';"
    assert cli.sql(query) == [{"mean": 8, "text": ":a %s"}]


@pytest.mark.both_databases
def test_an_empty_query_gets_one_line(cli):
    cli("db", "upgrade")
    assert "SELECT" in cli.error("sql", "")
