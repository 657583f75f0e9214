"""Choose the constants of `lrcos-plus` and `hybrid`, on relations outside the built-in suite.

    python scripts/draw_relations.py relations
    python scripts/fit_ranker.py relations/development.tsv [--vary]

It prints WEIGHTS for tracker/tasks/analogies/ranker.py, fitted on the built-in model. With --vary
it refits them with each other constant lowered and raised, and prints the scores that result.
"""

import sys
import tempfile
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from tracker.arrays import Bools, Floats
from tracker.compute import ComputeContext, cores
from tracker.tasks.analogies import ranker
from tracker.tasks.analogies.files import read_analogies
from tracker.tasks.analogies.questions import Questions, ask
from tracker.vectors.builtin import read_builtin
from tracker.vectors.store import open_model, write_model

PENALTY = 1e-5  # on the squared weights: without it `taken`, never right, would have no end
VARIED = {
    "SHORTLIST": (50, 200),
    "CARRIED_OVER": (0.45, 0.75),
    "RIDGE_PENALTY": (0.5, 2),
    "OFFSET_SHARPNESS": (10, 40),
    "RIVALS": (1, 6),
}


class Shortlists(NamedTuple):
    """Padded to one length."""

    names: list[str]
    features: Floats  # (questions, candidates, names)
    allowed: Bools  # (questions, candidates)
    right: Bools  # (questions, candidates)
    weight: Floats  # (questions,) so that each relation counts the same


def shortlists(questions: Questions, with_spelling: bool) -> Shortlists:
    context, pairs = ComputeContext(cores()), questions.pairs
    found = list(ranker.find_candidates(questions, context, with_spelling=with_spelling))
    names, shape = list(found[0].features), (len(found), max(len(each.rows) for each in found))
    features, (allowed, right) = np.zeros((*shape, len(names))), np.zeros((2, *shape), bool)
    for q, (each, pair) in enumerate(zip(found, questions.target, strict=True)):
        own = q, slice(len(each.rows))
        features[own] = np.transpose(list(each.features.values()))
        allowed[own] = ~np.isin(each.rows, pairs.source_rows[pair])
        right[own] = np.isin(each.rows, pairs.answer_rows[pair])
    sizes = [len(asked) for _, asked, _ in questions.with_others()]
    weight = 1 / np.repeat(sizes, sizes) / len(sizes)
    return Shortlists(names, features, allowed, right & allowed, weight)


def fit(lists: Shortlists, fixed: dict[str, float]) -> tuple[dict[str, float], str]:
    """The weights that make right answers likeliest under a softmax, and how they score."""
    free = np.array([name not in fixed for name in lists.names])
    base = lists.features @ [fixed.get(name, 0) for name in lists.names]
    base[~lists.allowed] = -np.inf
    x, found = lists.features[:, :, free], lists.right.any(axis=1)

    def loss(w: Floats) -> tuple[float, Floats]:
        p, weight = softmax((base + x @ w)[found], axis=1), lists.weight[found]
        p_right = p * lists.right[found]
        total = p_right.sum(axis=1, keepdims=True)
        gradient = np.einsum("q,qc,qcn->n", weight, p - p_right / total, x[found])
        return -weight @ np.log(total[:, 0]) + PENALTY * w @ w, gradient + 2 * PENALTY * w

    w = minimize(loss, np.zeros(free.sum()), jac=True).x.round(1)
    p = softmax(base + x @ w, axis=1)
    accuracy = lists.weight @ lists.right[np.arange(len(p)), p.argmax(axis=1)]
    expected = lists.weight @ (p * lists.right).sum(axis=1)
    fitted = dict(zip(np.array(lists.names)[free].tolist(), w.tolist(), strict=True))
    return fixed | fitted, f"accuracy {accuracy:.3f}, probability of a right answer {expected:.3f}"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_model(read_builtin(), Path(folder, "model"))
        suite = read_analogies(Path(sys.argv[1])).content
        (block,) = ask(open_model(Path(folder, "model")), suite, False, False, 0)
        questions = block.questions.where(block.answerable)
        weights, scores = fit(shortlists(questions, False), {})
        print(f"lrcos-plus: {scores}")
        # These relations all show in spelling, which would crowd the vectors out of a joint fit.
        weights, scores = fit(shortlists(questions, True), weights)
        print(f"hybrid: {scores}\nWEIGHTS = {weights}")
        for name, values in VARIED.items() if "--vary" in sys.argv else ():
            for value in values:
                with patch.object(ranker, name, value):
                    print(f"{name} = {value}: {fit(shortlists(questions, False), {})[1]}")


if __name__ == "__main__":
    main()
