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


TRAINING = """
from gensim.models import Word2Vec
scorer = lab.gensim_callback("w", methods=["3cosadd"], suites=["capitals"])
model = Word2Vec({pairs} * 5, epochs=2, callbacks=[scorer])
"""


def test_a_notebook_shows_progress_wipes_it_and_keeps_results_and_epochs(cli, monkeypatch):
    from nbclient import NotebookClient
    from nbformat.v4 import new_code_cell, new_notebook

    class Watching(NotebookClient):
        def process_message(self, message, cell, cell_index):
            if cell_index == 2 and message["msg_type"].endswith("display_data"):
                drawn.append(message["content"]["data"]["text/html"])
            return super().process_message(message, cell, cell_index)

    tiny.set_up(cli)
    monkeypatch.setenv("IPYTHONDIR", str(cli.folder / "ipython"))
    drawn, cells = (
        [],
        [
            "import time, tracker; lab = tracker.Tracker(); lab",
            "def slow(a, a_star, b): time.sleep(0.5); return b",
            "len(lab.run_analogies(['tiny'], methods=[slow, 'only-b'], suites=['capitals']))",
            TRAINING.format(pairs=tiny.PAIRS),
        ],
    )
    notebook = Watching(
        new_notebook(cells=[*map(new_code_cell, cells)]), timeout=100, shutdown_kernel="immediate"
    ).execute()
    (lab,), _, (bars, result), (wiped, *epochs) = (cell.outputs for cell in notebook.cells)
    assert lab.data["text/plain"] == f"Tracker('{cli.folder}')"
    assert result.data["text/plain"] == "2"
    assert drawn[0] == "<div><progress></progress> Run 1: slow · tiny · capitals</div>"
    assert any(re.search(r"</progress> \d+% Run 1", html) for html in drawn)
    assert bars.data == wiped.data == {"text/html": "", "text/plain": ""}
    scores = cli.sql("select * from scores where step > 0 and metric = 'accuracy' order by step")
    assert "".join(output.text for output in epochs).splitlines() == [
        f"w-epoch{step}: accuracy {scores[step - 1]['value']:.3f}, 3cosadd on capitals"
        for step in (1, 2)
    ]
