"""Cosines of a warped column: the default map."""

from functools import partial
from typing import Self

import numpy as np
from scipy.special import ndtr

from tnframe.backend import Array, backend_of
from tnframe.features.base import Mode, NumericMap, ProductBasis
from tnframe.features.recurrences import chebyshev
from tnframe.part import TableShape, check_number
from tnframe.tables.summary import Column

_KERNELS = 128
_GRID = np.linspace(0, 1, 257)
# Each kernel is as wide as this share of the rows around it, so sparse tails get wide ones.
_SHARES = 2.0 ** np.arange(-1, -10, -0.5)
# Kolmogorov and Smirnov's 5% bound on how far a sample's distribution strays from the truth.
_KS_BOUND = 1.36
_MIN_TOLERANCE = 0.01


class Cosine(NumericMap):
    """Cosines cos(π·m·u), where u blends the value's quantile with its place in the range.

    The smoothed quantile puts resolution where the rows are, and survives outliers. The training
    range maps to [padding, 1 − padding]. Beyond it, u moves on into the padding and levels off,
    so the function follows its trend for a while and is never mirrored. If a fit swings there more
    than within the range, it is held level instead.

    Parameters
    ----------
    size, bounds
        See `NumericMap`.
    warp : float, default 0.5
        The quantile's share in u: 0 is plain min-max scaling.
    padding : float, default 0.1
        The margin on each side. Wider suits smooth trends, and costs resolution.
    """

    held_ = False

    def __init__(
        self,
        size: int | None = None,
        bounds: tuple[float, float] | None = None,
        warp: float = 0.5,
        padding: float = 0.1,
    ) -> None:
        super().__init__(size, bounds)
        self.warp = warp
        self.padding = padding

    def check_settings(self) -> None:
        super().check_settings()
        check_number(self, "warp", 0, 1)
        check_number(self, "padding", 0, 0.45, strict=True)

    def fit(self, column: Column, table: TableShape) -> Self:
        super().fit(column, table)
        self.knots_, quantiles = _smooth_quantiles(self.unit(column.values), column.weights)
        self.levels_ = self.warp * quantiles + (1 - self.warp) * self.knots_
        return self

    def modes(self) -> list[Mode]:
        products = ProductBasis(partial(self._cosines, 2 * self.size_ - 1), self._coefficients)
        return [Mode.graded(partial(self._cosines, self.size_), self.size_, products)]

    def hold_level(self) -> None:
        self.held_ = True

    def extrapolation_distance(self, x: Array) -> Array:
        """A function that had to be held is rough, and strays at first as a random walk does."""
        distance = super().extrapolation_distance(x)
        return distance / backend_of(x).clip(abs(distance), 1e-12, 1.0) ** (0.5 * self.held_)

    def _cosines(self, count: int, x: Array) -> Array:
        xp, inner = backend_of(x), 1 - 2 * self.padding
        inside = _interpolate(self.unit(x), xp.constant(self.knots_), xp.constant(self.levels_))
        beyond = xp.tanh(super().extrapolation_distance(x) * (inner / self.padding))
        position = inner * inside + self.padding * (1 + beyond * (not self.held_))
        return chebyshev(xp.cos(np.pi * position), count)

    def _coefficients(self, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        """cos a · cos b = (cos(a + b) + cos(a − b)) / 2."""
        picks = np.eye(2 * self.size_ - 1)
        return (picks[i + j] + picks[abs(i - j)]) / 2


def _interpolate(x: Array, knots: Array, levels: Array) -> Array:
    """Piecewise linear, for x within the knots, and differentiable in x."""
    piece = backend_of(x).searchsorted(knots[1:-1], x)
    start, stop = knots[piece], knots[piece + 1]
    return levels[piece] + (x - start) / (stop - start) * (levels[piece + 1] - levels[piece])


def _smooth_quantiles(places: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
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
