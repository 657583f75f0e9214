"""Runs' scores as the command prints them, and the notes that the report shares."""

import pandas as pd

from tracker.table import Table

_MEANINGS = {
    "weighted_f1": "Baselines are weighted F1 on the same words and folds, without vectors: the "
    "commonest class, the commonest among words as frequent, and a linear SVM on spelling.",
    "strict_accuracy": "Strict accuracy: right labels among all labelled words, known or not.",
    "compression": "Compression: how many times shorter the probe makes the labels' code.",
    "selectivity": "Selectivity: accuracy, less that on labels drawn at random for each lemma.",
}


def tables(results: pd.DataFrame) -> list[Table]:
    """Each measure as task x classifier. Weighted F1 stands beside its baselines."""
    baselines = {f"{name}_f1": name for name in ("majority", "frequency", "spelling")}
    results = results.rename(columns=baselines)
    results["model"] += results.unseen.map({True: " +unseen", False: ""})
    # Each classifier gets a column, and a user's own may be called `majority`.
    results.loc[results.classifier.isin(results.columns), "classifier"] += " classifier"
    axes = ["task", *(axis for axis in ("model", "features") if results[axis].nunique() > 1)]
    fixed = ", ".join(results[a].iloc[0] for a in ("model", "features") if a not in axes)
    # All of these beside one measure would not fit in 80 columns.
    companions = {"weighted_f1": [*baselines.values()], "strict_accuracy": ["words", "coverage"]}

    def table(measure: str, title: str) -> Table:
        beside = [name for name in companions.get(measure, []) if results[name].count()]
        wide = results.pivot_table(measure, axes + beside, "classifier", sort=False)
        ordered = wide.reset_index()[[*axes, *wide.columns, *beside]]
        return Table.of(ordered, f"{fixed}: {title}".removeprefix(": "), [_MEANINGS[measure]])

    f1 = table("weighted_f1", "weighted F1, out of fold").noting(*_remarks(results))
    others = [measure for measure in list(_MEANINGS)[1:] if results[measure].count()]
    return [f1, *(table(measure, measure.replace("_", " ")) for measure in others)]


def explain(results: pd.DataFrame) -> list[str]:
    """Notes for a table of weighted F1, its baselines and its controls."""
    measures = [m for m in ("weighted_f1", "compression", "selectivity") if results[m].count()]
    return [*(_MEANINGS[measure] for measure in measures), *_remarks(results)]


def _remarks(results: pd.DataFrame) -> list[str]:
    notes = []
    for task, runs in results.groupby("task", sort=False):
        if len(overlap := runs.lemma_overlap.dropna()):
            shares = " to ".join(dict.fromkeys(f"{s:.0%}" for s in (overlap.min(), overlap.max())))
            notes.append(
                f"{task} is scored on its test split: {shares} of its lemmas are in train."
            )
        for classes, some in runs.groupby("rare_classes", sort=False):
            models = f" for {', '.join(some.model.unique())}" if len(some) < len(runs) else ""
            notes.append(f"Left out of {task}{models}, as too rare to fit: {classes}.")
    return notes
