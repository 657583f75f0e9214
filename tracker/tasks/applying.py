"""Using a model or a run's classifier on words of the user's choosing. Nothing is stored."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from tracker.errors import TrackerError
from tracker.storage.datasets import BUILTIN_SUITE, dataset_names, load_dataset, require_dataset
from tracker.storage.model_files import load_model
from tracker.storage.workspace import Workspace
from tracker.table import Table
from tracker.tasks.analogies.solving import Solution, solve_in_category, solve_pairwise
from tracker.text.names import validate_choices
from tracker.text.tags import parse_word
from tracker.tracking.queue import require_run

WORDS_AT_ONCE = 8192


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
    opened = load_model(workspace, model)
    if category is None:
        return Table(Solution._fields, solve_pairwise(opened, example[0], example[1], b, top))
    (suite,) = validate_choices(
        "analogy suite", suite or BUILTIN_SUITE, dataset_names(workspace, "analogies")
    )
    content = load_dataset(workspace, suite, require_dataset(workspace, suite).revision)
    categories = {each.name: each for each in content}
    validate_choices("category", category, categories, f"in {suite} (see --suite)")
    return Table(Solution._fields, solve_in_category(opened, categories[category], b, top))


def label(workspace: Workspace, run_id: int, words: Iterable[str]) -> Table:
    """Apply a run's classifier to words, as a stream. A word with no vector gets no label."""
    from tracker.tasks.probing.fitted import UNREADABLE
    from tracker.tasks.probing.labelling import Labeller

    run = require_run(workspace, run_id)
    if (run.kind, run.status, run.spec.get("keep")) != ("classify", "finished", True):
        raise TrackerError(
            f"Run {run_id} has no classifier: name a finished run of `tracker run classify`."
        )
    model, file = load_model(workspace, run.spec["model"]), workspace.store.classifier(run.token)
    try:
        labeller = Labeller(file.read_bytes(), model)
    except (FileNotFoundError, *UNREADABLE):
        raise TrackerError(
            f"The store file {file} is missing or damaged: `tracker runs remove {run_id}`, and "
            "classify again."
        ) from None

    def rows(stream: Iterator[str]) -> Iterator[tuple[Any, ...]]:
        count, unknown = 0, list[str]()
        while batch := list(islice(stream, WORDS_AT_ONCE)):
            if odd := [word for word in batch if not isinstance(word, str)]:
                raise TrackerError(f"{odd[0]!r} is not a word: drop missing values first.")
            for word, (found, score) in zip(batch, labeller.label(batch), strict=True):
                count += found is None
                if found is None and len(unknown) < 10:
                    unknown.append(word)
                yield word, found, score
        if count:
            more = f" and {count - len(unknown):,} more" * (count > len(unknown))
            workspace.observer.note(f"No vector, so no label, for: {', '.join(unknown)}{more}.")

    return Table(
        ["word", "label", "score"], rows(iter([words] if isinstance(words, str) else words))
    )
