"""Intervals and paired tests that count both the test sample's variation and the seeds'.

The test sample is resampled by the jackknife: each sentence is left out in turn, with all its
labels. That already shows the part of the seeds' spread that is scattered over sentences. What
the seeds spread beyond it is known from only a few runs, so it gets a t quantile of its own
(Banerjee's rule). One pooled quantile, or a bootstrap of three seeds, calls noise significant.
"""

import math
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import stdtrit

Array = NDArray[np.float64]

LEVEL = 0.05
_SMALLEST_P = 1e-12
_ROUNDING = 1e-20


@dataclass(frozen=True)
class Resampled:
    """One model's score under S seeds, on G units of the test set."""

    scores: Array  # (S,)
    without: Array  # (S, G): with each unit left out


def jackknife(counts: Array, metric: Callable[[Array], Array]) -> Resampled:
    """`counts` is (S, G, ...), and `metric` scores counts that are summed over units."""
    total = counts.sum(1, keepdims=True)
    return Resampled(metric(total)[:, 0], metric(total - counts))


class Uncertain:
    """A model's mean score or, given `other`, by how much it exceeds that one's on the same units.

    With one seed, only the test sample's variation can be counted.
    """

    def __init__(self, model: Resampled, other: Resampled | None = None) -> None:
        signed = [(1, model)] + ([(-1, other)] if other else [])
        self.mean = float(sum(sign * it.scores.mean() for sign, it in signed))
        self._units, self._range = model.without.shape[1], len(signed)
        self._of_sample = _variance(np.sum([sign * it.without.mean(0) for sign, it in signed], 0))
        spreads = [_seed_spread(it) for _, it in signed if len(it.scores) > 1]
        observed = sum(variance for variance, _, _ in spreads)
        self._of_seeds = max(observed - sum(scattered for _, scattered, _ in spreads), 0)
        welch = sum(variance**2 / freedom for variance, _, freedom in spreads)
        self._seed_freedom = observed**2 / welch if welch else 1

    def margin(self, level: float = LEVEL) -> float:
        """Half the width of the interval that misses the true value `level` of the time."""
        sample, seeds = stdtrit([max(self._units - 1, 1), self._seed_freedom], level / 2)
        of_sample = sample**2 * self._of_sample
        if self._of_sample < _ROUNDING:  # all right, say: the exact bound on what was not seen
            of_sample = (self._range * (1 - (level / 2) ** (1 / self._units))) ** 2
        return math.sqrt(of_sample + seeds**2 * self._of_seeds)

    def of_these_runs(self) -> Self:
        """As if other seeds would do no better or worse than these, on the whole."""
        fixed = copy(self)
        fixed._of_seeds = 0
        return fixed

    def p_value(self) -> float:
        """The level at which the interval just reaches zero."""

        def beyond_zero(log_level: float) -> float:
            return self.margin(math.exp(log_level)) - abs(self.mean)

        if beyond_zero(0) >= 0:
            return 1.0
        if beyond_zero(math.log(_SMALLEST_P)) <= 0:
            return _SMALLEST_P
        return math.exp(brentq(beyond_zero, math.log(_SMALLEST_P), 0, xtol=1e-6))


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false positive among them stays under the level."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    steps = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.maximum.accumulate(steps).clip(max=1)
    return [float(p) for p in adjusted]


def _variance(without: Array) -> float:
    """The jackknife's estimate, averaged over any leading axis."""
    return float((without.shape[-1] - 1) * without.var(-1).mean())


def _seed_spread(model: Resampled) -> tuple[float, float, int]:
    """The variance of the mean over seeds; how much of it is scatter; its degrees of freedom."""
    freedom = len(model.scores) - 1
    scattered = _variance(model.without - model.without.mean(0)) / freedom
    return float(model.scores.var() / freedom), scattered, freedom
