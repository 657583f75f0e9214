"""The `tracker` command: parse, call, print.

Commands import what they call inside their bodies, so that `--help` and listings start at once.
"""

import gc
import io
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from tracker.cli import data, explore, models, operate, results, run, runs
from tracker.cli.terminal import complain
from tracker.compute import tune_process
from tracker.errors import TrackerError
from tracker.places import is_writable, user_cache
from tracker.redaction import one_line

app = typer.Typer(
    help="Track experiments on Russian word embeddings. Start with: tracker run analogies --all",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.add_typer(run.app, name="run")
app.add_typer(results.app)
app.add_typer(explore.app)
app.add_typer(models.app, name="models")
app.add_typer(data.app, name="data")
app.add_typer(runs.app, name="runs")
app.add_typer(operate.app)
app.add_typer(operate.db, name="db")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"tracker {version('embedding-tracker')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    _open_closed_streams()
    tune_process()
    if not is_writable(Path.home()):  # matplotlib would warn, and list the fonts anew each time
        os.environ.setdefault("MPLCONFIGDIR", str(user_cache() / "matplotlib"))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # whatever the locale: the words are Russian
    # Runs are handed back on the way out, whichever signal asks to stop.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    status = invoke(sys.argv[1:])
    try:
        sys.stdout.flush()
    except OSError:  # `invoke` has dealt with it, and Python would complain again on exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if processes := sys.modules.get("tracker.tracking.processes"):
        processes.stop_idle_helpers()
    gc.freeze()  # spares the interpreter a last search for garbage
    sys.exit(status)


def invoke(arguments: list[str]) -> int:
    """Run a command and give its exit status. A user's mistake gets one line, and no traceback."""
    try:
        status = app(arguments, prog_name="tracker", standalone_mode=False)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        return 0
    except (KeyboardInterrupt, typer.Abort):
        return 130
    except (TrackerError, OSError) as error:
        complain(one_line(error))
        return 1
    except typer.TyperException as error:
        if (message := error.format_message()).startswith("Usage:"):
            with suppress(BrokenPipeError):
                print(message)
        else:
            complain(f"{message.rstrip('.')}. See --help.")
        return 2
    return int(status or 0)


def _open_closed_streams() -> None:
    """After `>&-` Python has no such stream, and the next file opened would take its number."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            os.set_inheritable(descriptor := os.open(os.devnull, os.O_RDWR), True)
            setattr(sys, name, os.fdopen(descriptor, mode))
