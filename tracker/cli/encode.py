"""`tracker models encode`"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from tracker.cli.options import AsFormat, Encoding, Format, group, here
from tracker.cli.run import EnqueueOnly
from tracker.cli.terminal import show_batch

app = group()


@app.command()
def encode(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="The group's name. Its models are NAME-L0, ...")],
    encoder: Annotated[
        str, typer.Option("--from", help="A name on the Hugging Face Hub, or a folder.")
    ],
    layers: Annotated[
        str | None, typer.Option(help="Such as 0,4,8, or all. Default: four, evenly spaced.")
    ] = None,
    pooling: Annotated[
        Literal["mean", "first", "last"] | None,
        typer.Option(help="Which of a word's tokens. Default: mean."),
    ] = None,
    words_of: Annotated[
        list[str] | None, typer.Option(help="A model or dataset. Repeatable. Default: navec-news.")
    ] = None,
    top: Annotated[
        int | None, typer.Option(help="So many of a model's commonest words. Default: 50000.")
    ] = None,
    corpus: Annotated[Path | None, typer.Option(help="Read words in its sentences.")] = None,
    contexts: Annotated[
        int | None, typer.Option(help="The most sentences for a word. Default: 10.")
    ] = None,
    encoding: Encoding = None,
    random_weights: Annotated[
        bool, typer.Option("--random-weights", help="The untrained control.")
    ] = False,
    seed: Annotated[int, typer.Option(help="For the random weights.")] = 0,
    device: Annotated[
        str | None, typer.Option(help="Such as cpu or cuda:1. Default: a GPU if there is one.")
    ] = None,
    enqueue_only: EnqueueOnly = False,
    as_format: AsFormat = Format.table,
) -> None:
    """Make a model from each of some layers of a transformer.

    Example: tracker models encode mbert --from google-bert/bert-base-multilingual-cased
    """
    from tracker.tasks.making.commands import encode_model

    options = {key: value for key, value in context.params.items() if value is not None}
    del options["as_format"]
    show_batch(encode_model(here(), **options), as_format)
