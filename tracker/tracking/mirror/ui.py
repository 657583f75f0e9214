"""MLflow's web interface, in its lightest form and on this machine only."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile
from urllib.parse import urlsplit

from tracker.errors import TrackerError
from tracker.redaction import public_address, redact
from tracker.storage.workspace import Workspace
from tracker.tracking.mirror import target
from tracker.tracking.mirror.background import Mirror
from tracker.tracking.mirror.process import environment

HOST = "127.0.0.1"
# Runs a command, and stops it with all its processes once standard input closes. That happens
# however tracker ends, even by SIGKILL or with its terminal.
UNTIL_INPUT_CLOSES = 'exec 3<&0; (cat <&3; kill 0) & exec "$@"'


@contextmanager
def serving(
    workspace: Workspace, port: int
) -> Iterator[tuple[dict[str, str], subprocess.Popen[bytes] | None]]:
    """Links to each sorted table, and the server, unless MLflow is one already."""
    if target.is_server(workspace):
        address = urlsplit(public_address(workspace.mlflow_uri))
        base = address._replace(netloc=address.netloc.rpartition("@")[2]).geturl().rstrip("/")
        yield _links(workspace, base), None
        return
    if _answers(port):
        raise TrackerError(f"Port {port} is in use: choose another with --port.")
    links, file = _links(workspace, f"http://{HOST}:{port}"), target.local_file(workspace)
    settings = {
        # In the environment, because any user of the machine can read a command line.
        "MLFLOW_BACKEND_STORE_URI": target.uri(workspace),
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    command = [sys.executable, *f"-m mlflow ui --host {HOST} --port {port} --workers 1".split()]
    with TemporaryFile() as log:
        server = subprocess.Popen(
            ["sh", "-c", UNTIL_INPUT_CLOSES, "sh", *command],
            cwd=file.parent if file else workspace.folder,
            env=os.environ | environment() | settings,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,  # so that `kill 0` reaches only these processes
        )
        try:
            with workspace.observer.task("Starting MLflow"):
                while not _answers(port):
                    if server.poll() is not None:
                        log.seek(0)
                        last = log.read().decode(errors="replace").strip().rpartition("\n")[2]
                        raise TrackerError(f"MLflow did not start: {redact(last)}")
                    time.sleep(0.1)
            yield links, server
        finally:
            server.communicate()  # closes its input


def _links(workspace: Workspace, base: str) -> dict[str, str]:
    found = Mirror(workspace).call(lambda session: session.links()) or {"MLflow": ""}
    if target.lags(workspace):
        workspace.observer.note("The MLflow mirror is behind: `tracker sync` says why.")
    return {name: f"{base}/{link}" for name, link in found.items()}


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
