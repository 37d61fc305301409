"""Operations on one bond of a core."""

from collections.abc import Container

import numpy as np

from tnframe.backend import Array, backend_of, to_numpy


def unfolded(core: Array, axis: int) -> Array:
    """The core as a matrix whose columns run over one axis."""
    return backend_of(core).moveaxis(core, axis, -1).reshape(-1, core.shape[axis])


def refolded(matrix: Array, like: Array, axis: int) -> Array:
    """The inverse of `unfolded`, where that axis may have changed its length."""
    others = [size for own, size in enumerate(like.shape) if own != axis % like.ndim]
    return backend_of(matrix).moveaxis(matrix.reshape(*others, -1), -1, axis)


def times(core: Array, axis: int, matrix: Array) -> Array:
    """The core with one axis contracted with a matrix's first."""
    return refolded(unfolded(core, axis) @ matrix, core, axis)


def orthonormal_factors(core: Array, axis: int) -> tuple[Array, Array]:
    """Q and R with core = `times`(Q, axis, R), where Q is orthonormal along that axis."""
    q, r = backend_of(core).qr(unfolded(core, axis))
    # A positive diagonal makes the factors unique, and so the same on every backend.
    signs = 1 - 2 * (r.diagonal() < 0)
    return refolded(q * signs, core, axis), signs[:, None] * r


def truncated_factors(
    core: Array, axis: int, budget: float, rank: int | None
) -> tuple[Array, Array]:
    """As `orthonormal_factors`, without the singular values that `budget` or `rank` leave out."""
    xp, matrix = backend_of(core), unfolded(core, axis)
    u, values, _ = np.linalg.svd(to_numpy(matrix), full_matrices=False)
    u = u[:, : min(rank_within(values, budget) if budget else len(values), rank or len(values))]
    # Fixed signs make the factors the same on every backend.
    u = xp.asarray(u * np.where(np.cos(np.arange(len(u))) @ u < 0, -1.0, 1.0))
    return refolded(u, core, axis), u.T @ matrix


def rank_within(values: np.ndarray, budget: float) -> int:
    """How many falling singular values to keep, so that the norm of the rest is within a budget."""
    return max(int((np.cumsum(values[::-1] ** 2) > budget**2).sum()), 1)


def direct_sum(first: Array, second: Array, shared: Container[int] = ()) -> Array:
    """Two cores along the diagonal of every bond, but for the `shared` axes, where they add."""
    starts = [size * (axis > 0 and axis not in shared) for axis, size in enumerate(first.shape)]
    total = backend_of(first).zeros(*np.add(starts, second.shape).tolist())
    total[tuple(map(slice, first.shape))] += first
    total[tuple(slice(start, None) for start in starts)] += second
    return total


def paired_core(first: Array, second: Array) -> Array:
    """Σ_m first[m] ⊗ second[m], of shape (1, r₁·s₁, r₂·s₂, ...)."""
    bonds = list(zip(first.shape[1:], second.shape[1:], strict=True))
    outer = first.reshape(len(first), -1).T @ second.reshape(len(second), -1)
    order = [axis + copy for axis in range(len(bonds)) for copy in (0, len(bonds))]
    outer = backend_of(first).transpose(outer.reshape(*first.shape[1:], *second.shape[1:]), order)
    return outer.reshape(1, *(r * s for r, s in bonds))
