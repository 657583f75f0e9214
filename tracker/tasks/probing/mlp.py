"""Multi-layer perceptrons, trained in float32 and handed over as scikit-learn's.

`MLPClassifier.fit` runs Adam at a constant rate until the training words are learnt by heart. A
rate that rises and falls once, with dropout, reaches a better score in a fraction of the epochs.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import LabelBinarizer

from tracker.arrays import Floats, Ints
from tracker.compiling import compiled
from tracker.tasks.probing.training import Training

BATCH = 256
EPOCHS = 20
MIN_STEPS, MAX_STEPS = 200, 4000
TUNING_WORDS = 6000
TUNING_STEPS = 80
PEAK_RATE = 0.005
WARM_UP = 0.1  # of the steps
WEIGHT_DECAY = 0.5
INPUT_DROPOUT, HIDDEN_DROPOUT = 0.15, 0.3
MOMENTUM, SQUARES_MOMENTUM = 0.9, 0.99


def fit_mlp(training: Training, grid: Sequence[tuple[int, ...]]) -> Any:
    """An `MLPClassifier`, with the layers that did best in a short training on one split."""
    layers = grid[0]
    if len(grid) > 1:
        inner, held = training.split(at_most=TUNING_WORDS)
        trials = [_train(inner, hidden, TUNING_STEPS) for hidden in grid]
        f1 = [held.f1(trial.predict_proba(held.dense).argmax(axis=1)) for trial in trials]
        layers = grid[f1.index(max(f1))]
    steps = np.clip(EPOCHS * len(training.y) // BATCH, MIN_STEPS, MAX_STEPS)
    return _train(training, layers, int(steps))


def _train(training: Training, hidden: tuple[int, ...], steps: int) -> Any:
    x, y = training.dense, training.y
    random = np.random.default_rng(training.seed)
    sizes = [x.shape[1], *hidden, len(training.classes)]
    weights = [
        random.standard_normal((before, after), np.float32) / (before + after) ** 0.5
        for before, after in pairwise(sizes)
    ]
    biases = [np.zeros(size, np.float32) for size in sizes[1:]]
    moments = [np.zeros((2, array.size), np.float32) for array in weights + biases]
    batch = min(BATCH, len(y))
    order = np.concatenate([random.permutation(len(y)) for _ in range(steps * batch // len(y) + 1)])
    # Drawing a mask for each step would cost more than the step. Each takes a window of these.
    shares = [INPUT_DROPOUT] + [HIDDEN_DROPOUT] * len(hidden)
    noise = [
        (random.random(2 * batch * size, np.float32) >= share) / np.float32(1 - share)
        for size, share in zip(sizes[:-1], shares, strict=True)
    ]
    for step in range(1, steps + 1):
        training.tick()
        rows = order[(step - 1) * batch : step * batch]
        starts = random.integers(batch * np.array(sizes[:-1]))
        masks = [
            pool[start : start + len(pool) // 2].reshape(batch, -1)
            for pool, start in zip(noise, starts, strict=True)
        ]
        gradients = _gradients(x[rows], y[rows], weights, biases, masks)
        rate = PEAK_RATE * min(
            step / (WARM_UP * steps), (steps + 1 - step) / (steps * (1 - WARM_UP))
        )
        for array, gradient, moment in zip(weights + biases, gradients, moments, strict=True):
            _adamw(array.ravel(), gradient.ravel(), moment[0], moment[1], rate, step, WEIGHT_DECAY)
    return _as_estimator(weights, biases, training.classes)


def _gradients(
    x: Floats, y: Ints, weights: list[Floats], biases: list[Floats], masks: Sequence[Floats]
) -> list[Floats]:
    """The gradients of a batch's mean cross-entropy: for the weights, then for the biases."""
    x *= masks[0]
    inputs = [x]
    for weight, bias, mask in zip(weights[:-1], biases[:-1], masks[1:], strict=True):
        inputs.append(inputs[-1] @ weight)
        _activate(inputs[-1], bias, mask)
    logits = inputs[-1] @ weights[-1] + biases[-1]
    # Clipped, since the denormal numbers further down are many times slower to multiply.
    error = np.exp((logits - logits.max(axis=1, keepdims=True)).clip(min=-20))
    error /= error.sum(axis=1, keepdims=True)
    error[np.arange(len(y)), y] -= 1
    errors = [error / len(y)]
    for layer in range(len(weights) - 1, 0, -1):
        errors.insert(0, errors[0] @ weights[layer].T)
        _gate(errors[0], inputs[layer], masks[layer])
    for_weights = [before.T @ after for before, after in zip(inputs, errors, strict=True)]
    return for_weights + [error.sum(axis=0) for error in errors]


@compiled(fastmath=True)
def _activate(sums: Floats, bias: Floats, mask: Floats) -> None:
    """Add the bias, then apply ReLU and dropout, in place."""
    for i in range(sums.shape[0]):
        for j in range(sums.shape[1]):
            sums[i, j] = max(sums[i, j] + bias[j], np.float32(0)) * mask[i, j]


@compiled(fastmath=True)
def _gate(error: Floats, output: Floats, mask: Floats) -> None:
    """Take an error back through `_activate`, in place."""
    for i in range(error.shape[0]):
        for j in range(error.shape[1]):
            error[i, j] *= mask[i, j] * np.float32(output[i, j] > 0)


@compiled(fastmath=True, error_model="numpy")
def _adamw(
    values: Floats,
    gradient: Floats,
    mean: Floats,
    square: Floats,
    rate: float,
    step: int,
    decay: float,
) -> None:
    """One step of Adam with decoupled weight decay (Loshchilov and Hutter 2019), in place."""
    single = np.float32
    pace = single(rate * (1 - SQUARES_MOMENTUM**step) ** 0.5 / (1 - MOMENTUM**step))
    shrink = single(1 - rate * decay)
    for i in range(len(values)):
        slope = gradient[i] + single(1e-15)  # keeps an idle unit's moments from going denormal
        mean[i] += single(1 - MOMENTUM) * (slope - mean[i])
        square[i] += single(1 - SQUARES_MOMENTUM) * (slope * slope - square[i])
        values[i] = shrink * values[i] - pace * mean[i] / (np.sqrt(square[i]) + single(1e-8))


def _as_estimator(weights: list[Floats], biases: list[Floats], classes: Any) -> Any:
    mlp = MLPClassifier(tuple(len(bias) for bias in biases[:-1]))
    mlp.out_activation_ = "softmax"
    if len(classes) == 2:  # scikit-learn has one logistic output for these
        weights[-1], biases[-1] = np.diff(weights[-1]), np.diff(biases[-1])
        mlp.out_activation_ = "logistic"
    mlp.coefs_, mlp.intercepts_ = weights, biases
    mlp.n_features_in_, mlp.n_outputs_ = len(weights[0]), len(biases[-1])
    mlp.n_layers_ = len(weights) + 1
    mlp.classes_, mlp._label_binarizer = classes, LabelBinarizer().fit(classes)
    return mlp
