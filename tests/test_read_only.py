"""Reading works where nothing may be written: in the folder, the install or the home."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import matplotlib
import pytest
import sqlalchemy as sa
import tiny
from databases import execute, fill
from test_upgrade import released  # noqa: F401

import tracker
from tracker.resources import MIGRATIONS, SEEDS
from tracker.storage import sqlite
from tracker.storage.database import Database
from tracker.storage.store import Store


def set_writable(folder, writable):
    for path in (folder, *folder.rglob("*")):
        mode = path.stat().st_mode
        path.chmod(mode | 0o200 if writable else mode & ~0o222)


READING = [
    "runs list",
    "sql select*from(runs)",
    "compare --kind analogies",
    "failures --model random --kind analogies",
    "solve random w0 w1 w2",
    "label 4 w1",
]
EXPORTING = [
    "report --output ../r.html",
    "models export few ../m.txt",
    "data export labels ../l.tsv",
]
WRITING = ["runs remove 1 --yes", "db compact --dry-run", "db compact --yes"]
# Only a new process can give up root's right to write, so one runs all the commands.
RUN_EACH = """
import io, json, sys
from contextlib import redirect_stderr, redirect_stdout
from tracker.cli import invoke

for command in sys.argv[1:]:
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = invoke(command.split())
    print(json.dumps([command, status, out.getvalue(), err.getvalue()]))
"""


def run_read_only(cli, monkeypatch, commands):
    """Each command with its status, output and errors, in a read-only copy of the folder."""
    (folder := cli.folder.with_name("archive")).mkdir()
    shutil.copytree("tracker-store", folder / "tracker-store")
    sqlite.back_up(Path("tracker.db"), folder / "tracker.db")
    monkeypatch.delenv("TRACKER_MIRROR")  # on, as by default
    monkeypatch.setenv("MPLCONFIGDIR", matplotlib.get_cachedir())  # its list of fonts is slow
    monkeypatch.setenv("XDG_CACHE_HOME", str(cli.folder / "cache"))
    set_writable(folder, False)
    out, err = cli.python("-c", RUN_EACH, *commands, cwd=folder, as_user=True).communicate()
    set_writable(folder, True)
    assert err == ""
    return [json.loads(line) for line in out.splitlines()]


def test_commands_read_and_export_and_only_a_write_is_refused(cli, monkeypatch, subtests):
    fill(cli)
    cli("models", "derive", "few", "--from", "random", "--top", 50)
    cli("run", "analogies", "--model", "few", "--suite", "random")
    commands = [*READING, *EXPORTING, *EXPORTING, *WRITING]
    for command, status, out, err in run_read_only(cli, monkeypatch, commands):
        with subtests.test(command):
            if command in WRITING:
                assert status == 1 and err.count("\n") == 1 and "read-only" in err
            else:
                assert (status, err) == (0, "")
                assert out if command in READING else Path(command.split()[-1]).stat().st_size


def test_a_folder_of_the_release_is_read_as_it_is(cli, released, monkeypatch, subtests):  # noqa: F811
    run_id = min(released["labels"])
    word = released["labels"][run_id][0]["word"]
    reading = [
        *("runs list", "models list", "sql select*from(scores)", "compare"),
        *("failures", f"label {run_id} {word}", f"neighbours small {word}"),
    ]
    monkeypatch.setenv("TMPDIR", str(temporary := cli.folder / "temporary"))
    temporary.mkdir()
    found = run_read_only(cli, monkeypatch, [*reading, f"runs remove {run_id} -y", "db upgrade"])
    assert not list(temporary.iterdir())
    cli("db", "upgrade")
    for command, status, out, err in found:
        with subtests.test(command):
            if command in reading:
                assert (status, out) == (0, cli(*command.split()).stdout), err
            else:
                assert status == 1 and err.count("\n") == 1 and "read-only" in err


def test_a_built_in_dataset_of_the_release_is_exported_as_stored(cli, released, monkeypatch):  # noqa: F811
    built_in = "name = 'animacy', origin = 'OpenCorpora dictionary'"
    execute(f"update datasets set {built_in} where kind = 'labels'")
    ((_, status, _, err),) = run_read_only(cli, monkeypatch, ["data export animacy ../a.tsv"])
    assert (status, err) == (0, "") and Path("../a.tsv").stat().st_size


def test_a_reader_of_an_older_database_sees_its_owners_later_changes(cli, released):  # noqa: F811
    reader = Database("sqlite:///tracker.db", cli.folder, Store(cli.folder), read_only=True)
    assert reader.rows(noted := sa.text("select error from runs where id = 1")) == [(None,)]
    execute("update runs set error = 'changed'")
    assert reader.rows(noted) == [("changed",)]


@pytest.mark.parametrize("files", [("", "-wal"), ("", "-wal", "-shm")])
def test_rows_that_are_still_in_the_write_ahead_log_are_read(cli, files):
    cli("db", "upgrade")
    (folder := cli.folder / "snapshot").mkdir()
    with closing(sqlite3.connect("tracker.db", isolation_level=None)) as database:
        database.execute("update datasets set name = 'renamed'")
        for end in files:
            subprocess.run(["cp", f"tracker.db{end}", folder], check=True)
    set_writable(folder, False)
    result = cli.finish("sql", "select name from datasets", cwd=folder, as_user=True)
    set_writable(folder, True)
    assert "renamed" in result.stdout, result.stderr


def test_compiled_code_works_with_a_read_only_install_and_home(cli, monkeypatch):
    install, home, temporary = (cli.folder.with_name(name) for name in ("lib", "home", "tmp"))
    ignore = shutil.ignore_patterns("*.nb?")
    shutil.copytree(Path(tracker.__file__).parent, install / "tracker", ignore=ignore)
    for resource_folder in (MIGRATIONS, SEEDS):
        shutil.copytree(resource_folder, install / "tracker" / resource_folder.name)
    home.mkdir(0o555)
    temporary.mkdir()
    set_writable(install, False)
    environment = {"HOME": home, "PYTHONPATH": install, "TMPDIR": temporary}
    environment["NUMBA_OPT"] = "1"  # everything is compiled anew, for twelve questions
    tiny.set_up(cli)
    result = cli.finish(*tiny.RUN, "--method", "3cosadd", env=environment, as_user=True)
    set_writable(install, True)
    assert result.status == 0 and "0.667" in result.stdout and len(result.stderr.splitlines()) == 1
    assert list(temporary.rglob("*.nbi"))
