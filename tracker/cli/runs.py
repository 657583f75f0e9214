"""`tracker runs ...`"""

from typing import Annotated

import typer

from tracker.cli.options import AsFormat, Format, Note, RunId, Tags, Untag, Yes, group, here
from tracker.cli.terminal import asking, show
from tracker.table import Results, Table

app = group("List, inspect, cancel, retry and remove runs.")


@app.command("list")
def list_(
    status: Annotated[str | None, typer.Option(help="Only runs of this status.")] = None,
    kind: Annotated[str | None, typer.Option(help="Only runs of this kind.")] = None,
    as_format: AsFormat = Format.table,
) -> None:
    """List runs, oldest first.

    Example: tracker runs list --status failed
    """
    from tracker.tracking.listing import list_runs

    show(list_runs(here(), status=status, kind=kind), as_format)


@app.command("show")
def show_(run: RunId, as_format: AsFormat = Format.table) -> None:
    """Show a run's parameters, timings, library versions and scores.

    Example: tracker runs show 1
    """
    from tracker.cli.repeating import show_run
    from tracker.tracking.launching import results

    rows = show_run(workspace := here(), run)
    (facts,) = rows.records()
    command, task = facts.pop("command"), workspace.tasks.get(facts["kind"])
    scores = results(workspace, task, [run]).grids if task else []
    exact = [repr(value) if type(value) is float else value for value in facts.values()]
    show(Results(rows, [Table(list(facts), [exact]), *scores]), as_format)
    if command and not as_format.for_programs:
        print(f"\nTo repeat it:\n{command}")  # on one line, so that it can be pasted


@app.command()
def edit(run: RunId, tag: Tags = None, untag: Untag = None, note: Note = None) -> None:
    """Tag a run, or note something about it.

    Example: tracker runs edit 7 --tag paper --note "Table 2"
    """
    from tracker.tracking.editing import edit_run

    edit_run(here(), run, tags=tag or [], untag=untag or [], note=note)


@app.command()
def cancel(run: RunId) -> None:
    """Take a run off the queue, or stop it if it is running.

    Example: tracker runs cancel 7
    """
    from tracker.tracking.queue import cancel_run

    cancel_run(here(), run)
    print(f"Run {run} is cancelled.")


@app.command()
def retry(run: RunId) -> None:
    """Queue a failed or cancelled run again.

    Example: tracker runs retry 7
    """
    from tracker.tracking.queue import retry_run

    retry_run(here(), run)
    print(f"Run {run} is queued: `tracker worker --drain` works it off.")


@app.command()
def remove(run: RunId, yes: Yes = False) -> None:
    """Remove a run with its predictions, here and in MLflow.

    Example: tracker runs remove 7
    """
    from tracker.tracking.removal import remove_run

    remove_run(here(), run, asking(yes))
