"""How the function moves with one column."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from tnframe.backend import to_numpy
from tnframe.estimators.base import TensorEstimator, fit_of
from tnframe.part import check_level
from tnframe.tables.inputs import on_host

_POINTS = 48
_BACKGROUND_ROWS = 64


@dataclass(frozen=True, eq=False)
class Effect:
    """The `mean` effect of the column `name` at its `values`, and the ends of its band."""

    name: str
    values: Any
    mean: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    categorical: bool


def column_effect(
    model: TensorEstimator,
    column: int | str,
    X: Any = None,
    *,
    level: float = 0.95,
    draws: int = 60,
    output: int = 0,
    random_state: Any = 0,
) -> Effect:
    """The partial dependence on one column, less its average, with a band from function draws.

    The other columns take the values of 64 rows of X. Without X they are drawn independently, as
    in `sobol_indices`, which widens the band where columns depend on each other.
    """
    check_level(level)
    rng = np.random.default_rng(random_state)
    functions = islice(fit_of(model).functions(output, rng), draws)
    schema, marginals = model.fit_.schema, model.fit_.marginals
    position = schema.position(column)
    kind, seen = schema.kinds[position], marginals.values[position]
    # Among categories, a negative code is a missing value.
    present = seen >= 0 if kind == "category" else ~np.isnan(seen)
    seen, shares = seen[present], np.diff(marginals.cumulative[position], prepend=0)[present]
    if not len(seen):
        raise ValueError(f"Column {column!r} had no values in training.")
    grid = seen
    if kind != "category" and len(grid) > _POINTS:
        grid = np.linspace(grid[0], grid[-1], _POINTS)
    X = on_host(X)
    rows = marginals.sample(_BACKGROUND_ROWS, rng) if X is None else to_numpy(model._inputs(X))
    rows = np.tile(rng.permutation(rows)[:_BACKGROUND_ROWS], (len(grid), 1, 1))
    rows[:, :, position] = grid[:, None]
    curves = np.array([f(np.concatenate(rows)).reshape(len(grid), -1).mean(1) for f in functions])
    curves -= np.average([np.interp(seen, grid, each) for each in curves], 1, shares, keepdims=True)
    lower, upper = np.quantile(curves, [(1 - level) / 2, (1 + level) / 2], axis=0)
    name = f"column {position}" if schema.names is None else str(schema.names[position])
    values = _as_given(grid, kind, schema.levels[position])
    return Effect(name, values, curves.mean(0), lower, upper, kind == "category")


def _as_given(numbers: np.ndarray, kind: str, levels: tuple[str, ...]) -> Any:
    if kind == "category":
        return [levels[int(code)] for code in numbers]
    if kind == "time":
        return pd.to_datetime(numbers, unit="s")
    return numbers
