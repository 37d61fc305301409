"""Polynomials that are orthonormal on the column's range."""

from abc import abstractmethod
from functools import partial

import numpy as np
from numpy.polynomial import chebyshev as cheb
from numpy.polynomial import legendre
from scipy.linalg import solve_triangular

from tnframe.backend import Array, backend_of
from tnframe.features.base import Mode, NumericMap, ProductBasis
from tnframe.features.recurrences import chebyshev


class _Polynomials(NumericMap):
    """Combinations of Legendre polynomials, evaluated as Chebyshev series in t = 2u − 1."""

    reach = 1.0

    @abstractmethod
    def _legendre_series(self) -> np.ndarray:
        """(M, M): row m holds basis function m's coefficients on P_0(t), P_1(t), ..."""

    def modes(self) -> list[Mode]:
        series = _chebyshev_series(self._values(cheb.chebpts1(self.size_)))
        products = ProductBasis(partial(self._chebyshev, 2 * self.size_ - 1), self._coefficients)
        return [Mode.graded(partial(self._basis, series), self.size_, products)]

    def _values(self, t: np.ndarray) -> np.ndarray:
        return self._legendre_series() @ legendre.legvander(t, self.size_ - 1).T

    def _chebyshev(self, count: int, x: Array) -> Array:
        return chebyshev(2 * self.unit(x) - 1, count)

    def _basis(self, series: np.ndarray, x: Array) -> Array:
        return backend_of(x).constant(series) @ self._chebyshev(self.size_, x)

    def _coefficients(self, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        values = self._values(cheb.chebpts1(2 * self.size_ - 1))
        return _chebyshev_series(values[i] * values[j])


class Legendre(_Polynomials):
    """Polynomials orthonormal under ∫ f·g over the range, scaled to [0, 1].

    Parameters
    ----------
    size, bounds
        See `NumericMap`.
    """

    def _legendre_series(self) -> np.ndarray:
        return _unit_legendre(self.size_)


class H1(_Polynomials):
    """Polynomials orthonormal under ∫ f·g + f'·g' over the range, scaled to [0, 1].

    ‖W‖_F is then the function's mixed Sobolev norm.

    Parameters
    ----------
    size, bounds
        See `NumericMap`.
    """

    def _legendre_series(self) -> np.ndarray:
        series = _unit_legendre(self.size_)
        nodes, weights = legendre.leggauss(self.size_)
        slopes = 2 * legendre.legval(nodes, legendre.legder(series.T))
        gram = np.eye(self.size_) + (slopes * weights / 2) @ slopes.T
        return solve_triangular(np.linalg.cholesky(gram), series, lower=True)


def _unit_legendre(size: int) -> np.ndarray:
    return np.diag(np.sqrt(2 * np.arange(size) + 1))


def _chebyshev_series(values: np.ndarray) -> np.ndarray:
    """Each row's Chebyshev coefficients, from its values at that many Chebyshev points."""
    count = values.shape[1]
    at_points = cheb.chebvander(cheb.chebpts1(count), count - 1)
    return values @ at_points / (at_points**2).sum(0)
