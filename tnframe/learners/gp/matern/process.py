"""A process of unit variance, given noisy values: at the rows themselves, or through centres."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
from scipy.linalg import blas, lapack

from tnframe.backend import Array, backend_of, inverse_root
from tnframe.backend.linalg import InverseRoot
from tnframe.learners.gp.kernels import FREQUENCIES, Matern, waves
from tnframe.records import record

JITTER = 1e-7
"""Added to the kernel matrix of centres, which may coincide."""
_TILE = 512


@dataclass(frozen=True, eq=False)
class LeftOut:
    """Each row's (n, outputs) `residuals` and its function's `variances`, given the other rows."""

    residuals: np.ndarray
    variances: np.ndarray


@record("gp_process")
@dataclass(frozen=True, eq=False)
class Process:
    """The mean is kernel(u, `points`)·`weights`, with a column for each output.

    What is unknown is as after one value at each point, with noise of the variances `noises`.
    """

    kernel: Matern
    points: Array
    noises: Array
    weights: Array = None

    @classmethod
    def exact(
        cls, kernel: Matern, U: np.ndarray, Y: np.ndarray, noises: np.ndarray
    ) -> tuple[Self, LeftOut]:
        """On the rows."""
        root = _inverse_factor(kernel.between(U, U), noises)
        weights, diagonal = root.T @ (root @ Y), np.einsum("ij,ij->j", root, root)
        left = LeftOut(weights / diagonal[:, None], (1 / diagonal - noises).clip(0))
        return cls(kernel, U, noises, weights), left

    def through_points(
        self, U: np.ndarray, Y: np.ndarray, noises: np.ndarray, probes: np.ndarray
    ) -> tuple[Self, np.ndarray, LeftOut]:
        """With the weights for other rows, their residuals, and those at `probes` left out.

        This is Nyström's method. What the points leave of the rows' variance, on average, is noise.
        """
        kernel, centres = self.kernel, self.points
        root = _inverse_factor(kernel.between(centres, centres), JITTER)
        precision, shift = np.eye(len(root), order="F"), 0.0
        tiles = [slice(start, start + _TILE) for start in range(0, len(U), _TILE)]

        def features(rows: slice | np.ndarray) -> np.ndarray:
            return blas.dtrmm(1.0, root, kernel.between(U[rows], centres).T, lower=1, overwrite_b=1)

        probed = features(probes)
        unexplained = (1 - np.einsum("ij,ij->j", probed, probed)).clip(0)
        totals = noises + unexplained.mean()
        for tile in tiles:
            F = features(tile) / totals[tile] ** 0.5
            shift = shift + F @ (Y[tile] / totals[tile, None] ** 0.5)
            precision = blas.dsyrk(1.0, F, 1.0, precision, lower=1, overwrite_c=1)
        posterior = _inverse_factor(precision.T, 0.0)
        weights = root.T @ (posterior.T @ (posterior @ shift))
        own = replace(self, weights=weights)
        residuals = Y - np.vstack([own.mean(U[tile]) for tile in tiles])
        spread = blas.dtrmm(1.0, posterior, probed, lower=1, overwrite_b=1)
        kept = 1 - np.einsum("ij,ij->j", spread, spread) / totals[probes]
        variances = totals[probes] * (1 / kept - 1) + unexplained
        return own, residuals, LeftOut(residuals[probes] / kept[:, None], variances)

    def mean(self, U: Array) -> Array:
        """(n, outputs)."""
        return self.kernel.between(U, self.points) @ self.weights

    def moments(self, U: Array) -> tuple[Array, Array]:
        """The mean, and the variance of each output."""
        K = self.kernel.between(U, self.points)
        known = (self._root.whiten(K.T) ** 2).sum(0)
        return K @ self.weights, backend_of(U).clip(1 - known, JITTER, None)

    def covariance(self, U: Array) -> Array:
        """(n, n)."""
        known = self._root.whiten(self.kernel.between(self.points, U))
        return self.kernel.between(U, U) - known.T @ known

    def deviation(self, rng: np.random.Generator) -> Callable[[Array], Array]:
        """A draw less the mean: one from the prior, less what noisy values would show of that."""
        xp, (count, size) = backend_of(self.points), self.points.shape
        frequencies = xp.asarray(self.kernel.frequencies(rng, size))
        prior = partial(waves, frequencies, xp.asarray(rng.standard_normal((2, FREQUENCIES))))
        seen = prior(self.points.T) + self.noises**0.5 * xp.asarray(rng.standard_normal(count))
        return partial(self._deviation, prior, self._root.solve(seen))

    def _deviation(self, prior: Callable[[Array], Array], weights: Array, U: Array) -> Array:
        return prior(U.T) - self.kernel.between(U, self.points) @ weights

    @cached_property
    def _root(self) -> InverseRoot:
        K = self.kernel.between(self.points, self.points)
        return inverse_root(K + backend_of(K).diag(self.noises + JITTER))


def _inverse_factor(K: np.ndarray, diagonal: np.ndarray | float) -> np.ndarray:
    """L⁻¹, for LLᵀ = K + diagonal. It reads the upper triangle of K, and overwrites it."""
    K[np.diag_indices(len(K))] += diagonal
    lower = lapack.dpotrf(K.T, lower=1, overwrite_a=1)[0]
    return lapack.dtrtri(lower, lower=1, overwrite_c=1)[0]
