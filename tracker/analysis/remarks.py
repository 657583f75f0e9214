"""What a reader must be told beside scores, wherever they are shown."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from tracker.analysis.selection import FinishedRun


def method_label(run: FinishedRun) -> str:
    if run.is_baseline:
        return f"{run.method} baseline"
    return f"{run.method} (leaks)" if run.leaks else run.method


def leak_notes(runs: Iterable[FinishedRun]) -> list[str]:
    return [
        f"{method} leaks: the answer is among its inputs, so its score is inflated."
        for method in dict.fromkeys(run.method for run in runs if run.leaks)
    ]


def forms_notes(runs: Iterable[FinishedRun]) -> list[str]:
    datasets = dict.fromkeys(run.dataset for run in runs if run.traits.get("forms_unchecked"))
    return [
        f"No dictionary has the words of {dataset}, so form_of_expected and form_of_input were not "
        "checked: such answers count as near_miss or wrong. Ukrainian needs the `uk` extra."
        for dataset in datasets
    ]


def merged_notes(notes: Mapping[str, Iterable[str]]) -> list[str]:
    """From notes by subject: each note once, naming its subjects unless it is about them all."""
    subjects = defaultdict(list)
    for subject, own in notes.items():
        for note in own:
            subjects[note].append(subject)
    return [
        note if len(names) == len(notes) else f"{', '.join(names)}: {note}"
        for note, names in subjects.items()
    ]
