"""The `cli` fixture: the real command in an empty folder, on a real database and a real MLflow.

A test or module marked `both_databases` runs on SQLite and on Postgres. One marked `mirrored` keeps
MLflow level as it goes, which takes longer than most tests' own work. A new database is a copy
of one with only the built-in suite, unless the test is marked `migrates` or the command is a
process of its own.
"""

import gc
import io
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout, suppress
from functools import cache
from typing import NamedTuple
from unittest.mock import patch
from uuid import uuid4

import postgres
import pytest
import typer.main
from filelock import FileLock
from psycopg.errors import DuplicateDatabase
from sqlalchemy import Engine, event

from tracker.cli import invoke
from tracker.compute import tune_process
from tracker.storage.database import Database
from tracker.storage.datasets import set_up
from tracker.storage.workspace import Workspace
from tracker.tasks import all_tasks
from tracker.tasks.analogies.dataset import Suites
from tracker.tracking.mirror.process import environment
from tracker.tracking.mirror.target import file_uri
from tracker.tracking.processes import stop_idle_helpers

tune_process()
# Every command repeats these two, and they take longer than most commands' own work.
typer.main.get_command = cache(typer.main.get_command)
Suites.digest = staticmethod(cache(Suites().digest))
sys.dont_write_bytecode = False
os.environ.update(environment())
for variable in [
    *(name for name in os.environ if name.startswith("TRACKER_")),
    "MLFLOW_TRACKING_URI",
    "PYTHONDONTWRITEBYTECODE",  # the tests start many processes
]:
    os.environ.pop(variable, None)

# The first two share no compiled loop, so that a fresh clone compiles each only once.
LONGEST_FILES = [
    *("docs", "encoders", "probing", "statistics", "queue", "report", "mirror_ui", "merge"),
    *("mirror_sharing", "mirror", "shared_vocabulary", "upgrade", "studies", "forks", "training"),
    *("methods", "outages", "read_only", "first_command", "removal", "metadata", "compare"),
]


class SharedStatements(dict):
    """Compiled SQL for all engines of a kind. Each command makes one, and would compile anew."""

    def get(self, key):
        return super().get((key[0].name, *key[1:]))

    def __setitem__(self, key, compiled):
        super().__setitem__((key[0].name, *key[1:]), compiled)


STATEMENTS = SharedStatements()


@event.listens_for(Engine, "engine_connect")
def compile_each_statement_once(connection):
    connection.execution_options(compiled_cache=STATEMENTS)


@event.listens_for(Engine, "connect")
def never_wait_for_the_disk(connection, _):
    """No test cuts the power. Commands in processes of their own still wait."""
    if isinstance(connection, sqlite3.Connection):
        connection.execute("PRAGMA synchronous = OFF")


class Result(NamedTuple):
    status: int
    stdout: str
    stderr: str


class Cli:
    def __init__(self, folder):
        self.folder = folder
        self.processes = []

    def attempt(self, *arguments, stdin=""):
        """Run a command in this process, which saves its imports, however it ends."""
        out, err, given = io.StringIO(), io.StringIO(), io.TextIOWrapper(io.BytesIO(stdin.encode()))
        with redirect_stdout(out), redirect_stderr(err), patch("sys.stdin", given):
            status = invoke([str(argument) for argument in arguments])
        return Result(status, out.getvalue(), err.getvalue())

    def __call__(self, *arguments, stdin=""):
        """Run a command that must succeed."""
        result = self.attempt(*arguments, stdin=stdin)
        assert result.status == 0, result.stderr
        return result

    def json(self, *arguments, stdin=""):
        return json.loads(self(*arguments, "--format", "json", stdin=stdin).stdout)

    def sql(self, query):
        return self.json("sql", query)

    def error(self, *arguments):
        """The one line of a command that must fail."""
        result = self.attempt(*arguments)
        lines = result.stderr.splitlines()
        assert result.status != 0, result
        assert len(lines) == 1 and lines[0].startswith("Error: "), result.stderr
        return lines[0]

    def spawn(self, *arguments, **options):
        """Start the command as a process of its own. It is killed when the test ends."""
        return self.python("-m", "tracker", *arguments, **options)

    def finish(self, *arguments, **options):
        """Run the command as a process of its own, however it ends."""
        process = self.spawn(*arguments, **options)
        out, err = process.communicate(timeout=240)
        return Result(process.returncode, out, err)

    def python(self, *arguments, as_user=False, **options):
        """Start Python. `as_user` takes away root's right to write to what is read-only."""
        command = [sys.executable, *map(str, arguments)]
        if as_user and os.geteuid() == 0:
            command[:0] = "setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        self.processes.append(subprocess.Popen(command, start_new_session=True, **options))
        return self.processes[-1]

    def mlflow(self):
        from mlflow import MlflowClient

        return MlflowClient(file_uri(self.folder / "mlflow.db"))


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("both_databases") and "cli" in metafunc.fixturenames:
        metafunc.parametrize("database", ["sqlite", "postgres"])


def pytest_collection_modifyitems(items):
    """Files are handed out in order, so the long ones go first and no core waits at the end."""
    places = {f"test_{name}": place for place, name in enumerate(LONGEST_FILES)}
    items.sort(key=lambda item: places.get(item.path.stem, len(places)))


def pytest_collection_finish():
    gc.freeze()  # what is imported by now need never be searched for garbage


def pytest_sessionfinish():
    stop_idle_helpers()


@pytest.fixture
def database():
    return "sqlite"


@pytest.fixture(scope="session")
def postgres_server():
    if not postgres.programs() and not os.getenv("CI"):
        pytest.skip("Postgres is not installed: there is no initdb on the PATH or by pg_config")
    server = postgres.Postgres()
    yield server
    server.close()


@pytest.fixture(scope="session")
def blank_mlflow(pytestconfig):
    """An empty mlflow.db to copy, since MLflow takes seconds to make one."""
    from importlib.metadata import version

    file = pytestconfig.cache.mkdir("mlflow") / f"{version('mlflow')}.db"
    with FileLock(file.with_suffix(".lock")):
        if not file.exists():
            draft = file.with_name(uuid4().hex)
            make = f"import mlflow; mlflow.MlflowClient('sqlite:///{draft}').search_experiments()"
            subprocess.run([sys.executable, "-c", make], check=True, cwd=file.parent)
            draft.rename(file)
    return file


def migrated(url, folder):
    set_up(workspace := Workspace.locate(folder, list_tasks=all_tasks, db=url))
    workspace.db.engine.dispose()
    return workspace.db


@pytest.fixture(scope="session")
def blank_sqlite(tmp_path_factory):
    return migrated("sqlite:///blank.db", tmp_path_factory.mktemp("blank")).file


@pytest.fixture(scope="session")
def blank_postgres(postgres_server, tmp_path_factory):
    migrated(postgres_server.url("blank"), tmp_path_factory.mktemp("blank"))
    return lambda name: postgres_server.execute(f"create database {name} template blank")


@pytest.fixture
def without_migrating(request, database, blank_sqlite, monkeypatch):
    """Have a missing database copied from an empty one, at the moment when it would be made."""
    blank, create = request.getfixturevalue(f"blank_{database}"), Database.create

    def copy_and_create(db):
        if db.file and db.file.parent.is_dir() and not db.file.exists():
            shutil.copy(blank_sqlite, db.file)
        if database == "postgres" and db.url.database.startswith("test_") and not db.exists():
            with suppress(DuplicateDatabase):
                blank(db.url.database)
        return create(db)

    monkeypatch.setattr(Database, "create", copy_and_create)


@pytest.fixture
def cli(request, database, tmp_path, monkeypatch):
    (folder := tmp_path / "work").mkdir()
    monkeypatch.chdir(folder)
    if request.node.get_closest_marker("mirrored"):
        shutil.copy(request.getfixturevalue("blank_mlflow"), folder / "mlflow.db")
    else:
        monkeypatch.setenv("TRACKER_MIRROR", "off")
    if database == "postgres":
        server = request.getfixturevalue("postgres_server")
        monkeypatch.setenv("TRACKER_DB", server.url(f"test_{uuid4().hex}"))
    if not request.node.get_closest_marker("migrates"):
        request.getfixturevalue("without_migrating")
    yield (command := Cli(folder))
    for process in command.processes:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
