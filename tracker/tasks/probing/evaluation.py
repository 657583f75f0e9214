"""A classifier's cross-validated scores on a model's vectors, beside its baselines."""

from pathlib import Path

from sklearn.metrics import confusion_matrix

from tracker.compute import ComputeContext
from tracker.tasks.probing import baselines
from tracker.tasks.probing.cross_validation import cross_validate
from tracker.tasks.probing.labelling import dump_classifier
from tracker.tasks.probing.labels import LabelSet
from tracker.tasks.probing.problem import build_dataset
from tracker.tasks.probing.results import Baseline, ProbingResult
from tracker.tasks.probing.scores import class_scores, slice_scores, weighted_f1
from tracker.tasks.probing.settings import SPELLING_SVM, Settings
from tracker.vectors.model import Vectors


def evaluate(
    model: Vectors,
    labels: LabelSet,
    settings: Settings,
    context: ComputeContext,
    cache: Path | None = None,
) -> ProbingResult:
    """Predict every covered word from the other folds. `cache` may keep the spelling baseline."""
    data = build_dataset(model, labels, settings)
    context.report(0)
    classifier = settings.find_classifier()
    result = cross_validate(
        data, classifier, settings.features, context.part(0, 0.7), settings.keep
    )
    if classifier is SPELLING_SVM:
        spelling = result.predicted
    else:
        spelling = baselines.spelling(data, context.part(0.7, 1), cache)
    saved = None
    if result.final is not None:
        saved = dump_classifier(result.final, data, model.vocabulary.tagged, settings)
    context.report(1)

    rows = data.training_rows()
    true, predicted = data.y[rows], result.predicted[rows]
    return ProbingResult(
        indices=data.indices,
        predicted=data.classes[result.predicted].tolist(),
        score=result.score,
        folds=data.folds,
        frequency_ranks=[rank or None for rank in data.ranks.tolist()],
        scores=slice_scores(data, result.predicted, settings.unseen),
        classes=class_scores(true, predicted, data.classes.tolist()),
        confusion=confusion_matrix(true, predicted),
        parameters=result.parameters,
        scored=len(rows),
        labelled=sum(word.label is not None for word in labels.words),
        baselines={
            name: Baseline(data.classes[classes].tolist(), weighted_f1(true, classes[rows]))
            for name, classes in [("majority", baselines.majority(data)), ("spelling", spelling)]
        },
        classifier=saved,
    )
