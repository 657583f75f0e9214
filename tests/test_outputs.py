"""Reports, figures and exports replace only what tracker wrote and nobody has edited."""

import shutil
from pathlib import Path

import pytest
import tiny

OUTPUTS = {
    "report.html": ("report", "--output"),
    "model.txt": ("models", "export", "tiny"),
    "suite.tsv": ("data", "export", "capitals"),
}
OWN_FILES = {
    "report.html": "<h1>My thesis</h1>",
    "model.txt": "2 3\nare the first two primes\n",
    "suite.tsv": "category\tsource\ttarget\nmine\tкот\tкошка\n",
}
every_output = pytest.mark.parametrize("name", OUTPUTS)


@pytest.fixture(autouse=True)
def results(cli):
    tiny.set_up(cli)
    cli(*tiny.RUN, "--method", "3cosadd")


@every_output
def test_a_persons_own_file_is_not_replaced(cli, name):
    Path(name).write_text(OWN_FILES[name])
    assert "Will not replace" in cli.error(*OUTPUTS[name], name)
    assert Path(name).read_text() == OWN_FILES[name]


@every_output
def test_an_edited_output_is_not_replaced(cli, name):
    cli(*OUTPUTS[name], name)
    Path(name).write_bytes(edited := Path(name).read_bytes() + b"my remark\n")
    assert "edited" in cli.error(*OUTPUTS[name], name)
    assert Path(name).read_bytes() == edited


@every_output
def test_an_untouched_output_is_brought_up_to_date_and_keeps_its_mode(cli, name):
    cli(*OUTPUTS[name], name)
    before = Path(name).read_bytes()
    Path(name).chmod(0o600)
    cli("models", "remove", "tiny", "--yes")
    tiny.add_model(cli, vectors=tiny.VECTORS | {"осло": [1, 1, 1, 0, 0]})
    tiny.add_suite(cli, pairs=tiny.PAIRS[:3])
    cli(*tiny.RUN, "--method", "3cosadd")
    cli(*OUTPUTS[name], name)
    assert Path(name).read_bytes() != before
    assert Path(name).stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("name", ["model.txt", "suite.tsv"])
def test_an_export_that_is_not_on_record_can_be_repeated(cli, name):
    cli(*OUTPUTS[name], name)
    before = Path(name).read_bytes()
    shutil.rmtree("tracker-store/outputs")
    cli(*OUTPUTS[name], name)
    assert Path(name).read_bytes() == before


def test_an_edited_figure_stays_and_the_others_are_written(cli):
    cli("report", "--figures", "figures")
    edited, *others = sorted(Path("figures").iterdir(), key=lambda file: file.suffix != ".svg")
    edited.write_text("<svg/>")
    for file in others:
        file.unlink()
    assert edited.name in cli.error("report", "--figures", "figures")
    assert edited.read_text() == "<svg/>"
    assert others and all(file.exists() for file in others)


def test_a_report_by_version_0_1_is_set_aside(cli):
    old = "<!DOCTYPE html>\n<title>Word embedding report</title>\nperhaps edited"
    Path("report.html").write_text(old)
    assert "report.old.html" in cli("report").stderr
    assert Path("report.old.html").read_text() == old
    assert "3cosadd" in Path("report.html").read_text()
