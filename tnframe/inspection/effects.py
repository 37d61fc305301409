"""How the function moves with one column, or with two."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tnframe.backend import to_numpy
from tnframe.calculus import Expansion
from tnframe.functions.output import Output
from tnframe.inspection.grids import POINTS, Grid, grids_for
from tnframe.part import check_level, check_positive
from tnframe.tables.inputs import on_host

_BACKGROUND_ROWS = 64


@dataclass(frozen=True, eq=False)
class Effect:
    """One column's mean effect, and the ends of its band.

    Parameters
    ----------
    name : str
    values : array, times, or list of categories
        Where the effect was computed.
    mean, lower, upper : arrays like `values`
    categorical : bool
    rug : like `values`, optional
        The column's percentiles in training.
    output : str, optional
        The target or class whose function this is.
    scale : str, optional
        What the effect is on, such as "log price".
    exact : bool, default True
        False if the other columns were sampled.
    """

    name: str
    values: Any
    mean: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    categorical: bool
    rug: Any = None
    output: str | None = None
    scale: str | None = None
    exact: bool = True


@dataclass(frozen=True, eq=False)
class PairEffect:
    """Two columns' mean effect, and the ends of its band.

    Parameters
    ----------
    names, values, categorical : pairs
        For each column, as in `Effect`.
    mean, lower, upper : arrays
        With a row for each value of the first column.
    joint : bool
        Whether it includes the columns' own effects.
    scale, exact
        As in `Effect`.
    """

    names: tuple[str, ...]
    values: tuple[Any, ...]
    categorical: tuple[bool, ...]
    mean: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    joint: bool
    scale: str
    exact: bool


def column_effect(
    model: Any,
    column: int | str,
    X: Any = None,
    *,
    level: float = 0.95,
    draws: int = 60,
    output: Any = 0,
    random_state: Any = 0,
) -> Effect:
    """The partial dependence on one column, less its average, with a band from function draws.

    The other columns are averaged over exactly, and independently as in `sobol_indices`, which
    widens the band where they depend on each other. With X they take the values of 64 of its rows.

    Parameters
    ----------
    model : fitted estimator
    column : int or str
        Its range is that of training, without far outliers.
    X : table of shape (n, columns), optional
    level : float, default 0.95
    draws : int, default 60
    output : int, class or target's name, default 0
        An integer is a position if there is one, so pass a class such as 1 as "1".
    random_state : int or Generator, default 0
    """
    chosen, rng = Output.of(model, output), np.random.default_rng(random_state)
    domain = chosen.domain
    grid = Grid.of(domain, domain.schema.position(column), POINTS)
    rows = None if X is None else rng.permutation(to_numpy(domain.inputs(on_host(X))))
    functions = _functions(chosen, level, draws, rng)
    mean, lower, upper = _band([surface(each, [grid], rows) for each in functions], level)
    title, exact = domain.title(grid.position), X is None and functions[0].exact
    described = grid.categorical, grid.rug, chosen.name, chosen.scale, exact
    return Effect(title, grid.values, mean, lower, upper, *described)


def pair_effect(
    model: Any,
    columns: Sequence[int | str],
    *,
    joint: bool = False,
    level: float = 0.95,
    draws: int = 60,
    output: Any = 0,
    random_state: Any = 0,
) -> PairEffect:
    """What two columns do together, beyond the effect of each, with the others averaged over.

    Parameters
    ----------
    model : fitted estimator
    columns : pair of int or str
        Each gets up to 48 values, or its commonest categories: 12, if the model is sampled.
    joint : bool, default False
        Whether to include the effect of each, which gives the partial dependence on both.
    level, draws, output, random_state
        As in `column_effect`.
    """
    chosen, rng = Output.of(model, output), np.random.default_rng(random_state)
    domain = chosen.domain
    if len(domain.positions(columns)) != 2:
        raise ValueError(f"A pair takes two different columns; got {columns!r}.")
    functions = _functions(chosen, level, draws, rng)
    grids = grids_for(functions[0], domain, list(map(domain.schema.position, columns)))
    band = _band([surface(each, grids, joint=joint) for each in functions], level)
    axes = zip(*((domain.title(g.position), g.values, g.categorical) for g in grids), strict=True)
    names, values, categorical = axes
    return PairEffect(names, values, categorical, *band, joint, chosen.scale, functions[0].exact)


def surface(
    function: Expansion, grids: Sequence[Grid], rows: Any = None, joint: bool = False
) -> np.ndarray:
    """A function over all combinations of the grids, centred along each, or if `joint` overall.

    The other columns are averaged over, or take the values of the first `rows`.
    """
    domain, own = grids[0].domain, [grid.position for grid in grids]
    points = np.stack(np.meshgrid(*(grid.numbers for grid in grids), indexing="ij"), -1)
    flat = points.reshape(-1, len(own))
    if rows is None:
        others = [column for column in range(domain.width) if column not in own]
        values = function.averaged(domain.measure, others, domain.width)(flat[:, np.argsort(own)])
    else:
        table = np.tile(rows[:_BACKGROUND_ROWS], (len(flat), 1, 1))
        table[:, :, own] = flat[:, None]
        values = function(np.concatenate(table)).reshape(len(flat), -1).mean(1)
    values = mean = values.reshape(points.shape[:-1])
    for axis, grid in enumerate(grids):
        mean = np.average(mean if joint else values, axis, grid.shares, keepdims=True)
        values = values if joint else values - mean
    return values - mean * joint


def _functions(chosen: Output, level: float, draws: int, rng: Any) -> list[Expansion]:
    """The mean, and then the draws."""
    check_level(level)
    check_positive(draws=draws)
    return [chosen.mean(), *chosen.draws(draws, rng)]


def _band(surfaces: list[np.ndarray], level: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    lower, upper = np.quantile(surfaces[1:], [(1 - level) / 2, (1 + level) / 2], axis=0)
    return surfaces[0], np.minimum(lower, surfaces[0]), np.maximum(upper, surfaces[0])
