"""One dataset's comparison, laid out for people."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from tracker.analysis.comparison.contests import Kind, PairedComparison, Result
from tracker.analysis.comparison.rows import Line, ranked
from tracker.analysis.remarks import leak_notes
from tracker.analysis.selection import FinishedRun
from tracker.table import Table

FEW = 4  # runs whose every difference is worth a line


@dataclass(frozen=True)
class Sheet:
    """What the tables of one dataset have in common."""

    dataset: str
    kind: Kind
    across: str  # models or methods
    own: bool

    def name(self, run: FinishedRun) -> str:
        return run.model if self.across == "models" else run.variant

    def group(self, run: FinishedRun) -> str:
        return run.variant if self.across == "models" else run.model

    def headlines(
        self, contests: Sequence[PairedComparison], scores: list[Line], differences: list[Line]
    ) -> list[Table]:
        """A ranking for each group of runs. The notes follow the last."""
        beaten = defaultdict(list)
        for line in differences:
            if line.holds and line.versus and line.interval:
                better, worse = (line.run, line.versus)[:: 1 if line.interval.value > 0 else -1]
                beaten[better].append(worse)
        tables = []
        for group, lines in self._grouped(scores).items():
            lines = ranked(lines)
            number = {line.run: n for n, line in enumerate(lines, 1)}
            columns: dict[str, Sequence[object]] = {
                "#": list(number.values()),
                self.across[:-1]: [self.name(line.run) for line in lines],
                **self._values(self.kind.measure, lines),
                "coverage": [line.coverage for line in lines],
                "vocabulary": [line.run.vocabulary for line in lines],
                "beats": [_spans(sorted(number[r] for r in beaten[line.run])) for line in lines],
            }
            if not any(self.group(line.run) == group for line in differences):
                del columns["#"], columns["beats"]
            own = [contest for contest in contests if self.group(contest.runs[0]) == group]
            title = f"{self._title(group)}: {self._basis(own)}"
            tables.append(_table(columns, title))
        return [*tables[:-1], tables[-1].noting(*self._notes(contests, bool(differences)))]

    def details(self, scores: list[Line]) -> list[Table]:
        """Each group's scores by category."""
        tables = []
        for group, lines in self._grouped(scores).items():
            lines.sort(key=lambda line: line.result.category.id if line.result.category else 0)
            columns: dict[str, Sequence[object]] = {
                "category": [_category(line.result) for line in lines],
                self.across[:-1]: [self.name(line.run) for line in lines],
                **self._values(self.kind.measure, lines),
                "questions": [line.scored for line in lines],
                "coverage": [line.coverage for line in lines],
            }
            tables.append(_table(columns, f"{self._title(group)}: by category"))
        return tables

    def differences(self, lines: list[Line], everything: bool) -> list[Table]:
        """One family of differences. Of a long ranking, only each run's lead over the next."""
        shown, by_category = [], any(line.result.category for line in lines)
        for _, grouped in groupby(lines, lambda line: id(line.result)):
            own = list(grouped)
            if not everything and len(own[0].result.scored) > FEW:
                own = [next(leads) for _, leads in groupby(own, lambda line: line.run)]
            shown += own
        if not shown:
            return []
        groups = list(self._grouped(shown))
        columns: dict[str, Sequence[object]] = {}
        if len(groups) > 1:
            columns["method" if self.across == "models" else "model"] = [
                self.group(line.run) for line in shown
            ]
        if by_category:
            columns["category"] = [_category(line.result) for line in shown]
        columns |= {
            self.across[:-1]: [self.name(line.run) for line in shown],
            "minus": [line.versus and self.name(line.versus) for line in shown],
            **self._values("gap", shown),
            "Holm p": [_p(line) for line in shown],
        }
        note = "A star marks what holds at 5%"
        if len(lines) > 1:
            note += f" after Holm's correction over {len(lines)} differences"
            if len(shown) < len(lines):
                note += ", of which those between neighbours in rank are shown (--detail: all)"
            note += ". Intervals are not corrected"
        title = self._title(groups[0] if len(groups) == 1 else "")
        title += f": paired differences in {self.kind.measure}{' by category' * by_category}"
        return [_table(columns, title).noting(f"{note}.")]

    def _title(self, group: str) -> str:
        return ", ".join(filter(None, [self.dataset, group]))

    def _grouped(self, lines: list[Line]) -> dict[str, list[Line]]:
        groups = defaultdict(list)
        for line in lines:
            groups[self.group(line.run)].append(line)
        return groups

    def _values(self, heading: str, lines: list[Line]) -> dict[str, Sequence[object]]:
        intervals = [line.interval for line in lines]
        return {
            heading: [each and each.value for each in intervals],
            "95% interval": [each and f"{each.low:.3f} to {each.high:.3f}" for each in intervals],
        }

    def _basis(self, contests: list[PairedComparison]) -> str:
        """What the scores were measured on."""
        first, material = contests[0], self.kind.material
        shared = "shared " * (len(first.runs) > 1)
        if not first.categories:
            if len(contests) > 1:
                return f"each on its own {material}"
            return f"on {first.headline.scored[0]:,} {shared}{material}"
        counts = sorted({sum(bool(r.in_mean) for r in c.categories) for c in contests})
        mean = f"mean over {' or '.join(map(str, counts))} of {len(first.categories)} categories"
        if len(first.categories) == 1 and counts == [1]:
            mean = f"category {_category(first.categories[0])}"
        if len(contests) > 1:
            return f"{mean}, each on its own questions"
        return mean + ", on shared questions" * bool(shared)

    def remarks(self, contests: Sequence[PairedComparison]) -> list[str]:
        """The contests' own notes, each once, saying whom it is about unless that is all."""
        about = defaultdict(list)
        for contest in contests:
            run = contest.runs[0]
            subject = f"{run.model} {run.variant}".strip() if self.own else self.group(run)
            for note in contest.notes:
                about[note].append(subject)
        return [
            note if len(subjects) == len(contests) else f"{', '.join(subjects)}: {note}"
            for note, subjects in about.items()
        ]

    def _notes(self, contests: Sequence[PairedComparison], tested: bool) -> list[str]:
        notes = self.remarks(contests)
        notes += leak_notes(run.method for contest in contests for run in contest.runs)
        if self.own:
            notes.append(
                f"Scores on different {self.kind.material} are not tested for differences."
            )
        elif any(not c.headline.scores and _loses_by_sharing(c) for c in contests):
            notes.append(
                f"Name fewer models, or use --own for each one's own {self.kind.material}."
            )
        notes.append(
            f"Coverage is the share of all {self.kind.material} that a run can answer."
            + " Beats: the rows that it is better than, after Holm's correction." * tested
        )
        return notes


def _loses_by_sharing(contest: PairedComparison) -> bool:
    return any((r.scored < r.answerable).any() for r in contest.categories or [contest.headline])


def _table(columns: dict[str, Sequence[object]], title: str) -> Table:
    return Table(list(columns), list(zip(*columns.values(), strict=True)), title)


def _category(result: Result) -> str | None:
    return result.category.name if result.category else None


def _p(line: Line) -> str:
    p = line.p_holm or 0
    return ("<0.001" if p < 0.001 else f"{p:.3f}") + "*" * bool(line.holds)


def _spans(numbers: list[int]) -> str:
    """`2,4-7`"""
    runs = groupby(enumerate(numbers), lambda each: each[1] - each[0])
    spans = [[number for _, number in run] for _, run in runs]
    return ",".join(f"{s[0]}-{s[-1]}" if len(s) > 1 else str(s[0]) for s in spans)
