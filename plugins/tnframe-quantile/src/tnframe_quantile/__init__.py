"""Quantile regression for tnframe, by the asymmetric Laplace likelihood."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from tnframe import hookimpl
from tnframe.backend import Array, backend_of
from tnframe.distributions import Mixture
from tnframe.features import Mode
from tnframe.likelihoods import Likelihood, Noise, Observations, RowSums, Working, mean_variance
from tnframe.part import check_number

__all__ = ["AsymmetricLaplace"]

# In units of b. A weight is 1 / |residual|, which would pin f to any row that it came to touch.
_MIN_RESIDUAL = 0.05
_MIXING_NODES = 96


class AsymmetricLaplace(Likelihood):
    """Quantile regression: f is the target's quantile τ, under the pinball loss ρ.

    p(y | f) = τ(1 − τ)/b · exp(−ρ((y − f)/b)), with ρ(u) = u·(τ − [u < 0]). For v ~ Exp(1), that
    is the normal distribution of mean f + b·v·(1 − 2τ)/(τ(1 − τ)) and variance 2b²·v/(τ(1 − τ)).

    Parameters
    ----------
    quantile : float, default 0.5
        τ, from 0.01 to 0.99.
    """

    def __init__(self, quantile: float = 0.5) -> None:
        self.quantile = quantile

    def check_settings(self) -> None:
        check_number(self, "quantile", 0.01, 0.99)

    @property
    def _balance(self) -> float:
        """τ(1 − τ)."""
        return self.quantile * (1 - self.quantile)

    @property
    def _variance_ratio(self) -> float:
        """variance / b²."""
        return (1 - 2 * self._balance) / self._balance**2

    def _scale(self, variance: float) -> float:
        return math.sqrt(variance / self._variance_ratio)

    def _pinball(self, rows: Observations) -> Array:
        residual = rows.y - rows.f
        return abs(residual) / 2 + (self.quantile - 0.5) * residual

    def log_density(self, rows: Observations, noise: Noise) -> Array:
        scale = self._scale(noise.variance)
        return math.log(self._balance / scale) - self._pinball(rows) / scale

    def working(self, rows: Observations, noise: Noise) -> Working:
        scale, balance = self._scale(noise.variance), self._balance
        distance = backend_of(rows.f).clip(abs(rows.y - rows.f) / scale, _MIN_RESIDUAL, None)
        # 1/v is inverse Gaussian, and a row of weight w stands for the mean of w of them.
        inverse = 1 / (balance * distance)
        if rows.random is not None:
            inverse = rows.random.draw("wald", inverse, rows.sample_weight / (2 * balance))
        target = rows.y - scale * (1 - 2 * self.quantile) / (balance * inverse)
        return Working(target, self._variance_ratio * balance / 2 * inverse)

    def fisher_weight(self, rows: Observations, noise: Noise) -> Array:
        return backend_of(rows.f).full((len(rows.f),), self._variance_ratio * self._balance)

    def update(self, table: RowSums, noise: Noise, rng: np.random.Generator | None) -> Noise:
        """With v integrated out, b is the mean pinball loss, or inverse-gamma around it."""
        loss, count = table.total(
            lambda rows: (rows.sample_weight @ self._pinball(rows), rows.sample_weight.sum())
        )
        divisor = float(count) if rng is None else rng.gamma(max(float(count), 1.0))
        return Noise(self._variance_ratio * max(float(loss) / divisor, 1e-12) ** 2)

    def predictive(
        self, draws: Sequence[Noise], modes: Sequence[Mode], bases: Sequence[Array]
    ) -> Mixture:
        """The normals at nodes of v, by the trapezoid rule in log v."""
        v, scale = np.geomspace(1e-4, 20, _MIXING_NODES), self._scale(mean_variance(draws))
        step = scale * v[:, None] / self._balance
        mixture = Mixture(softmax(np.log(v) - v), (1 - 2 * self.quantile) * step, 2 * scale * step)
        return mixture.on(backend_of(bases[0]))


@hookimpl
def tnframe_likelihoods() -> dict[str, type]:
    return {"asymmetric_laplace": AsymmetricLaplace}
