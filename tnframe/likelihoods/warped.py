"""Likelihoods on a scale that is chosen for the target: its warp, its bounds and its rounding."""

import math
from typing import ClassVar

import numpy as np
from scipy import stats

from tnframe.distributions import PowerWarp, Transform
from tnframe.features import Column
from tnframe.likelihoods.base import Likelihood
from tnframe.likelihoods.student_t import StudentT

_MIN_SKEW = 0.1
# An end of the range can be a bound if it holds this share of the rows, and this many.
_BOUND_SHARE, BOUND_ROWS = 0.02, 5
_NEIGHBOURS, _CHANCE_OF_TIES = 4, 1e-3


class WarpedLikelihood(Likelihood):
    """Additive noise on a scale that is chosen for the target, whichever learner follows."""

    has_noise_functions: ClassVar[bool] = False
    """Whether the sparse sampler puts two more functions in `Observations.f`: the noise's log
    variance, and its mean."""

    def target_warps(self, target: Column) -> list[Transform]:
        """Maps from the modelled scale to the target's, to choose among besides the identity."""
        return []

    def forecast_bounds(self, target: Column) -> tuple[float, float]:
        """The values within which forecasts are held, in the target's units."""
        return -math.inf, math.inf

    def learn_from_targets(self, target: Column) -> None:
        """Learn from the warped and scaled targets, in attributes that end in an underscore."""


class PowerWarped(WarpedLikelihood):
    """The warp is none or, for a skewed target, a square root or a logarithm."""

    ends_ = (-math.inf, math.inf)
    rounding_variance_ = 0.0

    def scaling(self, target: Column) -> tuple[float, float]:
        """The mean and the spread, unless a few wild targets stretch them."""
        median, spread = StudentT().scaling(target)
        return (median, spread) if target.std > 3 * spread else super().scaling(target)

    def target_warps(self, target: Column) -> list[Transform]:
        least, top = target.values[0], float(target.values[-1])
        if least < 0 or top < 2 * least or len(target.values) < 3:
            return []
        cubes = ((target.values - target.mean) / target.std) ** 3
        if np.average(cubes, weights=target.weights) < _MIN_SKEW:
            return []
        return [warp for power in (0.5, 0.0) if (warp := PowerWarp(power, top)).reaches(least)]

    def forecast_bounds(self, target: Column) -> tuple[float, float]:
        low, high = crowded_ends(target)
        return max(low, 0.0) if target.values[0] >= 0 else low, high

    def learn_from_targets(self, target: Column) -> None:
        self.ends_, self.rounding_variance_ = crowded_ends(target), 0.0
        if len(target.values) > 1:
            spacing = Column.of(np.gradient(target.values), target.weights).quantile(0.5)
            self.rounding_variance_ = min(spacing, 1.0) ** 2 / 12


def crowded_ends(target: Column) -> tuple[float, float]:
    """The least value and the greatest, if rows pile up there, and otherwise infinity.

    Rounding ties rows everywhere. A bound gives its value more of them than its neighbours have.
    """
    values, weights = target.values, target.weights
    if len(values) < 3:
        return -math.inf, math.inf
    ends, inner = weights[[0, -1]], weights[1:-1]
    ties = (np.array([inner[:_NEIGHBOURS].mean(), inner[-_NEIGHBOURS:].mean()]) - 1).clip(0)
    # Half as many again are no pile: the steps of a rounded trend are not all of one length.
    piled = stats.poisson.sf(ends - 2, 1.5 * ties + 0.3) < _CHANCE_OF_TIES
    low, high = piled & (ends >= max(_BOUND_SHARE * weights.sum(), BOUND_ROWS))
    return float(values[0]) if low else -math.inf, float(values[-1]) if high else math.inf
