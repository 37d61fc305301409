"""Noise that learns its own shape: a warp of the target, heavy tails and a varying scale."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from tnframe.backend import Array, backend_of, to_numpy
from tnframe.distributions import Distribution, Mixture, PowerWarp, Transform
from tnframe.features import Column, Mode
from tnframe.likelihoods.base import (
    Likelihood,
    NewRows,
    Noise,
    Observations,
    RowSums,
    Working,
    next_variance,
)
from tnframe.likelihoods.student_t import StudentT
from tnframe.part import Capability

# Heavier tails would let the chain take rare effects, such as holidays, for outliers.
_DEGREES = np.array([6.0, 10.0, 20.0, 100.0])
_FIRST_DEGREES = 100.0
_MAX_LOG_RATIO = 6.0
# An end of the range that holds this share of the rows, and this many, is taken for a bound.
_BOUND_SHARE, _BOUND_ROWS = 0.02, 5
_MIN_SKEW = 0.1
_MARGINS = {0.5: 0.02, 0.0: 0.2}
_NODES, _NODE_WEIGHTS = special.roots_hermitenorm(7)


NOISE_FUNCTION = Capability("a function for the noise's size")
"""Where both a likelihood and its learner offer it, it comes last in `Observations.f`."""


class WarpedLikelihood(Likelihood):
    """Additive noise on a scale that is chosen for the target, whichever learner follows."""

    def target_warps(self, target: Column) -> list[tuple[Transform, float]]:
        """Maps from the modelled scale to the target's, to choose among.

        Each comes with the mean log density by which it must beat the identity where the learner
        has a `NOISE_FUNCTION`, which does much of a warp's work.
        """
        return []

    def forecast_bounds(self, target: Column) -> tuple[float, float]:
        """The values within which forecasts are held, in the target's units."""
        return -math.inf, math.inf

    def learn_from_targets(self, target: Column) -> None:
        """Learn from the warped and scaled targets, in attributes that end in an underscore."""


class WarpedStudentT(WarpedLikelihood):
    """warp⁻¹(y) = f + σ·exp(g / 2)·t_ν, where the warp, the function g and ν are all learnt.

    The warp is none or, for a skewed target that is never negative, a square root or a logarithm.
    Such a target is never forecast below 0. If many rows lie at the least value, or the greatest,
    they count as censored there, and no forecast passes it. Targets count as rounded to their usual
    spacing, so that ties cannot take the noise to zero.

    Only the sparse sampler learns g.
    """

    ends_ = (-math.inf, math.inf)
    rounding_variance_ = 0.0

    def offers(self) -> set[Capability]:
        return {NOISE_FUNCTION}

    def scaling(self, target: Column) -> tuple[float, float]:
        """The mean and the spread, unless a few wild targets stretch them."""
        median, spread = StudentT().scaling(target)
        return (median, spread) if target.std > 3 * spread else super().scaling(target)

    def target_warps(self, target: Column) -> list[tuple[Transform, float]]:
        least, top = target.values[0], float(target.values[-1])
        if least < 0 or top < 2 * least or len(target.values) < 3:
            return []
        cubes = ((target.values - target.mean) / target.std) ** 3
        if np.average(cubes, weights=target.weights) < _MIN_SKEW:
            return []
        offered = [(PowerWarp(power, top), margin) for power, margin in _MARGINS.items()]
        return [(warp, margin) for warp, margin in offered if warp.reaches(least)]

    def forecast_bounds(self, target: Column) -> tuple[float, float]:
        low, high = _crowded_ends(target)
        return max(low, 0.0) if target.values[0] >= 0 else low, high

    def learn_from_targets(self, target: Column) -> None:
        self.ends_, self.rounding_variance_ = _crowded_ends(target), 0.0
        if len(target.values) > 1:
            spacing = Column.of(np.gradient(target.values), target.weights).quantile(0.5)
            self.rounding_variance_ = min(spacing, 1.0) ** 2 / 12

    def log_density(self, rows: Observations, noise: Noise) -> Array:
        xp, (f, ratio), nu = backend_of(rows.f), _functions(rows), _degrees(noise)
        variance = noise.variance * ratio
        logs = _log_t((rows.y - f) ** 2 / variance, nu) - xp.log(variance) / 2
        for side, censored in self._censored(rows):
            logs[censored] = xp.log_ndtr((side * (f - rows.y) / variance**0.5)[censored])
        return xp.asarray(logs)

    def deviance(self, rows: Observations, noise: Noise) -> Array:
        (f, ratio), nu = _functions(rows), _degrees(noise)
        squares = (rows.y - f) ** 2 / (noise.variance * ratio)
        for side, censored in self._censored(rows):
            squares[censored & (side * (f - rows.y) > 0)] = 0.0
        return backend_of(rows.f).asarray((nu + 1) * backend_of(f).log(1 + squares / nu))

    def working(self, rows: Observations, noise: Noise) -> Working:
        """For g, one step of Fisher scoring stands in for the likelihood."""
        xp, nu = backend_of(rows.f), _degrees(noise)
        target, squares = self._completed(rows, noise)
        weight = (nu + 1) / (nu + squares)
        if rows.function:
            g, information = rows.f[1], nu / (2 * (nu + 3))
            step = (weight * squares - 1) / (2 * information)
            held = xp.clip(g, -_MAX_LOG_RATIO, _MAX_LOG_RATIO)
            return Working(held + step, 0 * g + information * noise.variance)
        if rows.random is not None:  # a row of weight w stands for the mean of w gamma draws
            shape = rows.sample_weight * (nu + 1) / 2
            weight = weight * rows.random.draw("standard_gamma", shape) / shape
        return Working(xp.asarray(target), xp.asarray(weight / _functions(rows)[1]))

    def fisher_weight(self, rows: Observations, noise: Noise) -> Array:
        nu = _degrees(noise)
        return backend_of(rows.f).asarray((nu + 1) / (nu + 3) / _functions(rows)[1])

    def update(self, table: RowSums, noise: Noise, rng: np.random.Generator | None) -> Noise:
        """ν given σ, and then σ given the rows' expected weights."""

        def sums(rows: Observations) -> tuple[Array, ...]:
            squares = self._completed(rows, noise)[1]
            xp = backend_of(squares)
            weight, nus = xp.asarray(rows.sample_weight), xp.constant(_DEGREES)[:, None]
            shrunk = 1 / (nus + squares)
            return xp.log(nus * shrunk) @ weight, shrunk @ (weight * squares), weight.sum()

        logs, squares, count = map(to_numpy, table.total(sums))
        fits = (_DEGREES + 1) / 2 * logs + count * _log_t(np.zeros(len(_DEGREES)), _DEGREES)
        best = np.argmax(fits if rng is None else fits + rng.gumbel(size=len(fits)))
        total = noise.variance * (_DEGREES[best] + 1) * squares[best]
        return Noise(next_variance(total, count, rng), _DEGREES[[best]])

    def predictive(
        self, draws: Sequence[Noise], modes: Sequence[Mode], bases: Sequence[Array]
    ) -> Mixture:
        return StudentT(_mean_degrees(draws)).predictive(draws, modes, bases)

    def predictive_distribution(self, rows: NewRows) -> Distribution:
        """Normals over nodes of the log variance, which varies with t's weight and with g."""
        if rows.f.means.ndim == 2:
            return super().predictive_distribution(rows)
        xp, mean, variance = backend_of(rows.f.means), rows.f.mean(), rows.f.var()
        half, logs = _mean_degrees(rows.noises) / 2, np.log([n.variance for n in rows.noises])
        middle = math.log(half) - special.digamma(half)
        tails = math.log(half) - np.log(special.gammaincinv(half, special.ndtr(-_NODES))) - middle
        nodes, tails = xp.asarray(_NODES[:, None]), xp.asarray(tails[:, None])
        spread = (
            xp.sign(nodes) * (tails**2 + nodes**2 * xp.clip(variance[:, 1], 0, 1) + 1e-12) ** 0.5
        )
        g = xp.clip(mean[:, 1], -_MAX_LOG_RATIO, _MAX_LOG_RATIO)
        variances = xp.exp(float(logs.mean() + middle) + g + spread) + variance[:, 0]
        return Mixture(xp.asarray(_NODE_WEIGHTS / _NODE_WEIGHTS.sum()), mean[None, :, 0], variances)

    def _censored(self, rows: Observations) -> list[tuple[int, Array]]:
        """The side, −1 or 1, of each bound, and which rows lie at it."""
        ends = zip((-1, 1), self.ends_, strict=True)
        return [(side, side * (rows.y - end) > -1e-12) for side, end in ends if math.isfinite(end)]

    def _completed(self, rows: Observations, noise: Noise) -> tuple[Array, Array]:
        """The targets, with normal values beyond the bounds, and squared residuals / σ²(x)."""
        f, ratio = _functions(rows)
        xp, variance = backend_of(f), noise.variance * ratio
        target, rounding = xp.asarray(rows.y) + 0.0, self.rounding_variance_ + 0 * f
        for side, censored in self._censored(rows):
            std, uniform = variance[censored] ** 0.5, 0.5
            if rows.random is not None:
                uniform = xp.asarray(rows.random.of(side + 1).draw("random"))[censored]
            margin = side * (f - target)[censored] / std
            tail = xp.clip((1 - uniform) * xp.ndtr(margin), 1e-300, 1 - 1e-16)
            target[censored] = f[censored] + side * std * xp.maximum(-xp.ndtri(tail), -margin)
            rounding[censored] = 0.0
        return target, ((target - f) ** 2 + rounding) / variance


def _functions(rows: Observations) -> tuple[Array, Array]:
    """f and exp(g), in float64."""
    xp = backend_of(rows.f).accurate
    if rows.f.ndim == 1:
        return xp.asarray(rows.f), xp.ones(len(rows.f))
    return rows.f[0], xp.exp(xp.clip(rows.f[1], -_MAX_LOG_RATIO, _MAX_LOG_RATIO))


def _degrees(noise: Noise) -> float:
    return _FIRST_DEGREES if noise.coefficients is None else float(noise.coefficients[0])


def _mean_degrees(draws: Sequence[Noise]) -> float:
    return len(draws) / sum(1 / _degrees(noise) for noise in draws)


def _log_t(squares: Array, nu: Any) -> Array:
    peak = -special.betaln(nu / 2, 0.5) - np.log(nu) / 2
    return -(nu + 1) / 2 * backend_of(squares).log(1 + squares / nu) + peak


def _crowded_ends(target: Column) -> tuple[float, float]:
    least = max(_BOUND_SHARE * target.weights.sum(), _BOUND_ROWS)
    low, high = (target.weights[[0, -1]] >= least) & (len(target.values) > 2)
    values = target.values
    return float(values[0]) if low else -math.inf, float(values[-1]) if high else math.inf
