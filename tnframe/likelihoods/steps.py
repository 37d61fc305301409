"""Steps for likelihoods that have no conjugate form: for the function, and for one parameter."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tnframe.backend import Array, backend_of, to_numpy
from tnframe.likelihoods.base import Noise, Observations, RowSums, Working

_DIFFERENCE = 0.05
_MAX_STEP = 1.5
_LEAST_ROWS = 100.0


def langevin(
    rows: Observations, noise: Noise, score: Array, information: Array, weight: Array
) -> Working:
    """The target f + (score + ξ) / weight, where ξ has the variance weight − information.

    For normal noise this is exact data augmentation, at any weight above the information. For other
    noise it is a Langevin step without a Metropolis correction. A point solver gets no ξ.
    """
    xp = backend_of(score)
    if rows.random is not None:
        score, information, weight = (
            v / noise.overdispersion for v in (score, information, weight)
        )
        excess = xp.clip(weight - information, 0.0, None) / xp.asarray(rows.sample_weight)
        score = score + excess**0.5 * xp.asarray(rows.random.draw("standard_normal"))
    own = backend_of(rows.f)
    return Working(rows.f + own.asarray(score / weight), own.asarray(weight * noise.variance))


def log_link_step(rows: Observations, noise: Noise, mean: Array, information: Array) -> Working:
    """`langevin` for a score of information·(y / mean − 1).

    Fisher scoring would overshoot where y is far above the mean, so there the target is log y.
    """
    xp = backend_of(mean)
    residual = xp.asarray(rows.y) / mean - 1
    above = xp.clip(residual, 1e-6, None)
    weight = information * above / xp.log(1 + above)
    return langevin(rows, noise, information * residual, information, weight)


def with_overdispersion(
    table: RowSums,
    noise: Noise,
    scores: Callable[[Observations], tuple[Array, Array]],
    least_rows: float = _LEAST_ROWS,
) -> Noise:
    """Pearson's, from each row's score and its information: Σ score² / Σ information, from 1.

    The table stays worth `least_rows`. Otherwise a wild draw of f would make it worth nothing, and
    so make the next draw as wild.
    """

    def sums(rows: Observations) -> tuple[Array, ...]:
        score, information = scores(rows)
        xp = backend_of(score)
        weight = xp.asarray(rows.sample_weight)
        return weight @ xp.clip(score, -1e100, 1e100) ** 2, weight @ information, weight.sum()

    squares, expected, count = map(float, table.total(sums))
    found = min(squares / (expected or 1.0), count / least_rows)
    return replace(noise, overdispersion=max(found, 1.0))


def next_positive(
    table: RowSums,
    log_density: Callable[[Observations, float], Array],
    value: float,
    bounds: tuple[float, float],
    rng: np.random.Generator | None,
) -> float:
    """A Newton step in a parameter's logarithm or, with an `rng`, a normal draw around its end.

    The parameter's square root is exponential a priori, which few rows cannot take to 0 or far.
    """
    values = value * np.exp(_DIFFERENCE * np.array([-1, 0, 1]))

    def sums(rows: Observations) -> tuple[Array, ...]:
        logs = [log_density(rows, float(each)) for each in values]
        xp = backend_of(logs[0]).accurate
        return (xp.stack([logs[0] - logs[1], logs[2] - logs[1]]) @ xp.asarray(rows.sample_weight),)

    below, above = to_numpy(table.total(sums)[0])
    slope = (above - below) / (2 * _DIFFERENCE) + (1 - math.sqrt(value)) / 2
    precision = max(-(above + below) / _DIFFERENCE**2, abs(slope) / _MAX_STEP, 1.0)
    step = slope / precision + (rng.standard_normal() / math.sqrt(precision) if rng else 0.0)
    return float(np.clip(value * math.exp(step), *bounds))
