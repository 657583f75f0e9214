"""The manual covers every command, its links lead somewhere, and its examples run."""

import re
import shlex
import shutil
import tarfile
from functools import cache
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from typer.main import get_command

from tracker import Tracker
from tracker.cli import app
from tracker.resources import SEEDS
from tracker.tasks.analogies.methods import METHODS
from tracker.text.keys import key
from tracker.vectors.builtin import read_builtin
from tracker.vectors.source import Source

ROOT = Path(__file__).parent.parent
TOUR = ROOT / "docs/tour.md"  # the other pages' examples build on it
PAGES = [ROOT / "README.md", TOUR, *sorted(set(ROOT.glob("docs/*.md")) - {TOUR})]


def commands(command=None, words=()):
    command = command or get_command(app)
    if not hasattr(command, "commands"):
        yield words, command
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, (*words, name))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def parse(line):
    """Check a command line against the real options, without running it."""
    arguments = shlex.split(re.split(r" [<>|] ", line)[0], comments=True)[1:]
    words, command = next(
        each for each in commands() if tuple(arguments[: len(each[0])]) == each[0]
    )
    command.make_context("tracker", arguments[len(words) :])
    return arguments


def test_every_command_has_an_example_and_a_line_in_the_manual():
    manual = (ROOT / "docs/commands.md").read_text()
    for words, command in commands():
        assert f"`tracker {' '.join(words)}`" in manual
        example = " ".join(command.help.partition("Example: ")[2].split())
        assert example.startswith(f"tracker {' '.join(words)}")
        parse(example)
    assert [name for name in vars(Tracker) if name[0] != "_" and f"`{name}`" not in manual] == []


def test_every_method_is_in_the_help_and_the_manual(cli):
    shown = "".join(cli("run", "analogies", "--help").stdout.split())
    manual = (ROOT / "docs/analogies.md").read_text()
    assert [name for name in METHODS if name not in shown or f"`{name}`" not in manual] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^.*bin/pytest$", (ROOT / "README.md").read_text(), re.M)
    assert command in (ROOT / ".ci/run").read_text()


@cache
def navec_cut_to(needed):
    """These words and the commonest, in 30 dimensions."""
    navec = read_builtin()
    common = np.sort(navec.counts)[-1000]
    rows = zip(
        (row for block in navec.blocks for row in zip(*block, strict=True)),
        navec.counts,
        strict=True,
    )
    return {word: v[:30].copy() for (word, v), count in rows if count > common or word in needed}


@pytest.fixture
def miniature(cli, monkeypatch):
    """The examples' files, with the built-in model, suite and dictionary cut down to be quick."""
    shutil.copytree(SEEDS / "ru-analogies", suite := cli.folder / "seeds/ru-analogies")
    for table in suite.glob("A*.tsv"):
        table.write_text("".join(table.read_text().splitlines(keepends=True)[:5]))
    needed = {"париж", "франция", "рим", "варшава", "польша", "кошка", "стол"}
    needed |= {
        word for table in suite.glob("A*.tsv") for word in re.findall(r"\w+", table.read_text())
    }
    vectors = navec_cut_to(frozenset(needed))
    small = Source([(list(vectors), np.array(list(vectors.values())))])
    monkeypatch.setattr("tracker.vectors.builtin.read_builtin", lambda: small)
    monkeypatch.setattr("tracker.tasks.analogies.dataset.SEEDS", suite.parent)
    monkeypatch.setattr("tracker.tasks.analogies.report_offsets.MOST_CATEGORIES", 2)  # to plot
    monkeypatch.setattr(
        "tracker.tasks.probing.grammemes.lemmas", lambda: sorted(set(map(key, vectors)))
    )

    model = "".join(
        f"{word} {' '.join(map(str, vector[:20]))}\n" for word, vector in vectors.items()
    )
    with ZipFile("180.zip", "w") as archive:
        archive.writestr("model.txt", model)
    Path("pairs.csv").write_text(blocks(ROOT / "docs/datasets.md", "csv")[0])
    Path("questions.txt").write_text(": capitals\nпариж франция рим италия\n")
    Path("simlex.tsv").write_text("кошка\tстол\t1\nрим\tпариж\t7\nрим\tстол\t0\n")
    pd.DataFrame({"word": ["кошка", "стол"], "label": ["f", "m"]}).to_excel(
        "gender.xlsx", index=False
    )
    Path("novels.txt").write_text("Мама мыла раму и пела песню дома.\n" * 100)
    with tarfile.open("books.tar.xz", "w:xz") as archive:
        archive.add("novels.txt")


def test_the_examples_run(cli, miniature):
    for page in PAGES:
        for block in blocks(page, "sh"):
            for line in re.findall(r'^tracker (?:[^"\n]|"[^"]*")*', block, re.M):
                arguments = parse(line)
                if arguments[0] == "label":  # the number of a classification differs here
                    arguments[1] = cli.json("runs", "list", "--kind", "classify")[0]["id"]
                if "--buckets" in arguments:
                    arguments += ["--buckets", 1000]
                if arguments[0] != "ui" and "pull" not in arguments:  # these have their own tests
                    cli(*arguments)
        for block in blocks(page, "python"):
            if block.startswith("import tracker"):
                exec(block, {})
    Path("study.toml").write_text(blocks(ROOT / "docs/studies.md", "toml")[0])
    assert len(cli.json("run", "study", "study.toml", "--dry-run")) == 8


@pytest.mark.mirrored
def test_five_epochs_are_tracked_in_under_fifteen_lines(cli, miniature):
    example = blocks(ROOT / "docs/experiments.md", "python")[0]
    assert len(example.splitlines()) < 15
    tables = sorted((cli.folder / "seeds/ru-analogies").glob("A*.tsv"))
    sentences = [line.split() for table in tables for line in table.read_text().splitlines()]
    exec(example, found := {"sentences": sentences * 30})
    assert found["curve"].step.tolist() == [1, 2, 3, 4, 5]
    points = sorted((point.step, point.value) for point in found["history"])
    assert points == list(found["curve"].itertuples(index=False, name=None))
