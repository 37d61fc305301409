"""How several forecasts become one, and how that is learnt from held-out rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import optimize, special

from tnframe.backend import Array, backend_of, to_numpy
from tnframe.distributions import Mixture
from tnframe.model import Forecast
from tnframe.records import record

_LEVEL = 0.95
_MIN_WIDENING = 0.125
# A member's rare large errors may not show in so few rows, so these never narrow its doubt.
_TRUSTED_ROWS = 200
# The noise is a mixture of four normals. Their shares are fixed, so that several outputs' forecasts
# stack into one mixture, and their log variances are learnt around these.
_SHARES = np.array([0.35, 0.4, 0.2, 0.05])
_LOG_SCALES = np.array([-0.5, 0.0, 0.4, 0.8])
_OUTLIER = 5.0  # in median absolute deviations of the target


@dataclass(frozen=True, eq=False)
class Opinions:
    """Each member's function `means` and `variances`, and its `noises`' variances: (members, n)."""

    means: Array
    variances: Array
    noises: Array

    @classmethod
    def of(cls, forecasts: Sequence[Forecast]) -> Self:
        """From one forecast per member, at the same rows."""
        moments = ((each.mean, each.variance, each.noise.var()) for each in forecasts)
        return cls(*map(backend_of(forecasts[0].mean).stack, zip(*moments, strict=True)))


@record("pool")
@dataclass(frozen=True, eq=False)
class Pool:
    """The function is the members' mixture with `weights`, its variance times `widening`.

    The noise's level is the members' geometric mean with `noise_weights`. Its shape is a mixture of
    normals, whose variances are `scales` times that level, in these `shares`. For classes, the
    function is multiplied by `gain`.
    """

    weights: np.ndarray
    noise_weights: np.ndarray
    widening: float
    shares: np.ndarray
    scales: np.ndarray
    gain: float = 1.0

    @classmethod
    def plain(cls, weights: np.ndarray) -> Self:
        """The pool that takes the members at their word."""
        return cls(weights, weights, 1.0, np.ones(1), np.ones(1))

    def stretched(self, factor: float) -> Self:
        """The pool whose intervals are this many times as wide."""
        return replace(self, widening=self.widening * factor**2, scales=self.scales * factor**2)

    def __call__(self, opinions: Opinions) -> Forecast:
        xp = backend_of(opinions.means)
        mean = xp.asarray(self.weights) @ opinions.means
        variance = xp.asarray(self.weights) @ (opinions.variances + (opinions.means - mean) ** 2)
        level = xp.exp(xp.asarray(self.noise_weights) @ xp.log(opinions.noises))
        variances = xp.asarray(self.scales)[:, None] * level
        noise = Mixture(xp.asarray(self.shares), 0 * variances, variances)
        return Forecast(self.gain * mean, self.gain**2 * self.widening * variance, noise)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Targets and weights of rows that the members have not seen. Classes are ±1."""

    y: np.ndarray
    weight: np.ndarray
    classes: bool

    def log_loss(self, forecast: Forecast) -> float:
        """The weighted sum of −log p(y)."""
        distribution = forecast.distribution()
        if self.classes:
            return -self.weight @ special.log_ndtr(self.y * forecast.mean / distribution.std())
        return -self.weight @ distribution.logpdf(self.y)

    def scores(self, forecast: Forecast) -> dict[str, float]:
        """The leaderboard's measures of a forecast."""
        loss = self.log_loss(forecast) / self.weight.sum()
        return {"error": self.error(forecast.mean), "log loss": float(loss)}

    def errors(self, mean: np.ndarray) -> np.ndarray:
        """Each row's squared error, or for classes its log loss."""
        return -special.log_ndtr(self.y * mean) if self.classes else (self.y - mean) ** 2

    def error(self, mean: np.ndarray) -> float:
        """The weighted mean of `errors`."""
        return float(np.average(self.errors(mean), weights=self.weight))

    def skill(self, mean: np.ndarray) -> float:
        """The share of the best constant's error that `mean` explains."""
        if not np.ptp(self.y[self.weight > 0]):
            return 1.0
        center = np.average(self.y, weights=self.weight)
        constant = special.ndtri((1 + center) / 2) if self.classes else center
        return 1 - self.error(mean) / self.error(np.full(len(self.y), constant))

    def without_outliers(self, opinions: Opinions) -> Self:
        """With no weight on gross outliers, which every member misses and so rank none."""
        spread = np.median(abs(self.y - np.median(self.y)))
        kept = abs(self.y - opinions.means).min(0) <= _OUTLIER * spread
        return (
            self if self.classes or kept.mean() < 0.8 else replace(self, weight=self.weight * kept)
        )

    def weigh(self, opinions: Opinions) -> np.ndarray:
        """The members' weights that give these rows the highest density.

        For numbers it is a normal density of one variance, so that the mean has the least squared
        error. A Dirichlet prior keeps the weights even where the rows cannot tell.
        """
        typical = self.without_outliers(opinions)

        def loss(logits: np.ndarray) -> float:
            weights = special.softmax(logits)
            if self.classes:
                return self.log_loss(Pool.plain(weights)(opinions)) + _uneven(logits)
            error = typical.error(weights @ opinions.means) + 1e-300
            return self.weight.sum() / 2 * np.log(error) + _uneven(logits)

        return special.softmax(_minimize(loss, np.zeros(len(opinions.means))))

    def pool(self, opinions: Opinions, weights: np.ndarray) -> Pool:
        """For members of these weights, fit the width and shape, or for classes the gain."""
        plain, count = Pool.plain(weights), len(weights)
        if self.classes:

            def gain_loss(log: np.ndarray) -> float:
                return (
                    self.log_loss(replace(plain, gain=np.exp(log[0]))(opinions)) + 5 * log[0] ** 2
                )

            return replace(plain, gain=float(np.exp(_minimize(gain_loss, np.zeros(1))[0])))

        def built(x: np.ndarray) -> Pool:
            widening, scales = float(np.exp(x[0])), np.exp(x[1] + x[2:6] + _LOG_SCALES)
            return Pool(plain.weights, special.softmax(x[6:]), widening, _SHARES, scales)

        def loss(x: np.ndarray) -> float:
            return self.log_loss(built(x)(opinions)) + x[:6] @ x[:6] + _uneven(x[6:])

        return self._covering(built(_minimize(loss, np.zeros(6 + count))), opinions)

    def widened(self, pool: Pool, opinions: Opinions) -> Pool:
        """No narrower than it takes to cover 95% of the rows."""
        (needed,) = self._stretches(pool(opinions), [_LEVEL])
        return pool.stretched(max(needed, 1.0))

    def _covering(self, pool: Pool, opinions: Opinions) -> Pool:
        """Rescaled no more than it takes to cover 95% of the rows, within a standard error."""
        rows = max(float(self.weight.sum()), 1.0)
        margin = np.sqrt(_LEVEL * (1 - _LEVEL) / rows)
        low, high = self._stretches(pool(opinions), [_LEVEL - margin, min(_LEVEL + margin, 1)])
        pool = pool.stretched(max(float(np.clip(1.0, low, high)), 0.5))
        least = float(np.clip(_TRUSTED_ROWS / rows, _MIN_WIDENING, 1))
        return replace(pool, widening=max(pool.widening, least))

    def _stretches(self, forecast: Forecast, shares: Sequence[float]) -> list[float]:
        """The factors on the 95% intervals' width at which they cover these shares of the rows."""
        reach = to_numpy(forecast.distribution().ppf((1 + _LEVEL) / 2)) - forecast.mean
        needed = abs(self.y - forecast.mean) / reach
        return np.quantile(needed, shares, weights=self.weight, method="inverted_cdf").tolist()


def _uneven(logits: np.ndarray) -> float:
    return -float(special.log_softmax(logits).sum())


def _minimize(loss: Callable[[np.ndarray], float], start: np.ndarray) -> np.ndarray:
    bounds = [(-12, 12)] * len(start)
    return optimize.minimize(loss, start, method="L-BFGS-B", bounds=bounds, tol=1e-7).x
