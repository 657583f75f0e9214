"""Creating a database: only when asked to, however many at once, and whenever killed."""

import pytest
from databases import TWO_WORDS
from waiting import until


@pytest.mark.parametrize(
    "command",
    [
        "runs list",
        "runs show 1",
        "runs cancel 1",
        "models list",
        "data list",
        "data export ru-analogies a.csv",
        "sql select",
        "compare",
        "failures",
        "report",
        "sync",
        "label 1 кот",
    ],
)
def test_a_reading_command_creates_nothing(cli, command, monkeypatch):
    monkeypatch.delenv("TRACKER_MIRROR")
    assert "no database" in cli.error(*command.split())
    assert not list(cli.folder.iterdir())


@pytest.mark.both_databases
def test_four_first_commands_at_once_all_succeed(cli):
    (cli.folder / "model.bin").write_bytes(TWO_WORDS)
    commands = [cli.spawn("models", "add", "model.bin", "--name", f"m{i // 2}") for i in range(4)]
    assert [command.wait(120) for command in commands] == [0] * 4, [
        c.stderr.read() for c in commands
    ]
    assert len(cli.json("models", "list")) == 2
    assert len(cli.sql("select * from suites")) == 1


@pytest.mark.parametrize(
    "moment", ["tracker-store/locks", "tracker.db-wal", "tracker-store/scratch/*"]
)
def test_a_first_command_can_be_killed(cli, moment):
    (cli.folder / "model.bin").write_bytes(TWO_WORDS)
    first = cli.spawn("models", "add", "model.bin", "--name", "m")
    until(lambda: any(cli.folder.glob(moment)) or first.poll() is not None, pause=0.001)
    first.kill()
    first.wait()
    cli("models", "add", "model.bin", "--name", "m")
    assert [model["words"] for model in cli.json("models", "list")] == [2]
    assert not list(cli.folder.glob("tracker-store/scratch/*"))
