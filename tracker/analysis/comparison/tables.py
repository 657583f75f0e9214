"""One dataset's comparison, laid out for people."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

import pandas as pd

from tracker.analysis.comparison.frames import Comparison, in_step_order
from tracker.analysis.comparison.wide import by_group
from tracker.table import Table

FEW_RUNS = 4  # of a longer ranking, only each run's lead over the next is shown
FEW_SCORES = 30  # scores by category that are shown unasked


def tables(found: Comparison, dataset: str, *, detail: bool, narrowed: bool) -> list[Table]:
    """Rankings, differences and subtotals, and categories if they are few or were asked for."""
    scores = found.scores
    *shown, last = _rankings(found, dataset)
    notes = [*found.notes, f"Coverage is the share of all {found.unit} that a run can answer."]
    if "beats" in last.columns:
        notes.append("Beats: the rows that it is significantly better than.")
    shown += [last.noting(*notes), *difference_tables(found, dataset, "dataset", detail)]
    if len(measured := scores.dropna(subset=found.extras, how="all")):
        columns = ["model", "method", *found.extras]
        shown.append(Table.of(in_step_order(measured)[columns], f"{dataset}: untested measures"))
    if (scores["level"] == "group").any():
        shown.append(by_group(found, f"{dataset}: {found.measure} by group of categories"))
    whole, parts = (scores[scores["level"] == level] for level in ("dataset", "category"))
    adds_something = len(parts) > len(whole) or (len(parts) and whole["value"].isna().any())
    if detail or (adds_something and (narrowed or len(parts) <= FEW_SCORES)):
        shown += difference_tables(found, dataset, "group", detail)
        shown += _categories(found, dataset, parts)
        shown += difference_tables(found, dataset, "category", detail)
    elif adds_something:
        shown[-1] = shown[-1].noting("--detail adds each category.")
    return shown


def _rankings(found: Comparison, dataset: str) -> Iterator[Table]:
    scores, differences = (
        frame[frame["level"] == "dataset"] for frame in (found.scores, found.differences)
    )
    for within, own in scores.groupby("within", sort=False):
        numbers = {name: n for n, name in enumerate(own.loc[~own["is_baseline"], "name"], 1)}
        own = in_step_order(own) if found.across == "models" else own
        table = pd.DataFrame({found.across[:-1]: own["name"], **_figures(own, found.measure)})
        if found.across == "models" and own["step"].notna().any():
            table.insert(1, "step", own["step"])
        if (own["replicates"] > 1).any():
            table = table.assign(SD=own["sd"], n=own["replicates"])
        table = table.join(own[["coverage", "vocabulary"]])
        if len(tests := differences[differences["within"] == within]):
            table.insert(0, "#", own["name"].map(numbers).astype("Int64"))
            beaten = _beaten(tests, numbers)
            table["beats"] = [_spans(sorted(beaten[name])) for name in own["name"]]
        yield Table.of(table, f"{_title(dataset, within)}: {found.basis[str(within)]}")


def _beaten(tests: pd.DataFrame, numbers: dict[str, int]) -> dict[str, list[int]]:
    """By name, the numbers of the rows that it is significantly better than."""
    beaten, significant = defaultdict(list), tests[tests["significant"]]
    for name, versus, gap in significant[["name", "versus", "value"]].itertuples(index=False):
        better, worse = (name, versus) if gap > 0 else (versus, name)
        if worse in numbers:
            beaten[better].append(numbers[worse])
    return beaten


def _categories(found: Comparison, dataset: str, scores: pd.DataFrame) -> Iterator[Table]:
    for within, own in scores.groupby("within", sort=False):
        columns = {"category": own["category"], found.across[:-1]: own["name"]}
        columns |= _figures(own, found.measure)
        columns |= {found.unit: own["scored"], "coverage": own["coverage"]}
        yield Table.of(pd.DataFrame(columns), f"{_title(dataset, within)}: by category")


def difference_tables(found: Comparison, dataset: str, level: str, everything: bool) -> list[Table]:
    family = found.differences[found.differences["level"] == level]
    if (shown := family[family["within"].isin(found.basis)]).empty:
        return []
    if not everything:
        place, to_baseline = ["within", "category"], shown["is_baseline"]
        runs = shown[~to_baseline].groupby(place, dropna=False)["name"].transform("nunique") + 1
        is_long = (runs > FEW_RUNS).reindex(shown.index, fill_value=False)
        further = shown.duplicated([*place, "name"]) & is_long
        shown = shown[~(further | (to_baseline & shown.duplicated([*place, "versus"])))]
    several, columns = shown["within"].nunique() > 1, {}
    if several:
        columns["method" if found.across == "models" else "model"] = shown["within"]
    if level != "dataset":
        columns[level] = shown["category"]
    columns |= {
        found.across[:-1]: shown["name"],
        "minus": shown["versus"],
        **_figures(shown, "gap"),
    }
    p_values = shown["p_holm"].map(lambda p: "<0.001" if p < 0.001 else f"{p:.3f}")
    columns["Holm p"] = p_values + shown["significant"].map({True: "*", False: ""})
    note = "A star marks what is significant at 5%"
    if len(family) > 1:
        note += f" after Holm's correction over {len(family)} differences"
        if 0 < (apart := family["is_baseline"].sum()) < len(family):
            note += f" (the {apart} from baselines apart)"
        note += ". Intervals are not corrected"
    if len(shown) < len(family):
        note += ". --detail shows all the differences"
    title = _title(dataset, "" if several else shown["within"].iloc[0])
    title += f": paired differences in {found.measure}"
    if level != "dataset":
        title += f" by {level}"
    return [Table.of(pd.DataFrame(columns), title, [f"{note}."])]


def _figures(rows: pd.DataFrame, heading: str) -> dict[str, "pd.Series[float] | pd.Series[str]"]:
    bounds = zip(rows["low"], rows["high"], strict=True)
    intervals = [None if pd.isna(low) else f"{low:z.3f} to {high:z.3f}" for low, high in bounds]
    return {heading: rows["value"], "95% interval": pd.Series(intervals, rows.index, str)}


def _title(dataset: str, within: object) -> str:
    return f"{dataset}, {within}" if within else dataset


def _spans(numbers: list[int]) -> str:
    """`2,4-7`"""
    consecutive = groupby(enumerate(numbers), lambda each: each[1] - each[0])
    spans = [[number for _, number in span] for _, span in consecutive]
    return ",".join(f"{s[0]}-{s[-1]}" if len(s) > 1 else str(s[0]) for s in spans)
