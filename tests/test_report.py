"""`tracker report`: its figures, and the whole page through the command and in a browser."""

import os
import re
import shutil
from html import unescape
from io import BytesIO
from itertools import combinations
from xml.etree import ElementTree

import matplotlib as mpl
import matplotlib.figure
import numpy as np
import pytest
import tiny
from conftest import Cli
from PIL import Image

import tracker
from tracker.analysis.report.blocks import Cell, Heatmap, Panel, Plots, enumerated, percent
from tracker.analysis.report.figures import colours, render
from tracker.tasks.analogies import report_offsets
from tracker.tasks.analogies.pairs import unit
from tracker.tasks.analogies.report_offsets import choose_pairs, draw_arrows, project
from tracker.tasks.analogies.suite import Pair
from tracker.text.keys import Word

ODD = r"<script>alert(1)</script> $\frac$ &amp; {{7*7}} ../ё"
LONG = "araneum_none_fasttextskipgram_300_5_2018"


def texts(markup):
    return [text.text for text in ElementTree.fromstring(markup).findall(".//{*}text")]


@pytest.mark.parametrize("seed", range(12))
def test_words_never_overlap_or_leave_their_plot(seed):
    random = np.random.default_rng(seed)
    vectors = random.normal(size=(5, 2, [1, 2, 3, 50][seed % 4]))
    if seed % 3 == 1:
        vectors[1:] = vectors[1] + 1e-3 * vectors[1:]  # a crowd
    if seed % 6 == 2:
        vectors[:] = 1  # every word at one point
    words = [
        tuple(f"{i}{side}" + "а" * random.choice([0, 8, 20, 500]) for side in "ab")
        for i in range(5)
    ]
    margins = report_offsets.margins(words)
    sheet = mpl.figure.Figure((report_offsets.PLOT + sum(margins), report_offsets.PLOT))
    with mpl.rc_context({"font.size": 9}):
        axes = sheet.add_axes((0, 0, 1, 1))
        draw_arrows(words, project(vectors, np.vstack(vectors))[0], margins, axes)
    boxes = [text.get_window_extent() for text in axes.texts]
    assert len(boxes) == 10
    assert all(axes.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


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
    answerers = np.array([3] * 12 + [2] * 14 + [0] * 14)
    draws = [choose_pairs(pairs, answerers, seed)[:5] for seed in range(10)]
    assert draws[0] == choose_pairs(pairs, answerers, 0)[:5] != draws[1]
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
    name = f"{LONG}-" + "ж" * 50
    lines = texts(render(Heatmap("x", "", ["row"], [name], [[Cell("1")]]), ["svg"])["svg"])
    assert name in "".join(lines) and max(map(len, lines)) < 20


@pytest.fixture(scope="module")
def odd_heatmap():
    return Heatmap("x", ODD, ["a\x00b"], ["$x$ 語"], [[Cell("1.00", 1, "50%")]], notes=["$a_$"])


def test_text_in_a_figure_stays_text(odd_heatmap):
    found = texts(render(odd_heatmap)["svg"])
    assert {"a\\x00b", "$x$ 語", "1.00 · 50%", "$a_$"} < set(found) and ODD in " ".join(found)


def test_a_png_shades_a_cell_as_the_page_does(odd_heatmap):
    image = Image.open(BytesIO(render(odd_heatmap)["png"])).convert("RGB")
    commonest = [bytes(colour).hex() for _, colour in sorted(image.getcolors(2**16))[-2:]]
    assert commonest == [colours(Cell("", 1))[0][1:], "ffffff"]


def test_figures_repeat_exactly_whatever_the_users_matplotlib_settings():
    plots = Plots("curve", "A curve", [Panel("model", lambda axes: axes.plot([1, 3, 2], "o-"))])
    first = render(plots)
    with mpl.rc_context({"text.usetex": True, "lines.linewidth": 9, "savefig.dpi": 20}):
        assert render(plots) == first
        assert mpl.rcParams["text.usetex"] and mpl.rcParams["svg.hashsalt"] is None


def test_a_long_list_of_names_is_cut():
    assert [enumerated("abcdefg"[:n]) for n in (1, 2, 5, 7)] == [
        "a",
        "a and b",
        "a, b, c, d and e",
        "a, b, c, d and 3 more",
    ]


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
    cells = f"{whole['accuracy']:.2f} · 100% ({scraps['accuracy']:.2f}) · {scraps['coverage']:.0%}"
    assert cells in " ".join(drawn(cli, "accuracy-suite-3cosadd"))
    assert "3cosavg-insample (leaks)" in " ".join(
        drawn(cli, "accuracy-suite-3cosavg-insample-leaks")
    )

    single, averaged = cli.sql(
        "select avg(case when outcome = 'correct' then 1.0 else 0 end) as accuracy, count(*) as n "
        "from analogy_predictions where model = 'plain' and outcome <> 'answer_is_input' "
        "and method in ('3cosadd', '3cosavg') group by method order by method"
    )
    assert single["n"] == 14 * 13 - 2
    accuracies = [f"{float(each['accuracy']):.3f}" for each in (single, averaged)]
    assert ["plain", "99%", *accuracies] in [row[:4] for row in table_rows(page)]

    words = [text for text in drawn(cli, "arrows-suite-b") if re.fullmatch(r"w\d+|<i>.*", text)]
    assert len(words) == 20 and words[:10] == words[10:]

    files = {file.name for file in (cli.folder / "figures").iterdir()}
    assert len(files) == 2 * len(re.findall(r'<figure class="(?!Table)', page))
    assert all(re.fullmatch(r"[\w-]+\.(png|svg)", name) for name in files)
    client = cli.mlflow()
    (run,) = client.search_runs([client.get_experiment_by_name("tracker-reports").experiment_id])
    logged = [
        a.path for top in (None, "figures") for a in client.list_artifacts(run.info.run_id, top)
    ]
    assert set(logged) == {"report.html", "figures", *(f"figures/{name}" for name in files)}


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
    assert "they have scores, but no failures" in cli.error("failures")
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


def findings(cli):
    cli("report")
    page = (cli.folder / "report.html").read_text("utf-8")
    return unescape(" ".join(re.findall(r"<li>(.*?)</li>", page[: page.index("<nav>")])))


def related(noise, seed=0, pairs=40):
    """Vectors of pairs (s0, t0), (s1, t1), ... that one offset joins, but for the noise."""
    random = np.random.default_rng(seed)
    sources, offset = random.normal(size=(pairs, 20)), random.normal(size=20)
    targets = sources + offset + noise * random.normal(size=sources.shape)
    return {
        f"{side}{i}": vector.round(3)
        for i, both in enumerate(zip(sources, targets, strict=True))
        for side, vector in zip("st", both, strict=True)
    }


def run_models(cli, **models):
    for name, vectors in models.items():
        tiny.add_model(cli, name, vectors)
    tiny.add_suite(cli, "suite", [(f"s{i}", f"t{i}") for i in range(40)], category="step")
    options = (f"--model={name}" for name in models)
    cli("run", "analogies", *options, "--suite", "suite", "--method", "3cosadd")


def test_a_clear_lead_is_called_significant(cli):
    run_models(cli, noisy=related(3), clean=related(0))
    found = findings(cli)
    assert "With 3cosadd, clean leads with 1.000" in found
    assert "It is significantly ahead of noisy" in found


def test_a_chance_lead_is_not(cli):
    run_models(cli, one=related(1.5, seed=1), two=related(1.5, seed=2))
    found = findings(cli)
    assert "is not significantly ahead of" in found and "leads" not in found


def test_a_cut_model_ties_with_its_parent(cli):
    vectors = related(1.5)
    run_models(cli, whole=vectors, cut=dict(list(vectors.items())[:40]))
    found = findings(cli)
    assert "ties exactly with" in found and "significantly" not in found


def test_a_baseline_is_named_as_one_and_never_leads(cli):
    run_models(cli, model=related(3))
    cli("run", "analogies", "--model=model", "--suite=suite", "--method=spelling")
    found = findings(cli)
    assert found.startswith("With 3cosadd, model scores 0.")
    assert "model is significantly behind the spelling baseline (1.000)" in found


def test_findings_name_replicates_by_their_group(cli):
    run_models(cli, one=related(1.5, seed=1), two=related(1.5, seed=2))
    for seed, name in enumerate(["one", "two"]):
        cli("models", "edit", name, "--group", "recipe", "--param", f"seed={seed}")
        cli("run", "analogies", "--model", name, "--suite=suite", "--method=3cosavg")
    assert findings(cli).startswith("With recipe, 3cosavg ")


def test_a_leaking_method_never_leads(cli):
    run_models(cli, model=related(1.5))
    cli("run", "analogies", "--model=model", "--suite=suite", "--method=3cosavg-insample")
    assert findings(cli).startswith("With model, 3cosadd ")


def test_findings_name_a_failing_category_and_its_commonest_mistake(cli):
    run_models(cli, model=related(30))
    counts = cli.sql("select outcome, count(*) n from failed_analogies group by 1 order by 2 desc")
    share = counts[0]["n"] / sum(row["n"] for row in counts)
    assert counts[0]["outcome"] == "wrong"
    assert re.search(
        rf"In step it gets \d% right. In {share:.0%} of the mistakes, the answer is another word",
        findings(cli),
    )


def test_findings_say_when_spelling_beats_the_vectors(cli):
    words = [f"w{i}{'ая' if i % 2 else 'ой'}" for i in range(120)]
    vectors = np.random.default_rng(0).normal(size=(120, 8)).round(3)
    tiny.add_model(cli, "model", dict(zip(words, vectors, strict=True)))
    (cli.folder / "labels.tsv").write_text(
        "\n".join(["word\tlabel", *(f"{w}\t{w[-2:]}" for w in words)])
    )
    cli("data", "import", "labels", "labels.tsv", "--name", "endings")
    cli("run", "classify", "--model", "model", "--task", "endings", "--classifier", "svm")
    assert "is significantly behind the spelling baseline (1.000)" in findings(cli)


def test_arrows_leave_out_a_pair_that_cannot_be_answered(cli):
    tiny.add_model(cli)
    lines = [f"capital\t{a}\t{b}" for a, b in tiny.PAIRS]
    lines += ["lonely\tстол\tрим", "lonely\tстул\tосло"]  # known, but with no example
    (cli.folder / "suite.tsv").write_text("\n".join(["category\tsource\ttarget", *lines]))
    cli("data", "import", "analogies", "suite.tsv", "--name", "capitals")
    cli(*tiny.RUN)
    assert "tiny can answer nothing in lonely" in findings(cli)
    words = re.findall(r"<text.*?>(.*?)</text>", (cli.folder / "report.html").read_text("utf-8"))
    assert sorted(words) == sorted(word for pair in tiny.PAIRS[:3] for word in pair)


def test_arrows_leave_out_an_answer_that_only_subwords_build(cli):
    from gensim.models import FastText

    words = [word for pair in tiny.PAIRS[:3] for word in pair]
    FastText([[*words, "осло"]], vector_size=8, min_count=1, bucket=200, workers=1).save("ft.model")
    cli("models", "add", "ft.model", "--name", "tiny")
    tiny.add_suite(cli)
    cli(*tiny.RUN)
    cli("report")
    drawn = re.findall(r"<text.*?>(.*?)</text>", (cli.folder / "report.html").read_text("utf-8"))
    assert sorted(drawn) == sorted(words)


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """A folder with its report: ten models with long names, on every kind of dataset."""
    (folder := tmp_path_factory.mktemp("crowded") / "work").mkdir()
    cli = Cli(folder)
    files = {
        "analogies": ["category_group\tcategory\tsource\ttarget"]
        + [f"{LONG}{i // 20}\t{'ж' * 50}{i // 10}\ts{i}\tt{i}" for i in range(40)],
        "labels": ["word\tlabel", *(f"{s}{i}\t{LONG}{i % 5}" for i in range(40) for s in "st")],
        "similarity": ["word1\tword2\tscore", *(f"s{i}\tt{i}\t{i % 7}" for i in range(40))],
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("TRACKER_MIRROR", "off")
        names = [ODD, *(f"{LONG.replace('_', '')}_{i}" for i in range(9))]
        for i, name in enumerate(names):
            tiny.add_model(cli, name, related(1 + i / 4, seed=i))
        for kind, lines in files.items():
            (folder / "data.tsv").write_text("\n".join(lines))
            cli("data", "import", kind, "data.tsv", "--name", kind)
        models = [f"--model={name}" for name in names]
        cli(
            "run", "analogies", *models, "--suite=analogies", "--method=3cosadd", "--method=3cosavg"
        )
        cli("run", "classify", *models[:2], "--task=labels", "--classifier=svm")
        cli("run", "similarity", *models)
        return tracker.Tracker().report()


def test_every_category_has_examples(crowded):
    page = crowded.read_text("utf-8")
    examples = page[page.index("<figcaption>Mistakes of") :].split("</figure>")[0]
    assert {row[0] for row in table_rows(examples) if row[0]} == {
        f"{'ж' * 50}{i}" for i in range(4)
    }


def test_a_groups_subtotal_is_the_mean_of_its_categories(crowded):
    scores = tracker.Tracker(crowded.parent).sql("select * from analogy_scores")
    means = scores[scores.method == "3cosadd"].groupby(["category_group", "model"]).accuracy.mean()
    page = crowded.read_text("utf-8")
    heatmap = page[page.index("<figcaption>Accuracy of 3cosadd") :].split("</figure>")[0]
    for group in (f"{LONG}0", f"{LONG}1"):
        row = re.findall(rf"<th>Mean of {group}</th>(.*?)</tr>", heatmap)[
            -1
        ]  # of the widest layout
        assert sorted(re.findall(r">(\d\.\d\d)", row)) == sorted(f"{m:.2f}" for m in means[group])


def test_the_page_has_no_hint_for_the_command_line(crowded):
    text = re.sub(r"<style.*?</style>|<.*?>", " ", crowded.read_text("utf-8"), flags=re.S)
    assert not re.findall(
        r"(?i)--\w+|tracker (?:compare|failures|run)|within.reach|\bbeats\b", text
    )


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")) and not os.getenv("CI"):
        pytest.skip("Chromium is not installed: there is no chromium on the PATH")
    from playwright.sync_api import sync_playwright

    assert chromium, "CI must install Chromium"
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=[*quiet, "--disable-gpu", "--disable-quic"]
        )


def test_the_page_renders_with_no_error_and_no_request(browser, crowded):
    page, requests, complaints = browser.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    for event in ("console", "pageerror"):
        page.on(event, lambda complaint: complaints.append(complaint))
    page.goto(crowded.as_uri())
    assert (requests, complaints) == ([crowded.as_uri()], [])
    assert page.evaluate("document.characterSet") == "UTF-8"
    assert page.locator("script, i, main b").count() == 0
    assert ODD in page.locator("td").all_text_contents()
    assert page.locator("section > figure svg").first.is_visible()
    for target in page.locator("nav a").evaluate_all("links => links.map(a => a.hash)"):
        assert page.locator(target).count() == 1


# Text that sticks out of the screen or of its cell, and words that stick out of their plot.
CUT_OFF = """() => {
    document.querySelectorAll("details").forEach(details => details.open = true);
    const nodes = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    const range = document.createRange(), found = [];
    while (nodes.nextNode()) {
        range.selectNodeContents(nodes.currentNode);
        const text = range.getBoundingClientRect();
        const owner = nodes.currentNode.parentElement.closest("td, th, svg, .estimate > *, body");
        const box = owner.getBoundingClientRect();
        const right = Math.min(box.right, document.documentElement.clientWidth);
        if (text.width && (text.left < box.left - 1 || text.right > right + 1))
            found.push(nodes.currentNode.textContent);
    }
    return found;
}"""


@pytest.mark.parametrize("width", [390, 781, 1280])
def test_nothing_is_cut_off(browser, crowded, width):
    page = browser.new_page(viewport={"width": width, "height": 800})
    page.goto(crowded.as_uri())
    assert page.evaluate(CUT_OFF) == []
    assert page.evaluate("document.documentElement.scrollWidth") == width
    accuracy = page.locator("figure", has_text="Accuracy of 3cosadd")
    assert accuracy.locator("thead th:visible").count() == 10


def test_the_contents_work_in_a_frame_like_mlflows(browser, crowded):
    page = browser.new_page()
    page.goto(crowded.parent.as_uri())
    page.set_content('<iframe sandbox="allow-scripts" width="781" height="600"></iframe>')
    show = """html => document.querySelector("iframe").src =
        URL.createObjectURL(new Blob([html], {type: "text/html"}))"""
    page.evaluate(show, crowded.read_text("utf-8"))
    frame = page.frame_locator("iframe")
    for title in ("Arrows", "Where it errs", "Arrows"):
        frame.locator("nav").get_by_text(title).click()
        heading = frame.get_by_role("heading", name=title)
        assert 0 <= heading.evaluate("heading => heading.getBoundingClientRect().top") < 100
