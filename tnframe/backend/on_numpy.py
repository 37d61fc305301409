"""The NumPy backend."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from scipy import special
from scipy.linalg import solve_triangular
from threadpoolctl import ThreadpoolController

from tnframe.backend.base import Array, Backend


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


class NumpyBackend(Backend):
    """Arrays are `numpy.ndarray`."""

    name = "numpy"
    tensorly_name = "numpy"

    def asarray(self, values: Any) -> Array:
        if hasattr(values, "detach"):
            values = values.detach().cpu().numpy()
        return np.asarray(values, dtype=self.dtype)

    def full(self, shape: tuple[int, ...], value: float) -> Array:
        return np.full(shape, value, dtype=self.dtype)

    def take(self, array: Array, indices: Array, axis: int = 0) -> Array:
        return array.take(indices, axis=axis)

    def broadcast_to(self, array: Array, shape: tuple[int, ...]) -> Array:
        return array if array.shape == shape else np.broadcast_to(array, shape)

    def windows(self, array: Array, count: int, length: int) -> Array:
        array = np.ascontiguousarray(array)
        shape, strides = (count, length, *array.shape[1:]), (array.strides[0], *array.strides)
        return np.ndarray(shape, array.dtype, array, strides=strides)

    def searchsorted(self, knots: Array, values: Array) -> Array:
        return np.searchsorted(knots, values, side="right")

    def cholesky(self, matrix: Array) -> Array | None:
        try:
            return np.linalg.cholesky(matrix)
        except np.linalg.LinAlgError:
            return None

    def solve_lower(self, lower: Array, right: Array, transpose: bool = False) -> Array:
        return solve_triangular(lower, right, lower=True, trans=int(transpose), check_finite=False)

    def ndtr(self, x: Array) -> Array:
        return special.ndtr(x)

    def log_ndtr(self, x: Array) -> Array:
        return special.log_ndtr(x)

    def ndtri(self, p: Array) -> Array:
        return special.ndtri(p)

    def limit_threads(self) -> Callable[[], object]:
        return _blas().limit(limits=1).restore_original_limits
