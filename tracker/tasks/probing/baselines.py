"""What can be had without vectors: the scores that a model has to beat."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from tracker.arrays import Ints
from tracker.hashing import content_hash
from tracker.tasks.probing.problem import Problem
from tracker.tasks.probing.settings import FOLDS, VERSION
from tracker.text.writing import replacing


def majority(problem: Problem) -> Ints:
    """For each word, the commonest class outside its fold."""
    sizes = [np.bincount(problem.y[problem.training_rows(fold)]) for fold in range(FOLDS)]
    return np.array([size.argmax() for size in sizes])[problem.folds]


def spelling_memo(problem: Problem, cache: Path) -> Path:
    """The file for the spelling baseline's F1, named by all that decides it."""
    content = [VERSION, problem.seed, problem.keys, problem.y.tolist(), problem.folds.tolist()]
    return cache / f"spelling-{content_hash(content)}.txt"


def recall(memo: Path) -> float | None:
    """The F1 in a memo, unless that is missing or damaged."""
    with suppress(OSError, ValueError):
        return float(memo.read_text())
    return None


def remember(memo: Path, f1: float) -> None:
    """Write a memo whole or not at all: other runs may be reading it."""
    with replacing(memo) as draft:
        draft.write_text(repr(f1))
