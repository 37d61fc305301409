"""Proper scores of a whole predictive distribution."""

from typing import Any

import numpy as np
from scipy.special import erf

from tnframe.backend import get_backend, to_numpy
from tnframe.distributions import Distribution, Mixture
from tnframe.metrics.rows import average, matching

_LEVELS = (np.arange(200) + 0.5) / 200


def nll(y_true: Any, distribution: Any, *, sample_weight: Any = None) -> float:
    """Negative log-likelihood, by the density of `predict_distribution` or one of SciPy's.

    Parameters
    ----------
    y_true : array of shape (n,) or (n, outputs)
    distribution : Distribution, or a frozen one of SciPy's
    sample_weight : array of shape (n,), optional

    Returns
    -------
    float
    """
    y = matching(y_true, to_numpy(distribution.mean()).shape or np.shape(y_true))
    return average(-to_numpy(distribution.logpdf(y)), sample_weight)


def crps(y_true: Any, distribution: Distribution, *, sample_weight: Any = None) -> float:
    """Continuous ranked probability score of `predict_distribution`: E|Y − y| − E|Y − Y'| / 2.

    It is in the targets' units, and lower is better. For a mixture of normals it is exact. For any
    other distribution it is twice the mean pinball loss at 200 levels.

    Parameters
    ----------
    y_true : array of shape (n,) or (n, outputs)
    distribution : Distribution
    sample_weight : array of shape (n,), optional

    Returns
    -------
    float
    """
    if not isinstance(distribution, Distribution):
        raise ValueError(f"crps takes what predict_distribution returns; got {distribution!r}.")
    if not isinstance(distribution, Mixture):
        return average(_pinball_crps(y_true, distribution), sample_weight)
    mixture = distribution.on(get_backend("numpy"))
    means, variances = np.broadcast_arrays(mixture.means, mixture.variances)

    def distance(mean: np.ndarray, variance: np.ndarray | float) -> np.ndarray:
        return np.tensordot(mixture.weights, _folded_mean(means - mean, variances + variance), 1)

    parts = zip(mixture.weights, means, variances, strict=True)
    within = sum(weight * distance(mean, variance) for weight, mean, variance in parts)
    return average(distance(matching(y_true, means.shape[1:]), 0.0) - within / 2, sample_weight)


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
