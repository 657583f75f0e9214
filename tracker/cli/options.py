"""Options and arguments that several commands share."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from tracker.storage.workspace import Workspace


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"
    markdown = "markdown"
    latex = "latex"

    @property
    def for_programs(self) -> bool:
        return self in (Format.csv, Format.json)


AsFormat = Annotated[Format, typer.Option("--format", help="How to print the rows.")]
Encoding = Annotated[str | None, typer.Option(help="The text's encoding, such as koi8-r.")]
EnqueueOnly = Annotated[
    bool, typer.Option("--enqueue-only", help="Leave the work to `tracker worker`.")
]
Model = Annotated[str, typer.Argument(help="A stored model.")]
Name = Annotated[str, typer.Option(help="The name to store it under.")]
Tags = Annotated[list[str] | None, typer.Option("--tag", help="Add this tag. Repeatable.")]
Untag = Annotated[list[str] | None, typer.Option(help="Take this tag away. Repeatable.")]
Note = Annotated[str | None, typer.Option(help="Any text. An empty one removes the note.")]
RunId = Annotated[int, typer.Argument(help="A run's number, as in `tracker runs list`.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]


def group(summary: str | None = None) -> typer.Typer:
    return typer.Typer(help=summary, no_args_is_help=True)


def here() -> "Workspace":
    """The workspace of the current folder."""
    from tracker.cli.progress import TerminalObserver
    from tracker.storage.workspace import Workspace
    from tracker.tasks import all_tasks

    return Workspace.locate(observer=TerminalObserver(), list_tasks=all_tasks)
