"""A real Postgres server of the tests' own, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg
from waiting import until

PASSWORD = "hunter-2-secret"
PGBOUNCER = shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")
QUICK = """
fsync = off
full_page_writes = off
wal_level = minimal
max_wal_senders = 0
autovacuum = off  # it would visit every test's database each minute
jit = off
"""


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
        # Each command connects anew, and SCRAM would make that slow on purpose.
        self._run("initdb", "-U", "lab", "--pwfile=password", "-A", "md5", "-E", "UTF8", "-N")
        with (self.folder / "data" / "postgresql.conf").open("a") as settings:
            settings.write(
                f"port = {self.port}\nlisten_addresses = '127.0.0.1'\nmax_connections = 300\n"
                f"unix_socket_directories = ''\n{'' if durable else QUICK}"
            )
        self.control("start")

    def url(self, database):
        return f"postgresql://lab:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def execute(self, statement, database="postgres"):
        with psycopg.connect(self.url(database), autocommit=True) as connection:
            connection.execute(statement)

    def control(self, action, mode="fast"):
        self._run("pg_ctl", action, "-w", "-m", mode, "-l", "log")

    def close(self):
        self.control("stop", "immediate")
        shutil.rmtree(self.folder)

    def _run(self, program, *arguments):
        command = [programs() / program, "-D", "data", *arguments]
        subprocess.run(command, cwd=self.folder, user=self.user, check=True, capture_output=True)


class PgBouncer:
    """In transaction mode before a server, with two sessions for each database, taken in turn."""

    def __init__(self, server):
        self.port = free_port()
        (server.folder / "users").write_text(f'"lab" "{PASSWORD}"\n')
        (server.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={server.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = plain\nauth_file = users\npool_mode = transaction\n"
            "default_pool_size = 2\nserver_round_robin = 1\n"
        )
        self.process = subprocess.Popen(
            [PGBOUNCER, "-q", "pgbouncer.ini"], cwd=server.folder, user=server.user
        )
        until(self._listens, seconds=20)

    def url(self, database):
        return f"postgresql://lab:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def close(self):
        self.process.kill()
        self.process.wait()

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
