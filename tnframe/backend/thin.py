"""Products of thin NumPy matrices, cut into the pieces that OpenBLAS multiplies fastest.

With AVX-512, OpenBLAS does not pack the operands of a small product. Where one side has a few
dozen entries, packing takes a third of the time or more. Stacked pieces still make one call, so
threads seldom wait for the interpreter. With any other BLAS, these are plain products.
"""

from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

_SMALL_PRODUCT = 10**6  # multiplications
_SMALL_RESULT = 1200  # entries, a further limit when both operands run along the summed axis
_KERNEL_ROWS, _KERNEL_COLUMNS = 6, 32
_MAX_COLUMNS = 512  # so that a piece stays in the cache
_MAX_DEPTH = 256  # with longer sums, packing pays


@cache
def blas() -> ThreadpoolController:
    """The BLAS libraries of NumPy and SciPy."""
    return ThreadpoolController().select(user_api="blas")


@cache
def _skips_packing() -> bool:
    kinds = {library.get("architecture") for library in blas().info()}
    return bool(kinds & {"SkylakeX", "Cooperlake", "SapphireRapids"})


def product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """a @ b, where a is small or b is."""
    if a.size * b.shape[1] <= _SMALL_PRODUCT or len(b) > _MAX_DEPTH or not _skips_packing():
        return a @ b
    return _by_rows(a, b) if len(a) > b.shape[1] else _by_columns(a, b)


def inner(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """a @ b.T for wide matrices, or stacks of them. It is fastest if b is stored by columns."""
    columns = b.swapaxes(-1, -2)
    if not _skips_packing():
        return a @ columns
    if columns.strides[-1] == b.itemsize:
        return _by_rows(a, columns)
    if a.ndim == 2 and 0 < len(a) * len(b) <= _SMALL_RESULT:
        return _by_depth(a, b)
    thin = b.shape[-2] <= 2 * _KERNEL_COLUMNS and a.shape[-2] >= 8 * b.shape[-2]
    return _by_rows(a, np.ascontiguousarray(columns)) if thin else a @ columns


def _by_rows(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """a @ b, for a few rows of a at a time."""
    (*stack, rows, depth), width = a.shape, b.shape[-1]
    step = _SMALL_PRODUCT // max(depth * width, 1) // _KERNEL_ROWS * _KERNEL_ROWS
    if not 0 < step < rows:
        return a @ b
    out, whole = np.empty((*stack, rows, width), np.result_type(a, b)), rows // step * step
    bands = a[..., :whole, :].reshape(*stack, -1, step, depth)
    np.matmul(bands, b[..., None, :, :], out[..., :whole, :].reshape(*stack, -1, step, width))
    if whole < rows:
        np.matmul(a[..., whole:, :], b, out[..., whole:, :])
    return out


def _by_columns(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """a @ b, for a few columns of b at a time."""
    step = min(_SMALL_PRODUCT // a.size // _KERNEL_COLUMNS * _KERNEL_COLUMNS, _MAX_COLUMNS)
    if not step:
        return a @ b
    out, whole = np.empty((len(a), b.shape[1]), np.result_type(a, b)), b.shape[1] // step * step
    a = np.ascontiguousarray(a)
    np.matmul(a, _strips(b[:, :whole], step), _strips(out[:, :whole], step))
    if whole < b.shape[1]:
        np.matmul(a, b[:, whole:], out[:, whole:])
    return out


def _by_depth(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """a @ b.T, as a sum over strips of their columns."""
    step = _SMALL_PRODUCT // (len(a) * len(b)) // _KERNEL_COLUMNS * _KERNEL_COLUMNS
    if step >= a.shape[1]:
        return a @ b.T
    whole = a.shape[1] // step * step
    total = (_strips(a[:, :whole], step) @ _strips(b[:, :whole], step).swapaxes(1, 2)).sum(0)
    return total + a[:, whole:] @ b[:, whole:].T


def _strips(matrix: np.ndarray, step: int) -> np.ndarray:
    return matrix.reshape(len(matrix), -1, step).swapaxes(0, 1)
