"""Reading works where nothing may be written: in the folder, the install or the home."""

import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from databases import fill

import tracker
from tracker.resources import MIGRATIONS, SEEDS
from tracker.storage import sqlite


def set_writable(folder, writable):
    for path in (folder, *folder.rglob("*")):
        mode = path.stat().st_mode
        path.chmod(mode | 0o200 if writable else mode & ~0o222)


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    """Where the first test leaves a filled folder for the others to copy."""
    return tmp_path_factory.mktemp("filled") / "work"


@pytest.fixture
def archive(cli, filled, monkeypatch):
    """Runs a command in a filled, read-only folder, with the mirror on as by default."""
    if not filled.exists():
        fill(cli)
        cli("models", "derive", "few", "--from", "random", "--top", 50)
        cli("run", "analogies", "--model", "few", "--suite", "random")
        filled.mkdir()
        shutil.copytree("tracker-store", filled / "tracker-store")
        sqlite.back_up(Path("tracker.db"), filled / "tracker.db")
    monkeypatch.chdir(folder := shutil.copytree(filled, cli.folder.with_name("archive")))
    monkeypatch.delenv("TRACKER_MIRROR")
    monkeypatch.setenv("XDG_CACHE_HOME", str(cli.folder / "cache"))
    set_writable(folder, False)
    yield lambda *arguments: cli.finish(*arguments, as_user=True)
    set_writable(folder, True)


@pytest.mark.parametrize(
    "command",
    [
        "runs list",
        "sql select*from(runs)",
        "compare --kind analogies",
        "failures --model random --kind analogies",
        "solve random w0 w1 w2",
        "label 4 w1",
    ],
)
def test_a_reading_command_works(archive, command):
    result = archive(*command.split())
    assert (result.status, result.stderr) == (0, "") and result.stdout


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("report --output", "r.html"),
        ("models export few", "m.txt"),
        ("data export labels", "l.tsv"),
    ],
)
def test_a_file_can_be_written_elsewhere_and_again(cli, archive, command, name):
    for _ in range(2):
        result = archive(*command.split(), cli.folder / name)
        assert (result.status, result.stderr) == (0, "")
    assert (cli.folder / name).stat().st_size


def test_a_writing_command_gets_one_line(archive):
    result = archive("runs", "remove", 1, "--yes")
    assert result.status == 1 and result.stderr.count("\n") == 1 and "read-only" in result.stderr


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
    Path("model.txt").write_text("кот 1 0\nпёс 0 1\n")
    result = cli.finish("models", "add", "model.txt", "--name", "m", env=environment, as_user=True)
    set_writable(install, True)
    assert (result.status, result.stderr) == (0, "")
    assert list(temporary.rglob("*.nbi"))
