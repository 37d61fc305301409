"""The NumPy backend."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cache
from typing import Any

import numpy as np
from scipy.linalg import get_lapack_funcs
from threadpoolctl import ThreadpoolController

from tnframe.backend.base import Array, Backend

# To broadcast along rows shorter than its buffer, NumPy copies them into it, at twice the cost.
_BUFFER_ENTRIES = 128
_lock = threading.Lock()
# Past this size a matrix outgrows the cache, and LAPACK's blocking wins.
_MAX_COMPILED_CHOLESKY = 768


@cache
def _blas() -> ThreadpoolController:
    """The BLAS libraries of NumPy and SciPy."""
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

    def eye(self, size: int) -> Array:
        return np.eye(size, dtype=self.dtype)

    def sum_products(self, a: Array, b: Array) -> Array:
        return np.einsum("k...,k...->...", a, b)

    def take(self, array: Array, indices: Array, axis: int = 0) -> Array:
        return array.take(indices, axis=axis)

    def broadcast_to(self, array: Array, shape: tuple[int, ...]) -> Array:
        return array if array.shape == shape else np.broadcast_to(array, shape)

    def sliding_products(self, long: Array, short: Array) -> Array:
        long, shape = np.ascontiguousarray(long), (len(long) - len(short) + 1, *short.shape)
        windows = np.ndarray(shape, long.dtype, long, strides=(long.strides[0], *long.strides))
        return np.multiply(windows, short, order="C")

    def searchsorted(self, knots: Array, values: Array) -> Array:
        return np.searchsorted(knots, values, side="right")

    def cholesky(self, matrix: Array) -> Array | None:
        try:
            return np.linalg.cholesky(matrix, upper=True).T
        except np.linalg.LinAlgError:
            return None

    def cholesky_of_sum(self, matrix: Array, blocks: Array) -> Array | None:
        if not len(matrix) == len(blocks) * blocks.shape[1] <= _MAX_COMPILED_CHOLESKY:
            return super().cholesky_of_sum(matrix, blocks)
        from tnframe.backend.tiles import cholesky, stored

        upper = np.empty(matrix.shape)
        return self.asarray(upper.T) if cholesky(stored(matrix), stored(blocks), upper) else None

    def solve_lower(self, lower: Array, right: Array, transpose: bool = False) -> Array:
        solve = get_lapack_funcs("trtrs", (lower, right))
        return solve(lower, right, lower=True, trans=int(transpose))[0]

    @contextmanager
    def one_thread(self) -> Iterator[None]:
        # threadpoolctl lets only the thread that set a limit lift it. So a limit that is in place
        # is left alone, and the lock keeps a thread from finding one half set.
        with _lock:
            limited = all(library.num_threads == 1 for library in _blas().lib_controllers)
            stack = ExitStack()
            stack.enter_context(nullcontext() if limited else _blas().limit(limits=1))
        try:
            with np.errstate():
                np.setbufsize(_BUFFER_ENTRIES)  # for this thread, until errstate restores it
                yield
        finally:
            with _lock:
                stack.close()
