"""`tracker models ...`"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from tracker.cli.options import (
    AsFormat,
    Encoding,
    EnqueueOnly,
    Format,
    Model,
    Name,
    Note,
    Tags,
    Untag,
    Yes,
    group,
    here,
)
from tracker.cli.terminal import asking, call, show
from tracker.storage.metadata import parse_params
from tracker.text.formats import shown

app = group("Add, download, derive, encode, edit, export and remove models.")

Models = Annotated[str, typer.Argument(help="A stored model, or a group.")]
Params = Annotated[
    list[str] | None, typer.Option("--param", help="KEY=VALUE; KEY= removes it. Repeatable.")
]
Metrics = Annotated[
    list[str] | None, typer.Option("--metric", help="Your own, as in loss=0.4. Repeatable.")
]
Group = Annotated[str | None, typer.Option(help="The recipe, whose models differ by step or seed.")]
Step = Annotated[int | None, typer.Option(help="Its epoch or layer in the group.")]


@app.command("list")
def list_(
    context: typer.Context,
    models: Annotated[list[str] | None, typer.Argument(help="Models or groups.")] = None,
    tags: Annotated[
        list[str] | None, typer.Option("--tag", help="Only with this tag. Repeatable.")
    ] = None,
    params: Annotated[
        list[str] | None, typer.Option("--param", help="Only with KEY=VALUE. Repeatable.")
    ] = None,
    as_format: AsFormat = Format.table,
) -> None:
    """List the stored models.

    Example: tracker models list --tag baseline --param window=5
    """
    from tracker.storage.model_listing import list_models

    call(list_models, context, params=parse_params(params))


@app.command()
def add(
    context: typer.Context,
    source: Annotated[
        Path,
        typer.Argument(
            metavar="PATH", help="word2vec, GloVe, fastText, gensim or Navec; packed or not."
        ),
    ],
    name: Name,
    params: Params = None,
    tags: Tags = None,
    note: Note = None,
    metrics: Metrics = None,
    group: Group = None,
    step: Step = None,
    encoding: Encoding = None,
    as_format: AsFormat = Format.table,
) -> None:
    """Store a model file. The format is told by its content.

    Example: tracker models add 180.zip --name ruscorpora --param window=20 --tag published
    """
    from tracker.storage.model_files import add_model

    call(add_model, context, params=parse_params(params), metrics=parse_params(metrics))


@app.command()
def edit(
    context: typer.Context,
    model: Models,
    name: Annotated[str | None, typer.Option(help="A new name. Its runs stay.")] = None,
    params: Params = None,
    tags: Tags = None,
    untag: Untag = None,
    note: Note = None,
    metrics: Metrics = None,
    group: Group = None,
    step: Step = None,
    as_format: AsFormat = Format.table,
) -> None:
    """Rename a model, or change what it carries.

    Example: tracker models edit ruscorpora --name rnc --note "From NLPL, 2019"
    """
    from tracker.tracking.editing import edit_model

    call(edit_model, context, params=parse_params(params), metrics=parse_params(metrics))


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
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="The new model's name.")],
    parent: Annotated[str, typer.Option("--from", help="The model to start from, or a group.")],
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

    call(derive_model, context)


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

    call(encode_model, context)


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
def remove(
    model: Models,
    keep_results: Annotated[
        bool, typer.Option("--keep-results", help="Free only the vectors. The runs stay.")
    ] = False,
    yes: Yes = False,
) -> None:
    """Remove a model, with its files and runs.

    Example: tracker models remove small
    """
    from tracker.tracking.removal import remove_model

    remove_model(here(), model, asking(yes), keep_results=keep_results)
