"""A summary of one column that is small, and can be merged across row blocks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import norm

MAX_KNOTS = 1024


@dataclass(frozen=True, eq=False)
class Column:
    """A summary of one column, to which a feature map is fitted.

    Parameters
    ----------
    values, weights : array
        The sorted distinct values, and the weights of their rows. Beyond 1,024 distinct values,
        they are thinned to quantiles and the two extremes.
    mean, std : float
        The exact mean and standard deviation.
    has_gaps : bool
        Whether any value is missing.
    """

    values: np.ndarray
    weights: np.ndarray
    mean: float
    std: float
    has_gaps: bool

    @classmethod
    def of(cls, x: np.ndarray, weight: np.ndarray | None = None) -> Self:
        """Summarise values, in which NaN marks a gap."""
        x = np.asarray(x, dtype=float)
        present = ~np.isnan(x)
        weight = np.ones(len(x)) if weight is None else weight
        values, weights = _distinct(x[present], weight[present])
        return cls(*_thinned(values, weights), *_moments(values, weights), not present.all())

    @classmethod
    def merge(cls, parts: Sequence[Self]) -> Self:
        """The summary of several blocks of rows."""
        if len(parts) == 1:
            return parts[0]
        values = np.concatenate([part.values for part in parts])
        weights = np.concatenate([part.weights for part in parts])
        totals = np.array([part.weights.sum() for part in parts])
        mean, between = _moments(np.array([part.mean for part in parts]), totals)
        within = norm(np.sqrt(totals / (totals.sum() or 1)) * [part.std for part in parts])
        gaps = any(part.has_gaps for part in parts)
        return cls(*_thinned(*_distinct(values, weights)), mean, math.hypot(between, within), gaps)

    def quantile(self, level: float) -> float:
        """The smallest value with at least this share of the weight at or below it."""
        cumulative = np.cumsum(self.weights)
        return float(self.values[np.searchsorted(cumulative, level * cumulative[-1])])


def _distinct(x: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if (weight == 1).all():  # a plain sort is several times faster than one that keeps track
        values, counts = np.unique(x, return_counts=True)
        return values, counts.astype(float)
    values, inverse = np.unique(x, return_inverse=True)
    return values, np.bincount(inverse, weight, len(values))


def _moments(values: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    if not weights.sum():
        return 0.0, 0.0
    shares = weights / weights.sum()
    mean = float(shares @ values)
    # SciPy's norm scales its sum of squares, so 1e200 does not overflow nor 1e-200 vanish.
    return mean, float(norm(np.sqrt(shares) * (values - mean)))


def _thinned(values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if len(values) <= MAX_KNOTS:
        return values, weights
    cumulative = np.cumsum(weights)
    levels = np.linspace(0, cumulative[-1], MAX_KNOTS)[1:-1]
    kept = np.unique(np.r_[0, np.searchsorted(cumulative, levels), len(values) - 1])
    return values[kept], np.diff(cumulative[kept], prepend=0)
