"""The kinds of run, one folder each."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tracker.task import Task


def all_tasks(others: Sequence[type["Task"]] = ()) -> list[type["Task"]]:
    """The one list of tasks. It imports them when called, so that listings start without them."""
    from tracker.tasks.analogies.task import Analogies
    from tracker.tasks.making.derive import Derive
    from tracker.tasks.making.encode import Encode
    from tracker.tasks.making.train import Train
    from tracker.tasks.probing.task import Classify
    from tracker.tasks.similarity.task import Similarity

    return [Analogies, Classify, Similarity, Train, Derive, Encode, *others]
