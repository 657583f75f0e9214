"""The report's section on why analogy questions failed."""

from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter

import pandas as pd

from tracker.analysis.failures import Filter
from tracker.analysis.remarks import forms_notes, leak_notes, method_label
from tracker.analysis.report.blocks import Bars, Block, Finding, Folded, enumerated, percent
from tracker.analysis.selection import FinishedRun
from tracker.storage.database import Database
from tracker.table import Table
from tracker.tasks.analogies.failures import FailedQuestions
from tracker.tasks.analogies.outcomes import NEAR_MISS_RANK, Outcome

EXAMPLES = 3  # of each category
WORST = 10  # pairs, or categories, that are listed
NAMED = 3  # the worst categories, whose mistakes the findings describe
FAILING = 0.5  # a category fails if its accuracy is lower

Labels = dict[str, str]  # by the category's name

_MEANINGS = {  # in the order of `Outcome`
    "oov": "the model lacks a word, so the question is not scored",
    "correct": "the first answer is right",
    "answer_is_input": "the right answer is in the question, and so may not be given",
    "form_of_expected": "the answer is another form of the right word",
    "form_of_input": "the answer is a form of one of the question's words",
    "near_miss": f"the right answer is not first, but among the first {NEAR_MISS_RANK}",
    "wrong": f"the answer is another word, and the right one is not in the first {NEAR_MISS_RANK}",
}
_NAMES = {name: name.replace("_", " ") for name in _MEANINGS} | {"oov": "out of vocabulary"}
_COLOURS = {
    "correct": "#1f5fa8",
    "near miss": "#8fbfe3",
    "form of expected": "#3a9b7a",
    "form of input": "#f0b544",
    "answer is input": "#8a5fb0",
    "wrong": "#b93226",
    "out of vocabulary": "#d5dae1",
}
_MISTAKES = [outcome.name for outcome in Outcome if outcome > Outcome.correct]


def failures(
    db: Database, runs: Sequence[FinishedRun], labels: Labels, drawn: Labels, cut: list[str]
) -> list[Block]:
    """Outcomes of every run, and in detail those of the best method, with the best model first."""
    best, suite = runs[0], runs[0].dataset
    runs = [run for run in runs if not run.is_baseline] or runs
    counts = FailedQuestions(db, runs).counts.set_index("category")
    counts["correct"] = counts.answerable - counts.failed
    counts["oov"] = counts.questions - counts.answerable
    checked = [name for name in _NAMES if name in counts]
    shares = counts[checked].div(counts.questions.clip(lower=1), axis=0).rename(columns=_NAMES)
    colours = {name: colour for name, colour in _COLOURS.items() if name in shares}

    def in_detail(run: FinishedRun) -> list[Block]:
        own = shares[counts.run_id == run.run_id].loc[list(drawn)].rename(index=drawn)
        name = f"outcomes {suite} {run.method} {run.model}"
        title = f"Outcomes of {run.model} with {method_label(run)} on {suite}, by category"
        worst = FailedQuestions(db, [run]).by_pair("target", WORST).drop(columns=["suite", "share"])
        return [
            Bars(name, title, own, legend=colours, notes=cut),
            _examples(db, run, labels),
            Folded("The pairs that fail most", [Table.of(worst)] if len(worst) else []),
        ]

    names = {run.run_id: f"{method_label(run)}: {run.model}" for run in runs}
    means = shares.groupby(counts.run_id).mean().loc[list(names)].rename(index=names)
    notes = ["Shares of all questions, each category weighing the same.", *leak_notes(runs)]
    notes += forms_notes(runs)
    meanings = [(_NAMES[name], _MEANINGS[name]) for name in checked]
    others = [run for run in runs[1:] if run.method == best.method]
    return [
        *map(Finding, _findings(best, counts[counts.run_id == best.run_id], labels)),
        Table(["outcome", "meaning"], meanings, "A question gets the first outcome that applies"),
        Bars(f"outcomes {suite}", f"Outcomes on {suite}", means, legend=colours, notes=notes),
        *in_detail(best),
        *(Folded(f"The same for {run.model}", in_detail(run)) for run in others),
    ]


def _findings(run: FinishedRun, counts: pd.DataFrame, labels: Labels) -> list[str]:
    """From one run's counts of outcomes, with a row for each category."""
    answered = counts[counts.answerable > 0]
    answered = answered.assign(accuracy=answered.correct / answered.answerable)
    failing = answered[answered.accuracy < FAILING].sort_values("accuracy", kind="stable")
    verdict = "gets at least half of the answerable questions right in every category"
    if len(failing):
        where = f"{len(failing)} of {len(answered)} categories: {enumerated(failing.index, WORST)}"
        verdict = f"fails most answerable questions in {where}"
    findings = [f"With {run.method}, {run.model} {verdict}."]
    for category, row in failing.head(NAMED).rename(index=labels).iterrows():
        commonest = max(_MISTAKES, key=lambda outcome: row.get(outcome, 0))
        findings.append(
            f"In {category} it gets {percent(row.accuracy)} right. In "
            f"{percent(row[commonest] / row.failed)} of the mistakes, {_MEANINGS[commonest]}."
        )
    if len(unanswered := counts.index[counts.answerable == 0]):
        findings.append(f"{run.model} can answer nothing in {enumerated(unanswered)}.")
    return findings


def _examples(db: Database, run: FinishedRun, labels: Labels) -> Table:
    """Mistakes of each category. One that has none shows what could not be answered."""
    found = {}
    for outcomes in (["oov"], _MISTAKES):
        failed = FailedQuestions(db, [run], Filter(outcomes=outcomes))
        listed = failed.listed(EXAMPLES * len(labels))
        readable = Table.of(
            failed.readable(listed).drop(columns="where").replace({"outcome": _NAMES})
        )
        for category, own in groupby(
            zip(listed.category, readable.rows, strict=True), itemgetter(0)
        ):
            found[category] = [row for _, row in own][:EXAMPLES]
    none = ["none", *[None] * (len(readable.columns) - 1)]
    rows = [
        ["" if i else label, *row]
        for category, label in labels.items()
        for i, row in enumerate(found.get(category, [none]))
    ]
    return Table(
        ["category", *readable.columns], rows, f"Mistakes of {run.model} with {run.method}"
    )
