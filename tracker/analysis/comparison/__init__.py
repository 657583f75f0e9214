"""`tracker compare`: is this model, or this method, really better?"""

from collections import Counter, defaultdict
from collections.abc import Sequence

from tracker.analysis.comparison import rows
from tracker.analysis.comparison.contests import KINDS, PairedComparison
from tracker.analysis.comparison.grids import Sheet
from tracker.analysis.selection import FinishedRun, current_runs, listed, narrow, revision_notes
from tracker.errors import TrackerError
from tracker.storage.workspace import Workspace
from tracker.table import Results, Table
from tracker.text.names import validate_choices

SMALL = 30  # scores by category that are printed unasked


def compare(
    workspace: Workspace,
    models: Sequence[str] = (),
    *,
    kind: str | None = None,
    datasets: Sequence[str] = (),
    methods: Sequence[str] = (),
    categories: Sequence[str] = (),
    across: str | None = None,
    baseline: str | None = None,
    own: bool = False,
    detail: bool = False,
) -> Results:
    """Scores with 95% intervals, and their paired differences, on what all runs can answer.

    `across` is `models`, or `methods` (and classifiers), which is the default for a single model.
    Every run is set against every other, or against the model or method `baseline`. With `own`,
    each is scored on all that it can answer. A row with no `category` is a headline, and one with
    a `versus_model` is a difference.
    """
    if across:
        validate_choices("axis to compare across", across, ("models", "methods"))
    if own and baseline:
        raise TrackerError("--own gives no differences, so it takes no --baseline: drop one.")
    db, categories = workspace.db, listed(categories)
    runs = narrow(db, current_runs(db), models, kind, datasets, methods, categories)
    models_on = Counter(dataset for dataset, _ in {(run.dataset, run.model) for run in runs})
    if len(set(listed(models))) > 1 and max(models_on.values()) == 1:
        raise TrackerError("These models share no dataset: run them on the same one first.")
    # Positions mean nothing across revisions of a dataset, so each revision is compared apart.
    by_dataset = defaultdict(list)
    for run in runs:
        by_dataset[run.dataset_id].append(run)
    sheets = [(_sheet(each, runs, across, own), each) for each in by_dataset.values()]
    if baseline:
        names = {sheet.name(run): None for sheet, each in sheets for run in each}
        validate_choices("compared model or method", baseline, names)
    flat, grids, notes = [], [], []
    for sheet, entrants in sheets:
        groups = defaultdict(list)
        for run in entrants:
            groups[run if own else sheet.group(run)].append(run)
        contests = sheet.kind.contests(db, list(groups.values()), categories)
        lines, tables = _present(sheet, contests, baseline, detail, bool(categories))
        flat += [rows.flat(line, sheet.kind.measure) for line in lines]
        grids += tables
        notes += [f"{sheet.dataset}: {note}" for note in sheet.remarks(contests)]
    revised = revision_notes(runs)
    grids[-1] = grids[-1].noting(*revised)
    return Results(Table(rows.COLUMNS, flat, notes=[*dict.fromkeys(notes), *revised]), grids)


def _sheet(
    entrants: list[FinishedRun], runs: list[FinishedRun], across: str | None, own: bool
) -> Sheet:
    first = entrants[0]
    kin = [run for run in runs if run.dataset == first.dataset]
    revised = any(run.revision < run.newest for run in kin)
    if first.kind == "similarity":
        across = "models"
    return Sheet(
        first.dataset + f" (revision {first.revision})" * revised,
        KINDS[first.kind],
        across or ("models" if len({run.model for run in kin}) > 1 else "methods"),
        own,
    )


def _present(
    sheet: Sheet,
    contests: list[PairedComparison],
    baseline: str | None,
    detail: bool,
    narrowed: bool,
) -> tuple[list[rows.Line], list[Table]]:
    baselines = None
    if baseline:
        baselines = {run for c in contests for run in c.runs if sheet.name(run) == baseline}
    wholes = [(contest, contest.headline) for contest in contests]
    parts = [(contest, result) for contest in contests for result in contest.categories]
    headlines, details = ([x for r in each for x in rows.scores(*r)] for each in (wholes, parts))
    gaps, detailed_gaps = (rows.differences(each, baselines) for each in (wholes, parts))

    everything = detail or bool(baseline)
    tables = sheet.headlines(contests, headlines, gaps) + sheet.differences(gaps, everything)
    adds_something = len(details) > len(headlines) or not all(c.headline.scores for c in contests)
    if detail or (adds_something and (narrowed or len(details) <= SMALL)):
        tables += sheet.details(details) + sheet.differences(detailed_gaps, everything)
    elif adds_something and details:
        tables[-1] = tables[-1].noting("--detail adds each category.")
    return headlines + gaps + details + detailed_gaps, tables
