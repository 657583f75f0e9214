"""docs/sql.md: every recipe runs, and every table and view is described."""

import re
from pathlib import Path

import pytest
from results import filled  # noqa: F401
from sqlalchemy import inspect

from tracker.storage.workspace import Workspace

pytestmark = pytest.mark.both_databases
PAGE = (Path(__file__).parents[1] / "docs" / "sql.md").read_text()
RECIPES = re.findall(r"^### ([^\n]+)\n.*?```sql\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE)
# The recipes name the built-in model and data, which take too long to run here.
STAND_INS = {
    "navec-news": "sharp",
    "my-model": "blunt",
    "ru-analogies": "nature",
    "A3": "towns",
    "animacy": "sides",
    "москва": "ёлка",
}


def test_every_recipe_gives_rows(cli):
    assert len(RECIPES) == PAGE.count("```sql") > 0
    for title, query in RECIPES:
        for name, stand_in in STAND_INS.items():
            query = query.replace(f"'{name}'", f"'{stand_in}'")
        assert cli.sql(query), title


def test_every_table_and_every_column_of_a_view_is_listed(cli):
    schema = inspect(Workspace.locate().db.engine)
    for table in schema.get_table_names():
        assert f"`{table}`" in PAGE
    listed = {
        name: re.findall(r"\w+", columns)
        for names, columns in re.findall(r"^\| (`.+?`) \|.*\| `(.+)` \|$", PAGE, re.MULTILINE)
        for name in re.findall(r"\w+", names)
    }
    assert listed == {
        view: [column["name"] for column in schema.get_columns(view)]
        for view in schema.get_view_names()
    }
