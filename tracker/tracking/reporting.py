"""Writing the report, and logging it to MLflow."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from shutil import copyfile

from threadpoolctl import threadpool_limits

from tracker.analysis.selection import FinishedRun, current_runs, narrow
from tracker.errors import TrackerError
from tracker.storage.workspace import Workspace
from tracker.text.writing import replacing
from tracker.tracking.mirror.background import Mirror

NAME = "report.html"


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
    _check(page, None if figures is None else Path(figures))
    runs = narrow(workspace.db, current_runs(workspace.db), models)
    with Mirror(workspace) as mirror, workspace.store.scratch() as scratch:
        mirror.update()  # MLflow takes seconds to import, and does so while the report is drawn
        (drawn := scratch / "report" / "figures").mkdir(parents=True)
        built = drawn.with_name(NAME)
        _draw(workspace, runs, built, drawn if figures is not None or workspace.mirrors else None)
        _deliver(built, page)
        if figures is not None:
            for file in drawn.iterdir():
                _deliver(file, Path(figures, file.name))
        with workspace.observer.task("Logging the report to MLflow"):
            mirror.publish(page.stem, drawn.parent)
    return page


def _check(page: Path, figures: Path | None) -> None:
    if page.suffix.lower() not in (".html", ".htm"):  # so that a slip replaces no data
        raise TrackerError(f"Cannot write the report to {page}: end the name with .html.")
    if page.exists() and not page.is_file():
        raise TrackerError(f"Cannot write {page}: it exists and is not an ordinary file.")
    if figures and figures.exists() and not figures.is_dir():
        raise TrackerError(f"Cannot write figures into {figures}: it is not a folder.")


def _draw(workspace: Workspace, runs: list[FinishedRun], page: Path, figures: Path | None) -> None:
    from tracker.analysis.report.contents import contents, summary
    from tracker.analysis.report.files import html, write_figures

    with workspace.computing("Drawing the report") as context:
        with threadpool_limits(1):  # the matrices are tiny, and BLAS's idle threads would spin
            sections = contents(workspace, runs)
        page.write_text(html(summary(runs), sections), "utf-8")
        if figures:
            write_figures(sections, figures, context)


def _deliver(file: Path, place: Path) -> None:
    """By copying, since the store may be on another disk."""
    with suppress(OSError):  # writing there says what is wrong
        place.parent.mkdir(parents=True, exist_ok=True)
    with replacing(place) as draft:
        copyfile(file, draft)
