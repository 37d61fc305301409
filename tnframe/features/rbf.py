"""The Hilbert-space features of an RBF kernel (Solin and Särkkä)."""

import math
from typing import Self

import numpy as np

from tnframe.backend import Array, backend_of
from tnframe.features.base import Mode, NumericMap, ProductBasis
from tnframe.features.recurrences import chebyshev
from tnframe.part import TableShape, check_number
from tnframe.tables.summary import Column


class RBF(NumericMap):
    """Sines on a box around the range, with z(u)·z(u') ≈ exp(−(u − u')² / 2ℓ²).

    The box's margin balances the two errors of that approximation: reflections from the walls,
    and the frequencies that `size` leaves out. A size of 4/ℓ + 10 gives seven digits.

    Parameters
    ----------
    size : int, optional
        By default the table's default size, or 1.5/ℓ (at most 64) if that is more.
    bounds
        See `NumericMap`.
    lengthscale : float, default 0.25
        ℓ, as a share of the column's range.
    """

    def __init__(
        self,
        size: int | None = None,
        bounds: tuple[float, float] | None = None,
        lengthscale: float = 0.25,
    ) -> None:
        super().__init__(size, bounds)
        self.lengthscale = lengthscale

    def check_settings(self) -> None:
        super().check_settings()
        check_number(self, "lengthscale", strict=True)

    def fit(self, column: Column, table: TableShape) -> Self:
        super().fit(column, table)
        # The size sets the kernel's accuracy, however few distinct values the column has.
        self.size_ = int(self.size or max(table.size, math.ceil(min(1.5 / self.lengthscale, 64))))
        return self

    def modes(self) -> list[Mode]:
        grid = self._basis(self.low_ + self.width_ * np.linspace(0, 1, 4 * self.size_))
        ridge = 1e-6 * grid.shape[1] * np.eye(self.size_)
        constant = np.linalg.solve(grid @ grid.T + ridge, grid.sum(1))
        products = ProductBasis(self._span, self._coefficients)
        return [Mode(self._basis, constant, np.arange(float(self.size_)), products)]

    @property
    def _margin(self) -> float:
        """With margin c·ℓ the errors are exp(−2c²) and exp(−(ℓ·ω_M)²/2). They are equal here."""
        return float(np.sqrt(1 + 4 * np.pi * self.size_ * self.lengthscale**2) - 1) / 4

    @property
    def _amplitudes(self) -> np.ndarray:
        box = 1 + 2 * self._margin
        scaled = self.lengthscale * np.pi * np.arange(1, self.size_ + 1) / box
        return np.sqrt(2 / box * np.sqrt(2 * np.pi) * self.lengthscale * np.exp(-(scaled**2) / 2))

    def _angle(self, x: Array) -> Array:
        # Beyond the range, stop halfway to the wall, where every feature is zero.
        room = self._margin / 2
        place = self.unit(x) + backend_of(x).clip(self.extrapolation_distance(x), -room, room)
        return np.pi * (place + self._margin) / (1 + 2 * self._margin)

    def _basis(self, x: Array) -> Array:
        xp = backend_of(x)
        orders = xp.constant(np.arange(1, self.size_ + 1)[:, None])
        return xp.constant(self._amplitudes[:, None]) * xp.sin(orders * self._angle(x))

    def _span(self, x: Array) -> Array:
        return chebyshev(backend_of(x).cos(self._angle(x)), 2 * self.size_ + 1)

    def _coefficients(self, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        """sin a · sin b = (cos(a − b) − cos(a + b)) / 2."""
        picks, amplitudes = np.eye(2 * self.size_ + 1), self._amplitudes
        return (amplitudes[i] * amplitudes[j])[:, None] * (picks[abs(i - j)] - picks[i + j + 2]) / 2
