"""The far components of a noise: normals on either side of its main part."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from tnframe.backend import Array, backend_of, to_numpy
from tnframe.likelihoods.base import Noise

SIDES = np.array([1.0, 1.0, -1.0, -1.0])
# In deviations of the t component: the residuals that each far one starts from,
_FIRST_RANGES = np.array([[2.0, 6.0], [6.0, np.inf]] * 2)
# and where one lies a priori, its width, and how near it may come.
_DISTANCE, _WIDTH, _NEAREST = 3.0, 2.0, 1.0
# The rows that the prior is worth for a component's chance, its mean and its variance.
_CHANCE_ROWS, _MEAN_ROWS, _VARIANCE_ROWS = 0.25, 0.01, 2.0
# In no row does a side lose all of its chance, or the main part.
_LEAST_SHARE, _MOST_CHANCE = 0.001, 0.98


@dataclass(frozen=True, eq=False)
class FarComponents:
    """Each one's chance in an average row, its mean and its variance. There may be none."""

    chances: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    @classmethod
    def of(cls, noises: Sequence[Noise]) -> Self:
        """Those of one draw, or the moments of several, whose nearer ones go together.

        Draws may trade f's level against the components, so these are compared with it added.
        """
        drawn = [to_numpy(n.coefficients)[1:] for n in noises if n.coefficients is not None]
        if len(drawn) < 2 or not len(drawn[0]):
            return cls(*np.ravel(drawn[:1]).astype(float)[1:].reshape(3, -1))
        levels, each = np.split(np.array(drawn, float), [1], axis=1)
        chances, means, variances = each = np.array(np.split(each, 3, axis=1))
        order = np.lexsort([means**2 + variances, means < 0])
        chances, means, variances = np.take_along_axis(each, order[None], 2)
        shares, means = chances / chances.sum(0), means + levels - levels.mean()
        mean = (shares * means).sum(0)
        return cls(chances.mean(0), mean, (shares * (variances + (means - mean) ** 2)).sum(0))

    @classmethod
    def fitted(cls, sums: np.ndarray, total: float, variance: float) -> Self:
        """From each one's Σw, Σw·r and Σw·r², all rows' Σw, and the main part's variance."""
        (counts, firsts, seconds), std = sums, variance**0.5
        means = (firsts + _MEAN_ROWS * _DISTANCE * SIDES * std) / (counts + _MEAN_ROWS)
        means = SIDES * np.maximum(SIDES * means, _NEAREST * std)
        squares = (seconds - 2 * means * firsts + counts * means**2).clip(0)
        prior = _WIDTH**2 * variance + (means / 3) ** 2
        variances = (squares + _VARIANCE_ROWS * prior) / (counts + _VARIANCE_ROWS)
        chances = (counts + _CHANCE_ROWS) / (total + 1 + _CHANCE_ROWS * len(SIDES))
        return cls(chances, means, variances)

    def coefficients(self, level: float) -> np.ndarray:
        """As `of` reads them from a `Noise`, after a first. `level` is f's mean over the rows."""
        return np.concatenate([[level], self.chances, self.means, self.variances])

    @property
    def mean(self) -> float:
        """What they add to the noise's mean."""
        return float(self.chances @ self.means)

    @property
    def squares(self) -> np.ndarray:
        """Each one's mean square."""
        return self.means**2 + self.variances

    def densities(self, residuals: Array) -> Array:
        """(components, n)."""
        xp = backend_of(residuals)
        means, stds = (xp.asarray(each[:, None]) for each in (self.means, self.variances**0.5))
        # Beyond 30 deviations the exponential is slow, and as good as zero.
        exponents = xp.clip((residuals - means) ** 2 * (-0.5 / stds**2), -450.0, None)
        return xp.exp(exponents) * (1 / (stds * (2 * np.pi) ** 0.5))

    def chances_at(self, excess: Array) -> Array:
        """(components, n): the chances at which they add this much more than `mean`.

        Those of one side rise by the same share as those of the other fall.
        """
        xp, moment = backend_of(excess), self.chances @ abs(self.means)
        slopes = xp.asarray(np.sign(self.means)[:, None] / moment)
        chances = xp.asarray(self.chances[:, None]) * xp.clip(
            1 + slopes * excess, _LEAST_SHARE, None
        )
        return chances / xp.clip(chances.sum(0) / _MOST_CHANCE, 1.0, None)


def first_shares(scores: Array) -> Array:
    """(components, n): which rows each one starts from, given residuals in units of the noise."""
    xp = backend_of(scores)
    sides, low, high = (xp.constant(each[:, None]) for each in (SIDES, *_FIRST_RANGES.T))
    return xp.asarray((low < sides * scores) & (sides * scores <= high))
