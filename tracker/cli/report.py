"""`tracker report`."""

from pathlib import Path
from typing import Annotated

import typer

from tracker.cli.options import OnlyModels, group, here
from tracker.text.formats import shown

app = group()


@app.command()
def report(
    output: Annotated[Path, typer.Option(help="The HTML file to write.")] = Path("report.html"),
    figures: Annotated[
        Path | None, typer.Option(help="Also write each figure into this folder, as PNG and SVG.")
    ] = None,
    models: OnlyModels = None,
) -> None:
    """Write all results as one HTML file that needs nothing else, and log it to MLflow.

    Example: tracker report --output study.html --figures figures
    """
    from tracker.reporting import write_report

    print(shown(write_report(here(), output, figures, models=models or [])))
