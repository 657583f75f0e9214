"""`tracker compare`, `failures` and `report`."""

from pathlib import Path
from typing import Annotated

import typer

from tracker.cli.options import AsFormat, Format, group, here
from tracker.cli.terminal import call
from tracker.text.formats import shown

app = group()

OnlyModels = Annotated[
    list[str] | None, typer.Option("--model", help="Only this model. Repeatable.")
]
Datasets = Annotated[
    list[str] | None,
    typer.Option("--suite", "--task", "--dataset", help="Only this dataset. Repeatable."),
]
Methods = Annotated[
    list[str] | None,
    typer.Option("--method", "--classifier", help="Only this method or classifier. Repeatable."),
]
Categories = Annotated[
    list[str] | None,
    typer.Option("--category", help="Only this category, or group of them. Repeatable."),
]


@app.command()
def compare(
    context: typer.Context,
    models: Annotated[
        list[str] | None, typer.Argument(help="Models or groups. Default: all.")
    ] = None,
    kind: Annotated[
        str | None, typer.Option(help="Only this kind of run, as in `tracker run KIND`.")
    ] = None,
    datasets: Datasets = None,
    methods: Methods = None,
    categories: Categories = None,
    across: Annotated[
        str | None,
        typer.Option(help="models, or methods and classifiers. Default: methods for one model."),
    ] = None,
    baseline: Annotated[
        str | None, typer.Option(help="Test only against this model, group or method.")
    ] = None,
    own: Annotated[
        bool, typer.Option("--own", help="Score each on all it can answer, and test nothing.")
    ] = False,
    detail: Annotated[
        bool, typer.Option("--detail", help="Print every category and every difference.")
    ] = False,
    wide: Annotated[
        bool, typer.Option("--wide", help="One table: models down, datasets or groups across.")
    ] = False,
    as_format: AsFormat = Format.table,
) -> None:
    """Compare models or methods on the words that all models have, with 95% intervals.

    Example: tracker compare navec-news --method 3cosadd --method 3cosavg
    """
    from tracker.analysis.comparison import compare

    call(compare, context)


@app.command()
def failures(
    context: typer.Context,
    models: OnlyModels = None,
    kind: Annotated[str | None, typer.Option(help="analogies or classify. Default: both.")] = None,
    datasets: Datasets = None,
    methods: Methods = None,
    categories: Categories = None,
    outcomes: Annotated[
        list[str] | None,
        typer.Option(
            "--outcome",
            help="answer_is_input, form_of_expected, form_of_input, near_miss, wrong or oov. "
            "Repeatable. Default: all but oov.",
        ),
    ] = None,
    word: Annotated[str | None, typer.Option(help="A word of the question, or its answer.")] = None,
    solved_by: Annotated[str | None, typer.Option(help="Only what this model gets right.")] = None,
    by: Annotated[
        str | None, typer.Option(help="One summary: outcome, target, example, answer or word.")
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option(help="Rows of each list, or 0 for all. Default: 10; in csv and json 10,000."),
    ] = None,
    as_format: AsFormat = Format.table,
) -> None:
    """Summarise and list failed analogies and misclassified words.

    Example: tracker failures --model navec-news --method 3cosadd --category A3
    """
    from tracker.analysis.failures import failures

    call(failures, context)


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
