"""`tracker worker`, `ui`, `sync`, `merge` and `db`."""

from pathlib import Path
from typing import Annotated

import typer

from tracker.cli.options import AsFormat, Format, Yes, group, here
from tracker.cli.terminal import asking, show

app = group()
db = group("Look after the database.")


@app.command()
def worker(
    jobs: Annotated[int, typer.Option(help="Runs at a time. They share the cores.")] = 1,
    drain: Annotated[
        bool, typer.Option("--drain", help="Stop once no run is queued or running.")
    ] = False,
    dask: Annotated[
        str | None, typer.Option(help="Compute on the Dask scheduler at this address.")
    ] = None,
) -> None:
    """Work off queued runs. Any number of workers can share a database.

    Example: tracker worker --jobs 2 --drain
    """
    from tracker.tracking.worker import work

    work(here(), jobs=jobs, drain=drain, dask=dask)


@app.command()
def ui(
    port: Annotated[int, typer.Option(min=1, max=65535, help="On this machine only.")] = 5000,
) -> None:
    """Start MLflow's web interface, and print links to its tables of runs.

    Example: tracker ui --port 5001
    """
    from tracker.tracking.mirror.ui import serving

    with serving(here(), port) as (links, server):
        for kind, link in links.items():
            print(f"{kind}: {link}", flush=True)
        if server:
            server.wait()


@app.command()
def sync() -> None:
    """Bring MLflow level with the database.

    Example: tracker sync
    """
    from tracker.tracking.mirror.background import sync

    print(f"MLflow is level: it shows {sync(here())} runs.")


@app.command()
def merge(
    source: Annotated[str, typer.Argument(help="A working folder, or a database's URL.")],
    prefix: Annotated[str, typer.Option(help="Put before the names of its models.")] = "",
    store: Annotated[
        Path | None, typer.Option(help="Its store, if that is not beside its database.")
    ] = None,
    as_format: AsFormat = Format.table,
) -> None:
    """Bring in the finished runs, datasets and models of another folder or database.

    Example: tracker merge ../annas-project --prefix anna-
    """
    from tracker.tracking import merging

    show(merging.merge(here(), source, prefix=prefix, store=store), as_format)


@db.command()
def upgrade() -> None:
    """Create the database, or migrate an older one. SQLite is copied first.

    Example: tracker db upgrade
    """
    from tracker.storage.datasets import set_up

    set_up(workspace := here())
    print(f"{workspace.db} is up to date.")


@db.command()
def compact(
    yes: Yes = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only say what would be freed.")
    ] = False,
    forget_others: Annotated[
        bool, typer.Option("--forget-others", help="Also free what only other databases hold.")
    ] = False,
) -> None:
    """Shrink the database. Then, after asking, free the store's caches and unused files.

    Example: tracker db compact --dry-run
    """
    from tracker.storage import compaction

    show(compaction.compact(here(), asking(yes), forget_others=forget_others, dry_run=dry_run))
