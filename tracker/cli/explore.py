"""`tracker sql`, `solve`, `neighbours` and `label`."""

import io
import sys
from typing import Annotated

import typer

from tracker.cli.options import AsFormat, Format, Model, RunId, group, here
from tracker.cli.terminal import show
from tracker.errors import TrackerError

app = group()


@app.command()
def sql(
    query: Annotated[str, typer.Argument(help="One SELECT.")], as_format: AsFormat = Format.table
) -> None:
    """Query the database, read-only.

    Example: tracker sql "select * from analogy_summary"
    """
    from tracker.storage.queries import run_query

    show(run_query(here().db, query), as_format)


@app.command()
def solve(
    model: Model,
    words: Annotated[list[str], typer.Argument(help="A A* B, or with --category just B.")],
    category: Annotated[str | None, typer.Option(help="Learn the relation from its pairs.")] = None,
    suite: Annotated[
        str | None, typer.Option(help="The category's suite, if not the built-in one.")
    ] = None,
    top: Annotated[int, typer.Option(help="Answers from each method.")] = 5,
    expect: Annotated[str | None, typer.Option(help="Also show where this word ranks.")] = None,
    as_format: AsFormat = Format.table,
) -> None:
    """Show each method's top answers to one question.

    Example: tracker solve navec-news париж франция рим
    """
    from tracker.tasks.analogies.commands import solve

    answers = solve(here(), model, *words, category=category, suite=suite, top=top, expect=expect)
    show(answers, as_format)


@app.command()
def neighbours(
    model: Model,
    words: Annotated[list[str], typer.Argument(help="One or more words.")],
    top: Annotated[int, typer.Option(help="Neighbours of each word.")] = 10,
    as_format: AsFormat = Format.table,
) -> None:
    """Show the words nearest to a word.

    Example: tracker neighbours navec-news кошка
    """
    from tracker.tasks.analogies.commands import neighbours

    show(neighbours(here(), model, *words, top=top), as_format)


@app.command()
def label(
    run: RunId,
    words: Annotated[
        list[str] | None, typer.Argument(help="Default: lines of standard input.")
    ] = None,
    as_format: AsFormat = Format.table,
) -> None:
    """Apply a run's classifier to words.

    Example: tracker label 9 кошка стол
    """
    from tracker.tasks.probing.commands import label

    lines = words or io.TextIOWrapper(sys.stdin.buffer, "utf-8-sig")
    try:
        show(label(here(), run, filter(None, map(str.strip, lines))), as_format)
    except UnicodeDecodeError:
        raise TrackerError("Standard input is not UTF-8: save the words as UTF-8.") from None
