"""Groups of categories, baselines and `compare --wide`, whose LaTeX is compiled."""

import io
import os
import re
import shutil
import subprocess
from functools import partial
from statistics import fmean

import numpy as np
import pytest
import results
import tiny

import tracker
from tracker.analysis.comparison import PairedComparison
from tracker.table import Table
from tracker.tasks.analogies.task import Analogies
from tracker.text.formats import LATEX_PREAMBLE, Marked, PaperTable, write_latex

GROUPS = {"towns": "places", "birds": "вещи_&%", "tools": "вещи_&%"}
HOSTILE = "[Ёж] 中 \\input{x} $_#%~^--"
_FILLED = []


@pytest.fixture(name="cli")
def filled(request, monkeypatch):
    """`sharp`, a model much like it, and `blunt`; `only-b` is stored as a baseline."""
    monkeypatch.setenv("TRACKER_MIRROR", "off")
    if not _FILLED:
        cli = request.getfixturevalue("cli")
        for name, noise in (("sharp", 0.55), (HOSTILE, 0.57), ("blunt", 1.5)):
            tiny.add_model(cli, name, results.vectors(noise))
        lines = ["category\tcategory_group\tsource\ttarget"]
        for name, pairs in results.CATEGORIES.items():
            lines += ["\t".join([name, GROUPS[name], *pair]) for pair in pairs]
        (cli.folder / "suite.tsv").write_text("\n".join(lines))
        cli("data", "import", "analogies", "suite.tsv", "--name", "nature")
        labels = [f"{word}\t{word[-1] == 'x'}" for word in results.vectors(0)]  # spelling tells
        (cli.folder / "labels.tsv").write_text("\n".join(["word\tlabel", *labels]))
        cli("data", "import", "labels", "labels.tsv", "--name", "ending")
        models = "--model", "sharp", "--model", HOSTILE, "--model", "blunt"
        analogies = "run", "analogies", "--suite", "nature", "--method"
        cli(*analogies, "3cosadd", *models)
        cli(*analogies, "3cosavg-insample", "--model", "blunt")
        with monkeypatch.context() as patch:
            patch.setattr(Analogies, "traits", {"pairwise": True, "baseline": True})
            cli(*analogies, "only-b", *models)
        classify = partial(tracker.Tracker().run_classify, tasks="ending", keep=False)
        classify(["sharp", HOSTILE, "blunt"], classifiers="svm")
        for features in ("both", "spelling"):
            classify("sharp", classifiers="svm", features=features)
        _FILLED.append(cli)
    monkeypatch.chdir(_FILLED[0].folder)
    return _FILLED[0]


def scores(cli, *options):
    rows = cli.json("compare", *options)
    return {(r["model"], r["category"]): r for r in rows if not r["versus_model"]}


def compile_latex(text, folder):
    if not shutil.which("pdflatex") and not os.getenv("CI"):
        pytest.skip("pdflatex is not installed")
    document = rf"\documentclass{{article}}{LATEX_PREAMBLE}\begin{{document}}"
    (folder / "paper.tex").write_text(f"{document}\n{text}\n\\end{{document}}\n")
    command = "pdflatex", "-halt-on-error", "-no-shell-escape", "-draftmode", "paper.tex"
    done = subprocess.run(command, cwd=folder, capture_output=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout.decode(errors="replace")[-1500:]
    return done.stdout


def test_a_groups_subtotal_is_the_mean_of_its_categories(cli):
    found = scores(cli, "--method", "3cosadd")
    subtotal = found["sharp", GROUPS["birds"]]
    assert subtotal["level"] == "group" and subtotal["low"] < subtotal["value"] < subtotal["high"]
    members = [found["sharp", name]["value"] for name in ("birds", "tools")]
    assert subtotal["value"] == pytest.approx(fmean(members))
    assert "by group of categories" in cli("compare", "--method", "3cosadd").stdout


def test_a_group_is_taken_for_its_categories(cli):
    group, members = ("--category", GROUPS["birds"]), ("--category", "birds", "--category", "tools")
    for command in ("compare", "failures"):
        assert cli.json(command, *group) == cli.json(command, *members) != []


def test_a_baseline_method_is_a_row_of_every_comparison_once(cli):
    names = [model for model, part in scores(cli, "--method", "3cosadd") if part is None]
    assert names[2:] == ["blunt", "only-b baseline"]


@pytest.mark.parametrize("layout", [[], ["--wide"]])
def test_a_method_that_one_model_ran_is_named_and_left_out_of_a_comparison_of_models(cli, layout):
    options = "compare", "--suite", "nature", *layout
    (own,) = cli.sql("select accuracy from analogy_summary where method = '3cosavg-insample'")
    printed = " ".join(cli(*options).stdout.split())
    assert "Just one model ran 3cosavg-insample" in printed and "nature, 3cosavg" not in printed
    assert f"{own['accuracy']:.3f}" in cli(*options, "--detail").stdout


def test_rows_hold_a_method_that_one_model_ran(cli):
    assert "3cosavg-insample" in {row["method"] for row in cli.json("compare")}


def test_a_baseline_that_beats_every_model_is_shown_and_never_crowned(cli):
    options = "--task", "ending", "--classifier", "svm"
    found = scores(cli, *options)
    best = max(row["value"] for row in found.values() if not row["is_baseline"])
    assert found["spelling baseline", None]["value"] > best + 0.2
    gaps = [r for r in cli.json("compare", *options) if r["versus_method"] == "spelling"]
    assert len(gaps) == 3 and all(gap["value"] < 0 and gap["significant"] for gap in gaps)
    lines = cli("compare", *options, "--wide", "--format", "markdown").stdout.splitlines()
    bold = [line for line in lines if line.startswith("|") and "**" in line]
    assert bold and all(f"**{best:.3f}**" in line for line in bold)
    assert any("| spelling baseline |" in line for line in lines)


def test_a_baselines_lead_is_told_for_each_ranking_that_it_leads(cli):
    printed = " ".join(cli("compare", "--task", "ending").stdout.split())
    assert "svm, svm+both: The spelling baseline, with no vectors, scores above every" in printed


def test_a_classifier_on_spelling_alone_is_never_the_best_of_methods(cli):
    options = "compare", "sharp", "--task", "ending", "--wide", "--across", "methods"
    both, _, spelling, *_ = cli.json(*options)
    assert (both["method"], spelling["method"]) == ("svm+both", "svm+spelling")
    assert spelling["ending sharp"] > both["ending sharp"]
    assert f"*{both['ending sharp']:.3f}" in cli(*options).stdout


def test_each_classifier_has_its_own_baselines_on_its_own_words(cli):
    rows = cli.json("compare", "sharp", "--own", "--wide", "--across", "methods")
    names = [row["method"] for row in rows]
    assert {"spelling baseline of svm", "spelling baseline of svm+both"} < set(names)
    assert len(names) == len(set(names))


def test_differences_from_a_baseline_alone(cli):
    rows = cli.json("compare", "--task", "ending", "--baseline", "majority")
    assert {row["versus_method"] for row in rows} == {None, "majority"}


def test_a_classifier_is_selected_without_its_variants(cli):
    for name in ("svm", "svm+both"):
        rows = cli.json("compare", "sharp", "--classifier", name)
        assert {row["method"] for row in rows if not row["is_baseline"]} == {name}
    assert {row["features"] for row in cli.json("failures", "--classifier", "svm")} == {"vectors"}


def test_a_method_that_leaks_is_never_the_best_of_methods(cli):
    options = "blunt", "--suite", "nature", "--across", "methods", "--wide"
    fair, leaking, _ = cli.json("compare", *options)
    assert leaking["method"] == "3cosavg-insample" and leaking["mean"] > fair["mean"]
    assert f"*{leaking['mean']:.3f}" not in cli("compare", *options).stdout


def test_the_wide_table_has_the_scores_of_the_long_one(cli):
    options = "--method", "3cosadd", "--method", "svm"
    long = cli.json("compare", *options)
    wide = {row.pop("model"): row for row in cli.json("compare", *options, "--wide")}
    assert list(wide)[2:] == [
        "blunt",
        "only-b baseline",
        "spelling baseline",
        "frequency baseline",
        "majority baseline",
    ]
    for row in long:
        if row["level"] == "dataset" and not row["versus_model"]:
            column = {"nature": "nature 3cosadd", "ending": "ending svm"}[row["dataset"]]
            assert wide[row["model"]][column] == row["value"]


def test_one_suite_has_its_groups_across_with_the_best_and_its_ties_marked(cli):
    latex = cli("compare", "--method", "3cosadd", "--wide", "--format", "latex").stdout
    assert r"{lrrr}" in latex and r"places & вещи\_\&\% & mean \\" in latex
    assert re.search(r"\\caption\{Accuracy on nature.*Holm", latex)
    best, tied, behind, baseline = re.findall(r"& ([^&]*\d\.\d{3}[^&]*) \\\\", latex)
    assert best.startswith(r"\textbf") and "dagger" in tied
    assert re.fullmatch(r"0\.\d{3}", behind) and re.fullmatch(r"0\.\d{3}", baseline)


def test_what_compare_and_failures_print_compiles(cli, tmp_path):
    commands = [
        ("compare", "--wide"),
        ("compare", "--wide", "--suite", "nature", "--detail"),
        ("compare", "--wide", "--own"),
        ("compare", "--detail"),
        ("failures",),
    ]
    compile_latex("\n".join(cli(*each, "--format", "latex").stdout for each in commands), tmp_path)


def test_a_table_with_many_columns_stays_on_the_page(tmp_path):
    write_latex(PaperTable(["3cosadd"] * 20, [[0.5] * 20], "Accuracy."), latex := io.StringIO())
    assert b"Overfull" not in compile_latex(latex.getvalue(), tmp_path)


def test_any_character_compiles_and_no_zero_is_negative(tmp_path):
    text = "".join(map(chr, [*range(0x500), *range(0x2000, 0x2300), 0x1F600]))
    rows = [[text[start : start + 8], Marked(-0.0001, True)] for start in range(0, len(text), 8)]
    latex = io.StringIO()
    write_latex(Table(["name", "score"], rows, text), latex)
    write_latex(PaperTable(["*", "[a] b"], rows[:5], text[:400], spanners=["", "[a]"]), latex)
    assert r"\textbf{0.000}" in latex.getvalue() and "$-$0.000" not in latex.getvalue()
    compile_latex(latex.getvalue(), tmp_path)


def test_a_score_for_each_item_is_enough_to_compare():
    found = PairedComparison.of_items([1, 2], [[1, 0.5, np.nan, 0], [0, 0, 1, 0]], "hits", "items")
    assert found.headline.scores.differences(*np.array([[0], [1]]))[0, 0] == 0.5
    assert (found.headline.scored.tolist(), found.headline.answerable.tolist()) == ([3, 3], [3, 4])
