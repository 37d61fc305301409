"""Proper scores of a whole predictive distribution."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import erf

from tnframe.backend import get_backend, to_numpy
from tnframe.distributions import Distribution, Mixture
from tnframe.metrics.calibration import probability_below
from tnframe.metrics.rows import average, censoring, matching, targets_of

_LEVELS = (np.arange(200) + 0.5) / 200
_TINY = 1e-300
_NEGLIGIBLE_TAIL = 1e-7
_EXACT_STEPS = 100


def nll(
    y_true: Any, distribution: Any, *, censored: Any = None, sample_weight: Any = None
) -> float:
    """Negative log-likelihood, by the density of `predict_distribution` or one of SciPy's.

    Parameters
    ----------
    y_true : array of shape (n,) or (n, outputs)
    distribution : Distribution, or a frozen one of SciPy's
    censored : array of shape (n,), optional
        True or 1 where the real value is larger than `y_true`, and −1 where it is smaller. Such a
        row scores the probability of that.
    sample_weight : array of shape (n,), optional
    """
    return average(-log_likelihoods(y_true, distribution, censored), sample_weight)


def log_likelihoods(y_true: Any, distribution: Any, censored: Any = None) -> np.ndarray:
    """Each target's term of `nll`, without the minus."""
    y = targets_of(distribution, y_true)
    signs = censoring(censored, y)
    # SciPy's discrete distributions have no logpdf.
    density = distribution.logpdf if hasattr(distribution, "logpdf") else distribution.logpmf
    logs = to_numpy(density(y))
    if not signs.any():
        return logs
    tails = np.where(signs > 0, to_numpy(distribution.sf(y)), probability_below(y, distribution))
    return np.where(signs == 0, logs, np.log(tails.clip(_TINY)))


def crps(y_true: Any, distribution: Distribution, *, sample_weight: Any = None) -> float:
    """Continuous ranked probability score of `predict_distribution`: E|Y − y| − E|Y − Y'| / 2.

    It is in the targets' units, and lower is better. For a mixture of normals it is exact. For
    counts and grades it sums (F(k) − [y ≤ k])² over their values. For any other distribution
    it is twice the mean pinball loss at 200 levels.

    Parameters
    ----------
    y_true : array of shape (n,) or (n, outputs)
    distribution : Distribution
    sample_weight : array of shape (n,), optional
    """
    if not isinstance(distribution, Distribution):
        raise ValueError(f"crps takes what predict_distribution returns; got {distribution!r}.")
    if distribution.discrete:
        score = _graded_crps if np.isfinite(distribution.support()).all() else _count_crps
        return average(score(y_true, distribution), sample_weight)
    if not isinstance(distribution, Mixture):
        return average(_pinball_crps(y_true, distribution), sample_weight)
    mixture = distribution.on(get_backend("numpy"))
    means, variances = np.broadcast_arrays(mixture.means, mixture.variances)

    def distance(mean: np.ndarray, variance: np.ndarray | float) -> np.ndarray:
        return replace(mixture, means=_folded_mean(means - mean, variances + variance)).mean()

    parts = zip(mixture.weights, means, variances, strict=True)
    within = sum(weight * distance(mean, variance) for weight, mean, variance in parts)
    return average(distance(matching(y_true, means.shape[1:]), 0.0) - within / 2, sample_weight)


def _graded_crps(y_true: Any, distribution: Distribution) -> np.ndarray:
    """∫ (F(t) − [y ≤ t])² dt, from each value to the next, which need not be a whole number."""
    y, (least, greatest) = targets_of(distribution, y_true), distribution.support()
    value, total = np.full(y.shape, float(least)), abs(y - y.clip(least, greatest))
    while (value < greatest).any():
        share = to_numpy(distribution.cdf(value))
        following = to_numpy(distribution.ppf((share + _NEGLIGIBLE_TAIL).clip(0, 1)))
        following = np.where(following > value, following, greatest)
        before_y = y.clip(value, following) - value
        total += before_y * share**2 + (following - value - before_y) * (1 - share) ** 2
        value = following
    return total


def _count_crps(y_true: Any, distribution: Distribution) -> np.ndarray:
    """∫ (F(t) − [y ≤ t])² dt, from the median outwards.

    F is constant between whole numbers. Beyond 100 of them the steps grow by up to 2% each, and F
    is taken at their middle, so that a count in the millions costs hundreds of steps.
    """
    median = to_numpy(distribution.median())
    y = matching(y_true, median.shape)
    total = np.zeros(y.shape)
    for side in (1, -1):
        distance, tail = 0.0, np.ones(y.shape)
        while (tail > _NEGLIGIBLE_TAIL).any():
            width = 1 + 2 * (distance // _EXACT_STEPS)
            start = median + (distance if side > 0 else -distance - width)
            middle = start + width // 2
            tail = to_numpy(distribution.sf(middle) if side > 0 else distribution.cdf(middle))
            before_y = (side * (y - median) - distance).clip(0, width)
            total += before_y * (1 - tail) ** 2 + (width - before_y) * tail**2
            distance += width
        total += (side * (y - median) - distance).clip(0)
    return total


def _pinball_crps(y_true: Any, distribution: Distribution) -> np.ndarray:
    y = matching(y_true, tuple(distribution.mean().shape))
    errors = ((level, y - to_numpy(distribution.ppf(level))) for level in _LEVELS)
    losses = (error * (level - (error < 0)) for level, error in errors)
    return 2 * sum(losses, 0 * y) / len(_LEVELS)


def _folded_mean(mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """E|Z| for Z ~ N(mean, variance)."""
    scale = np.sqrt(2 * variance)
    ratio = np.divide(abs(mean), scale, out=np.full(mean.shape, np.inf), where=scale > 0)
    return scale * np.exp(-(ratio**2)) / np.sqrt(np.pi) + abs(mean) * erf(ratio)
