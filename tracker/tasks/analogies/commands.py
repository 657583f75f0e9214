"""`run analogies` and `solve`."""

from collections.abc import Sequence
from typing import Any

from tracker.errors import TrackerError
from tracker.storage.datasets import dataset_names, load_dataset, require_dataset
from tracker.storage.model_files import load_model
from tracker.storage.workspace import Workspace
from tracker.table import Table
from tracker.tasks.analogies.dataset import BUILTIN_SUITE
from tracker.tasks.analogies.solving import Solution, solve_in_category, solve_pairwise
from tracker.tasks.analogies.task import Analogies
from tracker.text.names import validate_choices
from tracker.text.tags import parse_word
from tracker.tracking.batch import Batch
from tracker.tracking.requests import evaluate


def run_analogies(
    workspace: Workspace,
    /,
    models: Sequence[str] = (),
    methods: Sequence[str] = (),
    suites: Sequence[str] = (),
    **options: Any,
) -> Batch:
    """Answer analogy suites. Gives one row for each run and category."""
    return evaluate(workspace, Analogies, models, suites, methods, **options)


def solve(
    workspace: Workspace,
    model: str,
    *words: str,
    category: str | None = None,
    suite: str | None = None,
    top: int = 5,
) -> Table:
    """The top answers to `a, a*, b` by each pairwise method, or to `b` by each set method."""
    if len(words) != (1 if category else 3):
        raise TrackerError("Give a model and then three words, A A* B, or one word and --category.")
    if top < 1:
        raise TrackerError(f"--top is 1 or more, not {top}.")
    *example, b = map(parse_word, words)
    vectors = load_model(workspace, model)
    if category is None:
        return Table(Solution._fields, solve_pairwise(vectors, example[0], example[1], b, top))
    suite, kind = suite or BUILTIN_SUITE, Analogies.dataset_kind
    validate_choices(kind.noun, suite, dataset_names(workspace, kind))
    content = load_dataset(workspace, suite, require_dataset(workspace, suite).revision)
    categories = {each.name: each for each in content}
    validate_choices("category", category, categories, f"in {suite} (see --suite)")
    return Table(Solution._fields, solve_in_category(vectors, categories[category], b, top))
