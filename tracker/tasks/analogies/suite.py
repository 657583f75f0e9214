"""An analogy suite: categories of word pairs."""

from dataclasses import dataclass
from typing import TypeAlias

from tracker.text.keys import Word
from tracker.text.languages import language_of


@dataclass(frozen=True)
class Pair:
    """A source word and its right answers, the best first. The answers share a part of speech."""

    source: Word
    targets: tuple[Word, ...]


@dataclass(frozen=True)
class Category:
    """Pairs in one relation."""

    name: str
    pairs: tuple[Pair, ...]
    title: str = ""
    needs_forms: bool = False  # a lemmatised model can answer only scraps of it
    # What pairwise methods are asked, as (example, target) indexes into `pairs`. Only a
    # Google-format file lists its questions; None means every ordered two of the pairs.
    questions: tuple[tuple[int, int], ...] | None = None
    group: str | None = None  # such as `inflection`, for subtotals


Suite: TypeAlias = tuple[Category, ...]


def count_questions(category: Category) -> int:
    """How many questions a category asks of a pairwise method."""
    return len(category.questions or ()) or len(category.pairs) * (len(category.pairs) - 1)


def suite_language(suite: Suite) -> str:
    words = (w.text for c in suite for pair in c.pairs for w in (pair.source, *pair.targets))
    return language_of(words) or "other"
