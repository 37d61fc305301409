"""Stacking: the weights of a blend, learnt from held-out rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import optimize, special

from tnframe.backend import to_numpy
from tnframe.distributions import Distribution, Forecast
from tnframe.learners.task import Task
from tnframe.models.blend import BlendWeights, Moments

_LEVEL = 0.95
_MIN_VARIANCE_FACTOR = 0.125
# A member's rare large errors may not show in so few rows, so these never lower its variance.
_TRUSTED_ROWS = 200
# The noise is a mixture of four normals. Their shares are fixed, so that several outputs' forecasts
# stack into one mixture, and their log variances are learnt around these.
_SHARES = np.array([0.35, 0.4, 0.2, 0.05])
_LOG_SCALES = np.array([-0.5, 0.0, 0.4, 0.8])
_QUANTILES = (np.arange(24) + 0.5) / 24
# A smaller weight would not pay for the second forecast that it takes.
_POOL_WEIGHTS = np.r_[0, np.arange(2, 11) / 10]
_MAX_POOL_ERROR = 1.01  # the squared error, over that without the pool
_OUTLIER = 5.0  # in median absolute deviations of the target


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Targets and weights of rows that the members have not seen."""

    y: np.ndarray
    weight: np.ndarray

    @classmethod
    def of(cls, task: Task, positions: np.ndarray) -> Self:
        """The task's rows at these positions."""
        return cls(task.rows.y[positions], task.rows.weight[positions])

    def log_loss(self, forecast: Forecast) -> float:
        """The weighted sum of −log p(y)."""
        return -self.weight @ forecast.target.logpdf(self.y)

    def scores(self, forecast: Forecast) -> dict[str, float]:
        """The leaderboard's measures of a blend's forecast."""
        loss = self.log_loss(forecast) / self.weight.sum()
        return {"error": self.error(forecast.prediction), "log loss": float(loss)}

    def errors(self, mean: np.ndarray) -> np.ndarray:
        """Each row's squared error."""
        return (self.y - mean) ** 2

    def error(self, mean: np.ndarray) -> float:
        """The weighted mean of `errors`."""
        return float(np.average(self.errors(mean), weights=self.weight))

    def skill(self, mean: np.ndarray) -> float:
        """The share of the best constant's error that a prediction explains."""
        if not np.ptp(self.y[self.weight > 0]):
            return 1.0
        center = np.average(self.y, weights=self.weight)
        return 1 - self.error(mean) / self.error(center + 0 * self.y)

    def without_outliers(self, moments: Moments) -> Self:
        """With no weight on gross outliers, which every member misses and which hide any skill."""
        deviation = np.median(abs(self.y - np.median(self.y)))
        kept = abs(self.y - moments.means).min(0) <= _OUTLIER * deviation
        return self if kept.mean() < 0.8 else replace(self, weight=self.weight * kept)

    def stacking_weights(self, moments: Moments) -> np.ndarray:
        """The members' weights for the least squared error, taken as a normal log density."""

        def loss(weights: np.ndarray) -> float:
            return self.weight.sum() / 2 * np.log(self.error(weights @ moments.means) + 1e-300)

        return best_weights(loss, len(moments.means))

    def blend_weights(self, moments: Moments, weights: np.ndarray) -> BlendWeights:
        """For members of these weights, fit the width and shape."""

        def built(x: np.ndarray) -> BlendWeights:
            variance_factor, scales = float(np.exp(x[0])), np.exp(x[1] + x[2:6] + _LOG_SCALES)
            return BlendWeights(weights, special.softmax(x[6:]), variance_factor, _SHARES, scales)

        def loss(x: np.ndarray) -> float:
            return self.log_loss(built(x)(moments)) + x[:6] @ x[:6] + _dirichlet_penalty(x[6:])

        return self._covering(built(_minimize(loss, np.zeros(6 + len(weights)))), moments)

    def stretch(self, forecast: Forecast) -> float:
        """The factor on the 95% intervals' width at which they cover 95% of the rows."""
        return self._stretches(forecast, [_LEVEL])[0]

    def pool_weight(self, first: Distribution, second: Distribution) -> tuple[float, float]:
        """The second's weight in the linear pool of least CRPS, and that CRPS.

        With E|Y − y| and E|Y − Y′| from each one's quantiles, the CRPS is quadratic in the weight.
        A weight that would spoil the mean is left out.
        """
        a, b = (each.ppf(_QUANTILES[:, None]) for each in (first, second))

        def distance(u: np.ndarray, v: np.ndarray) -> float:
            return np.average(np.mean([abs(row - v).mean(0) for row in u], 0), weights=self.weight)

        errors = np.array([distance(self.y[None], each) for each in (a, b)])
        within, between = np.array([distance(a, a), distance(b, b)]), distance(a, b)
        pairs = np.c_[1 - _POOL_WEIGHTS, _POOL_WEIGHTS]
        scores = pairs @ errors - pairs**2 @ within / 2 - pairs.prod(1) * between
        squares = np.array([self.error(mean) for mean in pairs @ [first.mean(), second.mean()]])
        scores[squares > _MAX_POOL_ERROR * squares[0]] = np.inf
        return float(_POOL_WEIGHTS[scores.argmin()]), float(scores.min())

    def _covering(self, blend: BlendWeights, moments: Moments) -> BlendWeights:
        """Rescaled no more than it takes to cover 95% of the rows, within a standard error."""
        rows = max(float(self.weight.sum()), 1.0)
        margin = np.sqrt(_LEVEL * (1 - _LEVEL) / rows)
        low, high = self._stretches(blend(moments), [_LEVEL - margin, min(_LEVEL + margin, 1)])
        blend = blend.stretched(max(float(np.clip(1.0, low, high)), 0.5))
        least = float(np.clip(_TRUSTED_ROWS / rows, _MIN_VARIANCE_FACTOR, 1))
        return replace(blend, variance_factor=max(blend.variance_factor, least))

    def _stretches(self, forecast: Forecast, shares: Sequence[float]) -> list[float]:
        """The factors on the 95% intervals' width at which they cover these shares of the rows."""
        reach = to_numpy(forecast.target.ppf((1 + _LEVEL) / 2)) - forecast.prediction
        needed = abs(self.y - forecast.prediction) / reach
        return np.quantile(needed, shares, weights=self.weight, method="inverted_cdf").tolist()


def best_weights(loss: Callable[[np.ndarray], float], count: int) -> np.ndarray:
    """The shares with the least log loss. A Dirichlet prior keeps them even where it is flat."""

    def penalized(logits: np.ndarray) -> float:
        return loss(special.softmax(logits)) + _dirichlet_penalty(logits)

    return special.softmax(_minimize(penalized, np.zeros(count))) if count > 1 else np.ones(1)


def _dirichlet_penalty(logits: np.ndarray) -> float:
    return -float(special.log_softmax(logits).sum())


def _minimize(loss: Callable[[np.ndarray], float], start: np.ndarray) -> np.ndarray:
    bounds = [(-12, 12)] * len(start)
    return optimize.minimize(loss, start, method="L-BFGS-B", bounds=bounds, tol=1e-7).x
