"""The Python API works wherever Python code runs."""

import multiprocessing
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
