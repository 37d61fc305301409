"""Chebyshev polynomials on any backend, as (size, n) arrays."""

import numpy as np

from tnframe.backend import Array, backend_of


def chebyshev(t: Array, size: int) -> Array:
    """T_0(t), T_1(t), ..., where T_m(cos θ) = cos mθ.

    T_(k+m) = 2·T_k·T_m − T_(k−m) doubles the rows at each step, so few operations are called.
    """
    xp = backend_of(t)
    if xp.name == "numpy":
        return _chebyshev_in_place(t, size)
    rows = xp.stack([xp.ones(len(t)), t])
    while len(rows) < size:
        last = len(rows) - 1
        count = min(last, size - len(rows))
        mirrored = xp.flip(rows[last - count : last], 0)
        rows = xp.concatenate([rows, 2 * rows[last] * rows[1 : count + 1] - mirrored])
    return rows[:size]


def _chebyshev_in_place(t: np.ndarray, size: int) -> np.ndarray:
    """Three times as fast, but autograd could not follow it."""
    rows, last = np.empty((max(size, 2), len(t)), backend_of(t).dtype), 1
    rows[0], rows[1] = 1, t
    while count := min(last, len(rows) - 1 - last):
        new = np.multiply(2 * rows[last], rows[1 : count + 1], out=rows[last + 1 :][:count])
        new -= rows[last - count : last][::-1]
        last += count
    return rows[:size]
