"""Normal noise of one variance."""

import math

import numpy as np

from tnframe.backend import Array, backend_of
from tnframe.likelihoods.base import (
    Likelihood,
    Noise,
    Observations,
    RowSums,
    Working,
    next_variance,
)
from tnframe.likelihoods.steps import next_positive
from tnframe.part import check_number

_LEAST_SHARE = 1e-6  # of the known variance, which σ² keeps for rows whose own is zero


class NormalNoise(Likelihood):
    """Each row's variance is `Noise.variance` over its `fisher_weight`."""

    predicts_mean = True

    def log_density(self, rows: Observations, noise: Noise) -> Array:
        logs = backend_of(rows.f).log(self.fisher_weight(rows, noise))
        return (logs - self.deviance(rows, noise) - math.log(2 * math.pi * noise.variance)) / 2

    def deviance(self, rows: Observations, noise: Noise) -> Array:
        return (rows.y - rows.f) ** 2 * self.fisher_weight(rows, noise) / noise.variance

    def working(self, rows: Observations, noise: Noise) -> Working:
        return Working(rows.y, self.fisher_weight(rows, noise))


class Gaussian(NormalNoise):
    """Normal noise: y ~ N(f, σ²). For classes, this is least squares on ±1.

    With a known `noise_std` s, a row's variance is s² + σ², and that of a new row has the mean s².

    Parameters
    ----------
    noise_variance : float, optional
        σ² of the standardised target, so 0.1 is a tenth of the target's variance. By default it
        is estimated.
    """

    target_types = ("number", "class")
    facts = ("noise_std", "gradients")
    majorizes = True

    def __init__(self, noise_variance: float | None = None) -> None:
        self.noise_variance = noise_variance

    def check_settings(self) -> None:
        check_number(self, "noise_variance", strict=True, optional=True)

    @property
    def learns_variance(self) -> bool:
        return self.noise_variance is None

    def start(self) -> Noise:
        return Noise(float(self.noise_variance or 1.0))

    def fisher_weight(self, rows: Observations, noise: Noise) -> Array:
        if "noise_std" not in rows.facts:
            return backend_of(rows.y).ones(len(rows.y))
        return noise.variance / (_unknown(noise) + rows.facts["noise_std"] ** 2)

    def update(self, table: RowSums, noise: Noise, rng: np.random.Generator | None) -> Noise:
        """`variance` is the mean over rows, and any `coefficients` hold its known part."""

        def sums(rows: Observations) -> tuple[Array, ...]:
            weight, stds = rows.sample_weight, rows.facts.get("noise_std", 0 * rows.y)
            return weight @ (rows.y - rows.f) ** 2, weight.sum(), weight @ stds**2

        squares, count, known = table.total(sums)
        if not (known := float(known / count)):
            return (
                Noise(next_variance(squares, count, rng)) if self.learns_variance else self.start()
            )
        bounds = _LEAST_SHARE * known, math.inf
        own = self.noise_variance or next_positive(
            table, _log_density, _unknown(noise), bounds, rng
        )
        return Noise(known + own, np.array([known]))


def _unknown(noise: Noise) -> float:
    known = 0.0 if noise.coefficients is None else float(noise.coefficients[0])
    return max(noise.variance - known, _LEAST_SHARE * known)


def _log_density(rows: Observations, unknown: float) -> Array:
    xp = backend_of(rows.f).accurate
    variance = unknown + xp.asarray(rows.facts["noise_std"]) ** 2
    return -(xp.asarray(rows.y - rows.f) ** 2 / variance + xp.log(variance)) / 2
