"""The predictive distribution of every likelihood: a mixture of normals in each row."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tnframe.backend import Array, Backend, backend_of, is_tensor, to_numpy

_NEWTON_STEPS = 16
_BISECTIONS = 64


@dataclass(frozen=True, eq=False)
class Mixture:
    """Independent distributions, one per row, with the methods of a frozen SciPy distribution.

    `weights` is (J,) and sums to 1. `means` and `variances` are (J, \\*shape), or broadcast
    against each other to it. Arguments of the methods broadcast against that shape.
    """

    weights: Array
    means: Array
    variances: Array

    @classmethod
    def normal(cls, mean: Array, variance: Array) -> Self:
        """The mixture with one component."""
        return cls(backend_of(mean).ones(1), mean[None], variance[None])

    def on(self, backend: Backend) -> Self:
        """The same distribution on another backend."""
        return type(self)(*map(backend.asarray, (self.weights, self.means, self.variances)))

    def plus_normal(self, mean: Array, variance: Array) -> Self:
        """The distribution of the sum with an independent normal variable."""
        return type(self)(self.weights, self.means + mean, self.variances + variance)

    def mean(self) -> Array:
        """The mean."""
        return self._average(self.means + 0 * self.variances)

    def var(self) -> Array:
        """The variance."""
        return self._average(self.variances + (self.means - self.mean()) ** 2)

    def std(self) -> Array:
        """The standard deviation."""
        return self.var() ** 0.5

    def median(self) -> Array:
        """The median."""
        return self.ppf(0.5)

    def logpdf(self, y: Any) -> Array:
        """The log density at y."""
        xp, (scores, stds) = backend_of(self.means), self._scores(y)
        terms = xp.log(self.weights) - scores**2 / 2 - xp.log(stds * math.sqrt(2 * math.pi))
        return xp.logsumexp(terms, -1)

    def pdf(self, y: Any) -> Array:
        """The density at y."""
        return backend_of(self.means).exp(self.logpdf(y))

    def cdf(self, y: Any) -> Array:
        """The probability of a value at most y."""
        return backend_of(self.means).ndtr(self._scores(y)[0]) @ self.weights

    def sf(self, y: Any) -> Array:
        """The probability of a value above y, accurate where it is tiny."""
        return backend_of(self.means).ndtr(-self._scores(y)[0]) @ self.weights

    def ppf(self, q: Any) -> Array:
        """The quantile at probability q."""
        xp = backend_of(self.means)
        q = xp.asarray(q)
        means, stds = self._components()
        candidates = means + stds * xp.ndtri(q)[..., None]
        if len(self.weights) == 1:
            return candidates[..., 0]
        with np.errstate(all="ignore"):  # a step that is not finite gives way to bisection
            point = _quantile(*map(_detached, (self.weights, means, stds, q, candidates)))
        if not any(getattr(each, "requires_grad", False) for each in (self.weights, candidates)):
            return point
        # The search has no useful gradient, but cdf(x) = q gives dx = −d(cdf − q) / pdf.
        excess = self.cdf(point) - q
        return point - (excess - excess.detach()) / self.pdf(point).detach()

    def interval(self, confidence: float) -> tuple[Array, Array]:
        """The ends of the central interval that holds this probability."""
        return self.ppf((1 - confidence) / 2), self.ppf((1 + confidence) / 2)

    def rvs(self, size: int | tuple[int, ...] | None = None, random_state: Any = None) -> Array:
        """Random values. As in SciPy, `size` is the shape of the result: (draws, n) for several."""
        rng = np.random.default_rng(random_state)
        means, stds = np.broadcast_arrays(*map(to_numpy, self._components()))
        wanted = means.shape[:-1] if size is None else tuple(np.atleast_1d(size))
        shape = np.broadcast_shapes(wanted, means.shape[:-1])
        weights = to_numpy(self.weights).astype(float)
        picks = rng.choice(len(weights), (*shape, 1), p=weights / weights.sum())
        mean, std = (
            np.take_along_axis(np.broadcast_to(values, (*shape, len(weights))), picks, -1)[..., 0]
            for values in (means, stds)
        )
        return backend_of(self.means).asarray(rng.normal(mean, std))

    def _average(self, values: Array) -> Array:
        return backend_of(values).moveaxis(values, 0, -1) @ self.weights

    def _components(self) -> tuple[Array, Array]:
        """Means and standard deviations, with the components on the last axis."""
        xp = backend_of(self.means)
        return xp.moveaxis(self.means, 0, -1), xp.moveaxis(self.variances, 0, -1) ** 0.5

    def _scores(self, y: Any) -> tuple[Array, Array]:
        means, stds = self._components()
        return (backend_of(means).asarray(y)[..., None] - means) / stds, stds


def _quantile(weights: Array, means: Array, stds: Array, q: Array, candidates: Array) -> Array:
    """Newton's method on Φ⁻¹(cdf), which is nearly linear, within a shrinking bracket.

    The mixture's quantile lies between the `candidates`, which are its components' quantiles.
    """
    xp = backend_of(candidates)
    ordered, target = xp.sort(candidates, -1), xp.ndtri(q)
    low, high, point = ordered[..., 0], ordered[..., -1], candidates @ weights
    # The upper tail is mirrored, because probabilities near 1 have few digits.
    side = 1 - 2 * xp.asarray(q > 0.5)
    slopes, rounding = side[..., None] / stds, 4 * float(np.finfo(xp.dtype).eps)
    searching = low < high
    point = xp.where(searching, point, high)
    for number in range(_NEWTON_STEPS + _BISECTIONS):
        scores = (point[..., None] - means) * slopes
        score = side * xp.ndtri(xp.clip(xp.ndtr(scores) @ weights, None, 1.0))
        below = score < target
        low, high = xp.where(below, point, low), xp.where(below, high, point)
        slope = xp.exp((score[..., None] ** 2 - scores**2) / 2) / stds @ weights
        newton = point + (target - score) / slope
        inside = (low <= newton) & (newton <= high)
        # The error after a step is about its square.
        arrived = inside & (abs(target - score) < rounding**0.5 / 8)
        moved = xp.where(arrived | (inside & (number < _NEWTON_STEPS)), newton, (low + high) / 2)
        point = xp.where(searching, moved, point)
        searching = searching & ~arrived & (high - low > rounding * abs(point))
        if not searching.any():
            break
    return point


def _detached(array: Array) -> Array:
    return array.detach() if is_tensor(array) else array
