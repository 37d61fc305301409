"""The Hilbert-space features of an RBF kernel (Solin and Särkkä)."""

import math
from typing import Any, Self

import numpy as np

from tnframe.backend import Array, Backend, backend_of, get_backend, is_tensor
from tnframe.features.base import Mode, NumericMap, ProductBasis
from tnframe.features.recurrences import chebyshev
from tnframe.part import TableShape, check_number
from tnframe.tables.summary import Column

_LEARNT_SIZE = 20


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
    lengthscale : float or "learn", default 0.25
        ℓ, as a share of the column's range. A learnt one is `lengthscale_`, from 1 / size to 5,
        and its default size is at least 20.
    """

    lengthscale_: Any = None

    def __init__(
        self,
        size: int | None = None,
        bounds: tuple[float, float] | None = None,
        lengthscale: Any = 0.25,
    ) -> None:
        super().__init__(size, bounds)
        self.lengthscale = lengthscale

    def check_settings(self) -> None:
        super().check_settings()
        if isinstance(self.lengthscale, str) and self.lengthscale != "learn":
            raise ValueError(f"RBF's lengthscale is a number or 'learn'; got {self.lengthscale!r}.")
        if self.lengthscale != "learn":
            check_number(self, "lengthscale", strict=True)

    def fit(self, column: Column, table: TableShape) -> Self:
        super().fit(column, table)
        # The size sets the kernel's accuracy, however few distinct values the column has.
        learns = self.lengthscale == "learn"
        least = _LEARNT_SIZE if learns else math.ceil(min(1.5 / self.lengthscale, 64))
        self.size_ = int(self.size or max(table.size, least))
        if learns:
            self.lengthscale_ = 4 / self.size_
        return self

    def learnable(self) -> dict[str, np.ndarray]:
        shortest = min(1 / self.size_, 0.5)
        return {"lengthscale_": np.geomspace(shortest, 5, 8)} if self.lengthscale == "learn" else {}

    def modes(self) -> list[Mode]:
        grid = self._basis(self.low_ + self.width_ * np.linspace(0, 1, 4 * self.size_))
        ridge = 1e-6 * grid.shape[1] * np.eye(self.size_)
        constant = np.linalg.solve(grid @ grid.T + ridge, grid.sum(1))
        products = ProductBasis(self._span, self._coefficients)
        return [Mode(self._basis, constant, np.arange(float(self.size_)), products)]

    def _scales(self, xp: Backend) -> tuple[Any, Any]:
        """ℓ and the margin c·ℓ, at which the errors exp(−2c²) and exp(−(ℓ·ω_M)²/2) are equal."""
        own = self.lengthscale if self.lengthscale_ is None else self.lengthscale_
        own = abs(xp.asarray(own)) if is_tensor(own) else own
        return own, ((1 + 4 * np.pi * self.size_ * own**2) ** 0.5 - 1) / 4

    def _amplitudes(self, xp: Backend) -> Array:
        lengthscale, margin = self._scales(xp)
        box = 1 + 2 * margin
        scaled = lengthscale * np.pi * xp.constant(np.arange(1, self.size_ + 1)) / box
        return (2 / box * (2 * np.pi) ** 0.5 * lengthscale) ** 0.5 * xp.exp(-(scaled**2) / 4)

    def _angle(self, x: Array) -> Array:
        # Beyond the range, stop halfway to the wall, where every feature is zero.
        xp = backend_of(x)
        margin = self._scales(xp)[1]
        place = self.unit(x) + margin * xp.clip(self.extrapolation_distance(x) / margin, -0.5, 0.5)
        return np.pi * (place + margin) / (1 + 2 * margin)

    def _basis(self, x: Array) -> Array:
        xp = backend_of(x)
        orders = xp.constant(np.arange(1, self.size_ + 1)[:, None])
        return self._amplitudes(xp)[:, None] * xp.sin(orders * self._angle(x))

    def _span(self, x: Array) -> Array:
        return chebyshev(backend_of(x).cos(self._angle(x)), 2 * self.size_ + 1)

    def _coefficients(self, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        """sin a · sin b = (cos(a − b) − cos(a + b)) / 2."""
        picks, amplitudes = np.eye(2 * self.size_ + 1), self._amplitudes(get_backend())
        return (amplitudes[i] * amplitudes[j])[:, None] * (picks[abs(i - j)] - picks[i + j + 2]) / 2
