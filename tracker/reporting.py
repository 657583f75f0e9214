"""Writing the report, and logging it to MLflow."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from shutil import copyfile

from threadpoolctl import threadpool_limits

from tracker.analysis.selection import FinishedRun, select_runs
from tracker.errors import TrackerError
from tracker.storage import outputs
from tracker.storage.workspace import Workspace
from tracker.tracking.mirror.background import Mirror

NAME = "report.html"
KIND = "report"


def write_report(
    workspace: Workspace,
    output: str | Path | None = None,
    figures: str | Path | None = None,
    *,
    models: Sequence[str] = (),
) -> Path:
    """Write all current results as one HTML file, by default report.html in the working folder.

    `figures` is a folder that also gets each figure as PNG and SVG. `models` leaves out all others.
    """
    page = workspace.folder / NAME if output is None else Path(output)
    _check(workspace, page, None if figures is None else Path(figures))
    if workspace.db.is_read_only or not workspace.store.is_writable:
        workspace = replace(workspace, mirrors=False)
    runs = select_runs(workspace, models)
    with Mirror(workspace) as mirror, workspace.store.scratch() as scratch:
        mirror.update()  # MLflow takes seconds to import, and does so while the report is drawn
        (drawn := scratch / "report" / "figures").mkdir(parents=True)
        built = drawn.with_name(NAME)
        # PNG takes twice as long to draw as SVG, so it is drawn only when asked for.
        formats = ["png", "svg"] if figures is not None else ["svg"] if workspace.mirrors else []
        _draw(workspace, runs, built, drawn, formats)
        files = {page: built}
        if figures is not None:
            files |= {Path(figures, file.name): file for file in sorted(drawn.iterdir())}
        _deliver(workspace, files, sets_aside=_is_unrecorded_report(workspace, page))
        with workspace.observer.task("Logging the report to MLflow"):
            name, params = _describe(page, runs)
            mirror.publish(name, drawn.parent, params)
    return page


def _describe(page: Path, runs: list[FinishedRun]) -> tuple[str, dict[str, str]]:
    """A name and params that tell a report from others in MLflow."""
    models, datasets = sorted({r.model for r in runs}), sorted({r.dataset for r in runs})
    parts = [
        ", ".join(names) if len(names) <= 2 else f"{len(names)} {noun}"
        for names, noun in ((models, "models"), (datasets, "datasets"))
    ]
    params = {"models": ", ".join(models), "datasets": ", ".join(datasets), "runs": str(len(runs))}
    return " · ".join([page.stem, *parts, f"{len(runs)} runs"]), params | {"file": page.name}


def _check(workspace: Workspace, page: Path, figures: Path | None) -> None:
    if page.suffix.lower() not in (".html", ".htm"):  # so that a slip replaces no data
        raise TrackerError(f"Cannot write the report to {page}: end the name with .html.")
    if page.exists() and not page.is_file():
        raise TrackerError(f"Cannot write {page}: it exists and is not an ordinary file.")
    if figures and figures.exists() and not figures.is_dir():
        raise TrackerError(f"Cannot write figures into {figures}: it is not a folder.")
    is_ours = outputs.may_replace(workspace.store, page, KIND)
    if not (is_ours or _is_unrecorded_report(workspace, page)):
        raise outputs.NotOurFile(page)


def _is_unrecorded_report(workspace: Workspace, page: Path) -> bool:
    """A report by version 0.1, or from another store: nothing tells whether it was edited."""
    if not page.is_file() or outputs.was_ever_written(workspace.store, page, KIND):
        return False
    with page.open("rb") as file:
        return b"<title>Word embedding report</title>" in file.read(4096)


def _draw(
    workspace: Workspace, runs: list[FinishedRun], page: Path, figures: Path, formats: list[str]
) -> None:
    from tracker.analysis.report.contents import contents, summary
    from tracker.analysis.report.files import html, write_figures

    with workspace.computing("Drawing the report") as context:
        with threadpool_limits(1):  # the matrices are tiny, and BLAS's idle threads would spin
            sections = contents(workspace, runs)
        page.write_text(html(summary(runs), sections), "utf-8")
        if formats:
            write_figures(sections, figures, formats, context)


def _deliver(workspace: Workspace, files: dict[Path, Path], *, sets_aside: bool) -> None:
    """Copy each file to its place. One that must not be replaced holds up no other."""
    refusals = []
    for place, file in files.items():
        with suppress(OSError):  # writing there says what is wrong
            place.parent.mkdir(parents=True, exist_ok=True)
        if sets_aside and not outputs.may_replace(workspace.store, place, KIND):
            workspace.observer.note(
                f"The earlier {place.name} is kept as {outputs.set_aside(place)}."
            )
        try:
            with outputs.output(workspace.store, place, KIND) as draft:
                copyfile(file, draft)
        except outputs.NotOurFile as refusal:
            refusals.append(refusal)
    if refusals:
        written = f"{len(files) - len(refusals)} of {len(files)} files were written."
        raise TrackerError(f"{refusals[0]} {written}")
