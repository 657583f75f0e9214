"""What averaging the offsets gains over a single example: Korogodina et al. 2020, section 7."""

import numpy as np

from tracker.analysis.comparison import contests
from tracker.analysis.comparison.contests import PairedComparison, Result
from tracker.analysis.figures.grids import Cell, Frame, heatmap
from tracker.analysis.report.blocks import Block, Picture, percent
from tracker.analysis.report.suite import SuiteRuns
from tracker.analysis.statistics import ALPHA, holm
from tracker.storage.database import Database
from tracker.table import Table
from tracker.tasks.analogies.outcomes import Outcome

AVERAGED, SINGLE = "3cosavg", "3cosadd"
_UNFAIR = [Outcome.oov, Outcome.answer_is_input]
_DARKEST = 0.4  # the gain that gets the full shade


def gains(db: Database, suite: SuiteRuns) -> list[Block]:
    if not (models := suite.models_with(AVERAGED, SINGLE)):
        return []
    groups = [[suite.runs[model, AVERAGED], suite.runs[model, SINGLE]] for model in models]
    found = dict(zip(models, contests.analogies(db, groups, (), _UNFAIR), strict=True))
    return [
        f"{SINGLE} takes its offset from one example pair, and {AVERAGED} from the mean of the "
        "other pairs. Both are scored here on the same targets. Questions whose answer is one of "
        f"their own input words are left out: {SINGLE} may not give that answer, so they would "
        "flatter averaging.",
        _means(found),
        _picture(suite, found),
    ]


def _means(found: dict[str, PairedComparison]) -> Table:
    rows, p_values = [], []
    for model, contest in found.items():
        if mean := contest.headline.scores:
            (value, low, high), p = mean.difference(0, 1)
            entered = sum(bool(result.in_mean) for result in contest.categories)
            scores = *mean.shares[::-1].tolist(), f"{value:+.3f}", f"{low:+.3f} to {high:+.3f}"
            rows.append([model, entered, _coverage(*contest.categories), *scores])
            p_values.append(p)
    return Table(
        ["model", "categories", "coverage", SINGLE, AVERAGED, "gain", "95% interval", "holds"],
        [[*row, p < ALPHA] for row, p in zip(rows, holm(p_values), strict=True)],
        "Mean accuracy over categories",
        ["Holds: at 5%, after Holm's correction over this table."] if rows else [],
    )


def _coverage(*results: Result) -> str:
    """The share of SINGLE's questions that were compared."""
    compared, asked = np.sum([(result.scored[1], result.asked[1]) for result in results], axis=0)
    return percent(compared / max(asked, 1))


def _picture(suite: SuiteRuns, found: dict[str, PairedComparison]) -> Picture:
    drawn = range(len(suite.drawn))
    tested = {
        (model, i): scores.difference(0, 1)
        for model, contest in found.items()
        for i in drawn
        if (scores := contest.categories[i].scores)
    }
    adjusted = dict(zip(tested, holm([p for _, p in tested.values()]), strict=True))

    def cell(model: str, i: int) -> Cell:
        if (model, i) not in tested:
            return Cell("–", None, "0%")
        result, value = found[model].categories[i], tested[model, i][0].value
        text = f"{value:+z.2f}".replace("-", "−") + "*" * (adjusted[model, i] < ALPHA)
        return Cell(text, value / _DARKEST if result.in_mean else None, _coverage(result))

    notes = [
        "Blue: averaging helps. Orange: it hurts. Grey: outside the mean.",
        f"A star marks what holds at 5% after Holm's correction over all {len(tested)}.",
        f"Percentages are coverage: the share of {SINGLE}'s questions that were compared.",
        *suite.cut,
    ]
    title = f"Accuracy of {AVERAGED} minus {SINGLE} on {suite.name}"
    cells = [[cell(model, i) for model in found] for i in drawn]
    return Picture(
        f"gain {suite.name}", heatmap(Frame(title, suite.labels, list(found), notes), cells)
    )
