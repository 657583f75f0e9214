"""One dataset's comparison as two frames: scores, and paired differences."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

from tracker.analysis.comparison.paired import PairedComparison, Result, baseline_of
from tracker.analysis.comparison.replicates import pooled, row_names
from tracker.analysis.inference import ALPHA, holm
from tracker.analysis.remarks import leak_notes, merged_notes
from tracker.analysis.selection import FinishedRun
from tracker.arrays import Floats, Ints
from tracker.errors import TrackerError
from tracker.storage.models import expand_groups, model_groups
from tracker.storage.workspace import Workspace

_PLACE = ["within", "level", "category", "category_group", "in_mean"]
_RUN = ["name", "model", "method", "run_id", "is_baseline", "model_group", "step", "replicates"]
_SCORES = [*_PLACE, *_RUN, "leaks", "ranked_apart", "vocabulary"]
_SCORES += ["value", "low", "high", "scored", "sd", "coverage"]

MOST_RUNS = 200  # tested against each other: each takes megabytes, and the tests grow as the square

Row = dict[str, object]


@dataclass(frozen=True)
class Comparison:
    """Runs on one revision of a dataset, ranked by `name` for each value of `within`.

    Across models, `name` is the model and `within` the method. Across methods they swap. `level`
    says whether a row is about the dataset, a group of categories or a category. Scores come best
    first, and baselines last. A difference is `name` minus `versus`: the better run comes first,
    unless `versus` is a baseline (`is_baseline`) or was asked for. Replicates are one row, with
    their group's name as its model, their `sd`, and the `run_id` of the first.
    """

    run: FinishedRun  # any one: it names the dataset
    across: str
    measure: str
    unit: str
    scores: pd.DataFrame
    differences: pd.DataFrame
    basis: dict[str, str]  # by `within`, what the scores were measured on
    notes: list[str]
    has_baseline: bool  # a row answers to the `baseline` asked for
    extras: list[str]  # the columns of `scores` that the task adds


def in_step_order(scores: pd.DataFrame) -> pd.DataFrame:
    """One ranking with each group's steps together and ascending, so that they read as a curve."""
    curves = scores["model_group"].where(scores["step"].notna()).fillna(scores["name"])
    return scores.assign(curve=pd.factorize(curves)[0]).sort_values(["curve", "step"])


def compare_runs(
    workspace: Workspace,
    runs: Sequence[FinishedRun],
    across: str = "models",
    *,
    categories: Sequence[str] = (),
    baseline: str | None = None,
    own: bool = False,
    test_parts: bool = True,
) -> Comparison:
    """Test each run against every other, or against the one named `baseline`.

    With `own`, each run is scored on all that it can answer, and nothing is tested or pooled.
    Without `test_parts`, only the scores on the whole dataset are tested.
    """
    task, found = workspace.evaluations[runs[0].kind], defaultdict(list)
    names = {run.model: run.model for run in runs} if own else row_names(runs)
    against = set()
    if baseline:
        models = expand_groups([baseline], model_groups(workspace))
        against = {baseline, *(names[model] for model in models if model in names)}
    groups = _groups(runs, names, across, own)
    if not own and (largest := max(map(len, groups.values()))) > MOST_RUNS:
        raise TrackerError(
            f"{largest:,} runs on {runs[0].dataset} would be tested against each other, and "
            f"{MOST_RUNS} is the limit: name the models or groups to compare."
        )
    for within, group in groups.items():
        for together in [[run] for run in group] if own else [group]:
            found[within].append(pooled(task.compare(workspace, together, categories), names))
    scores, pairs, figures = list[Row](), [np.empty((0, 2), int)], list[Floats]([np.empty((0, 4))])
    for within, comparisons in found.items():
        for paired in comparisons:
            describe = partial(_described, paired=paired, within=within, across=across, own=own)
            described = list(map(describe, paired.runs))
            for result in (paired.headline, *paired.parts):
                is_whole = result is paired.headline
                if result.scores and paired.tested and not own and (is_whole or test_parts):
                    tested = _pairs(described, result.scores.shares, against)
                    pairs.append(len(scores) + tested)
                    figures.append(result.scores.differences(*tested.T))
                scores += _score_rows(result, described, paired.extras)
            for method, value in paired.references.items():
                row = describe(baseline_of(paired.runs[0], method)) | _place(paired.headline)
                scores.append(row | {"value": value, "scored": paired.headline.scored[0]})
    extras = sorted({name for same in found.values() for each in same for name in each.extras})
    frame = pd.DataFrame(scores, columns=[*_SCORES, *extras])
    frame = frame.astype({"value": float, "sd": float, "vocabulary": "Int64", "step": "Int64"})
    tests = _differences(frame, np.concatenate(pairs), np.concatenate(figures))
    ranked = _ranked(frame, tests.head(0) if baseline else tests)
    return Comparison(
        runs[0],
        across,
        paired.measure,
        paired.unit,
        ranked,
        tests,
        {within: _basis(each) for within, each in found.items()},
        [*_notes(found, own), *_ranking_notes(ranked, across), *leak_notes(runs)],
        bool(against & set(ranked["name"])),
        extras,
    )


def _groups(
    runs: Sequence[FinishedRun], names: dict[str, str], across: str, own: bool
) -> dict[str, list[FinishedRun]]:
    """The runs that meet. Each group gets one run of every baseline method of its models."""
    groups = defaultdict(list)
    # The last of a method is taken: that of the smallest model, which may need no new search.
    baselines = sorted((run for run in runs if run.is_baseline), key=lambda run: -run.vocabulary)
    for run in [run for run in runs if not run.is_baseline] or baselines:
        groups[run.method if across == "models" else names[run.model]].append(run)
    for group in groups.values():
        models = {run.model for run in group if not run.is_baseline}
        theirs = [run for run in baselines if run.model in models]
        group += theirs if own else {run.method: run for run in theirs}.values()
    return groups


def _described(
    run: FinishedRun, paired: PairedComparison, within: str, across: str, own: bool
) -> Row:
    """The columns that say which run a row is about."""
    model, owner = run.model, paired.runs[0]
    if run.is_baseline:
        model = f"{run.method} baseline"
        if across == "models" and (own or within == run.method):
            model += f" of {run.model}"
        elif own and not owner.is_baseline:
            model += f" of {owner.method}"
        run = replace(run, group=None, step=None, replicates=1)
    return {
        "within": within,
        "name": model if run.is_baseline or across == "models" else run.method or paired.measure,
        "model": model,
        "method": run.method or None,
        "run_id": run.run_id,
        "is_baseline": run.is_baseline,
        "leaks": run.leaks,
        "ranked_apart": run.ranked_apart,
        "model_group": run.group,
        "step": run.step,
        "replicates": run.replicates,
        "vocabulary": None if run.is_baseline else run.vocabulary,
    }


def _place(result: Result) -> Row:
    return {name: getattr(result, name) for name in _PLACE[1:]}


def _score_rows(result: Result, runs: list[Row], extras: dict[str, Floats]) -> list[Row]:
    coverage = result.answerable / np.where(result.total, result.total, np.nan)
    columns = {"scored": result.scored, "coverage": coverage, **extras}
    if result.scores:
        columns |= dict(zip(["value", "low", "high"], result.scores.intervals.T, strict=True))
        columns |= {} if result.scores.sd is None else {"sd": result.scores.sd}
    place = _place(result)
    return [run | place | {k: v[i] for k, v in columns.items()} for i, run in enumerate(runs)]


def _pairs(runs: list[Row], shares: Floats, against: set[str]) -> Ints:
    """(tests, 2): the positions of the runs to test against each other."""
    ranking = np.argsort(-shares, kind="stable").tolist()
    ranked = [i for i in ranking if not runs[i]["is_baseline"]]
    others = [i for i in ranking if runs[i]["is_baseline"]]
    pairs = [] if against else list(combinations(ranked, 2))
    if against:
        named = [i for i in others if runs[i]["method"] in against]
        others = [i for i in ranking if i in named or runs[i]["name"] in against]
    return np.array(pairs + [(i, j) for j in others for i in ranked if i != j], int).reshape(-1, 2)


def _differences(scores: pd.DataFrame, pairs: Ints, figures: Floats) -> pd.DataFrame:
    """From pairs of rows of `scores`, and what `Scores.differences` gives for them."""
    rows = scores[[*_PLACE, *_RUN, "scored"]]
    first, second = (rows.take(side).reset_index(drop=True) for side in pairs.T)
    tests = first.assign(
        **dict(zip(["value", "low", "high", "p"], figures.T, strict=True)),
        is_baseline=second["is_baseline"],
        versus=second["name"],
        versus_model=second["model"],
        versus_method=second["method"],
    )
    # For Holm's correction each level is a family of tests, and its baselines' are another.
    p_holm = tests.groupby(["level", "is_baseline"])["p"].transform(holm).astype(float)
    return tests.assign(p_holm=p_holm, significant=p_holm < ALPHA)


def _ranked(scores: pd.DataFrame, differences: pd.DataFrame) -> pd.DataFrame:
    """In order, with `rank` and the outcome of the test against the best run."""
    place = ["within", "level", "category"]
    scores = scores.assign(part=scores.groupby(place, sort=False, dropna=False).ngroup())
    apart = scores["ranked_apart"] | scores["is_baseline"]
    alone = apart.groupby(scores["part"]).transform("all")
    scores["unranked"] = scores["is_baseline"] | (apart & ~alone)
    order = ["part", "is_baseline", "unranked", "value"]
    scores = scores.sort_values(order, ascending=[True, True, True, False])
    ranks = scores[~scores["unranked"]].groupby("part")["value"].rank("min", ascending=False)
    scores["rank"] = ranks.astype("Int64")
    best = scores[scores["rank"] == 1].drop_duplicates("part")[[*place, "name"]]
    leads = differences[~differences["is_baseline"]].astype(best.dtypes.to_dict()).merge(best)
    behind = leads[[*place, "versus", "significant"]].rename(columns={"versus": "name"})
    scores = scores.merge(behind.astype(best.dtypes.to_dict()), how="left")
    tested = scores["significant"].notna().groupby(scores["part"]).transform("any")
    tied = (scores["rank"] == 1).fillna(False) | scores["significant"].eq(False)
    scores = scores.assign(
        tested=tested, tied_with_best=(tested & tied & ~scores["unranked"]).astype(bool)
    )
    return scores.drop(columns=["part", "unranked", "significant"])


def _basis(comparisons: list[PairedComparison]) -> str:
    first = comparisons[0]
    shared = "shared " if len(first.runs) > 1 else ""
    own = f"each on its own {first.unit}" if len(comparisons) > 1 else ""
    categories = [part for part in first.parts if part.level == "category"]
    if not categories:
        return own or f"on {first.headline.scored[0]:,} {shared}{first.unit}"
    counts = sorted({sum(bool(part.in_mean) for part in each.parts) for each in comparisons})
    mean = f"mean over {' or '.join(map(str, counts))} of {len(categories)} categories"
    if len(categories) == 1 and counts == [1]:
        mean = f"category {categories[0].category}"
    return f"{mean}, {own or f'on shared {first.unit}'}" if own or shared else mean


def _notes(found: dict[str, list[PairedComparison]], own: bool) -> list[str]:
    everyone, by_subject = [each for same in found.values() for each in same], {}
    for within, comparisons in found.items():
        for paired in comparisons:
            run = paired.runs[0]
            by_subject[f"{run.model} {run.method}".strip() if own else within] = paired.notes
    notes = merged_notes(by_subject)
    unit, unscored = everyone[0].unit, (each for each in everyone if not each.headline.scores)
    if own:
        notes.append(f"Scores on different {unit} are not tested for differences.")
    elif any(map(_loses_by_sharing, unscored)):
        notes.append(f"Too few {unit} are shared for a score: compare fewer models.")
    return notes


def _ranking_notes(scores: pd.DataFrame, across: str) -> list[str]:
    whole = scores[scores["level"] == "dataset"]
    lead = f"with no vectors, scores above every {across[:-1]}."
    ahead = {}
    for within, rows in whole.groupby("within", sort=False):
        better = rows["is_baseline"] & (rows["value"] > rows["value"][rows["rank"] == 1].max())
        ahead[str(within)] = [f"The {name}, {lead}" for name in rows["name"][better]]
    notes = merged_notes(ahead)
    if (whole["replicates"] > 1).any():
        notes.append(
            "Replicates are one row, whose interval and tests count the variance between trainings."
        )
    single = whole[whole["tested"] & ~whole["is_baseline"] & (whole["replicates"] == 1)]
    if across == "models" and single["within"].duplicated().any():
        notes.append(
            "A verdict between two single models does not cover retraining with another seed."
        )
    return notes


def _loses_by_sharing(paired: PairedComparison) -> bool:
    return any((part.scored < part.answerable).any() for part in paired.parts or [paired.headline])
