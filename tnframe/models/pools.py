"""Pools of models, as held-out rows have calibrated them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tnframe.backend import Array, backend_of
from tnframe.distributions import Censored, Classes, Forecast, Mixture
from tnframe.models.batches import in_batches
from tnframe.models.blend import Blend, weighted
from tnframe.models.scale import LEAST_DOUBT
from tnframe.models.stack import Stack
from tnframe.records import record

_LEAST_LOG = -16.0  # so that no member can rule a class out alone


def shaped(each: Sequence[Forecast], weights: np.ndarray, shaper: int, stretch: float) -> Forecast:
    """The weighted mean of the forecasts, in the shape of one, and within the bounds of all.

    The function's variance is that of their mixture. It widens the one shape where that has less.
    """
    xp, own = backend_of(each[0].prediction), each[shaper]
    lows, highs = zip(*(one.target.support() for one in each), strict=True)
    bounds = max(lows), min(highs)
    means = xp.clip(xp.stack([one.prediction for one in each]), *bounds)
    mean, variances = weighted(weights, means), xp.stack([one.function.var() for one in each])
    variance = weighted(weights, variances + (means - mean) ** 2)
    further = xp.clip(variance - variances[shaper], 0.0, None)
    target = own.target.moved(mean - own.prediction, further, stretch)
    if target.support() != bounds:
        target = Censored(target, *bounds, LEAST_DOUBT)
    function: Any = Mixture.normal(target.mean(), stretch**2 * variance)
    function = Censored(function, *bounds, LEAST_DOUBT) if np.isfinite(bounds).any() else function
    return Forecast(target.mean(), function, target)


@record("shaped_pool")
@dataclass(frozen=True, eq=False)
class ShapedPool(Blend):
    """A blend whose forecasts are `shaped` as those of the member `shaper`."""

    shaper: int = 0

    def forecast(self, X: Array, threads: int = 1) -> Forecast:
        return Forecast.join(in_batches(self._forecast, X, threads))

    def predict(self, X: Array, threads: int = 1) -> Array:
        each = in_batches(lambda rows: self._forecast(rows).prediction, X, threads)
        return backend_of(X).concatenate(each)

    def covariance(self, X: Array) -> Array:
        return self._rescaled(super().covariance(X), X)

    def _forecast(self, X: Array) -> Forecast:
        each, own = [member.forecast(X) for member in self.members], self.weights
        return shaped(each, own.weights, self.shaper, own.variance_factor**0.5)


def class_logs(each: Sequence[Forecast]) -> Array:
    """(members, n, classes): the logarithms of the probabilities."""
    targets: list[Any] = [one.target for one in each]
    xp = backend_of(each[0].prediction)
    return xp.clip(xp.stack([own.log_probabilities() for own in targets]), _LEAST_LOG, None)


def multiplied(logs: Array, powers: np.ndarray, offsets: Any = 0.0) -> Array:
    """(n, classes): the log probabilities of the product of the members' powers."""
    xp = backend_of(logs)
    total = weighted(powers, logs) + xp.asarray(offsets)
    return total - xp.logsumexp(total, 1)[:, None]


@record("class_pool")
@dataclass(frozen=True, eq=False)
class ClassPool(Stack):
    """A class's log probability is `sharpness` times the members' mean, plus its offset."""

    sharpness: float = 1.0
    offsets: tuple[float, ...] = (0.0,)

    def _pooled(self, each: Sequence[Forecast]) -> Classes:
        logs = multiplied(class_logs(each), self.sharpness * np.array(self.weights), self.offsets)
        return super()._pooled(each).with_probabilities(backend_of(logs).exp(logs))
