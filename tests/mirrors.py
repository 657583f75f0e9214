"""Reading what is in MLflow, and a real MLflow server with logins."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import quote

import requests
from postgres import free_port
from waiting import until

PASSWORD = "correct horse battery"
LOGINS = f"""
[mlflow]
default_permission = READ
database_uri = sqlite:///logins.db
admin_username = admin
admin_password = {PASSWORD}
auth_cache_ttl_seconds = 600
"""


def mirrored(client, kind="analogies", prefix="tracker-"):
    experiment = client.get_experiment_by_name(prefix + kind)
    return sorted(client.search_runs([experiment.experiment_id]), key=lambda r: r.info.run_name)


def artifacts(client, run):
    return [file.path for file in client.list_artifacts(run.info.run_id)]


def snapshot(client, **where):
    return [(str(run), artifacts(client, run)) for run in mirrored(client, **where)]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def server_with_logins(folder, users):
    """Gives each user's address. It keeps its runs in the folder's mlflow.db."""
    (folder / "logins.ini").write_text(LOGINS)
    port = free_port()
    command = f"-m mlflow server --app-name basic-auth --host 127.0.0.1 --port {port} --workers 1"
    settings = {
        "MLFLOW_AUTH_CONFIG_PATH": "logins.ini",
        "MLFLOW_BACKEND_STORE_URI": "sqlite:///mlflow.db",
        "MLFLOW_FLASK_SERVER_SECRET_KEY": "test",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    server = subprocess.Popen(
        [sys.executable, *command.split()],
        cwd=folder,
        env=os.environ | settings,
        start_new_session=True,
    )
    try:
        until(lambda: listens(port) or server.poll() is not None, seconds=200)
        for user in users:
            requests.post(
                f"http://127.0.0.1:{port}/api/2.0/mlflow/users/create",
                json={"username": user, "password": PASSWORD},
                auth=("admin", PASSWORD),
            ).raise_for_status()
        yield {user: f"http://{user}:{quote(PASSWORD)}@127.0.0.1:{port}" for user in users}
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()
