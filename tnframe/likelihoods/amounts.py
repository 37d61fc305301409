"""Positive amounts and times, whose noise multiplies exp(f)."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tnframe.backend import Array, backend_of, to_numpy
from tnframe.distributions import Distribution, Exp, UncertainRate
from tnframe.features import Column
from tnframe.likelihoods.base import (
    Level,
    Likelihood,
    NewRows,
    Noise,
    Observations,
    RowSums,
    Working,
    mean_of,
    mean_variance,
)
from tnframe.likelihoods.latent import FAR, Interval, latent_step
from tnframe.likelihoods.steps import log_link_step, next_positive, with_overdispersion
from tnframe.tables.facts import POSITIVE

_VARIANCES = (1e-10, 100.0)
# Under tails longer than a gamma's, a sampler would give the largest amounts terms of their own.
# Holding them scales all means alike, which balancing the total undoes.
_MOST_DEVIATIONS = 5.0


class _Amount(Likelihood):
    inverse_link = Exp()
    domain = POSITIVE

    def prior_levels(self, target: Column) -> list[Level]:
        logs = Column.of(np.log(target.values), target.weights)
        return [Level(math.log(target.mean), float(np.clip(logs.std, 0.01, 2.0)))]

    def update(self, table: RowSums, noise: Noise, rng: np.random.Generator | None) -> Noise:
        def log_density(rows: Observations, variance: float) -> Array:
            accurate = replace(rows, f=backend_of(rows.f).accurate.asarray(rows.f))
            return self.log_density(accurate, Noise(variance))

        return Noise(next_positive(table, log_density, noise.variance, _VARIANCES, rng))


class Gamma(_Amount):
    """Positive amounts with the mean μ = exp(f) and the variance φ·μ², where φ is learnt."""

    def log_density(self, rows: Observations, noise: Noise) -> Array:
        mean, shape = mean_of(rows), 1 / noise.variance
        xp = backend_of(mean)
        y = xp.asarray(rows.y)
        logs = shape * (xp.log(shape * y / mean) - y / mean) - xp.log(y) - math.lgamma(shape)
        return backend_of(rows.f).asarray(logs)

    def working(self, rows: Observations, noise: Noise) -> Working:
        mean = mean_of(rows)
        if rows.random is not None and noise.overdispersion > 1:
            most = mean * (1 + _MOST_DEVIATIONS * (noise.variance * noise.overdispersion) ** 0.5)
            rows = replace(rows, y=backend_of(mean).minimum(backend_of(mean).asarray(rows.y), most))
        return log_link_step(rows, noise, mean, 0 * mean + 1 / noise.variance)

    def update(self, table: RowSums, noise: Noise, rng: np.random.Generator | None) -> Noise:
        noise = super().update(table, noise, rng)

        def scores(rows: Observations) -> tuple[Array, Array]:
            mean = mean_of(rows)
            return (rows.y / mean - 1) / noise.variance, 0 * mean + 1 / noise.variance

        return with_overdispersion(table, noise, scores)

    def predictive_distribution(self, rows: NewRows) -> UncertainRate:
        mean, variance = to_numpy(rows.f.mean()), to_numpy(rows.f.var())
        dispersion, coarse = mean_variance(rows.noises), rows.noises[0].coarse
        return UncertainRate(mean, variance, dispersion, counts=False, coarse=coarse)


class LogNormal(_Amount):
    """Positive amounts whose logarithm is f plus normal noise. Predictions are the mean."""

    def prior_levels(self, target: Column) -> list[Level]:
        centre = np.average(np.log(target.values), weights=target.weights)
        return [replace(super().prior_levels(target)[0], centre=float(centre))]

    def mean_link(self, noises: Sequence[Noise]) -> Exp:
        return Exp(mean_variance(noises) / 2)

    def log_density(self, rows: Observations, noise: Noise) -> Array:
        scores = _scores(rows, noise)
        xp = backend_of(scores)
        logs = -(scores**2 + math.log(2 * math.pi * noise.variance)) / 2
        logs = logs - xp.log(xp.asarray(rows.y))
        if (side := rows.facts.get("censored")) is not None:  # such a row tells only a bound
            logs = xp.where(side == 0, logs, xp.log_ndtr(-xp.asarray(side) * scores))
        return backend_of(rows.f).asarray(logs)

    def deviance(self, rows: Observations, noise: Noise) -> Array:
        xp = backend_of(rows.f)
        squares = xp.asarray(_scores(rows, noise) ** 2)
        if (side := rows.facts.get("censored")) is None:
            return squares
        return xp.where(side == 0, squares, -2 * self.log_density(rows, noise))

    def working(self, rows: Observations, noise: Noise) -> Working:
        return latent_step(rows, noise, *_moments(rows, noise))

    def fisher_weight(self, rows: Observations, noise: Noise) -> Array:
        """For a censored row, the curvature that was observed."""
        return backend_of(rows.f).asarray(_moments(rows, noise)[1] + 1e-6)

    def predictive_distribution(self, rows: NewRows) -> Distribution:
        return rows.f.plus_normal(0.0, mean_variance(rows.noises)).transformed(Exp())


class CensoredLogNormal(LogNormal):
    """Log-normal times, some known only to be larger or smaller: accelerated failure time.

    `fit` takes `censored`: true or 1 where the real value is larger than y, and −1 where it is
    smaller. Forecasts are of the real value, so their `sf` is the survival curve.
    """

    facts = ("censored",)

    def prior_levels(self, target: Column) -> list[Level]:
        """Bounds are closer together than the times that they hide."""
        (level,) = super().prior_levels(target)
        return [replace(level, spread=max(level.spread, 1.0))]


def _scores(rows: Observations, noise: Noise) -> Array:
    xp = backend_of(rows.f).accurate
    return (xp.log(xp.asarray(rows.y)) - xp.asarray(rows.f)) / noise.variance**0.5


def _moments(rows: Observations, noise: Noise) -> tuple[Array, Array]:
    """As `Interval`'s mean and curvature. An observed row has an interval of no width."""
    scores = _scores(rows, noise)
    xp = backend_of(scores)
    if (side := rows.facts.get("censored")) is None:
        return scores, 0 * scores + 1
    held = xp.clip(scores, -FAR / 10, FAR / 10)
    beyond = Interval(xp.where(side > 0, held, -FAR), xp.where(side < 0, held, FAR))
    return xp.where(side == 0, scores, beyond.mean), xp.where(side == 0, 1.0, beyond.curvature)
