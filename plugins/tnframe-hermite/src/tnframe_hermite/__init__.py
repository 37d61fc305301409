"""Hermite polynomial features for tnframe."""

import math
from typing import Self

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from tnframe import hookimpl
from tnframe.backend import Array, backend_of
from tnframe.features import Column, Mode, NumericMap, ProductBasis
from tnframe.part import TableShape, check_count

__all__ = ["Hermite"]

MAX_SIZE = 32
_MAX_SCORE = 3.0


class Hermite(NumericMap):
    """Polynomials orthonormal under the normal distribution with the column's mean and variance.

    The variance is raised, where need be, until the range lies within three deviations: farther
    out, high degrees grow so fast that one row would swamp all the others.

    See `NumericMap` for `bounds`, and for `size`, which is at most 32.
    """

    reach = 0.25

    def check_settings(self) -> None:
        super().check_settings()
        check_count(self, "size", 1, MAX_SIZE)

    def fit(self, column: Column, table: TableShape) -> Self:
        super().fit(column, table)
        self.center_ = min(max((column.mean - self.low_) / self.width_, 0.0), 1.0)
        farthest = max(self.center_, 1 - self.center_)
        self.spread_ = max(column.std / self.width_, farthest / _MAX_SCORE)
        return self

    def modes(self) -> list[Mode]:
        return [Mode.graded(self._basis, self.size_, ProductBasis(self._span, self._coefficients))]

    def _score(self, x: Array) -> Array:
        return (self.unit(x) - self.center_) / self.spread_

    def _basis(self, x: Array) -> Array:
        return _hermite(self._score(x), self.size_)

    def _span(self, x: Array) -> Array:
        """h_k(√2·t). On these a product's coefficients are at most 1; on h_k(t) they explode."""
        return _hermite(math.sqrt(2) * self._score(x), 2 * self.size_ - 1)

    def _coefficients(self, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        nodes, weights = hermegauss(2 * self.size_ - 1)
        basis = _hermite(nodes / math.sqrt(2), self.size_)
        return (basis[i] * basis[j] * weights / weights.sum()) @ _hermite(nodes, len(nodes)).T


def _hermite(t: Array, size: int) -> Array:
    """h_m = He_m / √m!, from √(m + 1)·h_(m+1) = t·h_m − √m·h_(m−1)."""
    xp = backend_of(t)
    rows = [xp.ones(len(t)), t]
    for m in range(1, size - 1):
        rows.append((t * rows[m] - math.sqrt(m) * rows[m - 1]) / math.sqrt(m + 1))
    return xp.stack(rows[:size])


@hookimpl
def tnframe_features() -> dict[str, type]:
    return {"hermite": Hermite}
