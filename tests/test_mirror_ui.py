"""`tracker ui`, and MLflow's table as a new user's browser shows it."""

import os
import shutil
import signal
from types import SimpleNamespace
from urllib.request import urlopen

import numpy as np
import pytest
import tiny
from conftest import Cli
from mirrors import listens, mirrored
from postgres import free_port
from waiting import until

PARENT = "ruwikiruscorpora_upos_skipgram_300_2_2019"
CUT = f"{PARENT}-top30"
ODD = "it's <b>*odd*]"  # a name that filters and Markdown must take as text
# A column's texts that are in view: a name or a header whole, and a number to its fourth decimal.
VISIBLE_TEXTS = """column => [...document.querySelectorAll(`[col-id='${column}']`)].map(cell => {
    const text = document.evaluate('(.//text()[normalize-space()])[last()]', cell).iterateNext();
    if (!text) return [0, ''];
    const range = document.createRange();
    range.selectNodeContents(text);
    if (!isNaN(text.data)) range.setEnd(text, Math.min(6, text.length));
    const edges = [cell.closest('.ag-root'), cell, text.parentElement];
    const edge = Math.min(...edges.map(each => each.getBoundingClientRect().right));
    const box = range.getBoundingClientRect();
    return [box.top, box.right <= edge + 0.5 ? range.toString() : ''];
}).sort((a, b) => a[0] - b[0]).map(pair => pair[1]).filter(text => text)"""


@pytest.fixture(scope="module")
def ui(blank_mlflow, tmp_path_factory):
    """One server for all tests. The last of them ends it."""
    (folder := tmp_path_factory.mktemp("ui") / "work").mkdir()
    shutil.copy(blank_mlflow, folder / "mlflow.db")
    cli, port = Cli(folder), free_port()
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("TRACKER_MIRROR", "off")
        # Later pairs are noisier, so that the cut model has the higher plain accuracy.
        random = np.random.default_rng(0)
        sources, offset = random.normal(size=(30, 16)), random.normal(size=16)
        noise = random.normal(size=(30, 16)) * np.repeat([0.1, 1], 15)[:, None]
        rows = np.stack([sources, sources + offset + noise], axis=1).reshape(60, 16).round(3)
        tiny.add_model(cli, PARENT, {f"w{i}": row for i, row in enumerate(rows)})
        cli("models", "derive", CUT, "--from", PARENT, "--top", 30)
        pairs = [(f"w{2 * i}", f"w{2 * i + 1}") for i in range(30)]
        run = ("run", "analogies", "--method", "3cosadd", "--model", PARENT, "--suite")
        for name, part in (("ru-capitals", pairs[:10]), (ODD, pairs[:12]), ("ru-capitals", pairs)):
            tiny.add_suite(cli, name, part)
            cli(*run, name)
        cli(*run, "ru-capitals", "--model", CUT)
        inherited = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # `nohup` would have it ignored
        process = cli.spawn("ui", "--port", port)
        signal.signal(signal.SIGHUP, inherited)
        try:
            links = dict(process.stdout.readline().strip().rsplit(": ", 1) for _ in range(3))
            yield SimpleNamespace(cli=cli, port=port, process=process, links=links)
        finally:
            process.kill()
            process.communicate()


@pytest.fixture(scope="module")
def browser_page():
    if not (chromium := shutil.which("chromium")) and not os.getenv("CI"):
        pytest.skip("Chromium is not installed: there is no chromium on the PATH")
    from playwright.sync_api import sync_playwright

    local_only = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium,
            args=[local_only, "--disable-background-networking", "--disable-gpu"],
        )
        page = browser.new_page(viewport={"width": 1280, "height": 720}, reduced_motion="reduce")
        page.set_default_timeout(90_000)
        yield page
        browser.close()


def visible(page, column):
    return page.evaluate(VISIBLE_TEXTS, column)


def names(page):
    return visible(page, "attributes.`Run Name`")[1:]


def test_the_table_ranks_current_runs_with_nothing_cut_off(ui, browser_page):
    page = browser_page
    page.goto(ui.links["analogies ru-capitals"])
    # MLflow opens its Assistant on a first visit. Even beside it, the ranking is in view.
    until(lambda: names(page) == [f"3cosadd · {model} · ru-capitals" for model in (PARENT, CUT)])
    *_, parent, cut = visible(page, "metrics.`strict_accuracy`")
    assert float(parent) > float(cut)
    page.get_by_role("button", name="Close", exact=True).click()
    until(lambda: visible(page, "params.`model_words`") == ["model_words", "60", "30"])
    assert visible(page, "metrics.`strict_accuracy`") == ["strict_accuracy", parent, cut]
    assert visible(page, "metrics.`coverage`") == ["coverage", "1", "0.2413"]
    _, parent, cut = visible(page, "metrics.`accuracy`")
    assert float(parent) < float(cut)


def test_each_dataset_has_a_view_that_the_description_links_to(ui, browser_page):
    browser_page.goto(ui.links["analogies ru-capitals"])
    link = browser_page.get_by_role("link", name=ODD, exact=True).get_attribute("href")
    assert ui.links[f"analogies {ODD}"].endswith(link)
    browser_page.goto("about:blank")
    browser_page.goto(ui.links[f"analogies {ODD}"])
    until(lambda: names(browser_page) == [f"3cosadd · {PARENT} · {ODD}"])


def test_a_port_in_use_is_refused(ui):
    assert urlopen(ui.links["derive"]).status == 200
    assert "in use" in ui.cli.error("ui", "--port", ui.port)


def test_the_server_takes_new_runs_and_removals(ui, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{ui.port}")
    ui.cli("run", "analogies", "--model", CUT, "--suite", ODD)
    ui.cli("runs", "remove", 2, "--yes")
    ui.cli("sync")
    run_ids = [run.data.tags["tracker.run_id"] for run in mirrored(ui.cli.mlflow())]
    assert sorted(run_ids) == ["3", "4", "5", "6", "7"]


def test_sync_names_the_runs_whose_tokens_a_server_cannot_erase(ui, monkeypatch):
    client = ui.cli.mlflow()
    experiment = client.get_experiment_by_name("tracker-analogies").experiment_id
    ours = client.create_run(experiment, tags={"tracker.token": "removed"}).info.run_id
    theirs = client.create_run(experiment).info.run_id
    for run_id in (ours, theirs):
        client.log_param(run_id, "model_origin", "https://example.org/m.zip?token=secret (GloVe)")
        client.delete_run(run_id)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{ui.port}")
    said = ui.cli("sync").stderr
    assert ours in said and theirs not in said


def test_closing_the_terminal_stops_the_server(ui):
    ui.process.send_signal(signal.SIGHUP)
    until(lambda: not listens(ui.port))
