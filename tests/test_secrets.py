"""No password or token is shown or stored."""

import html
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from random import Random
from urllib.parse import quote, quote_plus

import postgres
import pytest
import tiny
from databases import execute
from test_upgrade import released  # noqa: F401

from tracker.redaction import public_address, redact

SECRET = postgres.PASSWORD


def files_with_secret(folder):
    return [f for f in folder.rglob("*") if f.is_file() and SECRET.encode() in f.read_bytes()]


@pytest.mark.parametrize("database", ["postgres"])
def test_a_password_in_use_is_neither_shown_nor_stored(cli):
    tiny.set_up(cli)
    said = [cli(*tiny.RUN), cli("db", "upgrade"), cli("runs", "show", 1), cli("db", "compact")]
    assert SECRET not in str(said)
    assert files_with_secret(cli.folder) == []


@pytest.mark.mirrored
def test_a_catalogue_links_token_reaches_neither_mlflow_nor_the_report(cli, monkeypatch):
    tiny.set_up(cli)  # leaves model.txt above the working folder
    above = cli.folder.parent
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=above)) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        link = f"http://127.0.0.1:{server.server_port}/model.txt"
        (above / "mine.toml").write_text(f"[pulled]\nurl = '{link}?token={SECRET}'")
        monkeypatch.setenv("TRACKER_CATALOGUE", str(above / "mine.toml"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        cli("models", "pull", "pulled")
    cli("run", "analogies", "--model=pulled", "--suite=capitals", "--method=3cosadd")
    cli("report")
    for shown in ("report.html", "mlflow.db*"):
        assert any(link.encode() in file.read_bytes() for file in cli.folder.glob(shown))
    assert files_with_secret(cli.folder) == []


@pytest.mark.parametrize("login", [SECRET, f"name@uni.example:{SECRET}", f"lab:my {SECRET}"])
def test_an_upgrade_takes_tokens_out_of_stored_links(cli, released, login):  # noqa: F811
    link = f"https://{login}@example.org/m.zip?token={SECRET}"
    execute(f"update models set origin = '{link} (word2vec text)' where name = 'small'")
    cli("db", "upgrade")
    assert cli.sql("select origin from models where name = 'small'") == [
        {"origin": "https://***@example.org/m.zip (word2vec text)"}
    ]


@pytest.mark.mirrored
@pytest.mark.parametrize("command", [["sync"], ["runs", "edit", 1, "--tag", "any"]])
def test_links_that_the_release_logged_lose_their_tokens(cli, released, command):  # noqa: F811
    origin = f"https://example.org/m.zip?token={SECRET}&x=1 (word2vec-text)"
    execute(f"update models set origin = '{origin}' where name = 'small'")
    client = cli.mlflow()
    analogies, reports = (
        client.create_experiment(f"tracker-{kind}", str(cli.folder / "mlflow-artifacts" / kind))
        for kind in ("analogies", "reports")
    )
    for run_token in (released["table"]["runs"][0]["token"], "0123"):
        run_id = client.create_run(analogies, tags={"tracker.token": run_token}).info.run_id
        client.log_param(run_id, "model_origin", origin)
    client.delete_run(run_id)  # as after `runs remove`
    report = client.create_run(reports).info.run_id
    cells = "<title>Word embedding report</title><td>{}</td><td>(kept)</td>"
    client.log_text(report, cells.format(html.escape(origin)), "report.html")
    cli("db", "upgrade")
    cli(*command)
    public = "https://example.org/m.zip (word2vec-text)"
    assert client.get_run(run_id).data.params == {"model_origin": public}
    (page,) = cli.folder.glob("mlflow-artifacts/reports/*/*/report.html")
    assert page.read_text() == cells.format(public)
    assert [file for file in files_with_secret(cli.folder) if "mlflow" in str(file)] == []


@pytest.mark.mirrored
def test_a_users_own_mlflow_runs_keep_their_links(cli):
    cli("db", "upgrade")
    client, origin = cli.mlflow(), "https://example.org/m.zip?version=2 (text)"
    reports = client.create_experiment("tracker-reports", str(cli.folder / "files"))
    places = [("0", {}), (reports, {}), (reports, {"tracker.token": "0123"})]
    run_ids = [client.create_run(place, tags=tags).info.run_id for place, tags in places]
    for run_id in run_ids:
        client.log_param(run_id, "model_origin", origin)
    client.log_text(run_ids[1], page := f"<td>{origin}</td>", "report.html")
    assert cli("sync").stderr == ""
    kept = [client.get_run(run_id).data.params["model_origin"] == origin for run_id in run_ids]
    assert kept == [True, True, False]
    assert (cli.folder / "files" / run_ids[1] / "artifacts/report.html").read_text() == page


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://lab:{}x@127.0.0.1:1/db",
        "postgresql://name@uni.example:{}@127.0.0.1:1/db",
        "postgresql://lab:with space {}@127.0.0.1:1/db",
        "postgresql://127.0.0.1:1/db?password={}",
        "postgresql://127.0.0.1:1/db?sslpassword={}",
        "postgresql://lab:a@{}@127.0.0.1/db",
        "postgresql://lab:a@127.0.0.1:1/{}@127.0.0.1/db",
        "oracle://lab:{}@127.0.0.1/db",
    ],
)
def test_a_wrong_database_address_hides_its_password(cli, monkeypatch, url):
    monkeypatch.setenv("TRACKER_DB", url.format(SECRET))
    assert SECRET not in cli.error("runs", "list")


@pytest.mark.parametrize("login", ["name@uni.example:{}", "lab:my {}", "lab:x/{}", "lab:{}#1"])
def test_a_dead_mlflow_server_is_named_without_its_password(cli, monkeypatch, login):
    tiny.set_up(cli)
    address = f"http://{login.format(SECRET)}@127.0.0.1:{postgres.free_port()}"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
    cli(*tiny.RUN, "--method", "3cosadd")
    said = cli.error("sync")
    assert "127.0.0.1" in said and SECRET not in said


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("https://example.org/m.zip?token=abc#x", "https://example.org/m.zip"),
        ("https://abcdef@example.org/m.zip", "https://***@example.org/m.zip"),
        ("https://example.org/m@2.zip", "https://example.org/m@2.zip"),
        ("postgresql://h/db?password=a&sslmode=x", "postgresql://h/db?password=***&sslmode=x"),
        ("sqlite:///what?.db", "sqlite:///what?.db"),
    ],
)
def test_an_address_keeps_all_but_its_secrets(address, shown):
    assert public_address(address) == shown


def test_any_password_is_hidden_however_it_is_quoted():
    random = Random(0)
    for _ in range(30):
        password = "".join(random.choices("abcXYZ019 @:/?#[]&+!", k=12)).strip()
        assert public_address(f"http://me:{password}@example.org/") == "http://me:***@example.org/"
        for spelling in (password, quote(password, safe=""), quote_plus(password)):
            assert redact(f"refused '{spelling}' there") == "refused '***' there"


def test_a_password_that_is_a_common_word_does_not_garble_messages(monkeypatch):
    monkeypatch.setenv("TRACKER_DB", "postgresql://tracker:tracker@localhost/tracker")
    said = redact("postgresql://tracker:tracker@localhost is old: run `tracker db upgrade`")
    assert said == "postgresql://tracker:***@localhost is old: run `tracker db upgrade`"
