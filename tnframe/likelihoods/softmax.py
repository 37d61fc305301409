"""Any number of classes, through the logarithms of their probabilities."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy import special

from tnframe.backend import Array, backend_of
from tnframe.distributions import Classes, Mixture
from tnframe.features import Mode
from tnframe.likelihoods.base import Likelihood, NewRows, Noise, Observations, Working

_NODES = 64
_SPREAD_DRAWS = 80  # fewer than this show the spread, which costs far more than the mean
_LOGISTIC_VARIANCE = math.pi**2 / 3


class Softmax(Likelihood):
    """P(y = k) ∝ exp(f_k), with a function for each class. Two classes take one: their log odds.

    With two classes, a row's weight is a Pólya-Gamma variable (Polson, Scott and Windle, 2013): the
    first term of its series, and a gamma variable with the mean and variance of the rest.

    With more, all functions move at once, by a Langevin step without a Metropolis correction. A
    weight w somewhat above p(1 − p) keeps it stable, and noise in the score, whose variance is w
    less the curvature, keeps the posterior's spread.
    """

    target_types = ("class",)
    shares_terms = joins_classes = True

    def count_functions(self, classes: int) -> int:
        return classes if classes > 2 else 1

    learns_variance = False

    def log_density(self, rows: Observations, noise: Noise) -> Array:
        if rows.f.ndim == 1:
            return log_sigmoid(rows.y * rows.f)
        return (_indicators(rows) * rows.f).sum(0) - _log_total(rows.f, 0)

    def deviance(self, rows: Observations, noise: Noise) -> Array:
        return -2 * self.log_density(rows, noise)

    def working(self, rows: Observations, noise: Noise) -> Working:
        if rows.f.ndim == 1:
            weight = backend_of(rows.f).asarray(_polya_gamma(rows))
            return Working(rows.y / (2 * weight), weight)
        chance = backend_of(rows.f).exp(rows.f - _log_total(rows.f, 0))
        score, curvature = _indicators(rows) - chance, _variances(chance)
        shares = rows.sample_weight / rows.sample_weight.sum()
        # A confident row has no curvature, but would gain some after a long step. Where all rows
        # are confident, only the classes' own variances are left to keep the steps short.
        usual = backend_of(chance).maximum(curvature @ shares, _variances(chance @ shares) / 2)
        excess = (usual[:, None] + score**2) / 4 + 1e-3
        weight = 1.1 * curvature + excess
        if rows.random is not None:
            # A class gains what its rivals lose, so the curvature of its odds includes theirs.
            rivals = chance * ((chance**2).sum(0) - chance**2) / (1 - chance + 1e-9)
            excess = backend_of(chance).clip(weight - curvature - rivals, 0.0, None)
            each = (rows.random.of(k).draw("standard_normal") for k in range(len(score)))
            normal = backend_of(score).stack(list(each))
            score = score + normal * (excess / rows.sample_weight) ** 0.5
        return Working(rows.f + score / weight, weight)

    def fisher_weight(self, rows: Observations, noise: Noise) -> Array:
        logs = log_sigmoid(rows.f) if rows.f.ndim == 1 else rows.f - _log_total(rows.f, 0)
        return _variances(backend_of(logs).exp(logs))

    def predictive(
        self, draws: Sequence[Noise], modes: Sequence[Mode], bases: Sequence[Array]
    ) -> Mixture:
        """The logistic distribution, which is normal with twice a Kolmogorov variable as its sd."""
        stds = np.geomspace(0.6, 7, 16)
        weights = -np.gradient(special.kolmogorov(stds / 2))
        mixture = Mixture(weights / weights.sum(), np.zeros((1, 1)), stds[:, None] ** 2)
        return mixture.on(backend_of(bases[0]))

    def predictive_distribution(self, rows: NewRows) -> Classes:
        """The mean probabilities, over one point from each component or many from a single one."""
        xp, (means, variances) = backend_of(rows.f.means), (rows.f.means, rows.f.variances)
        if not rows.sampled:  # as in the base class
            variances = variances * _LOGISTIC_VARIANCE / (variances + _LOGISTIC_VARIANCE)
        shape = (len(means) if len(means) > 1 else _NODES, 1, *means.shape[2:])
        f = means + variances**0.5 * xp.constant(_normal_scores(shape))
        logs = (
            log_sigmoid(xp.stack([-f, f], -1)) if f.ndim == 2 else f - _log_total(f, -1)[..., None]
        )
        chance = xp.exp(logs)
        return Classes.of(chance.mean(0), chance[:: 1 + len(chance) // _SPREAD_DRAWS])


def _variances(chance: Array) -> Array:
    return chance * (1 - chance)


def _indicators(rows: Observations) -> Array:
    xp = backend_of(rows.f)
    return xp.asarray(xp.asarray(np.arange(len(rows.f)))[:, None] == rows.y)


def log_sigmoid(f: Array) -> Array:
    """log(1 / (1 + exp(−f)))."""
    xp = backend_of(f)
    return xp.clip(f, None, 0.0) - xp.log(1 + xp.exp(-abs(f)))


def _log_total(f: Array, axis: int) -> Array:
    """log Σ exp(f) along the first axis or the last."""
    xp = backend_of(f)
    f = xp.moveaxis(f, axis, 0)
    top = xp.max(f, axis=0)
    return top + xp.log(xp.exp(f - top).sum(0))


@cache
def _normal_scores(shape: tuple[int, ...]) -> np.ndarray:
    """Evenly spaced normal quantiles along the first axis, in another order for each class."""
    scores = special.ndtri((np.arange(shape[0]) + 0.5) / shape[0])
    columns = np.repeat(scores[:, None], math.prod(shape[1:]), 1)
    return np.random.default_rng(0).permuted(columns, axis=0).reshape(shape)


def _polya_gamma(rows: Observations) -> Array:
    """The mean of PG(1, f) or, for a row of weight w, a draw of the mean of w of them."""
    xp = backend_of(rows.f).accurate
    # The formulas cancel at zero, where the moments are flat.
    z = xp.clip(abs(xp.asarray(rows.f)), 1e-2, None)
    decay = xp.exp(-z)
    tanh = (1 - decay) / (1 + decay)
    mean = tanh / (2 * z)
    if rows.random is None:
        return mean
    variance, first = (tanh - z * (1 - tanh**2) / 2) / (2 * z**3), 2 / (math.pi**2 + z**2)
    weight, rest = xp.asarray(rows.sample_weight), mean - first
    shape = weight * rest**2 / (variance - first**2)
    other = rows.random.of("rest")
    drawn = first * xp.asarray(rows.random.draw("standard_gamma", weight)) / weight
    drawn = drawn + rest * xp.asarray(other.draw("standard_gamma", shape)) / shape
    return xp.maximum(drawn, 1e-3 * mean)
