"""`tracker report`: its figures, and the whole page through the command and in a browser."""

import os
import re
import shutil
from contextlib import contextmanager
from html import unescape
from io import BytesIO
from itertools import combinations
from statistics import fmean, stdev
from unittest.mock import patch
from xml.etree import ElementTree

import matplotlib as mpl
import matplotlib.figure
import numpy as np
import pytest
import tiny
from conftest import Cli
from PIL import Image

import tracker
from tracker import plugins
from tracker.analysis.comparison import frames
from tracker.analysis.report import contents
from tracker.analysis.report.blocks import Cell, Heatmap, Panel, Plots, enumerated, percent, walk
from tracker.analysis.report.figures import colours, render
from tracker.analysis.selection import select_runs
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


def figure(page, title):
    return page[page.index(f"<figcaption>{title}") :].split("</figure>")[0]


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
    assert "no arrow plots of tiny" in cli("report").stderr
    page = (cli.folder / "report.html").read_text("utf-8")
    assert "tiny is not drawn" in page and "Analogies: capitals" in page
    heatmap = figure(page, "Accuracy of tiny on many")
    assert "<th>c39</th>" in heatmap and "<th>c40</th>" not in heatmap
    assert "Only the first 40 of 45 categories are drawn." in heatmap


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
    cli("report", "--output", "new/отчёт.html")
    page = (cli.folder / "new" / "отчёт.html").read_text("utf-8")
    assert "Analogies" not in page
    names = [f"{name}_f1" for name in ("weighted", "macro", "majority", "frequency", "spelling")]
    names += [name for name in ("compression", "selectivity") if score.get(name) is not None]
    measures = [f"{score[name]:z.3f}" for name in names]
    assert ["model", "svm", *measures, "126", "100%"] in table_rows(page)
    assert [
        "model",
        f"{rated['spearman']:.3f}",
        f"{rated['pearson']:.3f}",
        "30",
        "100%",
    ] in table_rows(page)
    widest = figure(page, "labels: model, svm").split('<div class="layout')[-1]
    confusion = re.findall(r"<t[hd][^>]*>([^<]+)", widest)
    rows, columns = (
        re.findall(r"<th>(.*?)</th>", "".join(re.findall(pattern, widest)))
        for pattern in (r"\n *<tr>.*", r"<thead>.*")
    )
    assert rows == 2 * columns and len(columns) == 20  # in two tables
    assert {"(2 others)", "$class00"} < set(columns)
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


def findings(page, dataset):
    (items,) = re.findall(rf"<h3>\w+: {dataset}</h3>\s*<ul>(.*?)</ul>", page)
    return unescape(" ".join(re.findall(r"<li>(.*?)</li>", items)))


def section(page, dataset):
    return re.search(rf"<h2>\w+: {dataset}</h2>(.*?)<h2>", page, re.S)[1]


@contextmanager
def new_folder(tmp_path_factory):
    """Like the `cli` fixture, for a whole module."""
    (folder := tmp_path_factory.mktemp("report") / "work").mkdir()
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.chdir(folder)
        monkeypatch.setenv("TRACKER_MIRROR", "off")
        yield Cli(folder)


def add_data(cli, kind, name, lines):
    (cli.folder / "data.tsv").write_text("\n".join(lines))
    cli("data", "import", kind, "data.tsv", "--name", name)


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


STEPS = [(f"s{i}", f"t{i}") for i in range(40)]
RATED = ["word1\tword2\tscore", *(f"s{i}\tt{i}\t{i % 7}" for i in range(40))]


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    """A `Tracker` and its one page, with a dataset for each case."""
    from gensim.models import FastText

    with new_folder(tmp_path_factory) as cli:
        lab = tracker.Tracker()
        words = [f"w{i}{'ая' if i % 2 else 'ой'}" for i in range(120)]
        known = [word for pair in tiny.PAIRS[:3] for word in pair]
        clean = related(0)
        models = {
            "clean": clean,
            "far": {w: 2 * v - clean[f"s{w[1:]}"] for w, v in clean.items()},  # twice the offset
            "near": related(0.7),
            "whole": related(1.5),
            "cut": dict(list(related(1.5).items())[:40]),
            "one": related(1.5, seed=1),
            "two": related(1.5, seed=2),
            "noisy": related(3),
            "hopeless": related(30),
            "random": (words, np.random.default_rng(0).normal(size=(120, 8)).round(3)),
            "tiny": tiny.VECTORS,
            "subwords": FastText([[*known, "осло"]], vector_size=8, min_count=1, bucket=200),
        }
        for name, vectors in models.items():
            lab.add_model(vectors, name)
        for seed in (1, 2):
            lab.add_model(related(1.5, seed), f"seed{seed}", group="recipe", params={"seed": seed})
        for suite, (names, methods) in {
            "clear": (["noisy", "clean"], ["3cosadd"]),
            "chance": (["one", "two"], ["3cosadd"]),
            "parent": (["whole", "cut"], ["3cosadd"]),
            "baseline": (["noisy"], ["3cosadd", "spelling"]),
            "replicates": (["recipe"], ["3cosadd", "3cosavg"]),
            "leak": (["whole"], ["3cosadd", "3cosavg-insample"]),
            "split": (["far", "near"], ["3cosadd", "only-b"]),
            "lone": (["noisy", "near"], ["only-b"]),
            "failing": (["hopeless"], ["3cosadd"]),
        }.items():
            tiny.add_suite(cli, suite, STEPS, category="step")
            lab.run_analogies(names, methods, [suite])
        lab.run_analogies("near", "3cosavg", "lone")
        tiny.add_suite(cli)
        lab.run_analogies("subwords", suites="capitals")
        lines = [f"capital\t{a}\t{b}" for a, b in tiny.PAIRS]
        lines += ["lonely\tстол\tрим", "lonely\tстул\tосло"]  # known, but with no example
        add_data(cli, "analogies", "lonely", ["category\tsource\ttarget", *lines])
        lab.run_analogies("tiny", suites="lonely")
        add_data(cli, "labels", "endings", ["word\tlabel", *(f"{w}\t{w[-2:]}" for w in words)])
        cli("run", "classify", "--model", "random", "--task", "endings", "--classifier", "svm")
        return lab, lab.report().read_text("utf-8")


@pytest.fixture
def page(cases):
    return cases[1]


def test_a_clear_lead_is_called_significant(page):
    found = findings(page, "clear")
    assert "With 3cosadd, clean leads with 1.000" in found
    assert "It is significantly ahead of noisy" in found


def test_a_verdict_between_single_trainings_does_not_cover_retraining(page):
    assert "does not cover retraining" in findings(page, "clear")


def test_a_chance_lead_is_not_called_significant(page):
    found = findings(page, "chance")
    assert "is not significantly ahead of" in found and "leads" not in found


def test_a_cut_model_ties_with_its_parent(page):
    found = findings(page, "parent")
    assert "ties exactly with" in found and "significantly" not in found


def test_a_baseline_is_named_as_one_and_never_leads(page):
    found = findings(page, "baseline")
    assert found.startswith("With 3cosadd, noisy scores 0.")
    assert "noisy is significantly behind the spelling baseline (1.000)" in found
    assert "noisy with 3cosadd comes first" in found


def test_findings_name_replicates_by_their_group(page):
    assert findings(page, "replicates").startswith("With recipe, 3cosavg ")


def test_a_method_with_another_leader_is_named(page):
    found = findings(page, "split")
    assert found.startswith("With 3cosadd, far ") and "With only-b, near " in found


def test_a_method_that_one_model_ran_does_not_hide_the_verdict_on_models(page):
    found = findings(page, "lone")
    assert found.startswith("With only-b, near ") and "ahead of noisy" in found
    assert "With near, 3cosavg " in found


def test_a_leaking_method_never_leads(page):
    found = findings(page, "leak")
    assert found.startswith("With whole, 3cosadd ") and "insample" not in found


def test_findings_name_a_failing_category_and_its_commonest_mistake(cases):
    lab, page = cases
    outcomes = lab.sql("select outcome from failed_analogies where suite = 'failing'").outcome
    shares = outcomes.value_counts(normalize=True)
    assert shares.index[0] == "wrong"
    assert re.search(
        rf"In step it gets \d% right. In {shares.wrong:.0%} of the mistakes, the answer is another",
        findings(page, "failing"),
    )


def test_findings_say_when_spelling_beats_the_vectors(page):
    assert "is significantly behind the spelling baseline (1.000)" in findings(page, "endings")


def test_arrows_leave_out_a_pair_that_cannot_be_answered(page):
    assert "tiny can answer nothing in lonely" in findings(page, "lonely")
    words = re.findall(r"<text.*?>(.*?)</text>", section(page, "lonely"))
    assert sorted(words) == sorted(word for pair in tiny.PAIRS[:3] for word in pair)


def test_arrows_leave_out_an_answer_that_only_subwords_build(page):
    words = re.findall(r"<text.*?>(.*?)</text>", section(page, "capitals"))
    assert sorted(words) == sorted(word for pair in tiny.PAIRS[:3] for word in pair)


@pytest.fixture(scope="module")
def groups(tmp_path_factory):
    """A `Tracker` and its page. `trained` has two seeds at three steps, of which the first two
    are freed. `other` has other words, and both were run by a function that is then gone."""
    with new_folder(tmp_path_factory) as cli:
        lab = tracker.Tracker()
        for step, noise in [(1, 3), (2, 0.8), (10, 1.2)]:
            for seed in (0, 1):
                about = {"params": {"seed": seed, "lr": 0.00025}, "metrics": {"loss": 900 / step}}
                name = f"step{step}-{seed}"
                lab.add_model(related(noise, seed), name, group="trained", step=step, **about)
        lab.add_model(related(4) | {"extra": np.ones(20)}, "other", tags=["a", "b"], note=ODD)
        tiny.add_suite(cli, "steps", STEPS)
        tiny.add_suite(cli, "plugged", STEPS[:12])
        add_data(cli, "similarity", "rated", RATED)
        lab.run_analogies(["trained", "other"], ["3cosadd"], ["steps"])
        cli("run", "similarity", "--model=trained", "--model=other")
        with patch.dict(plugins._given):
            lab.run_analogies(["step10-0", "other"], [lambda a, a_star, b: b], ["plugged"])
        for name in ("step1-0", "step1-1", "step2-0", "step2-1"):
            lab.remove_model(name, keep_results=True)
        assert "arrow" not in cli("report").stderr
        return lab, (cli.folder / "report.html").read_text("utf-8")


def mean_and_sd(lab, step, dataset="steps", metric="strict_accuracy"):
    where = f"step = {step} and dataset = '{dataset}' and metric = '{metric}'"
    values = lab.sql(f"select value from scores where {where}").value
    return f"{fmean(values):z.3f} ± {stdev(values):.3f}"


def test_replicates_are_a_mean_and_sd_and_freed_steps_leave_the_rest_tested(groups):
    lab, page = groups
    found = findings(page, "steps")
    assert re.match(r"With 3cosadd, trained step 10 .*? 0\.\d+ ± 0\.\d+ \(accuracy", found)
    assert "SD of 2 replicates" in found and "significantly ahead of other" in found
    assert "retraining" not in found
    row = ["trained step 1", "3cosadd", "2", mean_and_sd(lab, 1)]
    assert row in [row[:4] for row in table_rows(page)]


def test_findings_name_the_best_step_even_if_it_is_freed(groups):
    lab, page = groups
    expected = f"trained step 2 with 3cosadd comes first: {mean_and_sd(lab, 2)}."
    assert expected in findings(page, "steps")


@pytest.mark.parametrize(("dataset", "score"), [("steps", "accuracy"), ("rated", "spearman")])
def test_every_task_has_curves_of_scores_and_of_the_users_metrics(groups, dataset, score):
    curves = section(groups[1], dataset).split("<h3>Curves</h3>")[1].split("</section>")[0]
    panels = dict(re.findall(r'<p class="heading">(.*?)</p>(<svg.*?</svg>)', curves, re.S))
    assert list(panels) == ["strict accuracy", score, "loss"]
    assert "800" in texts(panels["loss"]) and "Dashed: other" in curves


def test_a_curve_is_the_mean_of_replicates_in_step_order(groups):
    lab, workspace = groups[0], groups[0].workspace
    (steps, _) = contents.contents(workspace, select_runs(workspace, ["trained"], "similarity"))
    panel = next(block for block in walk([steps]) if isinstance(block, Plots)).panels[1]
    panel.draw(axes := mpl.figure.Figure().add_subplot())
    means = lab.sql(
        "select step, avg(value) from scores where metric = 'spearman' and step > 0 "
        "group by step order by step"
    )
    assert axes.lines[0].get_xydata() == pytest.approx(means.to_numpy())


def test_params_tags_and_notes_are_listed(groups):
    rows = table_rows(groups[1])
    assert ["step2-1", "trained", "2", "dim=20, lr=0.00025, seed=1", "loss=450", "", ""] in rows
    assert ["other", "", "", "dim=20", "", "a, b", ODD] in rows


def test_runs_of_an_absent_plugin_are_reported_untested(groups):
    found = findings(groups[1], "plugged")
    assert "With lambda, " in found and "could not be tested against" in found


def test_a_report_takes_a_group(groups, tmp_path):
    page = groups[0].report(tmp_path / "group.html", models="trained").read_text("utf-8")
    assert "13 runs of 6 models" in page and ">other" not in page


def test_more_runs_than_can_be_compared_are_cut_to_the_best(cli, monkeypatch):
    monkeypatch.setattr(frames, "MOST_RUNS", 6)
    monkeypatch.setattr(contents, "MOST_RUNS", 6)
    monkeypatch.setattr(contents, "MOST_COMPARED", 2)
    lab = tracker.Tracker()
    for group, noise in {"poor": 9, "good": 0.5, "fair": 1.5}.items():
        for seed in range(3):
            lab.add_model(related(noise, seed), f"{group}{seed}", group=group)
    tiny.add_suite(cli, "suite", STEPS[:12])
    lab.run_analogies(["poor", "good", "fair"], ["3cosadd"], ["suite"])
    assert "is the limit" in cli.error("compare")
    page = lab.report().read_text("utf-8")
    found = findings(page, "suite")
    assert "Only 4 of 9 runs are compared" in found and "With 3cosadd, good " in found
    assert "poor" not in found and ["poor", "3cosadd", "3"] in [r[:3] for r in table_rows(page)]


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """A folder with its report: ten models with long names, on every kind of dataset."""
    files = {
        "analogies": ["category_group\tcategory\tsource\ttarget"]
        + [f"{LONG}{i // 20}\t{'ж' * 50}{i // 10}\ts{i}\tt{i}" for i in range(40)],
        "labels": ["word\tlabel", *(f"{s}{i}\t{LONG}{i % 5}" for i in range(40) for s in "st")],
        "similarity": RATED,
    }
    with new_folder(tmp_path_factory) as cli:
        lab, names = tracker.Tracker(), [ODD, *(f"{LONG.replace('_', '')}_{i}" for i in range(9))]
        for i, name in enumerate(names):
            about = {"params": {LONG: LONG}, "metrics": {ODD: i}, "tags": [LONG], "note": ODD}
            lab.add_model(related(1 + i / 4, seed=i), name, group=ODD + LONG, step=i, **about)
        for kind, lines in files.items():
            add_data(cli, kind, kind, lines)
        models = [f"--model={name}" for name in names]
        cli(
            "run", "analogies", *models, "--suite=analogies", "--method=3cosadd", "--method=3cosavg"
        )
        cli("run", "classify", *models[:2], "--task=labels", "--classifier=svm")
        cli("run", "similarity", *models)
        with patch.object(report_offsets, "MOST_CATEGORIES", 1):  # each plot takes its time
            return lab.report()


def test_every_category_has_examples(crowded):
    page = crowded.read_text("utf-8")
    examples = figure(page, "Mistakes of")
    assert {row[0] for row in table_rows(examples) if row[0]} == {
        f"{'ж' * 50}{i}" for i in range(4)
    }


def test_a_groups_subtotal_is_the_mean_of_its_categories(crowded):
    scores = tracker.Tracker(crowded.parent).sql("select * from analogy_scores")
    means = scores[scores.method == "3cosadd"].groupby(["category_group", "model"]).accuracy.mean()
    page = crowded.read_text("utf-8")
    heatmap = figure(page, "Accuracy of 3cosadd")
    for group in (f"{LONG}0", f"{LONG}1"):
        row = re.findall(rf"<th>Mean of {group}</th>(.*?)</tr>", heatmap)[
            -1
        ]  # of the widest layout
        assert sorted(re.findall(r">(\d\.\d\d)", row)) == sorted(f"{m:.2f}" for m in means[group])


def test_a_pair_with_no_direction_counts_against_the_largest(crowded):
    shares = tracker.Tracker(crowded.parent).sql(
        "select avg(coalesce(direction, 0) = 1) as share, sum(direction is null) as lone "
        "from analogy_offsets group by model, category"
    )
    widest = figure(crowded.read_text("utf-8"), "Directions").split('<div class="layout')[-1]
    assert shares.lone.any()
    assert sorted(re.findall(r"<small>(.*?)</small>", widest)) == sorted(map(percent, shares.share))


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


@pytest.fixture(scope="module")
def opened(browser, crowded):
    page, requests, complaints = browser.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    for event in ("console", "pageerror"):
        page.on(event, lambda complaint: complaints.append(complaint))
    page.goto(crowded.as_uri())
    return page, requests, complaints


def test_the_page_renders_with_no_error_and_no_request(opened, crowded):
    page, requests, complaints = opened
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
def test_nothing_is_cut_off(opened, width):
    page = opened[0]
    page.set_viewport_size({"width": width, "height": 800})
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
