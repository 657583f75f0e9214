"""Running the `tracker` command as a user does, and measuring it."""

import multiprocessing
import resource
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress

import psutil


def start(folder, *arguments, program=(sys.executable, "-m", "tracker"), **options):
    command = list(map(str, [*program, *arguments]))
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, cwd=folder, **quiet | options)


def finish(process):
    said = process.communicate()[1]
    if process.returncode:
        sys.exit(f"{' '.join(process.args)} failed:\n{said}")


def seconds(folder, *arguments, **options):
    """The wall time of one whole command."""
    began = time.perf_counter()
    finish(start(folder, *arguments, **options))
    return time.perf_counter() - began


def peak_megabytes(folder, *arguments):
    """The most that a command's processes held together: resident, and of that not file-backed."""
    process, resident, private = start(folder, *arguments), 0, 0
    while process.poll() is None:
        with suppress(psutil.Error):
            parent = psutil.Process(process.pid)
            memory = [each.memory_info() for each in (parent, *parent.children(recursive=True))]
            resident = max(resident, sum(each.rss for each in memory))
            private = max(private, sum(each.rss - getattr(each, "shared", 0) for each in memory))
        time.sleep(0.05)
    finish(process)
    return resident / 1e6, private / 1e6


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def own_peak_megabytes():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e3)
