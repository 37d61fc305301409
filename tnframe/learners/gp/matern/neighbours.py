"""Detail that a long table's centres are too few for: their residuals, kriged from nearby."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from sklearn.neighbors import NearestNeighbors

from tnframe.backend import Array, backend_of, to_numpy
from tnframe.learners.gp.kernels import Matern, distances
from tnframe.learners.gp.matern.points import cell_means
from tnframe.learners.gp.matern.process import LeftOut
from tnframe.records import record

NEIGHBOURS = 24
_FADING = NEIGHBOURS // 4
_STRETCHES, _VARIANCES = (1.0, 3.0, 9.0), (0.1, 0.3, 1.0, 3.0)


@record("gp_neighbours")
@dataclass(frozen=True, eq=False)
class Neighbours:
    """A second process, with the kernel at `stretch` times the distance, and this `variance`.

    It has the (points, outputs) `residuals` at `points`, with noise of the variances `noises`. Only
    a row's nearest points count, and the farthest of them fade out, so the answers are continuous.
    """

    kernel: Matern
    points: Array
    residuals: Array
    noises: Array
    stretch: float = 1.0
    variance: float = 1.0

    @classmethod
    def of(
        cls,
        kernel: Matern,
        cells: np.ndarray,
        U: np.ndarray,
        residuals: np.ndarray,
        noises: np.ndarray,
    ) -> Self:
        """With a point for each of the rows' `cells`."""
        points = cell_means(cells, U, np.ones(len(U)))
        means = cell_means(cells, residuals, 1 / noises)
        return cls(kernel, points, means, 1 / np.bincount(cells, 1 / noises))

    def tuned(self, U: np.ndarray, own: np.ndarray, left: LeftOut) -> tuple[Self | None, LeftOut]:
        """With the stretch and the variance that best mend what is `left` at these rows, if any do.

        Each row does without its `own` point.
        """
        found = self._search.kneighbors(U, NEIGHBOURS + 2, return_distance=False)
        found = np.take_along_axis(found, np.argsort(found == own[:, None], 1, kind="stable"), 1)
        best: tuple[Self | None, LeftOut] = None, left
        for stretch in _STRETCHES:
            system = replace(self, stretch=stretch)._system(U, found[:, :-1])
            for share in _VARIANCES:
                each = replace(self, stretch=stretch, variance=share * float(left.variances.mean()))
                means, unknown = each._solved(*system)
                mended = LeftOut(left.residuals - means, left.variances * unknown)
                if (mended.residuals**2).sum() < (best[1].residuals ** 2).sum():
                    best = each, mended
        return best

    def moments(self, U: Array) -> tuple[Array, Array]:
        """The (n, outputs) mean, and the share of the variance that is left."""
        found = self._search.kneighbors(to_numpy(U), NEIGHBOURS + 1, return_distance=False)
        return self._solved(*self._system(U, backend_of(U).indices(found)))

    def _system(self, U: Array, found: Array) -> tuple[Array, ...]:
        """A fading point stands for one that is ever less correlated with it."""
        xp, offsets = backend_of(U), self.points[found] - U[:, None]
        reach = distances(0 * U[:, None], offsets)[:, 0]
        span = reach[:, -1:] - reach[:, -1 - _FADING, None]
        fade = xp.clip((reach[:, -1:] - reach[:, :-1]) / (span + 1e-12), 0.0, 1.0)
        offsets, found = offsets[:, :-1], found[:, :-1]
        K = self.kernel(self.stretch * distances(offsets, offsets))
        K = K * fade[:, None] * fade[..., None] * (1 - xp.eye(NEIGHBOURS)) + xp.eye(NEIGHBOURS)
        towards = fade * self.kernel(self.stretch * reach[:, :-1])
        return K, towards, self.noises[found], fade[..., None] * self.residuals[found]

    def _solved(self, K: Array, towards: Array, noises: Array, seen: Array) -> tuple[Array, Array]:
        xp = backend_of(K)
        K = K + xp.eye(NEIGHBOURS) * (noises / self.variance)[:, None]
        weights = xp.solve(K, towards[..., None])
        return (weights * seen).sum(1), xp.clip(1 - (weights[..., 0] * towards).sum(1), 1e-6, None)

    @cached_property
    def _search(self) -> NearestNeighbors:
        return NearestNeighbors().fit(to_numpy(self.points))
