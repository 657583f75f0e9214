"""A classifier's scores on words that it never saw, beside its baselines and controls."""

from pathlib import Path

import numpy as np
from sklearn.metrics import confusion_matrix

from tracker.arrays import Bools, Floats
from tracker.compute import ComputeContext
from tracker.tasks.probing import baselines, controls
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
    in_context: Floats | None = None,
    among: Bools | None = None,
) -> ProbingResult:
    """`cache` may keep the spelling baseline. The last two arguments are `build_dataset`'s."""
    data = build_dataset(model, labels, settings, in_context, among)
    context.report(0)
    classifier, features = settings.find_classifier(), settings.features
    halfway = 0.35 if settings.control else 0.7
    keep = settings.keep and in_context is None  # `label` has no sentences
    result = cross_validate(data, classifier, features, context.part(0, halfway), keep)
    scored, shown = data.scored_rows, np.flatnonzero(data.folds >= 0)
    true, predicted = data.y[scored], result.predicted[scored]

    measures = {}
    if settings.control:
        control = controls.control_accuracy(data, classifier, features, context.part(halfway, 0.7))
        measures["control_accuracy"] = control
        measures["selectivity"] = float(np.mean(true == predicted)) - control
    if classifier.compresses:
        tuned = max(result.parameters, key=result.parameters.count)  # as most folds were
        coding = context.part(0.7, 0.7)
        measures["compression"] = controls.compression(data, classifier, features, tuned, coding)
    if data.has_fixed_splits:
        seen = np.isin(np.unique(data.lemmas[scored]), data.lemmas[data.training_rows()])
        measures["lemma_overlap"] = float(seen.mean())

    by_baseline = {"majority": baselines.majority(data), "frequency": baselines.frequency(data)}
    if classifier is SPELLING_SVM:
        by_baseline["spelling"] = result.predicted
    else:
        by_baseline["spelling"] = baselines.spelling(data, context.part(0.7, 1), cache)
    saved = None
    if result.final is not None:
        saved = dump_classifier(result.final, data, model.vocabulary.tagged, settings)
    context.report(1)

    return ProbingResult(
        indices=data.indices[shown],
        lemmas=[None if labels.of_lemmas else labels.lemmas[i] for i in data.indices[shown]],
        predicted=data.classes[result.predicted[shown]].tolist(),
        score=result.score[shown],
        folds=data.folds[shown],
        frequency_ranks=[rank or None for rank in data.ranks[shown].tolist()],
        training_indices=data.indices[(data.folds < 0) & (data.y >= 0)],
        scores=slice_scores(data, result.predicted, settings.unseen),
        classes=class_scores(true, predicted, data.classes.tolist()),
        rare_classes=data.rare_classes,
        confusion=confusion_matrix(true, predicted, labels=range(len(data.classes))),
        parameters=result.parameters,
        scored=len(scored),
        labelled=sum(bool(e.label) and e.split in (None, "test") for e in labels.words),
        baselines={
            name: Baseline(data.classes[each[shown]].tolist(), weighted_f1(true, each[scored]))
            for name, each in by_baseline.items()
        },
        measures=measures,
        classifier=saved,
    )
