"""The compute step of each kind of run.

They are apart from the specs so that a process which only computes imports no database code. Each
takes the attempt's scratch folder and its context, then the inputs that its spec gathered.
"""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tracker.compute import ComputeContext
from tracker.vectors.source import Source
from tracker.vectors.store import Summary, open_model, write_model

if TYPE_CHECKING:
    from tracker.tasks.analogies.results import Evaluation as Analogies
    from tracker.tasks.analogies.suite import Suite
    from tracker.tasks.probing.labels import LabelSet
    from tracker.tasks.probing.results import Evaluation as Classification
    from tracker.tasks.probing.settings import Settings
    from tracker.tasks.similarity.evaluation import Similarity
    from tracker.tasks.similarity.pairs import SimilaritySet
    from tracker.vectors.recipe import Recipe
    from tracker.vectors.training.settings import Training


class BuiltModel(NamedTuple):
    """A model written in a scratch folder."""

    folder: Path
    summary: Summary
    facts: dict[str, int]
    notes: list[str]


def analogies(
    scratch: Path, context: ComputeContext, model: Path, suite: "Suite", method: str, seed: int
) -> "Analogies":
    from tracker.tasks.analogies.evaluation import evaluate
    from tracker.tasks.analogies.methods import METHODS

    return evaluate(open_model(model), suite, METHODS[method], seed, context)


def classify(
    scratch: Path,
    context: ComputeContext,
    model: Path,
    labels: "LabelSet",
    settings: "Settings",
    cache: Path,
) -> tuple["Classification", Path]:
    from tracker.tasks.probing.evaluation import evaluate

    return evaluate(open_model(model), labels, settings, context, cache), scratch


def similarity(
    scratch: Path, context: ComputeContext, model: Path, pairs: "SimilaritySet"
) -> "Similarity":
    from tracker.tasks.similarity.evaluation import evaluate

    return evaluate(open_model(model), pairs)


def train(
    scratch: Path,
    context: ComputeContext,
    corpus: Path,
    digest: str,
    training: "Training",
    cache: Path,
) -> BuiltModel:
    from tracker.vectors.training.corpus import prepare
    from tracker.vectors.training.trainer import train

    prepared = prepare(corpus, digest, training.lemmas, cache, scratch, context.part(0, 0.1))
    source = train(prepared, training, context.part(0.1, 1))
    return _write(source, scratch, context, sentences=prepared.sentences, tokens=prepared.tokens)


def derive(
    scratch: Path, context: ComputeContext, recipe: "Recipe", parent: Path, *vocab_of: Path
) -> BuiltModel:
    from tracker.vectors.derive import derive

    source = derive(open_model(parent), recipe, list(map(open_model, vocab_of)), context)
    return _write(source, scratch, context)


def _write(source: Source, scratch: Path, context: ComputeContext, **facts: int) -> BuiltModel:
    summary = write_model(source, scratch / "model", context)
    return BuiltModel(scratch / "model", summary, facts, source.notes)
