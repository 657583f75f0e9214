"""What tells a vector's information from a probe's own power: a control task, and code length."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tracker.arrays import Ints
from tracker.compute import ComputeContext
from tracker.tasks.probing.cross_validation import cross_validate
from tracker.tasks.probing.folds import FOLDS, apart_from, outer_folds
from tracker.tasks.probing.probe import fit_probe, fitting
from tracker.tasks.probing.problem import ProbingDataset
from tracker.tasks.probing.settings import Classifier

# The shares of the words after which the online code fits a new probe, as in the paper.
BLOCKS = (0.001, 0.002, 0.004, 0.008, 0.016, 0.032, 0.0625, 0.125, 0.25, 0.5, 1)


def control_accuracy(
    data: ProbingDataset, classifier: Classifier, features: str, context: ComputeContext
) -> float:
    """On labels drawn for each lemma at the real ones' rates (Hewitt and Liang 2019)."""
    real = np.sort(data.y[data.training_rows()])
    drawn = real[(_random_by_lemma(data) * len(real)).astype(int)]
    control = replace(data, y=np.where(data.y >= 0, drawn, -1))
    predicted = cross_validate(control, classifier, features, context).predicted
    return float(np.mean((predicted == control.y)[control.scored_rows]))


def compression(
    data: ProbingDataset,
    classifier: Classifier,
    features: str,
    parameters: Mapping[str, Any],
    context: ComputeContext,
) -> float:
    """The labels' uniform code length over their online code length (Voita and Titov 2020).

    Each block of words is coded by a probe fitted on the blocks before it, and holds whole lemmas.
    Tokens are coded a fold of sentences at a time, by a probe that has seen none of those.
    """
    rows, order = data.training_rows(), _random_by_lemma(data)
    ends = np.unique(np.quantile(order[rows], BLOCKS, method="lower"))
    blocks, classes = np.searchsorted(ends, order[rows]), len(data.classes)
    tuned = replace(
        classifier,
        make_estimator=lambda: classifier.make_estimator().set_params(**parameters),
        grid={},
    )

    def code_length(coded: Ints, earlier: Ints) -> float:
        if not len(train := earlier[apart_from(coded, data.groups)[earlier]]):
            return float(len(coded) * np.log2(classes))
        transformer, probe = fit_probe(tuned, features, data, data.y, train)
        probabilities = np.zeros((len(coded), classes))
        probabilities[:, probe.classes_] = probe.predict_proba(transformer.columns(data, coded))
        # Add-one smoothing gives a code to a class that no earlier block has.
        right = probabilities[np.arange(len(coded)), data.y[coded]]
        return float(-np.log2((len(train) * right + 1) / (len(train) + classes)).sum())

    bits, parts = 0.0, outer_folds(data.y[rows], data.groups[:, rows], data.seed) // FOLDS
    with fitting():
        for block in range(len(ends)):
            context.report(block / len(ends))
            for part in np.unique(parts[blocks == block]):
                bits += code_length(rows[(blocks == block) & (parts == part)], rows[blocks < block])
    return float(len(rows) * np.log2(classes) / bits)


def _random_by_lemma(data: ProbingDataset) -> Any:
    """A number from 0 to 1 for each word, the same for all of a lemma and under every model."""
    # Its own stream: the folds are drawn from the bare seed.
    return np.random.default_rng([data.seed, 1]).random(data.lemmas.max() + 1)[data.lemmas]
