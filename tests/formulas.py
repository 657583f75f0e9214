"""Each analogy method as the papers print it: one question at a time, in float64."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from tracker.tasks.analogies import ranker


def unit(x):
    return x / np.linalg.norm(x, axis=-1, keepdims=True)


def cos(v, x):
    """0 against a vector with no direction."""
    return unit(v) @ unit(x) if np.linalg.norm(x) > 1e-12 else np.zeros(len(v))


def s(v, x):
    return (1 + cos(v, x)) / 2


def pair_direction(v, a, a_star, b):
    apart = np.linalg.norm(v - b, axis=1) > 1e-6
    scores = np.full(len(v), np.nan)
    scores[apart] = cos(v[apart] - b, a_star - a)
    return scores


PAIRWISE = {
    "3cosadd": lambda v, a, a_star, b: cos(v, a_star - a + b),
    "3cosmul": lambda v, a, a_star, b: s(v, a_star) * s(v, b) / (s(v, a) + 0.001),
    "only-b": lambda v, a, a_star, b: cos(v, b),
    "ignore-a": lambda v, a, a_star, b: cos(v, a_star + b),
    "pair-direction": pair_direction,
}


class Given(NamedTuple):
    """What a set method is given: the vocabulary, b and the other pairs."""

    v: np.ndarray
    words: list[str]
    frequency_ranks: np.ndarray
    b: int  # this and the pairs are places in `v`
    sources: list[int]
    targets: list[int]
    all_answers: list[int]  # each entry once for every pair without b that it is right for
    noise: np.ndarray


def mean_offset(t):
    return cos(t.v, t.v[t.b] + (t.v[t.targets] - t.v[t.sources]).mean(axis=0))


def local_offset(t):
    weights = np.exp(5 * cos(t.v[t.sources], t.v[t.b]))
    return cos(t.v, t.v[t.b] + np.average(t.v[t.targets] - t.v[t.sources], 0, weights))


def lr_cos(t):
    """vecto's, whose liblinear penalises the intercept: here it is the weight of a column of 1s."""
    words = np.vstack([t.v[t.targets], t.v[4 * t.sources], t.noise])
    is_target = np.arange(len(words)) < len(t.targets)
    fit = LogisticRegression(
        class_weight="balanced", fit_intercept=False, solver="newton-cholesky", tol=1e-12
    ).fit(np.insert(words, 0, 1, axis=1), is_target)
    return fit.predict_proba(np.insert(t.v, 0, 1, axis=1))[:, 1] * cos(t.v, t.v[t.b])


def spelling(t):
    b, votes = t.words[t.b], Counter()
    for source, target in zip(t.sources, t.targets, strict=True):
        x, y = t.words[source], t.words[target]
        stretches = (x[i : i + n] for n in range(len(x), -1, -1) for i in range(len(x) - n + 1))
        stem = next(stretch for stretch in stretches if stretch in y)
        (old_start, old_end), (start, end) = (
            (word[: word.index(stem)], word[word.index(stem) + len(stem) :]) for word in (x, y)
        )
        if b.startswith(old_start) and b.endswith(old_end) and len(b) > len(old_start + old_end):
            votes[start + b.removeprefix(old_start).removesuffix(old_end) + end] += 1
    return np.array([votes[word] / len(t.sources) or np.nan for word in t.words])


def overlap(x, y):
    x, y = (set(zip("<" + word, word, word[1:] + ">", strict=False)) for word in (x, y))
    return 2 * len(x & y) / (len(x) + len(y))


def ranked(t, with_spelling):
    centred = unit(t.v - t.v.mean(axis=0))
    b, sources, targets = centred[t.b], centred[t.sources], centred[t.targets]
    ridge = Ridge(ranker.RIDGE_PENALTY).fit(sources, targets - ranker.CARRIED_OVER * sources)
    prediction = ranker.CARRIED_OVER * b + ridge.predict([b])[0]
    nearness = cos(t.v, prediction)
    shortlist = set(np.argsort(-nearness.round(12), kind="stable")[: ranker.SHORTLIST])
    shares = np.nan_to_num(spelling(t))
    if with_spelling:
        shortlist |= set(np.flatnonzero(shares))
    mean_source, mean_target = sources.mean(axis=0), targets.mean(axis=0)
    pairs = list(zip(t.sources, t.targets, strict=True))
    rarity = np.log(t.frequency_ranks)
    usual = np.mean([overlap(t.words[i], t.words[j]) for i, j in pairs])

    def direction(x):
        return unit(x) if np.linalg.norm(x) > 1e-12 else 0 * x

    def score(k):
        v, shared = centred[k], overlap(t.words[t.b], t.words[k])
        agreement = [direction(v - b) @ direction(centred[j] - centred[i]) for i, j in pairs]
        sharp = ranker.OFFSET_SHARPNESS
        features = {
            "prediction": v @ prediction,
            "b": v @ b,
            "b_squared": (v @ b) ** 2,
            "b_gap": (v @ b - np.mean([centred[i] @ centred[j] for i, j in pairs])) ** 2,
            "mean_source": v @ mean_source,
            "mean_target": v @ mean_target,
            "short_of_targets": max(0, (mean_target - v) @ direction(mean_target)) ** 2,
            "short_of_offset": max(0, (mean_target - v) @ direction(mean_target - mean_source))
            ** 2,
            "like_an_offset": np.log(np.mean(np.exp(sharp * np.array(agreement)))) / sharp,
            "crowding": np.mean(sorted(v @ centred[i] for i in shortlist)[-ranker.RIVALS - 1 :]),
            "rarity_gap": abs(rarity[k] - rarity[t.targets].mean()),
            "taken": t.all_answers.count(k) == 1,
        }
        if with_spelling:
            features["edit_share"] = shares[k] ** 0.5
            features["edited"] = usual if shares[k] else 0
            features["overlap"] = usual * shared
            features["overlap_gap"] = usual * abs(shared - usual)
        return sum(ranker.WEIGHTS[name] * value for name, value in features.items())

    scores = {k: score(k) for k in shortlist}
    floor = min(scores.values()) - 2
    return np.array([scores.get(k, floor + cosine) for k, cosine in enumerate(nearness)])


SETS = {
    "3cosavg": mean_offset,
    "3cosavg-local": local_offset,
    "lrcos": lr_cos,
    "lrcos-plus": lambda task: ranked(task, with_spelling=False),
    "spelling": spelling,
    "hybrid": lambda task: ranked(task, with_spelling=True),
    "3cosavg-insample": mean_offset,
}
