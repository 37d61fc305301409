"""Cubic B-splines."""

import numpy as np

from tnframe.backend import Array, backend_of
from tnframe.features.base import Mode, NumericMap, ProductBasis

_OVERLAP = 4  # a spline meets itself and its next three neighbours


class BSpline(NumericMap):
    """Cubic B-splines on evenly spaced knots, held at their edge values beyond the range.

    Parameters
    ----------
    size, bounds
        See `NumericMap`. `size` is at least 4.
    """

    min_size = 4

    def modes(self) -> list[Mode]:
        products = ProductBasis(self._span, self._coefficients)
        return [Mode(self._basis, np.ones(self.size_), np.zeros(self.size_), products)]

    def _basis(self, x: Array) -> Array:
        xp = backend_of(x)
        centres = xp.constant(np.arange(-1, self.size_ - 1)[:, None])
        distance = abs(self.unit(x) * (self.size_ - 3) - centres)
        outer, inner = xp.clip(2 - distance, 0.0, None), xp.clip(1 - distance, 0.0, None)
        return (outer * outer * outer - 4 * inner * inner * inner) / 6

    def _span(self, x: Array) -> Array:
        z = self._basis(x)
        return backend_of(x).concatenate([z[s:] * z[: self.size_ - s] for s in range(_OVERLAP)])

    def _coefficients(self, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        first = np.concatenate([np.arange(self.size_ - s) for s in range(_OVERLAP)])
        second = np.concatenate([np.arange(s, self.size_) for s in range(_OVERLAP)])
        return 1.0 * ((np.minimum(i, j)[:, None] == first) & (np.maximum(i, j)[:, None] == second))
