"""A continuous distribution that is held within bounds."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tnframe.backend import Array, backend_of
from tnframe.distributions.base import Distribution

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
    """

    base: Distribution
    low: float = -math.inf
    high: float = math.inf

    def support(self) -> tuple[float, float]:
        return self.low, self.high

    def mean(self) -> Array:
        return self._held(self._quadrature[0] @ self._quadrature[1])

    def var(self) -> Array:
        points, weights = self._quadrature
        # Where every node is beyond a bound, a little of the mass still is not.
        return (points - self.mean()[..., None]) ** 2 @ weights + 1e-24 * self.base.var() + _TINY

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
        return self._quadrature

    @cached_property
    def _quadrature(self) -> tuple[Array, Array]:
        points, weights = self.base.quadrature()
        return self._held(points), weights

    def _held(self, values: Array) -> Array:
        return backend_of(values).clip(values, self.low, self.high)

    def _values(self, y: Any) -> tuple[Any, Array]:
        xp = backend_of(self._quadrature[0])
        return xp, xp.asarray(y)
