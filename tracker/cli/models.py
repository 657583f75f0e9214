"""`tracker models ...`"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from tracker.cli.options import AsFormat, Encoding, Format, Name, Yes, group, here
from tracker.cli.terminal import asking, show, show_batch
from tracker.text.formats import shown

app = group("Add, download, derive, export and remove models.")

Model = Annotated[str, typer.Argument(help="A stored model.")]


@app.command("list")
def list_(as_format: AsFormat = Format.table) -> None:
    """List the stored models.

    Example: tracker models list
    """
    from tracker.storage.models import list_models

    show(list_models(here()), as_format)


@app.command()
def add(
    path: Annotated[
        Path, typer.Argument(help="word2vec, GloVe, fastText, gensim or Navec; packed or not.")
    ],
    name: Name,
    encoding: Encoding = None,
    as_format: AsFormat = Format.table,
) -> None:
    """Store a model file. The format is told by its content.

    Example: tracker models add 180.zip --name ruscorpora
    """
    from tracker.storage.model_files import add_model

    show(add_model(here(), path, name, encoding), as_format)


@app.command()
def pull(
    name: Annotated[str | None, typer.Argument(help="Leave it out to see the catalogue.")] = None,
    as_format: AsFormat = Format.table,
) -> None:
    """Download and store a published model.

    Example: tracker models pull ruscorpora-cbow-2019
    """
    from tracker.storage.model_files import list_catalogue, pull_model

    show(pull_model(here(), name) if name else list_catalogue(), as_format)


@app.command()
def derive(
    name: Annotated[str, typer.Argument(help="The new model's name.")],
    parent: Annotated[str, typer.Option("--from", help="The model to start from.")],
    drop_components: Annotated[
        int, typer.Option(help="Centre, and remove so many principal components.")
    ] = 0,
    matrix: Annotated[
        Literal["in", "out", "stacked"], typer.Option(help="Which of word2vec's matrices.")
    ] = "in",
    top: Annotated[
        int | None, typer.Option(help="Keep so many of the most frequent entries.")
    ] = None,
    vocab_of: Annotated[
        list[str] | None, typer.Option(help="Keep words this model has too. Repeatable.")
    ] = None,
    pool_lemmas: Annotated[
        bool, typer.Option("--pool-lemmas", help="Merge forms into their lemma.")
    ] = False,
    as_format: AsFormat = Format.table,
) -> None:
    """Make a model from another. The options compose.

    Example: tracker models derive small --from navec-news --top 50000 --drop-components 3
    """
    from tracker.tasks.making.commands import derive_model

    batch = derive_model(
        here(),
        name,
        parent,
        drop_components=drop_components,
        matrix=matrix,
        top=top,
        vocab_of=vocab_of or [],
        pool_lemmas=pool_lemmas,
    )
    show_batch(batch, as_format)


@app.command()
def export(
    model: Model,
    path: Annotated[Path, typer.Argument(help="Binary if it ends in .bin, else text.")],
) -> None:
    """Write a model in word2vec's format.

    Example: tracker models export navec-news navec.bin
    """
    from tracker.storage.model_files import export_model

    export_model(here(), model, path)
    print(f"Wrote {shown(path)}.")


@app.command()
def remove(model: Model, yes: Yes = False) -> None:
    """Remove a model, with its files and runs.

    Example: tracker models remove small
    """
    from tracker.tracking.removal import remove_model

    remove_model(here(), model, asking(yes))
