import time

from tracker.storage.workspace import Workspace


def until(condition, seconds=90, pause=0.1):
    """Wait for something that another process does."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)
    return result


def held_up():
    """While this lock is held, a worker that has claimed a run cannot begin it."""
    return Workspace.locate().store.lock("scratch")
