"""Several fitted models of one target that answer as one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tnframe.backend import Array, backend_of
from tnframe.calculus import Expansion, Function
from tnframe.distributions import Classes, Forecast, Mixture
from tnframe.models.base import Details, draw_in_target_units, mean_in_target_units, merged
from tnframe.models.stack import Combined, mixture_covariance, mixture_values
from tnframe.records import record


@record("blend_weights")
@dataclass(frozen=True, eq=False)
class BlendWeights:
    """The function is the members' mixture with `weights`, its variance times `variance_factor`.

    The noise's level is the members' geometric mean with `noise_weights`. Its shape is a mixture of
    normals, whose variances are `scales` times that level, in these `shares`. Only files of formats
    1 and 2 forecast by that noise. For `classes`, the function is multiplied by `gain`.
    """

    weights: np.ndarray
    noise_weights: np.ndarray
    variance_factor: float
    shares: np.ndarray
    scales: np.ndarray
    gain: float = 1.0
    classes: bool = False

    @classmethod
    def plain(cls, weights: np.ndarray, stretch: float) -> Self:
        """The weights that multiply the members' deviations by `stretch`."""
        return cls(weights, weights, stretch**2, np.ones(1), np.full(1, stretch**2))

    def __call__(self, forecasts: Sequence[Forecast]) -> Forecast:
        xp = backend_of(forecasts[0].prediction)
        means, variances, noises = map(xp.stack, zip(*map(self._moments, forecasts), strict=True))
        mean = weighted(self.weights, means)
        variance = weighted(self.weights, variances + (means - mean) ** 2)
        mean, variance = self.gain * mean, self.gain**2 * self.variance_factor * variance
        level = xp.exp(weighted(self.noise_weights, xp.log(noises)))
        function = Mixture.normal(mean, variance)
        if self.classes:
            return Forecast(mean, function, Classes(mean, (variance + level) ** 0.5, variance))
        totals = xp.asarray(self.scales)[:, None] * level + variance
        return Forecast(mean, function, Mixture(xp.asarray(self.shares), 0 * totals + mean, totals))

    def _moments(self, forecast: Forecast) -> tuple[Array, Array, Array]:
        """A member's mean, its function's variance and its noise's: for classes, latent ones."""
        if not self.classes:
            return forecast.prediction, forecast.function.var(), forecast.noise_variance()
        latent: Any = forecast.target
        total = latent.scale**2
        noise = backend_of(total).maximum(total - latent.variance, 1e-16 * total)
        return latent.location, latent.variance, noise


def weighted(weights: np.ndarray, values: Array) -> Array:
    """The weighted sum along the first axis."""
    xp = backend_of(values)
    return xp.moveaxis(values, 0, -1) @ xp.asarray(weights)


@record("blend")
@dataclass(frozen=True, eq=False)
class Blend(Combined):
    """A weighted average of models, whose noise is learnt anew from their moments.

    Each of the `details` is that of the first of the `members` that has it.
    """

    weights: BlendWeights

    def forecast(self, X: Array, threads: int = 1) -> Forecast:
        return self.weights([member.forecast(X, threads) for member in self.members])

    def predict(self, X: Array, threads: int = 1) -> Array:
        if self.weights.classes:
            return self.forecast(X, threads).prediction
        return weighted(self.weights.weights, self._means(X, threads))

    def covariance(self, X: Array) -> Array:
        total = mixture_covariance(self.members, self.weights.weights, self._means(X), X)
        return self.weights.gain**2 * self.weights.variance_factor * total

    def drawn_values(self, X: Array, count: int, rng: np.random.Generator) -> Array:
        return mixture_values(self.members, self.weights.weights, X, count, rng)

    def draw(self, rng: np.random.Generator, output: int = 0) -> Function:
        """A few members' draws, with weights that sum to 1, and whose squares sum to the factor.

        That gives the blend's mean and covariance, at the cost of a few networks.
        """
        factor = self.weights.variance_factor
        count = max(math.ceil(1 / factor), 2)
        excess = math.sqrt(max(factor * count - 1, 0) / (count - 1))
        weights = self.weights.gain * ((1 - excess) / count + excess * np.eye(count)[0])
        numbers = rng.choice(len(self.members), count, p=self.weights.weights)
        draws = [draw_in_target_units(self.members[number], rng, output) for number in numbers]
        return Expansion.total(draws, weights)

    def mean_function(self, output: int = 0) -> Function:
        means = [mean_in_target_units(member, output) for member in self.members]
        return Expansion.total(means, self.weights.gain * self.weights.weights)

    def details(self) -> tuple[Details, ...]:
        return merged(*(member.details() for member in self.members))

    def _means(self, X: Array, threads: int = 1) -> Array:
        return backend_of(X).stack([member.predict(X, threads) for member in self.members])
