"""The Python API works wherever Python code runs."""

from pathlib import Path

import pytest
import tiny

SCRIPT = """
import multiprocessing, sys, tracker

def score(method):
    return lab.run_analogies(["tiny"], methods=[method], suites=["capitals"]).run_id.max().item()

lab = tracker.Tracker()
if __name__ == "__main__":
    score("3cosadd")
    fork, spawn = map(multiprocessing.get_context, ["fork", "spawn"])
    child = fork.Process(target=lambda: print([score("only-b")]))
    child.start()
    child.join()
    if "pools" in sys.argv:
        for context, method in [(fork, "ignore-a"), (spawn, "3cosavg")]:
            with context.Pool(1) as pool:
                print(pool.map(score, [method]))
    score("pair-direction")
"""


@pytest.mark.parametrize(
    ("database", "children", "said"),
    [("sqlite", "pools", "[2]\n[3]\n[4]\n"), ("postgres", "process", "[2]\n")],
    ids=["a forked process, and forked and spawned pools", "a forked process on postgres"],
)
def test_child_processes_give_their_results_and_the_parent_goes_on(cli, children, said):
    tiny.set_up(cli)
    Path("script.py").write_text(SCRIPT)
    assert cli.python("script.py", children).communicate(timeout=200) == (said, "")
    assert cli.sql("select distinct status, attempt from runs") == [
        {"status": "finished", "attempt": 1}
    ]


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
