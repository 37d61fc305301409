"""A target that takes a few ordered values."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from tnframe.backend import Array, backend_of
from tnframe.distributions.base import Distribution
from tnframe.distributions.bisection import bisect
from tnframe.distributions.transforms import Transform

# Eight deviations from the nearest cutpoint, a normal tail is lost in rounding: the map is then
# flat, and makes any f look certain. This share of a heavy tail keeps it increasing.
_HEAVY_SHARE = 1e-6
_FAR = 1e15  # stands for an infinite f
_REACH = 40.0  # in standard deviations, beyond which Φ is 0 or 1


@dataclass(frozen=True, eq=False)
class Grades(Distribution):
    """One of a few values, with its own probabilities in each row.

    Parameters
    ----------
    values : array of shape (grades,)
        Increasing.
    probabilities : array of shape (n, grades)
    """

    values: Array
    probabilities: Array

    discrete = True

    def support(self) -> tuple[float, float]:
        return float(self.values[0]), float(self.values[-1])

    def mean(self) -> Array:
        return self.probabilities @ self.values

    def var(self) -> Array:
        return (self.probabilities * (self.values - self.mean()[:, None]) ** 2).sum(1)

    def logpdf(self, y: Any) -> Array:
        with np.errstate(divide="ignore"):
            return backend_of(self.values).log(self._total(self._column(y) == self.values))

    def cdf(self, y: Any) -> Array:
        return self._total(self._column(y) >= self.values)

    def sf(self, y: Any) -> Array:
        return self._total(self._column(y) < self.values)

    def ppf(self, q: Any) -> Array:
        xp = backend_of(self.values)
        passed = xp.cumsum(self.probabilities, 1)[:, :-1] < self._column(q)
        return self.values[passed.sum(-1)] + 0 * self.mean()  # flat between its jumps

    def value_between(self, low: Array, high: Array) -> Array:
        xp = backend_of(self.values)
        return self.values[
            (xp.searchsorted(self.values, low) + xp.searchsorted(self.values, high)) // 2 - 1
        ]

    def _column(self, y: Any) -> Array:
        return backend_of(self.values).asarray(y)[..., None]

    def _total(self, counted: Array) -> Array:
        return (self.probabilities * counted).sum(-1)


@dataclass(frozen=True, eq=False)
class ExpectedGrade(Transform):
    """The mean of the value whose interval holds f plus normal noise.

    Parameters
    ----------
    values : ndarray of shape (grades,)
    cutpoints : ndarray of shape (grades − 1,)
    std : float
        The noise's.
    """

    values: np.ndarray
    cutpoints: np.ndarray
    std: float
    # Cutpoints are quantiles of a standard normal, so this leaves a row as unknown as any. Where
    # grades separate cleanly, a normal approximation is far wider, and would pull to the middle.
    max_variance = 1.0

    def __call__(self, f: Array) -> Array:
        scores = self._scores(f)
        normal, heavy = backend_of(f).ndtr(scores), (1 + scores / (1 + scores**2) ** 0.5) / 2
        return float(self.values[0]) + (normal + _HEAVY_SHARE * (heavy - normal)) @ self._rises(f)

    def inverse(self, y: Array) -> Array:
        low = 0 * y + float(self.cutpoints[0]) - _REACH * self.std
        high = 0 * y + float(self.cutpoints[-1]) + _REACH * self.std
        return bisect(lambda f: self(f) < y, low, high)

    def slope(self, f: Array) -> Array:
        squares = self._scores(f) ** 2
        normal = backend_of(f).exp(-squares / 2) / math.sqrt(2 * math.pi)
        heavy = (1 + squares) ** -1.5 / 2
        return (normal + _HEAVY_SHARE * (heavy - normal)) @ self._rises(f) / self.std

    def _scores(self, f: Array) -> Array:
        xp = backend_of(f)
        return (xp.clip(f, -_FAR, _FAR)[..., None] - xp.asarray(self.cutpoints)) / self.std

    def _rises(self, f: Array) -> Array:
        return backend_of(f).asarray(self.values[1:] - self.values[:-1])
