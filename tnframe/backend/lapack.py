"""The Cholesky factor, from SciPy's LAPACK, with one copy and without the interpreter's lock.

`numpy.linalg.cholesky` copies the matrix three times. `scipy.linalg.lapack` holds the lock, so
chains side by side would factorise in turn.
"""

import ctypes
from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.linalg import cython_lapack

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def cholesky(matrix: np.ndarray) -> np.ndarray | None:
    """The lower factor of a symmetric matrix, stored by columns. None if it is not positive."""
    kind, dtype = ("s", np.float32) if matrix.dtype == np.float32 else ("d", np.float64)
    # Symmetry lets LAPACK read rows as columns.
    matrix = np.ascontiguousarray(matrix, dtype)
    if matrix.shape != (len(matrix),) * 2:
        raise ValueError(f"A Cholesky factor needs a square matrix, not shape {matrix.shape}.")
    lower, failed = np.zeros(matrix.shape, dtype, order="F"), ctypes.c_int()
    if not len(matrix):  # LAPACK takes this size for a wrong argument
        return lower
    size = ctypes.byref(ctypes.c_int(len(matrix)))
    source, target = matrix.ctypes.data, lower.ctypes.data
    _routine(kind + "lacpy", 7)(b"L", size, size, source, size, target, size)
    _routine(kind + "potrf", 5)(b"L", size, target, size, ctypes.byref(failed))
    return None if failed.value else lower


@cache
def _routine(name: str, arguments: int) -> Callable[..., None]:
    capsule = cython_lapack.__pyx_capi__[name]
    address = _capsule_pointer(capsule, _capsule_name(capsule))
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * arguments)(address)
