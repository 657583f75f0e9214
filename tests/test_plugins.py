"""Users' own analogy methods: given from Python, or installed as entry points."""

import importlib
import os
import sys
from functools import partial
from pathlib import Path
from types import ModuleType

import numpy as np
import pandas as pd
import pytest
import tiny
from gensim.models.word2vec import LineSentence

from tracker import Tracker, TrackerError
from tracker.plugins import add_plugin

MODULE = """
WEIGHT = {weight}

def offset(a, a_star):
    return WEIGHT * (a_star - a)

def mine(a, a_star, b):
    return b + offset(a, a_star)
"""


@pytest.fixture
def lab(cli):
    tiny.add_random(cli, "random", words=60, dim=3)
    return Tracker()


@pytest.fixture
def package(cli, monkeypatch):
    """Writes the module `my_methods`, installed with the entry point `mine`."""
    (info := cli.folder / "site/my_methods-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: my-methods\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[tracker.methods]\nmine = my_methods:mine\n")
    monkeypatch.syspath_prepend(info.parent)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(weight):
        (info.parent / "my_methods.py").write_text(MODULE.format(weight=weight))
        sys.modules.pop("my_methods", None)
        importlib.invalidate_caches()

    yield write
    sys.modules.pop("my_methods", None)


def run(lab, methods, **options):
    return lab.run_analogies(["random"], methods, ["random"], **options)


def answers(lab, method):
    query = "select predicted, expected_rank from analogy_predictions where method = '{}'"
    return lab.sql(query.format(method) + " order by b, a").to_numpy().tolist()


def weighted(a, a_star, b, weight):
    return b + weight * (a_star - a)


def test_a_function_answers_as_the_formula_that_it_spells(cli, lab):
    run(lab, ["3cosadd", "only-b", partial(weighted, weight=1), lambda a, a_star, b: b])
    assert answers(lab, "weighted(weight=1)") == answers(lab, "3cosadd")
    assert [cli.json("runs", "show", n)[0]["command"] is None for n in (1, 4)] == [False, True]
    assert answers(lab, "lambda") == answers(lab, "only-b") != answers(lab, "3cosadd")


def test_only_the_same_code_and_data_are_reused(lab):
    def defined(source, **cell):
        exec(source, cell := {"__name__": "__main__", "np": np, **cell})
        return run(lab, [cell["f"]]).run_id[0]

    source = "def f(a, a_star, b):\n    return np.add(b, {}) * (1 if 'x' in {{'x', 'y'}} else 0)"
    first = defined(source.format("w * a"), w=np.ones(3))
    assert defined("\n\n# moved\n" + source.format("w * a"), w=np.ones(3)) == first
    changed = [
        defined(source.format("w * a"), w=np.array([1, 1, 2.0])),
        defined(source.format("w * a_star"), w=np.ones(3)),
        defined(source.format("w * a").replace("add", "subtract"), w=np.ones(3)),
    ]
    assert len({first, *changed}) == 4
    assert lab.sql("select run_id from analogy_summary").run_id.tolist() == changed[-1:]


@pytest.mark.parametrize(
    "source",
    [
        "class F:\n    _weight = {}\n    def __call__(self, b): return b * self._weight\nf = F()",
        "class F:\n    @staticmethod\n    def _weight(): return {}\nf = F()",
        "def f(b): return b * f.weight\nf.weight = {}",
        "own.inner.weight = {}\ndef f(b): return b * own.inner.weight",
        "own.weight = {}\ndef f(b, settings=own): return b * settings.weight",
        "own.weight = {}\ndef f(b): return b * getattr(own, 'weight')",
    ],
)
def test_a_change_is_noticed_wherever_it_lies(source, monkeypatch):
    for name in ("own", "own.inner"):
        monkeypatch.setitem(sys.modules, name, module := ModuleType(name))
        module.__file__ = f"/{name}.py"
    sys.modules["own"].inner = module

    def digest(weight):
        exec(source.format(weight), cell := {"__name__": "__main__", "own": sys.modules["own"]})
        return add_plugin(cell["f"], "f", ()).digest

    assert digest(1) == digest(1) != digest(2)


def test_a_function_that_reads_a_file_as_it_runs_gets_no_result_to_go_stale(cli, lab):
    np.save(file := cli.folder / "weights.npy", np.ones(3))
    (text := cli.folder / "weights.txt").write_text("1\n1\n1\n")

    def opens(a, a_star, b):
        with open(text) as lines:  # noqa: PTH123
            return b * float(next(lines))

    readers = {
        "opens": opens,
        "numpy": lambda a, a_star, b: b * np.load(file),
        "pandas": lambda a, a_star, b: b * len(pd.read_csv(filepath_or_buffer=str(text))),
        "pathlib": lambda a, a_star, b: b * len(text.read_text()),
        "gensim": lambda a, a_star, b: b * sum(1 for _ in LineSentence(str(text))),
    }
    with pytest.raises(TrackerError):
        run(lab, readers)
    assert lab.runs().error.str.contains(r"reads .*weights\.... as it runs").sum() == len(readers)


def test_a_library_may_read_its_own_data_and_caches(cli, lab, monkeypatch):
    (data := cli.folder / "library_data").mkdir()
    (data / "russian").write_text("1")
    (site := cli.folder / "site-packages").mkdir()
    source = f"def weight(language):\n    return int(open('{data}/' + language).read())"
    (site / "some_library.py").write_text(source)
    monkeypatch.syspath_prepend(site)

    def looks_up(a, a_star, b):
        import some_library

        return b * some_library.weight("russian")

    run(lab, ["only-b", looks_up])
    assert answers(lab, "looks_up") == answers(lab, "only-b")


def test_a_function_may_write_files_read_them_back_and_import_libraries(cli, lab):
    (log := cli.folder / "log.txt").write_text("")

    def busy(a, a_star, b):
        import colorsys  # noqa: F401

        with log.open("a+") as stream:
            print("called", file=stream)
        np.save(file := log.with_name("own.npy"), b)
        os.utime(file, (0, 0))  # as when it is unpacked from an archive
        return np.load(file)

    run(lab, ["only-b", busy])
    assert answers(lab, "busy") == answers(lab, "only-b") and "called" in log.read_text()


def test_a_new_version_of_an_installed_package_is_a_new_run(cli, lab, package):
    package(1)
    first = run(lab, ["mine"]).run_id[0]
    Path("site/my_methods-1.dist-info/METADATA").write_text("Name: my-methods\nVersion: 2\n")
    assert run(lab, ["mine"]).run_id[0] != first


def imports_late(a, a_star, b):
    import tiny

    return b * len(tiny.PAIRS)


def test_a_reloaded_module_is_computed_as_it_now_is(lab, package):
    run(lab, ["3cosadd", "only-b"])
    for weight, twin in ((1, "3cosadd"), (0, "only-b")):
        package(weight)
        run(lab, [importlib.import_module("my_methods").mine])
        assert answers(lab, "mine") == answers(lab, twin)


def test_an_entry_point_serves_the_command_and_workers(cli, lab, package):
    package(1)
    command = "run", "analogies", "--model", "random", "--suite", "random", "--method", "mine"
    cli(*command, "--method", "3cosadd", "--enqueue-only")
    cli("worker", "--drain")
    assert answers(lab, "mine") == answers(lab, "3cosadd")
    assert ", reused" in cli(*command).stderr
    package(2)
    cli(*command, "--enqueue-only")
    package(3)
    assert "has changed since" in cli("worker", "--drain").stderr
    assert ", reused" not in cli(*command).stderr


def test_results_are_read_where_the_plugin_is_absent(cli, lab):
    tiny.add_random(cli, "few", words=40, dim=3, seed=1)
    lab.run_analogies(["random", "few"], {"mine": partial(weighted, weight=2)}, ["random"])
    both = "from tracker.cli import invoke; invoke(['compare']); print('@'); invoke(['failures'])"
    said, _ = cli.python("-c", both).communicate()  # a process that was never given the function
    compared, failed = said.split("@")
    assert "not installed here" in " ".join(compared.split()) and "mine" in failed
    assert lab.compare().p.notna().any()  # this process has it, and searches again


def test_a_row_cannot_name_code_to_import(cli, lab, package):
    package(1)
    Path("site/trap.py").write_text("open('sprung', 'w')\nf = None")
    run(lab, ["3cosadd"], enqueue_only=True)
    with lab.workspace.db.write() as connection:
        connection.exec_driver_sql("update runs set spec = replace(spec, '3cosadd', 'trap:f')")
    assert "no method 'trap:f'" in cli("worker", "--drain").stderr
    assert not Path("sprung").exists()


def test_workers_leave_a_run_whose_function_they_lack(cli, lab):
    with pytest.raises(TrackerError, match="no such luck"):
        run(lab, [unlucky])
    cli("runs", "retry", 1)
    cli("worker", "--drain")
    assert lab.runs().status.tolist() == ["queued"]


def unlucky(a, a_star, b):
    raise ValueError("no such luck")


@pytest.mark.parametrize(
    ("methods", "options", "cause"),
    [
        ([lambda a, a_star, b: b, lambda a, a_star, b: a], {}, "Two methods are named lambda"),
        ({"lrcos": unlucky}, {}, "lrcos is built in"),
        ([unlucky], {"enqueue_only": True}, "entry point"),
        ([5], {}, "not a function"),
        ([imports_late], {}, "imports tiny in a function"),
    ],
)
def test_what_cannot_work_is_refused_before_it_is_queued(lab, methods, options, cause):
    with pytest.raises(TrackerError, match=cause):
        run(lab, methods, **options)
    assert lab.runs().empty
