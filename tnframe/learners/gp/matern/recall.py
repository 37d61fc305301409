"""What rows with equal inputs have in common beyond the process: the nugget's posterior."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from sklearn.neighbors import NearestNeighbors

from tnframe.backend import Array, backend_of, to_numpy
from tnframe.learners.gp.kernels import distances
from tnframe.learners.gp.matern.points import Points
from tnframe.records import record

_REACH = 0.05  # of the way to the next point
_STANDARD_ERRORS = 2.0


@record("gp_recall")
@dataclass(frozen=True, eq=False)
class Recall:
    """At one of the `points`, and just around it, the mean moves towards its mean of the `targets`.

    The process counts for as much as rows of the weight `doubt` there, and its rows for `weight`.
    """

    points: Array
    targets: Array
    weight: Array
    doubt: float

    @classmethod
    def of(cls, points: Points, probes: np.ndarray, residuals: np.ndarray) -> Self | None:
        """None unless the process, left without each of the `probes`, errs alike at its rows."""
        repeated = points.repeats[probes] > 0
        some, squares = points[probes[repeated]], (residuals[repeated] ** 2).sum(1)
        if len(some) < 2:
            return None
        shared = squares - some.scatter / some.repeats / some.weight
        least = shared.mean() - _STANDARD_ERRORS * shared.std(ddof=1) / len(some) ** 0.5
        own = some.scatter.sum() / some.repeats.sum()
        given = points.inputs, points.targets, points.weight
        return cls(*given, float(own / shared.mean())) if least > 0 else None

    def __call__(self, U: Array, mean: Array) -> Array:
        xp = backend_of(U)
        found = xp.indices(self._search.kneighbors(to_numpy(U), 2, return_distance=False))
        reach, own = distances(0 * U[:, None], self.points[found] - U[:, None])[:, 0], found[:, 0]
        near = xp.clip(1 - reach[:, 0] / reach[:, 1] / _REACH, 0.0, 1.0)
        share = near * self.weight[own] / (self.weight[own] + self.doubt)
        return mean + share[:, None] * (self.targets[own] - mean)

    def without_one(self, points: Points, Y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """At rows with the targets Y, given their points' other rows and the `mean` without any."""
        one = points.weight / (points.repeats + 1)
        others = points.weight[:, None] * (points.targets - mean) - one[:, None] * (Y - mean)
        total = points.weight - one + self.doubt + (points.repeats == 0)
        return mean + others / total[:, None]

    @cached_property
    def _search(self) -> NearestNeighbors:
        return NearestNeighbors().fit(to_numpy(self.points))
