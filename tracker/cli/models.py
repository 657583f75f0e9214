"""`tracker models ...`"""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from tracker.cli.options import (
    AsFormat,
    Encoding,
    Format,
    Name,
    Note,
    Tags,
    Untag,
    Yes,
    group,
    here,
)
from tracker.cli.terminal import asking, show, show_batch, show_results
from tracker.storage.metadata import parse_params
from tracker.text.formats import shown

app = group("Add, download, derive, edit, export and remove models.")

Model = Annotated[str, typer.Argument(help="A stored model.")]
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
    models: Annotated[list[str] | None, typer.Argument(help="Models or groups.")] = None,
    tag: Annotated[list[str] | None, typer.Option(help="Only with this tag. Repeatable.")] = None,
    param: Annotated[
        list[str] | None, typer.Option(help="Only with KEY=VALUE. Repeatable.")
    ] = None,
    as_format: AsFormat = Format.table,
) -> None:
    """List the stored models.

    Example: tracker models list --tag baseline --param window=5
    """
    from tracker.storage.model_listing import list_models

    found = list_models(here(), models or [], tags=tag or [], params=parse_params(param or []))
    show_results(found, as_format)


@app.command()
def add(
    path: Annotated[
        Path, typer.Argument(help="word2vec, GloVe, fastText, gensim or Navec; packed or not.")
    ],
    name: Name,
    param: Params = None,
    tag: Tags = None,
    note: Note = None,
    metric: Metrics = None,
    group: Group = None,
    step: Step = None,
    encoding: Encoding = None,
    as_format: AsFormat = Format.table,
) -> None:
    """Store a model file. The format is told by its content.

    Example: tracker models add 180.zip --name ruscorpora --param window=20 --tag published
    """
    from tracker.storage.model_files import add_model

    metadata = _metadata(param, tag, note, metric, group, step)
    show(add_model(here(), path, name, encoding=encoding, **metadata), as_format)


@app.command()
def edit(
    model: Models,
    name: Annotated[str | None, typer.Option(help="A new name. Its runs stay.")] = None,
    param: Params = None,
    tag: Tags = None,
    untag: Untag = None,
    note: Note = None,
    metric: Metrics = None,
    group: Group = None,
    step: Step = None,
    as_format: AsFormat = Format.table,
) -> None:
    """Rename a model, or change what it carries.

    Example: tracker models edit ruscorpora --name rnc --note "From NLPL, 2019"
    """
    from tracker.tracking.editing import edit_model

    metadata = _metadata(param, tag, note, metric, group, step)
    show_results(edit_model(here(), model, name=name, untag=untag or [], **metadata), as_format)


def _metadata(
    params: list[str] | None,
    tags: list[str] | None,
    note: str | None,
    metrics: list[str] | None,
    group: str | None,
    step: int | None,
) -> dict[str, Any]:
    parsed = {"params": parse_params(params or []), "metrics": parse_params(metrics or [])}
    return {**parsed, "tags": tags or [], "note": note, "group": group, "step": step}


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
