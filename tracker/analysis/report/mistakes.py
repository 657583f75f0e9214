"""Why questions failed, as `tracker failures` finds it."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from tracker.analysis.failures import Failures, failures, grids
from tracker.analysis.figures.grids import Frame, share_bars
from tracker.analysis.remarks import leak_notes, method_label
from tracker.analysis.report.blocks import Block, Folded, Picture
from tracker.analysis.report.suite import SuiteRuns
from tracker.storage.workspace import Workspace
from tracker.table import Table
from tracker.tasks.analogies.outcomes import NEAR_MISS_RANK, Outcome

EXAMPLES = 3  # of each outcome

_OUTCOMES = {
    "correct": ("#1f5fa8", "the first answer is right"),
    "near_miss": ("#8fbfe3", f"the right answer is among the first {NEAR_MISS_RANK}"),
    "form_of_expected": ("#3a9b7a", "the model gave another form of the right word"),
    "form_of_input": ("#f0b544", "the model gave a form of one of the question's words"),
    "answer_is_input": ("#8a5fb0", "the right answer is in the question, and so may not be given"),
    "wrong": ("#b93226", "none of these applies"),
    "oov": ("#e1e4e9", "a word is out of the vocabulary, so the question is not scored"),
}
_COLOURS = {name.replace("_", " "): colour for name, (colour, _) in _OUTCOMES.items()}


def why_failed(workspace: Workspace, suite: SuiteRuns) -> list[Block]:
    """Outcomes by every method, and in detail by the first."""
    method = suite.methods[0]
    models = suite.models_with(method)

    def find(models: list[str], **options: Any) -> Failures:
        return failures(workspace, models, datasets=[suite.name], **options)

    shares: dict[tuple[str, str], dict[str, dict[str, float]]] = defaultdict(dict)
    for row in find(list(suite.models), by="outcome").rows.records():
        if (run := (row["model"], row["method"])) in suite.runs:
            shares[run][row["category"]] = _shares(row)
    meanings = (f"“{each.name.replace('_', ' ')}” if {_OUTCOMES[each.name][1]}" for each in Outcome)
    examples = [
        find(models[:1], methods=[method], outcomes=[name], limit=EXAMPLES).rows
        for name in _OUTCOMES
        if name != "correct"
    ]
    together = Table(examples[0].columns, [row for table in examples for row in table.rows])
    listed = grids.questions(together, ["suite", "model", "method"])

    by_method = Frame(
        f"Outcomes on {suite.name}, by method",
        list(map(method_label, suite.methods)),
        suite.models,
        ["Shares of all questions, each category weighing the same.", *leak_notes(suite.methods)],
    )
    means = [
        [_summed(shares[model, each].values()) for model in suite.models] for each in suite.methods
    ]
    by_category = Frame(
        f"Outcomes of {method_label(method)} on {suite.name}, by category",
        suite.labels,
        models,
        ["Shares of all of a category's questions.", *suite.cut],
    )
    each = [[shares[model, method][c.name] for model in models] for c in suite.drawn]
    return [
        f"A question's outcome is the first that applies: {'; '.join(meanings)}.",
        Picture(f"outcomes {suite.name}", share_bars(by_method, means, _COLOURS)),
        Picture(f"outcomes {suite.name} {method}", share_bars(by_category, each, _COLOURS)),
        *([replace(listed, title=f"Examples: {models[0]}, {method}")] if listed.rows else []),
        *(
            Folded(
                f"{model}, {method}: worst pairs and more examples, from tracker failures",
                find([model], methods=[method]).grids[1:],
            )
            for model in models
        ),
    ]


def _shares(counts: dict[str, Any]) -> dict[str, float]:
    counts["correct"] = counts["answerable"] - counts["failed"]
    counts["oov"] = counts["questions"] - counts["answerable"]
    return {n.replace("_", " "): counts[n] / max(counts["questions"], 1) for n in _OUTCOMES}


def _summed(parts: Iterable[dict[str, float]]) -> dict[str, float]:
    total = Counter[str]()
    for part in parts:
        total.update(part)
    return dict(total)
