"""Mixtures of normal distributions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tnframe.backend import Array, backend_of, to_numpy
from tnframe.distributions.base import NODE_WEIGHTS, NODES, Distribution, averaged, detached
from tnframe.distributions.transforms import Affine, Transform

_NEWTON_STEPS = 16
_BISECTIONS = 64


@dataclass(frozen=True, eq=False)
class Mixture(Distribution):
    """A mixture of normal distributions in each row: the forecast under additive noise.

    Parameters
    ----------
    weights : array of shape (J,), or (J, n) where rows have their own
        They sum to 1.
    means, variances : arrays of shape (J, n) or (J, n, outputs)
        They may also broadcast against each other to that shape.
    """

    weights: Array
    means: Array
    variances: Array

    @classmethod
    def normal(cls, mean: Array, variance: Array) -> Self:
        """The mixture with one component."""
        return cls(backend_of(mean).ones(1), mean[None], variance[None])

    @classmethod
    def join(cls, parts: Sequence[Self], outputs: bool = False) -> Distribution:
        xp, weights = backend_of(parts[0].means), parts[0].weights
        if any(part.weights.ndim > 1 for part in parts):
            if outputs or len({(part.weights.ndim, len(part.weights)) for part in parts}) > 1:
                return super().join(parts, outputs)
            weights = xp.concatenate([part.weights for part in parts], 1)
        # Successive rows on a device come from one model, and to look would wait for the device.
        elif (outputs or xp.device == "cpu") and len(
            {to_numpy(part.weights).tobytes() for part in parts}
        ) > 1:
            return super().join(parts, outputs)
        full = ((p.means + 0 * p.variances, p.variances + 0 * p.means) for p in parts)
        arrays = zip(*full, strict=True)
        return cls(weights, *(xp.stack(a, -1) if outputs else xp.concatenate(a, 1) for a in arrays))

    def transformed(self, transform: Transform) -> Distribution:
        if not transform.linear:
            return super().transformed(transform)
        variances = transform.slope(self.means) ** 2 * self.variances
        return type(self)(self.weights, transform(self.means), variances)

    def quadrature(self) -> tuple[Array, Array]:
        return self.nodes() if self.weights.ndim == 1 else super().quadrature()

    def nodes(self) -> tuple[Array, Array]:
        xp, (means, stds) = backend_of(self.means), self._components()
        points = means[..., None] + stds[..., None] * xp.constant(NODES)
        weights = self._weights[..., None] * xp.constant(NODE_WEIGHTS)
        return points.reshape(*points.shape[:-2], -1), weights.reshape(*weights.shape[:-2], -1)

    def moved(self, shift: Array, variance: Array, stretch: float = 1.0) -> Distribution:
        offset = shift + (1 - stretch) * self.mean()
        return self.plus_normal(0.0, variance).transformed(Affine(offset, stretch))

    def plus_normal(self, mean: Array, variance: Array) -> Self:
        """The distribution of the sum with an independent normal variable."""
        return type(self)(self.weights, self.means + mean, self.variances + variance)

    def mean(self) -> Array:
        return self._average(self.means + 0 * self.variances)

    def var(self) -> Array:
        return self._average(self.variances + (self.means - self.mean()) ** 2)

    def logpdf(self, y: Any) -> Array:
        xp, (scores, stds) = backend_of(self.means), self._scores(y)
        terms = xp.log(self._weights) - scores**2 / 2 - xp.log(stds * math.sqrt(2 * math.pi))
        return xp.logsumexp(terms, -1)

    def cdf(self, y: Any) -> Array:
        return averaged(backend_of(self.means).ndtr(self._scores(y)[0]), self._weights)

    def sf(self, y: Any) -> Array:
        """The probability of a value above y, accurate where it is tiny."""
        return averaged(backend_of(self.means).ndtr(-self._scores(y)[0]), self._weights)

    def ppf(self, q: Any) -> Array:
        xp = backend_of(self.means)
        q = xp.asarray(q)
        means, stds = self._components()
        candidates = means + stds * xp.ndtri(q)[..., None]
        if len(self.weights) == 1:
            return candidates[..., 0]
        with np.errstate(all="ignore"):  # a step that is not finite gives way to bisection
            point = _quantile(*map(detached, (self._weights, means, stds, q, candidates)))
        if not any(getattr(each, "requires_grad", False) for each in (self.weights, candidates)):
            return point
        # The search has no useful gradient, but cdf(x) = q gives dx = −d(cdf − q) / pdf.
        excess = self.cdf(point) - q
        return point - (excess - excess.detach()) / self.pdf(point).detach()

    def rvs(self, size: int | tuple[int, ...] | None = None, random_state: Any = None) -> Array:
        rng = np.random.default_rng(random_state)
        means, stds = np.broadcast_arrays(*map(to_numpy, self._components()))
        wanted = means.shape[:-1] if size is None else tuple(np.atleast_1d(size))
        shape = np.broadcast_shapes(wanted, means.shape[:-1])
        ends = to_numpy(self._weights).astype(float).cumsum(-1)
        picks = (rng.random((*shape, 1)) > ends[..., :-1]).sum(-1, keepdims=True)
        mean, std = (
            np.take_along_axis(np.broadcast_to(values, (*shape, ends.shape[-1])), picks, -1)[..., 0]
            for values in (means, stds)
        )
        return backend_of(self.means).asarray(rng.normal(mean, std))

    def _average(self, values: Array) -> Array:
        return averaged(backend_of(values).moveaxis(values, 0, -1), self._weights)

    @property
    def _weights(self) -> Array:
        return backend_of(self.weights).moveaxis(self.weights, 0, -1)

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
    low, high, point = ordered[..., 0], ordered[..., -1], averaged(candidates, weights)
    # The upper tail is mirrored, because probabilities near 1 have few digits.
    side = 1 - 2 * xp.asarray(q > 0.5)
    slopes, rounding = side[..., None] / stds, 4 * float(np.finfo(xp.dtype).eps)
    searching = low < high
    point = xp.where(searching, point, high)
    for number in range(_NEWTON_STEPS + _BISECTIONS):
        scores = (point[..., None] - means) * slopes
        score = side * xp.ndtri(xp.clip(averaged(xp.ndtr(scores), weights), None, 1.0))
        below = score < target
        low, high = xp.where(below, point, low), xp.where(below, high, point)
        slope = averaged(xp.exp((score[..., None] ** 2 - scores**2) / 2) / stds, weights)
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
