"""Pure powers, in one mode or quantized into several."""

from functools import partial
from typing import Self

import numpy as np

from tnframe.backend import Array, backend_of
from tnframe.features.base import Mode, NumericMap, ProductBasis
from tnframe.part import TableShape
from tnframe.tables.summary import Column


class Power(NumericMap):
    """Powers 1, u, …, u^(M−1) of the column scaled to [0, 1].

    Parameters
    ----------
    size, bounds
        See `NumericMap`.
    """

    reach = 1.0

    def modes(self) -> list[Mode]:
        return [_power_mode(self, self.size_, stride=1)]


class QuantizedPower(NumericMap):
    """The span of `Power` for M = 2^K, as K modes [1, u^(2^k)].

    Parameters
    ----------
    size, bounds
        See `NumericMap`. `size` must be a power of two, and its default is rounded down to one.
    """

    min_size = 2
    reach = 1.0

    def check_settings(self) -> None:
        super().check_settings()
        if self.size and self.size & (self.size - 1):
            raise ValueError(f"QuantizedPower's size must be a power of two; got {self.size}.")

    def fit(self, column: Column, table: TableShape) -> Self:
        super().fit(column, table)
        self.size_ = 2 ** (self.size_.bit_length() - 1)
        return self

    def modes(self) -> list[Mode]:
        return [_power_mode(self, 2, stride=2**k) for k in range(self.size_.bit_length() - 1)]


def _power_mode(scaling: NumericMap, size: int, stride: int) -> Mode:
    span = partial(_powers, scaling, 2 * size - 1, stride)
    products = ProductBasis(span, partial(_add_exponents, size))
    return Mode.graded(partial(_powers, scaling, size, stride), size, products)


def _powers(scaling: NumericMap, size: int, stride: int, x: Array) -> Array:
    """1, t, t², ... for t = u^stride."""
    t = scaling.unit(x) ** stride
    rows = [backend_of(t).ones(len(t))]
    while len(rows) < size:
        rows.append(rows[-1] * t)
    return backend_of(t).stack(rows)


def _add_exponents(size: int, i: np.ndarray, j: np.ndarray) -> np.ndarray:
    return np.eye(2 * size - 1)[i + j]
