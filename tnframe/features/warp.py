"""A column's quantile function, made as smooth as its rows allow."""

import numpy as np
from scipy.special import ndtr

_KERNELS = 128
_GRID = np.linspace(0, 1, 257)
# Each kernel is as wide as this share of the rows around it, so sparse tails get wide ones.
_SHARES = 2.0 ** np.arange(-1, -10, -0.5)
# Kolmogorov and Smirnov's 5% bound on how far a sample's distribution strays from the truth.
_KS_BOUND = 1.36
_MIN_TOLERANCE = 0.01


def smooth_quantiles(places: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Knots in [0, 1], and the quantile at each, for weighted sorted places in [0, 1].

    The sample's own quantile is jagged, and would make every smooth function rough. This is the
    widest kernel estimate that stays within sampling error of it, so a uniform column is
    not warped at all.
    """
    cumulative = np.cumsum(weights)
    total, ranks = cumulative[-1], cumulative - weights / 2
    ranks = (ranks - ranks[0]) / (ranks[-1] - ranks[0] or 1)
    tolerance = max(_KS_BOUND / np.sqrt(total), _MIN_TOLERANCE)
    if places[0] == places[-1] or abs(places - ranks).max() <= tolerance:
        return np.array([0.0, 1.0]), np.array([0.0, 1.0])
    shares = (np.arange(_KERNELS) + 0.5) / _KERNELS
    centres = np.interp(shares, ranks, places)

    def estimate(at: np.ndarray, share: float) -> np.ndarray:
        low, high = (np.interp(shares + side, ranks, places) for side in (-share, share))
        widths = np.maximum((high - low) / 2, 1e-15)
        levels = ndtr((np.r_[0, 1, at][:, None] - centres) / widths)
        return ((levels[2:] - levels[0]) / (levels[1] - levels[0])).mean(1)

    close = (
        share for share in _SHARES if abs(estimate(centres, share) - shares).max() <= tolerance
    )
    knots = np.unique(np.r_[_GRID, places])
    return knots, estimate(knots, next(close, _SHARES[-1]))
