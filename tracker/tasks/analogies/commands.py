"""`run analogies`, `solve` and `neighbours`."""

from collections.abc import Mapping, Sequence
from typing import Any

from tracker.errors import TrackerError
from tracker.storage.datasets import dataset_names, load_dataset, require_dataset
from tracker.storage.model_files import load_model
from tracker.storage.workspace import Workspace
from tracker.table import Results, Table
from tracker.tasks.analogies import solving
from tracker.tasks.analogies.dataset import BUILTIN_SUITE
from tracker.tasks.analogies.solvers import QueryFunction
from tracker.tasks.analogies.task import Analogies
from tracker.text.names import validate_choices
from tracker.text.tags import parse_word
from tracker.tracking.requests import evaluate


def run_analogies(
    workspace: Workspace,
    /,
    models: Sequence[str] = (),
    methods: Sequence[str | QueryFunction] | Mapping[str, QueryFunction] = (),
    suites: Sequence[str] = (),
    **options: Any,
) -> Results:
    """Answer analogy suites. Gives one row for each run and category.

    A method may be your own `function(a, a_star, b) -> queries`: unit vectors in, one row for each
    question out. The answer is the word nearest to its query.
    """
    return evaluate(workspace, Analogies, models, suites, methods, **options)


def solve(
    workspace: Workspace,
    model: str,
    *words: str,
    category: str | None = None,
    suite: str | None = None,
    top: int = 5,
    expect: str | None = None,
) -> Results:
    """The top answers to `a, a*, b` by each pairwise method, or to `b` by each set method.

    With `expect`, each method also gives that word's rank.
    """
    if len(words) != (1 if category else 3):
        raise TrackerError("Give a model and then three words, A A* B, or one word and --category.")
    _check_top(top)
    *example, b = map(parse_word, words)
    expected = None if expect is None else parse_word(expect)
    vectors = load_model(workspace, model)
    if category is None:
        question = solving.pairwise_question(vectors, example[0], example[1], b)
        return _results(solving.top_answers(question, top, expected), "word")
    suite, kind = suite or BUILTIN_SUITE, Analogies.dataset_kind
    validate_choices(kind.noun, suite, dataset_names(workspace, kind))
    content = load_dataset(workspace, suite, require_dataset(workspace, suite).revision)
    categories = {each.name: each for each in content}
    validate_choices("category", category, categories, f"in {suite} (see --suite)")
    question = solving.set_question(vectors, categories[category], b)
    return _results(solving.top_answers(question, top, expected), "word")


def neighbours(workspace: Workspace, model: str, *words: str, top: int = 10) -> Results:
    """The entries nearest to each word by cosine, with their frequency ranks."""
    if not words or not all(isinstance(word, str) for word in words):
        raise TrackerError("Give a model and then one or more words, each on its own.")
    _check_top(top)
    vectors = load_model(workspace, model)
    nearest = solving.nearest_neighbours(vectors, list(map(parse_word, words)), top)
    return _results(nearest, "neighbour")


def _results(table: Table, word: str) -> Results:
    """People get the last column, `entry`, only if it differs somewhere from the column `word`."""
    if any(row["entry"] != row[word] for row in table.records()):
        return Results(table, [table])
    rows = [row[:-1] for row in table.rows]
    return Results(table, [Table(table.columns[:-1], rows, notes=table.notes)])


def _check_top(top: int) -> None:
    if top < 1:
        raise TrackerError(f"--top is 1 or more, not {top}.")
