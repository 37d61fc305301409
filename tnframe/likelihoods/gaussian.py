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
from tnframe.part import check_number


class Gaussian(Likelihood):
    """Normal noise: y ~ N(f, σ²). For classes, this is least squares on ±1.

    Parameters
    ----------
    noise_variance : float, optional
        σ² of the standardised target, so 0.1 is a tenth of the target's variance. By default it
        is estimated.
    """

    target_types = ("number", "class")
    predicts_mean = True

    def __init__(self, noise_variance: float | None = None) -> None:
        self.noise_variance = noise_variance

    def check_settings(self) -> None:
        check_number(self, "noise_variance", strict=True, optional=True)

    @property
    def learns_variance(self) -> bool:
        return self.noise_variance is None

    def start(self) -> Noise:
        return Noise(float(self.noise_variance or 1.0))

    def log_density(self, rows: Observations, noise: Noise) -> Array:
        return -(self.deviance(rows, noise) + math.log(2 * math.pi * noise.variance)) / 2

    def deviance(self, rows: Observations, noise: Noise) -> Array:
        return (rows.y - rows.f) ** 2 / noise.variance

    def working(self, rows: Observations, noise: Noise) -> Working:
        return Working(rows.y, backend_of(rows.y).ones(len(rows.y)))

    def update(self, table: RowSums, noise: Noise, rng: np.random.Generator | None) -> Noise:
        if not self.learns_variance:
            return self.start()
        squares, count = table.total(
            lambda rows: (rows.sample_weight @ (rows.y - rows.f) ** 2, rows.sample_weight.sum())
        )
        return Noise(next_variance(squares, count, rng))
