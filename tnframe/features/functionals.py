"""The features of derivatives and integrals, from any map's values at a few points."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from tnframe.backend import Array, backend_of, to_numpy
from tnframe.features.encoder import Encoder
from tnframe.tables.functionals import INTEGRAL, Terms

_EXTRA_POINTS = 5  # of a finite difference, beyond its order
_PANELS, (_NODES, _WEIGHTS) = 4, np.polynomial.legendre.leggauss(8)  # for each basis function


@dataclass(frozen=True, eq=False)
class FunctionalEncoder(Encoder):
    """From `Terms.packed` rows to the features of their `terms`, term after term.

    A map may have a kink at the `ends` of its column's range, so no difference crosses them.
    """

    ends: np.ndarray
    terms: int

    of_points = False

    def basis(self, X: Array, index: int) -> Array:
        terms, column = Terms.unpacked(to_numpy(X), len(self.maps)), self.columns[index][0]
        x, orders, upper = (
            np.concatenate(each.swapaxes(0, 1)) for each in (terms.x, terms.orders, terms.upper)
        )
        features, mode = np.array(super().basis(x, index)), self.modes[index]
        for order in (
            np.unique(orders[:, self.columns[index]]) if index in self.modes_of(column) else ()
        ):
            if order and len(self.modes_of(column)) + len(self.columns[index]) > 2:
                raise ValueError(
                    "A derivative or an integral needs a feature map of one column and one mode, "
                    f"which {type(self.maps[column]).__name__} is not."
                )
            if order:
                own = orders[:, column] == order
                rule = partial(_integrals, upper[own, column])
                if order != INTEGRAL:
                    rule = partial(_derivatives, int(order), self.ends[column])
                features[:, own] = rule(x[own, column], mode.basis, mode.size)
        return backend_of(X).asarray(features if index else features * terms.weights.T.ravel())


def _derivatives(
    order: int, ends: np.ndarray, x: np.ndarray, basis: Callable[[Array], Array], size: int
) -> np.ndarray:
    """By the polynomial through points whose spacing balances its error against rounding."""
    count = order + _EXTRA_POINTS
    step = (np.ptp(ends) or abs(ends[0]) or 1.0) / size * 1e-16 ** (1 / count)
    first = np.clip(x - step * (count - 1) / 2, ends[0], ends[1] - step * (count - 1))
    points = first[:, None] + step * np.arange(count)
    powers = ((points - x[:, None]) / step)[:, None] ** np.c_[:count]
    weights = np.linalg.solve(powers, math.factorial(order) * np.eye(count)[order]) / step**order
    return (basis(points.ravel()).reshape(size, *points.shape) * weights).sum(2)


def _integrals(
    upper: np.ndarray, lower: np.ndarray, basis: Callable[[Array], Array], size: int
) -> np.ndarray:
    """By Gauss-Legendre panels, once for each distinct interval."""
    intervals, which = np.unique(np.c_[lower, upper], axis=0, return_inverse=True)
    panels = _PANELS * size
    places = ((np.c_[:panels] + (_NODES + 1) / 2) / panels).ravel()
    weights = np.tile(_WEIGHTS, panels) / (2 * panels)
    each = [(high - low) * basis(low + (high - low) * places) @ weights for low, high in intervals]
    return np.transpose(each)[:, which.ravel()]
