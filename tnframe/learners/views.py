"""What a member of a blend sees of the table: some of its columns, perhaps rotated."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning

from tnframe.backend import Array, backend_of
from tnframe.calculus import Expansion, Function
from tnframe.calculus.expansion import Composed
from tnframe.learners.task import Task
from tnframe.likelihoods.random import Key, generator
from tnframe.records import record
from tnframe.tables import Column, Schema
from tnframe.tables.pieces import transformed

_SAMPLE_ROWS = 4000
_MAX_SCORE = 4.0  # outliers are clipped to this many deviations while the axes are found
_MIN_VARIANCE_SHARE = 1e-8
_MIN_LEVELS = 10  # a column with fewer distinct values is not rotated


@record("view")
@dataclass(frozen=True, eq=False)
class View:
    """The `plain` columns as they are, then (the `mixed` ones − `centers`) @ `matrix`.

    A network is a sum of products along its axes, so a function that is ragged along the table's
    columns can be simple along others. A missing value in a mixed column counts as its centre plus
    its entry in `fill`. That is NaN if training had none, which makes every rotated value unknown.
    """

    plain: tuple[int, ...]
    mixed: tuple[int, ...] = ()
    centers: np.ndarray | None = None
    matrix: np.ndarray | None = None
    fill: np.ndarray | None = None

    @classmethod
    def along(cls, task: Task, kept: Sequence[int], axes: str, seed: Key) -> Self:
        """The `kept` columns along these axes, as far as they can be rotated."""
        mixed = [] if axes == "columns" else rotatable(task, kept)
        plain = tuple(column for column in kept if column not in mixed)
        if not mixed:
            return cls(plain)
        return cls.rotated(task.rows.X, task.columns, plain, mixed, axes, generator(*seed, "axes"))

    @classmethod
    def rotated(
        cls,
        X: np.ndarray,
        columns: Sequence[Column],
        plain: Sequence[int],
        mixed: Sequence[int],
        axes: str,
        rng: np.random.Generator,
    ) -> Self:
        """Along the mixed columns' principal ("pca") or independent ("ica") components.

        Or along random `axes`, of the columns standardised ("mixed") or "whitened".
        """
        centers = np.array([columns[c].quantile(0.5) for c in mixed])
        stds = np.array([columns[c].std for c in mixed])
        sample = X[np.sort(rng.permutation(len(X))[:_SAMPLE_ROWS])][:, list(mixed)]
        scores = np.nan_to_num((sample - centers) / stds).clip(-_MAX_SCORE, _MAX_SCORE)
        variances, vectors = np.linalg.eigh(np.cov(scores.T))
        kept = variances > _MIN_VARIANCE_SHARE * variances[-1]
        if not kept.any():  # the sample has missed every value of columns that are nearly empty
            return cls((*plain, *mixed))
        matrix = vectors[:, kept] / np.sqrt(variances[kept])
        if axes in ("mixed", "whitened"):
            matrix = matrix if axes == "whitened" else np.eye(len(mixed))
            matrix = matrix @ np.linalg.qr(rng.standard_normal((matrix.shape[1],) * 2))[0]
        if axes == "ica":
            white = (scores - scores.mean(0)) @ matrix
            with warnings.catch_warnings():
                # Any rotation will do, so one that has not settled is no fault.
                warnings.simplefilter("ignore", ConvergenceWarning)
                analysis = FastICA(whiten=False, random_state=int(rng.integers(2**32))).fit(white)
            matrix = matrix @ analysis.components_.T
        fill = np.array([0.0 if columns[c].has_gaps else np.nan for c in mixed])
        return cls(tuple(plain), tuple(mixed), centers, matrix / stds[:, None], fill)

    def applied_to(self, task: Task) -> Task:
        """The task of learning from what this shows."""
        rows = replace(task.rows, X=transformed(self, task.rows.X))
        schema = task.schema.select(self.plain)
        if added := rows.X.shape[1] - len(self.plain):
            schema = Schema(None, schema.kinds + ("number",) * added, schema.levels + ((),) * added)
        return replace(task, rows=rows, schema=schema, columns=rows.summarize_inputs())

    def pull_back(self, function: Expansion) -> Function:
        """A function of what this shows, as one of the table. A rotation leaves it no product."""
        plain = not self.mixed and list(self.plain) == sorted(self.plain)
        return function.reading(self.plain) if plain else Composed(function, self)

    def __call__(self, X: Array) -> Array:
        if not self.mixed:
            return X if self.plain == tuple(range(X.shape[1])) else X[:, list(self.plain)]
        xp = backend_of(X).accurate
        offsets = X[:, list(self.mixed)] - xp.asarray(self.centers)
        offsets = xp.where(offsets == offsets, offsets, xp.asarray(self.fill))
        rotated = offsets @ xp.asarray(self.matrix)
        return xp.concatenate([xp.asarray(X[:, list(self.plain)]), rotated], axis=1)


def rotatable(task: Task, kept: Sequence[int]) -> list[int]:
    """Those of the columns that hold quantities, if there are two or more to mix."""
    kinds, columns = task.schema.kinds, task.columns
    mixed = [c for c in kept if kinds[c] != "category" and len(columns[c].values) >= _MIN_LEVELS]
    return mixed if len(mixed) > 1 else []
