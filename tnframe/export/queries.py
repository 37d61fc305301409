"""The rows at which a model is asked for its predictions, to be imitated there."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import stats
from sklearn.neighbors import NearestNeighbors

from tnframe.export.bands import DAY, FUTURE
from tnframe.tables import Column, Schema

_MOST_GIVEN, _CROSSES, _NEIGHBOURS = 20_000, 100_000, 10
_LEAST_GIVEN = 10
_JUDGES, _JUDGES_CROSSES = 0.2, 2  # their share of the given rows, and the crosses of each
_SWAPPED, _FROM_ANY, _BLENDS = 0.3, 0.5, (-0.5, 0.5)
_LATER = 0.15  # of the crosses, which lie after the last time
_RARE_ROWS, _ROWS_PER_LEVEL, _RARE_WEIGHT = 12_000, 5, 0.1


@dataclass(frozen=True, eq=False)
class Queries:
    """Rows X with a `weight`, of which the first are the `given` ones, at those positions.

    The `held_out` ones judge an imitation. None of the others was made from them.
    """

    X: np.ndarray
    weight: np.ndarray
    held_out: np.ndarray
    given: np.ndarray

    @classmethod
    def around(
        cls, X: np.ndarray, schema: Schema, columns: list[Column], rng: np.random.Generator
    ) -> Self:
        """The given rows, crosses between them, and rows with rare values."""
        if len(X) < _LEAST_GIVEN:
            raise ValueError(f"compress needs at least {_LEAST_GIVEN} rows; got {len(X)}.")
        X = X[given := rng.permutation(len(X))[:_MOST_GIVEN]]
        judges, others = np.split(X, [int(_JUDGES * len(X))])
        rare = np.vstack([_rare(others, at, schema, own, rng) for at, own in enumerate(columns)])
        counts = _JUDGES_CROSSES * len(judges), min(_CROSSES, 100 * len(X))
        crosses = (
            _crosses(*each, schema, rng) for each in zip((judges, others), counts, strict=True)
        )
        parts = judges, others, *crosses, rare
        own = np.repeat(range(len(parts)), list(map(len, parts)))
        return cls(
            np.vstack(parts), np.where(own == 4, _RARE_WEIGHT, 1.0), np.isin(own, (0, 2)), given
        )


def _crosses(X: np.ndarray, count: int, schema: Schema, rng: np.random.Generator) -> np.ndarray:
    """Rows with some values from a neighbour or from any row (Buciluă and others, 2006).

    In half of them, the numbers all move the same share of the way instead. That keeps columns in
    step which are so in the table.
    """
    ranks = np.nan_to_num(stats.rankdata(X, axis=0, nan_policy="omit") / len(X), nan=1.3)
    search = NearestNeighbors(n_neighbors=min(_NEIGHBOURS, len(X) - 1), algorithm="brute")
    near, (parents, strangers) = (
        search.fit(ranks).kneighbors()[1],
        rng.integers(len(X), size=(2, count)),
    )
    partners = near[parents, rng.integers(near.shape[1], size=count)]
    partners = np.where(rng.random(count) < _FROM_ANY, strangers, partners)
    crosses = np.where(rng.random((count, X.shape[1])) < _SWAPPED, X[partners], X[parents])
    half, shares = slice(count // 2), rng.uniform(*_BLENDS, count // 2)
    for at, x in enumerate(X.T):
        if schema.kinds[at] != "category" and len(values := np.unique(x[x == x])) > 1:
            step, own = np.diff(values).min(), x[parents[half]]
            steps = np.round(np.nan_to_num(x[partners[half]] - own) * shares / step)
            crosses[half, at] = np.clip(own + step * steps, values[0], values[-1])
            if schema.kinds[at] == "time":  # at the same time of day, if the rows span days
                own, span = rng.random(count) < _LATER, np.ptp(values)
                later = values[-1] + rng.uniform(0, FUTURE * span, own.sum())
                crosses[own, at] = later - (later - crosses[own, at]) % DAY * (span > 2 * DAY)
    return crosses


def _rare(
    X: np.ndarray, at: int, schema: Schema, column: Column, rng: np.random.Generator
) -> np.ndarray:
    """Rows in which one column is anywhere in its range, missing or unseen."""
    count, kind = max(_RARE_ROWS // X.shape[1], 60), schema.kinds[at]
    if kind == "category":
        levels = np.tile(np.arange(float(len(schema.levels[at]))), _ROWS_PER_LEVEL)
        special = [np.nan] if schema.as_learnt().kinds[at] == "number" else [-2.0, -1.0]
        values = np.r_[np.resize(levels, max(count, len(levels))), np.resize(special, count)]
    else:
        low, high = column.values[[0, -1]] if len(column.values) else (0.0, 0.0)
        values = np.r_[rng.uniform(low, high, count // 2), np.full(count // 2, np.nan)]
    rows = X[rng.integers(len(X), size=len(values))]
    rows[:, at] = values
    return rows
