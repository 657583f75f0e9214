"""The Python API works wherever Python code runs."""

import multiprocessing
import re
from pathlib import Path

import pytest
import tiny

from tracker import Tracker

SCRIPT = """
import multiprocessing, tracker

def score(method):
    return lab.run_analogies(["tiny"], methods=[method], suites=["capitals"]).run_id.max().item()

lab = tracker.Tracker()
if __name__ == "__main__":
    score("3cosadd")
    fork, spawn = map(multiprocessing.get_context, ["fork", "spawn"])
    child = fork.Process(target=lambda: print([score("only-b")]))
    child.start()
    child.join()
    for context, method in [(fork, "ignore-a"), (spawn, "3cosavg")]:
        with context.Pool(1) as pool:
            print(pool.map(score, [method]))
    score("pair-direction")
"""


def test_a_forked_process_and_pools_give_their_results_and_the_parent_goes_on(cli):
    tiny.set_up(cli)
    Path("script.py").write_text(SCRIPT)
    assert cli.python("script.py").communicate(timeout=200) == ("[2]\n[3]\n[4]\n", "")
    assert cli.sql("select status, attempt from runs") == [{"status": "finished", "attempt": 1}] * 5


@pytest.mark.parametrize("database", ["postgres"])
def test_a_forked_process_has_a_connection_of_its_own(cli):
    cli("db", "upgrade")
    lab, fork = Tracker(), multiprocessing.get_context("fork")
    sessions, query = fork.SimpleQueue(), "select pg_backend_pid() as session"
    parents = lab.sql(query).session.item()
    child = fork.Process(target=lambda: sessions.put(lab.sql(query).session.item()))
    child.start()
    child.join(60)
    assert child.exitcode == 0 and sessions.get() != parents
    assert len(lab.runs()) == 0


def test_a_notebook_shows_progress_wipes_it_and_gives_the_result(cli, monkeypatch):
    from nbclient import execute
    from nbformat.v4 import new_code_cell, new_notebook

    tiny.set_up(cli)
    monkeypatch.setenv("IPYTHONDIR", str(cli.folder / "ipython"))
    cells = [
        "import time, tracker; lab = tracker.Tracker()",
        "def slow(a, a_star, b): time.sleep(2); return b",
        "len(lab.run_analogies(['tiny'], methods=[slow], suites=['capitals']))",
    ]
    notebook = execute(new_notebook(cells=[*map(new_code_cell, cells)]), timeout=100)
    *printed, result = notebook.cells[2].outputs
    assert result.data["text/plain"] == "1"
    assert {output.name for output in printed} == {"stdout"}
    progress = "".join(output.text for output in printed)
    assert re.fullmatch(r"(Run 1: slow · tiny · capitals: +\d+%\r)+ +\r", progress)
