"""A continuous distribution that is held within bounds."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from tnframe.backend import Array, backend_of
from tnframe.distributions.base import Distribution, averaged

_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class Censored(Distribution):
    """The distribution of min(max(y, low), high): what lies beyond a bound is a mass at it.

    At a bound, `pdf` is that mass. Moments are by the base's quadrature.

    Parameters
    ----------
    base : Distribution
        Continuous.
    low, high : float, optional
    doubt : float, default 0
        The least share of the base's variance that is left, however far beyond a bound it lies.
    """

    base: Distribution
    low: float = -math.inf
    high: float = math.inf
    doubt: float = 0.0

    def support(self) -> tuple[float, float]:
        return self.low, self.high

    def mean(self) -> Array:
        return self._held(averaged(*self._nodes))

    def var(self) -> Array:
        points, weights = self._nodes
        variance = averaged((points - self.mean()[..., None]) ** 2, weights)
        # Where every node is beyond a bound, a little of the mass still is not.
        least = max(self.doubt, 1e-24) * self.base.var() + _TINY
        return backend_of(variance).maximum(variance, least)

    def logpdf(self, y: Any) -> Array:
        xp, y = self._values(y)
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = self.base.logpdf(y)
        for bound, mass in ((self.low, self.base.cdf), (self.high, self.base.sf)):
            if (y == bound).any():
                logs = xp.where(y == bound, xp.log(xp.clip(mass(y), _TINY, None)), logs)
        return xp.where((y < self.low) | (y > self.high), -math.inf, logs)

    def cdf(self, y: Any) -> Array:
        xp, y = self._values(y)
        return xp.where(y < self.low, 0.0, xp.where(y >= self.high, 1.0, self.base.cdf(y)))

    def sf(self, y: Any) -> Array:
        xp, y = self._values(y)
        return xp.where(y < self.low, 1.0, xp.where(y >= self.high, 0.0, self.base.sf(y)))

    def ppf(self, q: Any) -> Array:
        return self._held(self.base.ppf(q))

    def rvs(self, size: int | tuple[int, ...] | None = None, random_state: Any = None) -> Array:
        return self._held(self.base.rvs(size, random_state))

    def quadrature(self) -> tuple[Array, Array]:
        points, weights = self.base.quadrature()
        return self._held(points), weights

    def nodes(self) -> tuple[Array, Array]:
        return self._nodes

    def moved(self, shift: Array, variance: Array, stretch: float = 1.0) -> Distribution:
        return replace(self, base=self.base.moved(shift, variance, stretch))

    @cached_property
    def _nodes(self) -> tuple[Array, Array]:
        points, weights = self.base.nodes()
        return self._held(points), weights

    def _held(self, values: Array) -> Array:
        return backend_of(values).clip(values, self.low, self.high)

    def _values(self, y: Any) -> tuple[Any, Array]:
        xp = backend_of(self._nodes[0])
        return xp, xp.asarray(y)
