"""The learnt features: inputs are cut into ramps with their own slopes, and then mixed."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from tnframe.backend import Array, backend_of
from tnframe.learners.gp.matern.inputs import Reading, Scores
from tnframe.learners.task import Task
from tnframe.records import record


@record("gp_ramps")
@dataclass(frozen=True, eq=False)
class Ramps:
    """Each is the input that `owners` names, held between its `lows` and `highs`."""

    owners: tuple[int, ...]
    lows: Array
    highs: Array

    @classmethod
    def of(cls, readings: Sequence[Reading], task: Task, pieces: int) -> Self:
        """A number has up to so many `pieces`, of which the outer ones have no end."""
        cuts: list[Any] = []
        for each in readings:
            if isinstance(each, Scores):
                cuts.append(each.bends(task.columns[each.column], pieces))
            else:
                cuts += [()] * each(task.rows.X[:1]).shape[1]
        ends = (pairwise([-np.inf, *own, np.inf]) for own in cuts)
        ramps = ((owner, *pair) for owner, pairs in enumerate(ends) for pair in pairs)
        owners, lows, highs = zip(*ramps, strict=True)
        return cls(owners, np.array(lows), np.array(highs))

    def __call__(self, Z: Array) -> Array:
        return backend_of(Z).clip(Z[:, list(self.owners)], self.lows, self.highs)


@record("gp_embedding")
@dataclass(frozen=True, eq=False)
class Embedding:
    """ramps(readings(X)) @ `matrix`, and one more feature, which is 0 in every training row.

    There a missing value counts by its column's entry in `surprises`, if training had none.
    """

    readings: tuple[Reading, ...]
    ramps: Ramps
    matrix: Array
    surprises: Array

    @classmethod
    def of(
        cls, readings: tuple[Reading, ...], ramps: Ramps, matrix: np.ndarray, X: np.ndarray
    ) -> Self:
        """An unknown value is as far from every row as its column moves the features of X."""
        columns = np.concatenate([[r.column] * r(X[:1]).shape[1] for r in readings])
        surprises, B = np.zeros(X.shape[1]), ramps(np.hstack([each(X) for each in readings]))
        for column in (each.column for each in readings if isinstance(each, Scores)):
            if (columns == column).sum() == 1:
                own = columns[list(ramps.owners)] == column
                surprises[column] = (B[:, own] @ matrix[own]).var(0).sum() ** 0.5
        return cls(readings, ramps, matrix, surprises)

    def __call__(self, X: Array) -> Array:
        xp = backend_of(X)
        Z = xp.concatenate([each(X) for each in self.readings], axis=1)
        unknown = (xp.asarray(X != X) @ self.surprises**2) ** 0.5
        return xp.concatenate([self.ramps(Z) @ self.matrix, unknown[:, None]], axis=1)
