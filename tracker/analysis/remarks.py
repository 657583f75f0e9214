"""What a reader must be told beside a method's scores, wherever they are shown."""

from collections.abc import Iterable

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
