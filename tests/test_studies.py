"""`tracker run study`."""

import io
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import tiny

from tracker.vectors.catalogue import read_catalogue

STUDY = """
[derive.centred]
from = "few"
drop-components = 1

[derive.few]
from = "random"
top = 100

[derive.broken]
from = "few"
top = 3
vocab_of = ["tiny"]

[[analogies]]
title = "Main"
models = ["random", "centred", "broken"]
suites = ["random"]
methods = ["3cosadd"]
"""


@pytest.mark.parametrize("database", ["postgres"])  # the other studies run on SQLite
@pytest.mark.mirrored
def test_a_failed_step_fails_only_what_needs_it_and_the_rest_resumes(cli):
    tiny.add_random(cli, "random")
    tiny.add_model(cli)
    (cli.folder / "mine.toml").write_text(STUDY)
    plan = cli.json("run", "study", "mine.toml", "--dry-run")
    assert [step["model"] for step in plan] == [
        "few",
        "centred",
        "broken",
        "random",
        "centred",
        "broken",
    ]
    assert cli.json("runs", "list") == []

    for _ in range(2):
        result = cli.attempt("run", "study", "mine.toml")
        assert result.status == 1 and "(broken) failed" in result.stderr
        assert "Main. centred on random" in result.stdout
    assert {run["name"]: run["attempt"] for run in cli.json("runs", "list")} == {
        "few": 1,
        "centred": 1,
        "broken": 2,
        "3cosadd · random · random": 1,
        "3cosadd · centred · random": 1,
    }
    (cli.folder / "changed.toml").write_text(STUDY.replace("top = 100", "top = 99"))
    assert "already named 'few'" in cli.error("run", "study", "changed.toml", "--dry-run")
    mlflow = cli.mlflow()
    experiments = [found.experiment_id for found in mlflow.search_experiments()]
    assert len(mlflow.search_runs(experiments, "tags.study = 'mine'")) == 4


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[train.a]\ndimm = 5", "train.a.dimm: there is no such key"),
        ("[train.a]\ndim = '5'", "train.a.dim: input should be a valid integer"),
        ("[train.a]\nwindow = '5-5'", "window '5-5'"),
        ("[train.a]\ndim = 5", "--corpus"),
        ("[derive.a]\nform = 'navec-news'", "derive.a.form: there is no such key"),
        ("[derive.a]\nfrom = 'navec-news'\nmatrix = 'out'", "output matrix"),
        ("[derive.a]\nfrom = 'b'\n[derive.b]\nfrom = 'a'", "derive from one another"),
        ("[[analogies]]\nmodel = ['navec-news']", "analogies.1.model: there is no such key"),
        ("[[analogies]]\nmodels = ['navec']", "no model 'navec'"),
        ("[[analogies]]\nmodels = ['navec-news']\nmethods = ['3cos']", "no method '3cos'"),
        ("[[classify]]\nmodels = ['navec-news']\nunseen = true", "subwords"),
        ("[[classify]]\nmodels = ['navec-news']\ntasks = ['case']", "'case'"),
        ("pull = ['word2vec']", "no catalogue model"),
        ("[[analogies]]\nmodels = ['navec-news']\nsuites = []", "analogies.1.suites"),
        ("pull = [", "mine.toml"),
        ("", "no steps"),
    ],
)
def test_a_study_is_checked_whole_before_any_work(cli, text, cause):
    (cli.folder / "mine.toml").write_text(text)
    assert cause in cli.error("run", "study", "mine.toml")
    assert not (cli.folder / "tracker.db").exists()


def test_a_study_takes_the_defaults_and_short_forms_of_the_commands(cli):
    (cli.folder / "text.txt").write_text("Мама мыла раму.")
    (cli.folder / "rated.csv").write_text("мама,рама,1\n")
    cli("data", "import", "similarity", "rated.csv", "--name", "rated")
    text = '[train.m]\ncorpus = "text.txt"\nwindow = 2\n[[similarity]]\nmodels = ["m"]\n'
    (cli.folder / "short.toml").write_text(text)
    plan = cli.json("run", "study", "short.toml", "--dry-run")
    assert [step["what"] for step in plan] == ["on text.txt", "rated"]


def test_romanovs_study_plans_ninety_evaluations(cli):
    (cli.folder / "text.txt").write_text("Мама мыла раму.")
    plan = cli.json("run", "study", "romanov-2017", "--corpus", "text.txt", "--dry-run")
    assert sum(step["runs"] for step in plan if step["step"] == "classify") == 90


def test_korogodinas_study_runs_against_a_stand_in_for_its_downloads(cli, monkeypatch, tmp_path):
    """Five of its links answer 404 here, since each model costs 343,452 stored questions."""
    lines = [f"{word}_PROPN {' '.join(map(str, vector))}" for word, vector in tiny.VECTORS.items()]
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as packed:
        packed.writestr("meta.json", '{"dimensions": 5}')
        packed.writestr("model.txt", "\n".join(["8 5", *lines, ""]))
    (tmp_path / "ruscorpora-cbow-2019.zip").write_bytes(archive.getvalue())

    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        links = (
            f'[{name}]\nurl = "http://127.0.0.1:{server.server_port}/{name}.zip"\n'
            for name in read_catalogue()
        )
        (tmp_path / "catalogue.toml").write_text("".join(links))
        monkeypatch.setenv("TRACKER_CATALOGUE", str(tmp_path / "catalogue.toml"))
        result = cli.attempt("run", "study", "korogodina-2020")
        server.shutdown()
    assert result.stderr.count("answered 404") == 5
    assert "3cosavg-insample leaks" in result.stdout
    scores = cli.sql(
        "select method, answerable, correct from analogy_scores where category = 'A1' order by 1"
    )
    assert [tuple(row.values()) for row in scores] == [
        ("3cosadd", 6, 4),
        ("3cosavg", 3, 2),
        ("3cosavg-insample", 3, 2),
    ]
