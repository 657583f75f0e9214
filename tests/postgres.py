"""A real Postgres server of the tests' own, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

PASSWORD = "hunter-2-secret"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def programs():
    """The folder with initdb, which Debian keeps off the PATH; None if it is not installed."""
    found = shutil.which("initdb")
    if not found and shutil.which("pg_config"):
        folder = subprocess.check_output(["pg_config", "--bindir"], text=True).strip()
        found = shutil.which("initdb", path=folder)
    return found and Path(found).resolve().parent


class Postgres:
    def __init__(self, durable=False):
        self.user = "postgres" if os.geteuid() == 0 else None  # the server will not run as root
        self.folder = Path(tempfile.mkdtemp(prefix="tracker-postgres-"))
        self.port = free_port()
        (self.folder / "password").write_text(PASSWORD)
        if self.user:
            shutil.chown(self.folder, self.user)
        self._run("initdb", "-U", "lab", "--pwfile=password", "-A", "password", "-E", "UTF8", "-N")
        with (self.folder / "data" / "postgresql.conf").open("a") as settings:
            settings.write(
                f"port = {self.port}\nlisten_addresses = '127.0.0.1'\nmax_connections = 300\n"
                f"unix_socket_directories = ''\nfsync = {'on' if durable else 'off'}\n"
            )
        self.control("start")

    def url(self, database):
        return f"postgresql://lab:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def control(self, action, mode="fast"):
        self._run("pg_ctl", action, "-w", "-m", mode, "-l", "log")

    def close(self):
        self.control("stop", "immediate")
        shutil.rmtree(self.folder)

    def _run(self, program, *arguments):
        command = [programs() / program, "-D", "data", *arguments]
        subprocess.run(command, cwd=self.folder, user=self.user, check=True, capture_output=True)
