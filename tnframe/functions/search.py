"""The largest value of a function within bounds, and so where to run a simulator next."""

from collections.abc import Mapping, Set
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import optimize, stats

from tnframe.calculus import Expansion
from tnframe.functions.domain import InputSpace
from tnframe.functions.output import Output
from tnframe.part import check_positive

_CANDIDATES, _STARTS, _LINE_POINTS, _MAX_SWEEPS = 2048, 6, 48, 6
_STEP = 1e-6


class Maximum(NamedTuple):
    """Where a function is largest.

    Parameters
    ----------
    x : pandas.Series, or an array if the columns have no names
    value : float
    """

    x: Any
    value: float


@dataclass(frozen=True, eq=False)
class Box:
    """The numbers that each column may take: these `choices`, or else all from `low` to `high`."""

    low: np.ndarray
    high: np.ndarray
    choices: dict[int, np.ndarray]

    @classmethod
    def of(cls, domain: InputSpace, bounds: Any) -> Self:
        """From the argument of `TensorFunction.maximize`."""
        given, ends, choices = _by_column(domain, bounds), np.zeros((2, domain.width)), {}
        for column, kind in enumerate(domain.schema.kinds):
            own, seen = given.get(column), domain.seen(column)[0]
            if own is None and kind == "category":
                choices[column] = np.arange(float(len(domain.schema.levels[column])))
            elif own is None:
                ends[:, column] = seen[[0, -1]] if len(seen) else 0.0
            elif np.isscalar(own) or kind == "category" or isinstance(own, Set | range):
                values = np.unique(domain.numbers(column, [own] if np.isscalar(own) else own))
                if not len(values) or (kind == "category" and not values.min() >= 0):
                    name = domain.names[column]
                    raise ValueError(f"Column {name!r} needs values that it can take; got {own!r}.")
                choices[column] = values
            else:
                ends[:, column] = domain.ends(column, own)
        return cls(ends[0], ends[1], choices)

    def at(self, uniform: np.ndarray) -> np.ndarray:
        """Rows, from points of the unit cube."""
        rows = self.low + (self.high - self.low) * uniform
        for column, values in self.choices.items():
            rows[:, column] = values[(len(values) * uniform[:, column]).astype(int)]
        return rows

    def line(self, column: int) -> np.ndarray:
        """Values that span one column."""
        grid = np.linspace(self.low[column], self.high[column], _LINE_POINTS)
        return self.choices.get(column, np.unique(grid))


def suggest(
    model: Any,
    bounds: Any = None,
    n: int = 1,
    *,
    minimize: bool = False,
    output: Any = 0,
    random_state: Any = None,
) -> Any:
    """The next points to try, by Thompson sampling: each is where one drawn function is largest.

    Parameters
    ----------
    model : fitted estimator
    bounds : optional
        As in `TensorFunction.maximize`.
    n : int, default 1
    minimize : bool, default False
        Whether to look for the smallest value instead.
    output : int, class or target's name, default 0
    random_state : int or Generator, optional

    Returns
    -------
    array of shape (n, columns), or a data frame if the model was fitted on one
    """
    check_positive(n=n)
    chosen, rng = Output.of(model, output), np.random.default_rng(random_state)
    chosen.fit.require_uncertainty()
    box, sign = Box.of(chosen.domain, bounds), -1.0 if minimize else 1.0
    rows = [maximum(each.scaled(sign), box, rng)[0] for each in chosen.draws(n, rng)]
    return chosen.domain.table(np.array(rows))


def _by_column(domain: InputSpace, bounds: Any) -> dict[int, Any]:
    if bounds is None or isinstance(bounds, Mapping):
        return {domain.schema.position(name): own for name, own in (bounds or {}).items()}
    each = list(bounds) if np.iterable(bounds) else []
    if len(each) == 2 and all(map(np.isscalar, each)):
        return dict.fromkeys(range(domain.width), each)
    if len(each) != domain.width:
        raise ValueError(
            f"bounds must be (low, high), one such pair for each of the {domain.width} columns, or "
            f"a dict by column; got {bounds!r}."
        )
    return dict(enumerate(each))


def maximum(function: Expansion, box: Box, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """From the best of many rows: searches along one whole column after another, then L-BFGS-B."""
    rows = box.at(stats.qmc.LatinHypercube(len(box.low), rng=rng).random(_CANDIDATES))
    values = function(rows)
    rows, scale = rows[np.argsort(-values)[:_STARTS]], values.std() or 1.0
    for _ in range(_MAX_SWEEPS):
        before = rows.copy()
        for column in range(len(box.low)):
            line = box.line(column)
            trials = np.repeat(rows[:, None], len(line) + 1, 1)
            trials[:, 1:, column] = line
            best = function(np.concatenate(trials)).reshape(len(rows), -1).argmax(1)
            rows = trials[np.arange(len(rows)), best]
        if np.array_equal(rows, before, equal_nan=True):
            break
    rows = np.r_[rows, _polished(function.scaled(1 / scale, -values.max() / scale), rows, box)]
    values = function(rows)
    return rows[values.argmax()], float(values.max())


def _polished(function: Expansion, rows: np.ndarray, box: Box) -> np.ndarray:
    """All rows climb at once, as one problem, since a call costs the same for all as for one."""
    widths = box.high - box.low
    if not (free := np.flatnonzero(widths)).size:
        return rows

    def moved(unit: np.ndarray) -> np.ndarray:
        own = rows.copy()
        own[:, free] = box.low[free] + widths[free] * unit.reshape(len(rows), -1)
        own[:, free] = own[:, free].clip(box.low[free], box.high[free])
        return own

    def loss(unit: np.ndarray) -> tuple[float, np.ndarray]:
        gradient = function.gradient(moved(unit), _STEP * widths)[:, free] * widths[free]
        return -function(moved(unit)).sum(), -gradient.ravel()

    start = ((rows[:, free] - box.low[free]) / widths[free]).ravel()
    limits = optimize.Bounds(0.0, 1.0)
    return moved(optimize.minimize(loss, start, jac=True, bounds=limits, options={"maxiter": 60}).x)
