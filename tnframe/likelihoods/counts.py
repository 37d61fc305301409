"""Counts, whose log mean is f."""

import math
from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from tnframe.backend import Array, backend_of, to_numpy
from tnframe.distributions import Exp, UncertainRate
from tnframe.likelihoods.base import (
    Likelihood,
    NewRows,
    Noise,
    Observations,
    RowSums,
    Working,
    mean_of,
)
from tnframe.likelihoods.steps import log_link_step, next_positive, with_overdispersion
from tnframe.part import check_number
from tnframe.tables.facts import COUNTS

_DISPERSIONS = (1e-7, 1e3)
_FIRST_DISPERSION = 0.01


class _Counts(Likelihood):
    """A count with the mean μ = exp(f) and the variance μ + a·μ², for a dispersion a."""

    inverse_link = Exp()
    domain = COUNTS
    learns_variance = False

    @abstractmethod
    def _dispersion(self, noises: Sequence[Noise]) -> float: ...

    def working(self, rows: Observations, noise: Noise) -> Working:
        mean = mean_of(rows)
        return log_link_step(rows, noise, mean, mean / (1 + self._dispersion([noise]) * mean))

    def fisher_weight(self, rows: Observations, noise: Noise) -> Array:
        mean = mean_of(rows)
        return backend_of(rows.f).asarray(mean / (1 + self._dispersion([noise]) * mean))

    def update(self, table: RowSums, noise: Noise, rng: np.random.Generator | None) -> Noise:
        def scores(rows: Observations) -> tuple[Array, Array]:
            mean = mean_of(rows)
            share = 1 / (1 + self._dispersion([noise]) * mean)
            return share * (rows.y - mean), share * mean

        # A Poisson's scores grow no faster than its information, so no draw can feed on itself.
        if self._dispersion([noise]):
            return with_overdispersion(table, noise, scores)
        return with_overdispersion(table, noise, scores, least_rows=1e-9)

    def predictive_distribution(self, rows: NewRows) -> UncertainRate:
        mean, variance = to_numpy(rows.f.mean()), to_numpy(rows.f.var())
        dispersion, coarse = self._dispersion(rows.noises), rows.noises[0].coarse
        return UncertainRate(mean, variance, dispersion, counts=True, coarse=coarse)


class Poisson(_Counts):
    """Counts whose variance equals their mean, exp(f) times any `exposure`."""

    def log_density(self, rows: Observations, noise: Noise) -> Array:
        mean = mean_of(rows)
        xp = backend_of(mean)
        y = xp.asarray(rows.y)
        return backend_of(rows.f).asarray(y * xp.log(mean) - mean - xp.gammaln(y + 1))

    def _dispersion(self, noises: Sequence[Noise]) -> float:
        return 0.0


class NegativeBinomial(_Counts):
    """Counts that scatter more than Poisson's: their variance is μ + a·μ², at the mean μ = exp(f).

    Parameters
    ----------
    dispersion : float, optional
        a. By default it is estimated.
    """

    def __init__(self, dispersion: float | None = None) -> None:
        self.dispersion = dispersion

    def check_settings(self) -> None:
        check_number(self, "dispersion", *_DISPERSIONS, optional=True)

    def start(self) -> Noise:
        return Noise(1.0, np.array([self.dispersion or _FIRST_DISPERSION]))

    def log_density(self, rows: Observations, noise: Noise) -> Array:
        return backend_of(rows.f).asarray(_log_density(rows, self._dispersion([noise])))

    def update(self, table: RowSums, noise: Noise, rng: np.random.Generator | None) -> Noise:
        found = self.dispersion or next_positive(
            table, _log_density, self._dispersion([noise]), _DISPERSIONS, rng
        )
        return super().update(table, Noise(1.0, np.array([found])), rng)

    def _dispersion(self, noises: Sequence[Noise]) -> float:
        return sum(float(noise.coefficients[0]) for noise in noises) / len(noises)


def _log_density(rows: Observations, dispersion: float) -> Array:
    mean, size = mean_of(rows), 1 / dispersion
    xp = backend_of(mean)
    y = xp.asarray(rows.y)
    ways = xp.gammaln(y + size) - xp.gammaln(y + 1) - math.lgamma(size)
    return ways + y * xp.log(dispersion * mean) - (y + size) * xp.log(1 + dispersion * mean)
