"""Two classes, through a normal latent variable (Albert and Chib)."""

import math

from tnframe.backend import Array, backend_of
from tnframe.likelihoods.base import Likelihood, Noise, Observations, Working

_FAR = 1e3


class Probit(Likelihood):
    """Two classes: P(y = 1) = Φ(f), the chance that f plus standard normal noise is positive.

    The working target is that noisy value, given its sign.
    """

    target_types = ("class",)
    majorizes = True
    learns_variance = False

    def log_density(self, rows: Observations, noise: Noise) -> Array:
        return backend_of(rows.f).log_ndtr(rows.y * rows.f)

    def deviance(self, rows: Observations, noise: Noise) -> Array:
        return -2 * self.log_density(rows, noise)

    def working(self, rows: Observations, noise: Noise) -> Working:
        xp = backend_of(rows.f).accurate
        margin = xp.asarray(rows.y * rows.f)
        shift = _hazard(margin)
        if rows.random is not None:
            tail = (1 - xp.asarray(rows.random.draw("random"))) * xp.ndtr(margin)
            drawn = -xp.ndtri(xp.clip(tail, 1e-300, 1 - 1e-16))
            # Where Φ(margin) underflows, the latent is at the boundary to within 0.03.
            drawn = xp.maximum(drawn, -margin)
            # A row of weight w stands for the mean of w latent values.
            shift = shift + (drawn - shift) / xp.asarray(rows.sample_weight) ** 0.5
        return Working(rows.f + rows.y * backend_of(rows.f).asarray(shift), rows.y**2)

    def fisher_weight(self, rows: Observations, noise: Noise) -> Array:
        return backend_of(rows.f).asarray(_hazard(rows.f) * _hazard(-rows.f))


def _hazard(margin: Array) -> Array:
    """φ / Φ, the mean of a standard normal variable that exceeds −margin."""
    xp = backend_of(margin).accurate
    margin = xp.asarray(margin)
    # Far below zero the two terms of the exponent cancel, and the hazard is −margin.
    held = xp.clip(margin, -_FAR, None)
    return xp.exp(-(held**2) / 2 - xp.log_ndtr(held)) / math.sqrt(2 * math.pi) + (held - margin)
