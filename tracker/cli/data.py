"""`tracker data ...`"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from tracker.cli.options import AsFormat, Encoding, Format, Name, Yes, group, here
from tracker.cli.terminal import asking, call, show
from tracker.text.formats import shown

app = group("Import, export and remove analogy suites, label sets and similarity sets.")

Dataset = Annotated[str, typer.Argument(help="A dataset, as in `tracker data list`.")]


@app.command("list")
def list_(as_format: AsFormat = Format.table) -> None:
    """List the datasets.

    Example: tracker data list
    """
    from tracker.storage.datasets import list_datasets

    show(list_datasets(here()), as_format)


@app.command("import")
def import_(
    context: typer.Context,
    kind: Annotated[Literal["analogies", "labels", "similarity"], typer.Argument()],
    source: Annotated[
        Path,
        typer.Argument(
            metavar="PATH",
            help="CSV, TSV or xlsx; for analogies also Google or BATS; for labels also CoNLL-U, "
            "or a folder of train, dev and test files.",
        ),
    ],
    name: Name,
    feature: Annotated[
        str | None, typer.Option(help="A treebank's labels: Case, Number, UPOS, and so on.")
    ] = None,
    encoding: Encoding = None,
    as_format: AsFormat = Format.table,
) -> None:
    """Store a dataset. Changed content under the same name is a new revision.

    Example: tracker data import analogies pairs.csv --name mine
    """
    from tracker.storage.datasets import import_dataset
    from tracker.tracking.mirror.background import then_mirror

    call(then_mirror(import_dataset), context)


@app.command()
def export(
    name: Dataset, path: Annotated[Path, typer.Argument(help="Its ending names the format.")]
) -> None:
    """Write a dataset to a file that imports back the same.

    Example: tracker data export ru-analogies pairs.xlsx
    """
    from tracker.storage.datasets import export_dataset

    export_dataset(here(), name, path)
    print(f"Wrote {shown(path)}.")


@app.command()
def remove(name: Dataset, yes: Yes = False) -> None:
    """Remove a dataset, with all its revisions and runs.

    Example: tracker data remove mine
    """
    from tracker.tracking.removal import remove_dataset

    remove_dataset(here(), name, asking(yes))
