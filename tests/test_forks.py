"""The Python API works wherever Python code runs."""

from pathlib import Path

import pytest
import tiny

SCRIPT = """
import json, multiprocessing, tracker

def score(method):
    return lab.run_analogies(["tiny"], methods=[method], suites=["capitals"]).run_id.max().item()

def report(method):
    print(json.dumps([score(method)]))

lab = tracker.Tracker()
if __name__ == "__main__":
    score("3cosadd")
    {}
    score("pair-direction")
"""
PLACES = {
    "forked process": "(child := multiprocessing.get_context('fork').Process("
    "target=report, args=['3cosavg'])).start(); child.join()",
    "forked pool": "with multiprocessing.get_context('fork').Pool(2) as pool: "
    "print(pool.map(score, ['3cosavg']))",
    "spawned pool": "with multiprocessing.get_context('spawn').Pool(1) as pool: "
    "print(pool.map(score, ['3cosavg']))",
}


@pytest.mark.parametrize(
    ("place", "database"),
    [*((place, "sqlite") for place in PLACES), ("forked process", "postgres")],
)
def test_a_child_process_gives_its_result_and_the_parent_goes_on(cli, place):
    tiny.set_up(cli)
    Path("script.py").write_text(SCRIPT.format(PLACES[place]))
    script = cli.python("script.py")
    assert script.communicate(timeout=100) == ("[2]\n", "")
    assert cli.sql("select status, attempt from runs") == [{"status": "finished", "attempt": 1}] * 3


def test_a_notebook_gives_its_result(cli, monkeypatch):
    from nbclient import execute
    from nbformat.v4 import new_code_cell, new_notebook

    tiny.set_up(cli)
    monkeypatch.setenv("IPYTHONDIR", str(cli.folder / "ipython"))
    cells = [
        "import tracker; lab = tracker.Tracker()",
        "len(lab.run_analogies(['tiny'], methods=['3cosadd'], suites=['capitals']))",
    ]
    notebook = execute(new_notebook(cells=[*map(new_code_cell, cells)]), timeout=100)
    assert [output.data["text/plain"] for output in notebook.cells[1].outputs] == ["1"]
