"""Rows under a mixture of Student's t and far normals: which part each one comes from."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import special

from tnframe.backend import Array, backend_of
from tnframe.likelihoods.base import Noise, Observations
from tnframe.likelihoods.far import FarComponents, first_shares

MAX_LOG_RATIO = 6.0
"""No row's log variance strays further from the overall one."""
# Until the far components start. Under lighter tails f would take outliers and keep them, and under
# heavier ones it would be slow to find effects on few rows.
_FIRST_DEGREES = 30.0
_LOST, _TINY = 10.0, 1e-300


@dataclass(frozen=True, eq=False)
class Memberships:
    """Each row's `density`, each part's `shares` in it, the main one first, and its real `y`.

    A sampler draws a row's part, and a censored row's y. A heavier row's shares scatter like the
    mean of its copies'. A point solver gets the expected shares and the median. `scores` are the
    residuals in units of the t's scale, or 0 if censored. The fact "normal" marks rows that are
    taken for no outliers.
    """

    density: Array
    shares: Array
    y: Array
    scores: Array

    @classmethod
    def of(cls, rows: Observations, noise: Noise, sides: Array = None) -> Self:
        """`sides` is 1 where the real value is larger than y, −1 where it is smaller, or else 0."""
        xp, far = backend_of(rows.f).accurate, FarComponents.of([noise])
        y, variances = xp.asarray(rows.y), noise.variance * variance_ratios(rows)
        residuals, parts = y - function_of(rows), xp.zeros(1 + len(far.means), len(y))
        stds = variances**0.5
        parts[0] = xp.exp(log_t((scores := residuals / stds) ** 2, degrees_of(noise))) / stds
        parts[1:] = far.densities(residuals)
        tails = None
        if sides is not None and (sides != 0).any():
            tails = _Tails.of(xp.asarray(sides), residuals, variances, far)
            parts[:, tails.rows] = tails.masses
            scores = xp.where(tails.rows, 0.0, scores)
        chances = far.chances_at(excess_of(rows))
        chances = chances * ~rows.facts["normal"] if "normal" in rows.facts else chances
        parts[0] = parts[0] * (1 - chances.sum(0)) + _TINY
        parts[1:] *= chances
        density = parts.sum(0)
        shares = _drawn(parts / density, rows)
        return cls(density, shares, tails.completed(y, shares, rows) if tails else y, scores)

    def far_shares(self, scores: Array) -> Array:
        """Those that the far components learn from, given the residuals in units of the t's noise.

        A normal cannot reach a row far beyond it, so such a row is handed to it.
        """
        if len(self.shares) == 1:
            return first_shares(scores)
        lost = self.shares[0] * (abs(scores) > _LOST)
        return self.shares[1:] + lost * first_shares(scores) if lost.any() else self.shares[1:]


@dataclass(frozen=True, eq=False)
class _Tails:
    """Censored `rows`: each part's `stds`, and their bounds as its `scores` towards their `sides`.

    The main part counts as normal here.
    """

    rows: Array
    sides: Array
    scores: Array
    stds: Array
    masses: Array

    @classmethod
    def of(cls, sides: Array, residuals: Array, variances: Array, far: FarComponents) -> Self:
        xp, rows = backend_of(residuals), sides != 0
        own, sides = variances[rows][None], sides[rows]
        stds = xp.concatenate([own, xp.asarray(far.variances[:, None]) + 0 * own]) ** 0.5
        scores = sides * (residuals[rows] - xp.asarray(np.r_[0, far.means][:, None])) / stds
        return cls(rows, sides, scores, stds, xp.ndtr(-scores))

    def completed(self, y: Array, shares: Array, rows: Observations) -> Array:
        xp, levels, shares = backend_of(y), 0.5, shares[:, self.rows]
        if rows.random:
            levels = xp.asarray(rows.random.of("value").draw("random"))[self.rows]
        used, beyond, y = shares > 0, 0 * shares, y + 0.0
        tails = xp.clip(((1 - levels) * self.masses)[used], _TINY, 1 - 1e-16)
        beyond[used] = xp.clip(-xp.ndtri(tails) - self.scores[used], 0.0, None)
        y[self.rows] += self.sides * (shares * self.stds * beyond).sum(0)
        return y


def _drawn(shares: Array, rows: Observations) -> Array:
    if not rows.random or len(shares) == 1:
        return shares
    xp, picks = backend_of(shares), 0 * shares
    left = xp.asarray(rows.random.of("part").draw("random"))
    for number, share in enumerate(shares):
        picks[number] = (left >= 0) & (left < share)
        left = left - share
    if (rows.sample_weight <= 1).all():
        return picks
    return shares + (picks - shares) / xp.clip(xp.asarray(rows.sample_weight), 1.0, None) ** 0.5


def function_of(rows: Observations) -> Array:
    """f, in float64."""
    return backend_of(rows.f).accurate.asarray(rows.f if rows.f.ndim == 1 else rows.f[0])


def variance_ratios(rows: Observations) -> Array:
    """exp(g): each row's variance over the overall one."""
    xp = backend_of(rows.f).accurate
    if rows.f.ndim == 1:
        return xp.ones(len(rows.f))
    return xp.exp(xp.clip(rows.f[1], -MAX_LOG_RATIO, MAX_LOG_RATIO))


def excess_of(rows: Observations) -> Array:
    """How far the noise's mean lies above that of the average row."""
    if rows.f.ndim == 1 or len(rows.f) < 3:
        return backend_of(rows.f).accurate.zeros(1)
    return rows.f[2] - rows.sample_weight @ rows.f[2] / rows.sample_weight.sum()


def degrees_of(noise: Noise) -> float:
    """ν."""
    return _FIRST_DEGREES if noise.coefficients is None else float(noise.coefficients[0])


def log_t(squares: Array, nu: Any) -> Array:
    """The log density of Student's t, from the squares of its values."""
    peak = -special.betaln(nu / 2, 0.5) - np.log(nu) / 2
    return -(nu + 1) / 2 * backend_of(squares).log(1 + squares / nu) + peak
