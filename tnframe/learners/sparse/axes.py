"""The axes that a column gives, and the knots of ordered ones."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from tnframe.learners.sparse.calendar import CYCLES, on_clock, parts_of, shared_periods
from tnframe.learners.sparse.maps import MapBasis
from tnframe.tables import Column, Schema

SPECIAL_CODES = 2
"""An axis without order starts with a bin for missing values, and one for unseen levels."""
_FEW_VALUES = 16
_MOST_CODES, _REPEATS = 512, 3
_MOST_FUTURE = 128


@dataclass(frozen=True, eq=False)
class Axis:
    """One entry of each of the fields of `Bins`."""

    column: int
    part: str
    size: int
    knots: np.ndarray = field(default_factory=lambda: np.empty(0))
    range: tuple[float, float] = (0.0, 1.0)
    zone: str | None = None
    periods: np.ndarray | None = None
    basis: MapBasis | None = None

    def ordered(self) -> "Axis":
        """A category's levels as an ordered axis."""
        count = self.size - SPECIAL_CODES
        return self if len(self.knots) else Axis(self.column, "code", count + 1, np.r_[:count:1.0])


def axes_of(
    number: int, schema: Schema, column: Column, max_knots: int, x: np.ndarray
) -> Iterator[Axis]:
    """Those of the column at this position, given some of its rows' values x."""
    kind, zone = schema.kinds[number], schema.zones[number] if schema.zones else None
    if kind == "category":
        yield Axis(number, "value", len(schema.levels[number]) + SPECIAL_CODES)
        return
    codes = kind != "time" and _may_be_codes(column)
    knots = _knots(column, max_knots * (2 if kind == "time" else 1), codes)
    low, high = knots[[0, -1]].tolist()
    if len(knots) > 2:  # a line goes on for as far again, to a knot on each side
        future = _future(knots) if kind == "time" else np.empty(0)
        knots = np.r_[2 * low - high, knots, future, 2 * high - low]
        high = knots[-2]
    yield Axis(number, "value", len(knots) + 1, knots, (low, high))
    if kind != "time":
        return
    for part in parts_of(column, zone):
        cycle = Axis(number, part, CYCLES[part] + SPECIAL_CODES, zone=zone)
        yield cycle if part == "weekday" else replace(cycle.ordered(), part=part, zone=zone)
    if shared := shared_periods(on_clock(x, zone), np.median(np.diff(knots))):
        yield Axis(number, shared[0], len(shared[1]) + SPECIAL_CODES, zone=zone, periods=shared[1])


def _future(knots: np.ndarray) -> np.ndarray:
    """Knots without rows, over which each factor's prior runs on at the pace that it had."""
    step = np.ptp(knots) / (len(knots) - 1)
    return knots[-1] + step * np.arange(1, min(len(knots) // 2, _MOST_FUTURE) + 1)


def _may_be_codes(column: Column) -> bool:
    """Whether the values are whole numbers that repeat, as those of a shop or a patient do."""
    whole = 0 < len(column.values) <= _MOST_CODES and not (column.values % 1).any()
    return whole and bool(np.median(column.weights) >= _REPEATS)


def _knots(column: Column, max_knots: int, codes: bool) -> np.ndarray:
    """At least two, evenly spaced in the mean of quantile and position, and moved to the values.

    Neighbouring `codes` may be unrelated, so each keeps its own knot.
    """
    values, shares = column.values, column.weights / (column.weights.sum() or 1.0)
    if len(values) < 2:
        only = values[0] if len(values) else 0.0
        return np.array([only, only + max(abs(only), 1.0)])
    if len(values) <= _FEW_VALUES:
        return values
    count, position = min(max_knots, 2 * len(values)), (values - values[0]) / np.ptp(values)
    blend = position + np.cumsum(shares) - shares / 2
    nearest = np.round((blend - blend[0]) / np.ptp(blend) * (count - 1)).astype(int)
    totals = np.bincount(nearest, shares)
    filled = np.flatnonzero(totals)
    means = np.bincount(nearest, shares * values)[filled] / totals[filled]
    places = np.arange(1, count - 1)
    inner = np.interp(places, filled, means).clip(values[0], values[-1])
    if codes:
        return np.union1d(values, inner[totals[places] == 0])
    return np.unique(np.r_[values[0], inner, values[-1]])
