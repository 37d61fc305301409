"""Factorisations of symmetric positive semidefinite matrices that never raise."""

import math
from dataclasses import dataclass

from tnframe.backend.base import Array
from tnframe.backend.select import backend_of

# A Cholesky pivot this small, relative to its diagonal entry, is rounding error.
_SINGULAR_PIVOT = 1e-13
# So is an eigenvalue this small, relative to the largest.
_SINGULAR_EIGENVALUE = 1e-14


@dataclass(frozen=True)
class InverseRoot:
    """B with BBᵀ = A⁺: either L⁻ᵀ for A = LLᵀ, or V·diag(s)^(-1/2)·Vᵀ over A's range.

    Parameters
    ----------
    lower : array, optional
        L.
    vectors, scales : array, optional
        V and s^(-1/2), where there is no L.
    """

    lower: Array | None = None
    vectors: Array = None
    scales: Array = None

    def whiten(self, right: Array) -> Array:
        """Bᵀ·right."""
        if self.lower is None:
            return (self.vectors * self.scales) @ (self.vectors.T @ right)
        return backend_of(self.lower).solve_lower(self.lower, right)

    def color(self, right: Array) -> Array:
        """B·right, which turns standard normal noise into noise of covariance A⁺."""
        if self.lower is None:
            return self.whiten(right)
        return backend_of(self.lower).solve_lower(self.lower, right, transpose=True)

    def solve(self, right: Array) -> Array:
        """A⁺·right: the solution of least norm."""
        return self.color(self.whiten(right))

    def project(self, vector: Array) -> Array:
        """A⁺A·vector: the part of a vector that lies in A's range."""
        return vector if self.lower is not None else self.vectors @ (self.vectors.T @ vector)


def inverse_root(matrix: Array, blocks: Array | None = None) -> InverseRoot:
    """Factorise by Cholesky, or by eigenvalues where the matrix is singular.

    Parameters
    ----------
    matrix : array of shape (P, P)
        Symmetric and positive semidefinite.
    blocks : array of shape (M, K, K), optional
        Added along its diagonal, with M·K = P.
    """
    xp, diagonal = backend_of(matrix), matrix.diagonal()
    if blocks is None:
        lower = xp.cholesky(matrix)
    else:
        lower = xp.cholesky_of_sum(matrix, blocks)
        diagonal = diagonal + blocks.diagonal(0, 1, 2).reshape(-1)
    if lower is not None and (lower.diagonal() ** 2 > _SINGULAR_PIVOT * diagonal).all():
        return InverseRoot(lower)
    if not math.isfinite(diagonal.sum()):  # a trial has overflowed, and its NaN will reject it
        return InverseRoot(vectors=xp.eye(len(matrix)), scales=math.nan + diagonal)
    values, vectors = xp.eigh(matrix if blocks is None else xp.add_blocks(matrix, blocks))
    kept = values > max(_SINGULAR_EIGENVALUE * float(values[-1]), 0.0)
    return InverseRoot(vectors=vectors[:, kept], scales=values[kept] ** -0.5)


def square_root(matrix: Array) -> Array:
    """A (P, P) matrix S with SSᵀ = matrix. Eigenvalues made negative by rounding count as zero."""
    xp = backend_of(matrix)
    lower = xp.cholesky(matrix)
    if lower is not None:
        return lower
    values, vectors = xp.eigh(matrix)
    return (vectors * xp.sqrt(xp.clip(values, 0.0, None))) @ vectors.T
