"""The NumPy backend."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import numpy as np
from scipy import special
from scipy.linalg import solve_triangular
from threadpoolctl import ThreadpoolController

from tnframe.backend.base import Array, Backend

# Up to this many multiplications, OpenBLAS skips packing its operands, and is about 1.5 times
# faster on the thin matrices of the Gram kernel.
_SMALL_PRODUCT = 10**6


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

    def inner(self, a: Array, b: Array) -> Array:
        if len(a) < len(b):
            return self.inner(b, a).T
        step = min(_SMALL_PRODUCT // (len(a) * len(b)) // 32 * 32, 192)
        if len(a) < 32 or not 32 <= step <= a.shape[1] // 2:
            return a @ b.T
        count = a.shape[1] // step
        whole, b = count * step, np.ascontiguousarray(b.T)
        strips = a[:, :whole].reshape(len(a), count, step).swapaxes(0, 1)
        total = (strips @ b[:whole].reshape(count, step, -1)).sum(0)
        return total if whole == len(b) else total + a[:, whole:] @ b[whole:]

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
            return np.linalg.cholesky(matrix.T)  # LAPACK reads this layout with a plain copy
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

    def one_thread(self) -> AbstractContextManager[object]:
        limited = all(library.num_threads == 1 for library in _blas().lib_controllers)
        return nullcontext() if limited else _blas().limit(limits=1)
