"""Intervals and paired tests, from scores and their variances. Runs are the first axis."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtr, stdtr, stdtrit

from tracker.arrays import Bools, Floats, Ints

ALPHA = 0.05
# A sample with few failures understates how they cluster, and one with none shows no variance at
# all. So variances take in this much of one imagined unit that went wholly the other way.
PSEUDO_COUNT = 0.5
SMALLEST_P, BISECTIONS = 1e-20, 20  # these give a p-value to four digits


class Variance(NamedTuple):
    """An estimate of a variance."""

    value: Floats
    freedom: Floats  # its degrees of freedom


@dataclass(frozen=True)
class Scores:
    """Scores between `lowest` and 1, held as shares of that range."""

    shares: Floats  # (k,)
    influence: Floats  # (k, units) zero for a unit that was not asked
    variances: Floats  # (k,) over units
    contrasts: Floats  # (k, k) the same for differences
    units: float
    freedom: Floats  # (k, k) degrees of freedom of `contrasts`, and on the diagonal of `variances`
    extremity: Floats  # (k,) 0 for a share of a half, 1 for none or all
    binomial: Bools  # (k,) one hit or miss for each unit
    only: Ints | None = None  # (k, k) units that i hit and j missed, where both are binomial
    lowest: float = 0
    sd: Floats | None = None  # (k,) of the scores of replicates; NaN for a single model
    # Each (k, k): what retraining adds to `contrasts`, and on the diagonal to `variances`.
    retraining: Sequence[Variance] = ()

    @cached_property
    def intervals(self) -> Floats:
        """(k, 3): each score, and the bounds of its interval.

        It is Wilson's, for as many independent trials as would give the same variance. That size
        and Student's quantile follow Korn and Graubard (1998). For a binomial share they change
        nothing.
        """
        p, n, pseudo = self.shares, self.units, PSEUDO_COUNT * self.extremity
        freedom = np.where(self.binomial, np.inf, self.freedom.diagonal())
        parts = [Variance(self.variances + (pseudo + 1e-12) / n**2, freedom)]
        parts += [Variance(v.value.diagonal(), v.freedom.diagonal()) for v in self.retraining]
        pull = _margin(parts) ** 2 / (p * (1 - p) + pseudo / n)
        margin = np.sqrt(pull * p * (1 - p) + pull**2 / 4)
        low, high = ((p + pull / 2 + side * margin) / (1 + pull) for side in (-1, 1))
        bounds = np.column_stack([p, np.minimum(p, low), np.maximum(p, high)]).clip(0, 1)
        return np.asarray(self.lowest + (1 - self.lowest) * bounds)

    def differences(self, i: Ints, j: Ints) -> Floats:
        """(comparisons, 4): scores i minus scores j, their intervals' bounds, and p-values.

        The interval is that of Agresti and Min (2005): imagined units, of which half are ties and
        a quarter go each way, join the real ones. The two-sided test is Student's on the same
        terms, or McNemar's exact one for two binomial shares.
        """
        binomial = self.binomial[i] & self.binomial[j]
        d, n = self.shares[i] - self.shares[j], self.units
        split = np.where(binomial, 1, PSEUDO_COUNT)
        shrinkage = n / (n + 2 * split)
        of_units = self.contrasts[i, j] + split * (1 + 2 * shrinkage * d**2) / n**2
        parts = [Variance(of_units, self.freedom[i, j])]
        parts += [Variance(v.value[i, j], v.freedom[i, j]) for v in self.retraining]
        margin, p = _margin(parts), _p_values(d, parts)
        if self.only is not None:
            p = np.where(binomial, mcnemar(self.only[i, j], self.only[j, i]), p)
        bounds = np.clip([d, shrinkage * (d - margin), shrinkage * (d + margin)], -1, 1)
        return np.column_stack([*(1 - self.lowest) * bounds, p])


def mcnemar(only_first: Ints, only_second: Ints) -> Floats:
    """The exact two-sided p-value, from the units that just one of two runs got right."""
    tail = bdtr(np.minimum(only_first, only_second), only_first + only_second, 0.5)
    return np.asarray(np.minimum(1, 2 * tail))


def holm(p_values: ArrayLike) -> Floats:
    """P-values adjusted so that the chance of any false claim among them is at most their level."""
    order = np.argsort(np.asarray(p_values))
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return adjusted.clip(0, 1)


def _margin(parts: Sequence[Variance], level: Floats | float = ALPHA) -> Floats:
    """Half an interval's width, by Banerjee (1961): each part of the variance has its own quantile.

    Satterthwaite's degrees of freedom would trust a part that came out small by chance, as the
    spread of two replicates often does.
    """
    squares = (part.value * stdtrit(part.freedom, level / 2) ** 2 for part in parts)
    return np.asarray(np.sqrt(sum(squares)))


def _p_values(differences: Floats, parts: Sequence[Variance]) -> Floats:
    """The levels at which the intervals of these differences just reach zero."""
    t = abs(differences) / np.sqrt(sum(part.value for part in parts))
    alone = [2 * stdtr(np.where(v.value > 0, v.freedom, parts[0].freedom), -t) for v in parts]
    low, high = np.min(alone, axis=0).clip(SMALLEST_P), np.max(alone, axis=0)
    # It lies between the p-values by each part's degrees of freedom: bisect on a log scale.
    unsettled = np.flatnonzero(low < high)
    parts = [Variance(part.value[unsettled], part.freedom[unsettled]) for part in parts]
    for _ in range(BISECTIONS if len(unsettled) else 0):
        middle = np.sqrt(low * high)[unsettled]
        holds_zero = _margin(parts, middle) > abs(differences[unsettled])
        low[unsettled[holds_zero]] = middle[holds_zero]
        high[unsettled[~holds_zero]] = middle[~holds_zero]
    return np.asarray(high)
