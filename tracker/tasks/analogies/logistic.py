"""Many logistic regressions over the same examples, fitted together."""

import numpy as np

from tracker.arrays import Bools, Floats

TOLERANCE = 1e-8


def sigmoid(x: Floats) -> Floats:
    """1 / (1 + exp(−x)), in the place of x."""
    np.exp(np.negative(x, out=x), out=x)
    return np.reciprocal(np.add(x, 1, out=x), out=x)


def fit_weighted(examples: Floats, positive: Bools, weights: Floats) -> tuple[Floats, Floats]:
    """Minimise the weighted log loss + |w|² / 2 for each row of `weights`: liblinear with C = 1.

    From examples (n, dim), positive (n,) and weights (fits, n), gives coefficients (fits, dim)
    and intercepts (fits, 1), which are penalised too. This is Newton's method with each example's
    highest curvature in any fit standing for all, so that a step of all the fits is a few matrix
    products.
    """
    basis, coordinates = np.linalg.qr(examples.T)  # the solution lies in the examples' span
    x = np.hstack([coordinates.T, np.ones((len(examples), 1))])
    solution = ahead = np.zeros((len(weights), x.shape[1]))
    age = np.zeros((len(weights), 1))
    while True:
        probability = sigmoid(ahead @ x.T)
        gradient = weights * (probability - positive) @ x + ahead
        curvature = (weights * probability * (1 - probability)).max(axis=0)
        step = gradient @ np.linalg.inv(x.T * curvature @ x + np.eye(x.shape[1]))
        moved, solution = ahead - step - solution, ahead - step
        if np.abs(step).max() < TOLERANCE:
            break
        # Nesterov's momentum, restarted when it points uphill.
        age = np.where((gradient * moved).sum(axis=1, keepdims=True) > 0, 0, age + 1)
        ahead = solution + age / (age + 3) * moved
    return solution[:, :-1] @ basis.T, solution[:, -1:]
