"""`tracker report`: its figures as marks, and the whole page through the command and a browser."""

import os
import re
import shutil
from html import unescape
from io import BytesIO
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
import tiny
from PIL import Image

import tracker
from tracker.analysis.figures import arrows
from tracker.analysis.figures.arrows import Panel, arrow_plots, project
from tracker.analysis.figures.grids import Cell, Frame, heatmap
from tracker.analysis.figures.lettering import width_of, wrapped
from tracker.analysis.figures.marks import BLUE, RED, Box, Text
from tracker.analysis.figures.placement import HEIGHT
from tracker.analysis.figures.rendering import png, svg
from tracker.analysis.report.blocks import percent
from tracker.analysis.report.offsets import choose_pairs
from tracker.tasks.analogies.pairs import unit
from tracker.tasks.analogies.suite import Pair
from tracker.text.keys import Word

ODD = r"<script>alert(1)</script> $\frac$ &amp; {{7*7}} ../ё"


def texts(markup):
    return [text.text for text in ElementTree.fromstring(markup).findall("{*}text")]


def words_in(figure):
    return [m for m in figure.marks if isinstance(m, Text) and m.colour in (BLUE, RED)]


@pytest.mark.parametrize("seed", range(12))
def test_words_never_overlap_or_leave_their_plot(seed):
    random = np.random.default_rng(seed)
    vectors = random.normal(size=(5, 2, [1, 2, 3, 50][seed % 4]))
    if seed % 3 == 1:
        vectors[1:] = vectors[1] + 1e-3 * vectors[1:]  # a crowd
    if seed % 6 == 2:
        vectors[:] = 1  # every word at one point
    words = [
        tuple(f"{i}{side}" + "щ" * random.choice([0, 8, 20, 500]) for side in "ab")
        for i in range(5)
    ]
    figure = arrow_plots("title", [Panel("model", words, vectors, 0, np.vstack(vectors))])
    plot = next(mark for mark in figure.marks if isinstance(mark, Box))
    boxes = [
        (w.x, w.y - HEIGHT / 2, w.x + width_of(w.text), w.y + HEIGHT / 2) for w in words_in(figure)
    ]
    assert len(boxes) == 10
    for left, top, right, bottom in boxes:
        assert plot.x <= left and right <= plot.x + arrows.WIDTH
        assert plot.y <= top and bottom <= plot.y + arrows.TALL
    for a, b in combinations(boxes, 2):
        assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1]


def test_the_plane_is_that_of_pca_with_the_mean_arrow_to_the_right():
    from sklearn.decomposition import PCA

    flat = unit(np.random.default_rng(0).normal(size=(10, 30)))
    plane, held = project(flat.reshape(5, 2, 30), flat)
    pca = PCA(2).fit(flat)
    ours, theirs = plane.reshape(10, 2), pca.transform(flat)
    assert ours @ ours.T == pytest.approx(theirs @ theirs.T)
    kept, whole = (np.square(each[1::2] - each[::2]).sum() for each in (theirs, flat))
    assert held == pytest.approx(kept / whole)
    dx, dy = (plane[:, 1] - plane[:, 0]).mean(axis=0)
    assert dx > 0 and dy == pytest.approx(0)


def test_pairs_are_seeded_known_to_most_models_and_share_no_word():
    pairs = [Pair(Word(f"s{i}"), (Word(f"t{i}" if i % 2 else "евро"),)) for i in range(40)]
    knowers = np.array([3] * 12 + [2] * 14 + [0] * 14)
    draws = [choose_pairs(pairs, knowers, seed)[:5] for seed in range(10)]
    assert draws[0] == choose_pairs(pairs, knowers, 0)[:5] != draws[1]
    for chosen in draws:
        assert max(chosen) < 12 and len({pairs[i].targets for i in chosen}) == 5
    assert sorted(choose_pairs(pairs[:3], np.array([1, 0, 2]), 0)) == [0, 2]


@pytest.mark.parametrize("name", ["A14", "A15"])
def test_verbs_are_drawn_in_the_infinitive(name):
    from tracker.resources import SEEDS
    from tracker.tasks.analogies.files import read_analogies

    (category,) = (c for c in read_analogies(SEEDS / "ru-analogies").content if c.name == name)
    chosen = choose_pairs(category.pairs, np.ones(len(category.pairs), int), 0)[:5]
    assert [category.pairs[i].source.text[-2:] in ("ть", "ти", "чь") for i in chosen] == [True] * 5


def test_long_names_wrap_whole():
    name = "araneum_none_fasttextskipgram_300_5_2018-" + "ж" * 50
    lines = wrapped(name, 90)
    assert "".join(lines) == name and max(map(width_of, lines)) <= 90


def test_both_formats_show_the_same_figure_and_keep_text_as_text():
    figure = heatmap(Frame(ODD, ["a\x00b"], ["$x$"]), [[Cell("1.00", 1, "50%")]])
    assert {"a\\x00b", "$x$", "1.00", "50%"} < set(texts(svg(figure)))
    assert ElementTree.fromstring(svg(figure)).get("aria-label") == ODD
    image = Image.open(BytesIO(png(figure)))
    (cell,) = (mark for mark in figure.marks if isinstance(mark, Box))
    assert image.size == (2 * figure.width, 2 * figure.height)
    assert f"#{bytes(image.getpixel((2 * cell.x + 2, 2 * cell.y + 2))).hex()}" == cell.colour


def test_only_all_is_a_hundred_percent():
    assert list(map(percent, [0, 0.001, 0.5, 0.999, 1])) == ["0%", "1%", "50%", "99%", "100%"]


def drawn(cli, stem):
    return texts((cli.folder / "figures" / f"{stem}.svg").read_text("utf-8"))


def table_rows(page):
    rows = re.findall(r"<tr>(<td.*?)</tr>", page)
    return [list(map(unescape, re.findall(r"<td.*?>(.*?)</td>", row))) for row in rows]


def fill_oddly(cli):
    """Two models, one oddly named, and a suite with a repeated answer and an odd word."""
    pairs = [(f"w{2 * i}", f"w{2 * i + 1}") for i in range(12)] + [("w24", "w1"), ("<i>$a$", "w25")]
    random = np.random.default_rng(0)
    offset, vectors = random.normal(size=12), {}
    for source, target in pairs:
        vectors[source] = random.normal(size=12).round(3)
        vectors.setdefault(target, (vectors[source] + offset + random.normal(size=12)).round(3))
    tiny.add_model(cli, "plain", vectors)
    tiny.add_model(cli, ODD, dict(list(vectors.items())[12:]))
    tiny.add_suite(cli, "suite", pairs, category="../<b>")
    methods = (f"--method={method}" for method in ("3cosadd", "3cosavg", "3cosavg-insample"))
    cli("run", "analogies", "--model", "plain", "--model", ODD, "--suite", "suite", *methods)


@pytest.mark.both_databases
@pytest.mark.mirrored
def test_the_report_agrees_with_the_views_and_reaches_mlflow(cli):
    fill_oddly(cli)
    assert cli("report", "--figures", "figures").stdout == "report.html\n"
    page = (cli.folder / "report.html").read_text("utf-8")

    query = "select * from analogy_scores where method = '3cosadd' order by coverage desc"
    whole, scraps = cli.sql(query)
    cells = f"{whole['accuracy']:.2f} 100% ({scraps['accuracy']:.2f}) {scraps['coverage']:.0%}"
    assert cells in " ".join(drawn(cli, "accuracy-suite-3cosadd"))
    assert "leaks" in drawn(cli, "accuracy-suite-3cosavg-insample-leaks")[0]

    single, averaged = cli.sql(
        "select avg(case when outcome = 'correct' then 1.0 else 0 end) as accuracy, count(*) as n "
        "from analogy_predictions where model = 'plain' and outcome <> 'answer_is_input' "
        "and method in ('3cosadd', '3cosavg') group by method order by method"
    )
    assert single["n"] == 14 * 13 - 2
    accuracies = [f"{float(each['accuracy']):.3f}" for each in (single, averaged)]
    assert ["plain", "1", "99%", *accuracies] in [row[:5] for row in table_rows(page)]

    words = [text for text in drawn(cli, "arrows-suite-b") if re.fullmatch(r"w\d+|<i>.*", text)]
    assert len(words) == 20 and words[:10] == words[10:]

    files = {file.name for file in (cli.folder / "figures").iterdir()}
    assert len(files) == 2 * page.count("<svg")
    assert all(re.fullmatch(r"[\w-]+\.(png|svg)", name) for name in files)
    client = cli.mlflow()
    (run,) = client.search_runs([client.get_experiment_by_name("tracker-reports").experiment_id])
    logged = [
        a.path for top in (None, "figures") for a in client.list_artifacts(run.info.run_id, top)
    ]
    assert set(logged) == {"report.html", "figures", *(f"figures/{name}" for name in files)}


def test_the_page_renders_with_no_error_and_no_request(cli):
    if not (chromium := shutil.which("chromium")) and not os.getenv("CI"):
        pytest.skip("Chromium is not installed: there is no chromium on the PATH")
    from playwright.sync_api import sync_playwright

    assert chromium, "CI must install Chromium"
    fill_oddly(cli)
    address = tracker.Tracker().report().as_uri()
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=[*quiet, "--disable-gpu", "--disable-quic"]
        )
        page, requests, complaints = browser.new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        for event in ("console", "pageerror"):
            page.on(event, lambda complaint: complaints.append(complaint))
        page.goto(address)
        assert (requests, complaints) == ([address], [])
        assert page.evaluate("document.characterSet") == "UTF-8"
        assert page.locator("script, i, main b").count() == 0
        assert ODD in page.locator("td").all_text_contents()
        assert page.locator("section > figure svg").first.is_visible()
        for target in page.locator("nav a").evaluate_all("links => links.map(a => a.hash)"):
            assert page.locator(target).count() == 1
        browser.close()


def test_a_huge_suite_is_capped_and_lost_vectors_cost_only_the_arrows(cli):
    tiny.set_up(cli)
    lines = [f"c{i}\t{a}\t{b}" for i in range(45) for a, b in tiny.PAIRS]
    (cli.folder / "many.tsv").write_text("\n".join(["category\tsource\ttarget", *lines]))
    cli("data", "import", "analogies", "many.tsv", "--name", "many")
    cli(*tiny.RUN, "--suite", "many")
    shutil.rmtree(cli.folder / "tracker-store" / "models")
    assert "no arrow plots of tiny" in cli("report", "--figures", "figures").stderr
    page = (cli.folder / "report.html").read_text("utf-8")
    assert "tiny is not drawn" in page and "Analogies: capitals" in page
    labels = drawn(cli, "accuracy-many-tiny")
    assert "c39" in labels and "c40" not in labels
    assert "Only the first 40 of 45 categories are drawn." in labels


def test_a_report_needs_no_analogies_and_merges_rare_classes(cli):
    tiny.add_random(cli, "model", words=126)
    files = {
        "similarity": ["word1\tword2\tscore", *(f"w{i}\tw{i + 1}\t{i % 7}" for i in range(30))],
        "labels": ["word\tlabel", *(f"w{i}\t$class{i % 21:02}" for i in range(126))],
    }
    for kind, lines in files.items():
        (cli.folder / "data.tsv").write_text("\n".join(lines))
        cli("data", "import", kind, "data.tsv", "--name", kind)
    (rated,) = cli.json("run", "similarity", "--model", "model")
    assert "Only similarity runs" in cli.error("failures")
    (score,) = cli.json(
        "run", "classify", "--model", "model", "--task", "labels", "--classifier", "svm"
    )
    cli("report", "--output", "new/отчёт.html", "--figures", "figures")
    page = (cli.folder / "new" / "отчёт.html").read_text("utf-8")
    assert "Analogies" not in page
    measures = [f"{score[f'{m}_f1']:.3f}" for m in ("weighted", "macro", "majority", "spelling")]
    assert ["model", "svm", *measures, "126", "100%"] in table_rows(page)
    assert [
        "model",
        f"{rated['spearman']:.3f}",
        f"{rated['pearson']:.3f}",
        "30",
        "100%",
    ] in table_rows(page)
    confusion = drawn(cli, "confusion-labels-model-svm")
    assert confusion.count("(2 others)") == confusion.count("$class00") == 2
    assert sum(int(text) for text in confusion if text.isdecimal()) == 126


def test_a_report_can_leave_models_out(cli):
    tiny.set_up(cli)
    tiny.add_model(cli, "other")
    cli(*tiny.RUN, "--model", "other")
    tiny.add_suite(cli, pairs=tiny.PAIRS[:2])
    cli("report", "--model", "tiny")
    page = (cli.folder / "report.html").read_text("utf-8")
    assert "2 runs of 1 model on 1 dataset" in page and ">other" not in page
    assert "capitals is now at revision 2" in page


def test_mistakes_get_one_line_and_lose_nothing(cli):
    assert "no database" in cli.error("report")
    assert not list(cli.folder.iterdir())
    tiny.set_up(cli)
    assert "No evaluation run has finished" in cli.error("report")
    cli(*tiny.RUN)
    assert "end the name with .html" in cli.error("report", "--output", "tracker.db")
    assert "not a folder" in cli.error("report", "--figures", "tracker.db")
    assert "Cannot write" in cli.error("report", "--output", "tracker.db/report.html")
    assert cli.sql("select * from analogy_summary")
