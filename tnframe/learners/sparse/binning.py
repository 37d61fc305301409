"""From a table's columns to the bins that factors are tables over."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from tnframe.backend import Array, backend_of
from tnframe.calculus.bases import MAX_DISTANCE
from tnframe.learners.sparse.calendar import CYCLES, calendar_part, parts_of
from tnframe.learners.sparse.maps import MapBasis
from tnframe.records import record
from tnframe.tables import Column, Schema

_FEW_VALUES = 16
_MOST_CODES, _REPEATS = 512, 3
_SPECIAL_CODES = 2


@dataclass(frozen=True, eq=False)
class _Axis:
    column: int
    part: str
    knots: np.ndarray
    size: int
    basis: MapBasis | None = None


@record("sparse_bins")
@dataclass(frozen=True, eq=False)
class Bins:
    """The axes that a slot can choose. Most columns give one, and a time also its calendar parts.

    An ordered axis has a bin at each of its knots, and then one for missing values. Any other has
    a bin for missing values, one for unseen levels, and then one for each level.

    Parameters
    ----------
    columns : array of shape (axes,)
    parts : tuple of str
        "value" for the column itself, "code" for a category's position, a calendar part, or
        "basis" for a feature map, whose functions then count as its bins.
    counts : array of shape (axes, 2)
        The numbers of ordered bins, and of all.
    knots : array
        Those of all ordered axes, end to end.
    bases : tuple of MapBasis, default ()
        Those of the axes that have one, in their order.
    """

    columns: np.ndarray
    parts: tuple[str, ...]
    counts: np.ndarray
    knots: np.ndarray
    bases: tuple[MapBasis, ...] = ()

    @classmethod
    def of(
        cls,
        schema: Schema,
        columns: Sequence[Column],
        max_knots: int,
        plain: Container[int] = (),
        bases: Mapping[int, MapBasis] | None = None,
    ) -> Self:
        """Leaves out constant columns, unless all are. A `plain` one gets one ordered axis."""
        varying = [n for n, each in enumerate(columns) if len(each.values) + each.has_gaps > 1]
        axes: list[_Axis] = []
        for n in varying or [0]:
            if bases and n in bases:
                axes.append(_Axis(n, "basis", np.empty(0), len(bases[n].constant), bases[n]))
            else:
                axes += _axes(n, schema, columns[n], max_knots)
        axes = [axis for axis in axes if axis.part == "value" or axis.column not in plain]
        axes = [_ordered(axis) if axis.column in plain else axis for axis in axes]
        return cls(
            np.array([axis.column for axis in axes], np.int64),
            tuple(axis.part for axis in axes),
            np.array([(len(axis.knots), axis.size) for axis in axes], np.int64),
            np.concatenate([axis.knots for axis in axes]),
            tuple(axis.basis for axis in axes if axis.basis),
        )

    def directions(self, monotone: Iterable[tuple[int, int]]) -> tuple[int, ...]:
        """Each axis's direction, from some columns'."""
        given = dict(monotone)
        return tuple(given.get(column, 0) for column in self.columns.tolist())

    def with_bases(self) -> list[tuple[int, MapBasis]]:
        """The axes that have a basis, each with its own."""
        axes = (axis for axis, part in enumerate(self.parts) if part == "basis")
        return list(zip(axes, self.bases, strict=True)) if self.bases else []

    @cached_property
    def feature_rows(self) -> np.ndarray:
        """(axes,): where `read` puts each basis's first function, or 0."""
        sizes = self.counts[:, 1] * (np.array(self.parts) == "basis")
        return np.where(sizes, len(sizes) + np.cumsum(sizes) - sizes, 0)

    def knots_of(self, axis: int) -> np.ndarray:
        """An axis's knots: none if it has no order."""
        first = self.counts[:axis, 0].sum()
        return self.knots[first : first + self.counts[axis, 0]]

    def of_axis(self, axis: int) -> Self:
        """The bins of one axis, for a table that has only its column."""
        own = (self.parts[axis],), self.counts[[axis]], self.knots_of(axis)
        return type(self)(np.zeros(1, np.int64), *own)

    def values(self, X: np.ndarray) -> np.ndarray:
        """(axes, n): the rows' values on each axis."""
        values = np.array(X.T[self.columns], float, order="C")
        for axis, part in enumerate(self.parts):
            if part == "code":
                values[axis, values[axis] < 0] = np.nan
            elif part in CYCLES:
                values[axis] = calendar_part(part, values[axis])
        return values

    def locate(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(axes, n) twice: the bin at or below each value, and the share of the way to the next."""
        from tnframe.learners.sparse.evaluation import locate

        values = self.values(X)
        lower, share = np.empty(values.shape, np.uint32), np.empty(values.shape)
        locate(values, self.knots, self.counts, lower, share)
        return lower, share

    def read(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As `locate`, with the features of all bases as further rows of the shares."""
        lower, share = self.locate(X)
        features = [own.features(X[:, self.columns[axis]]) for axis, own in self.with_bases()]
        return lower, np.concatenate([share, *features]) if features else share

    def codes(self, X: np.ndarray) -> np.ndarray:
        """(axes, n): each value's nearest bin, in two bytes unless an axis has too many."""
        dtype = np.uint16 if self.counts.max() <= 2**16 else np.uint32
        codes, step = np.empty((len(self.parts), len(X)), dtype), 2**20 // len(self.parts) + 1
        for start in range(0, len(X), step):
            lower, share = self.locate(X[start : start + step])
            codes[:, start : start + step] = lower + (share > 0.5)
        return codes

    def distances(self, X: Array) -> Array:
        """(axes, n): how far each value lies above its axis's range, or below, in such ranges."""
        xp, numeric = backend_of(X), self.numeric
        stops, ends = np.cumsum(self.counts[:, 0])[numeric], np.zeros((2, len(numeric), 1))
        ends[1] = 1.0
        ends[:, numeric, 0] = self.knots[[stops - self.counts[numeric, 0], stops - 1]]
        (low, high), values = xp.asarray(ends), X.T[xp.indices(self.columns)]
        values = xp.where((values == values) & (xp.asarray(numeric)[:, None] > 0), values, low)
        beyond = values - xp.minimum(xp.maximum(values, low), high)
        beyond = beyond / (high - low)
        for axis, own in self.with_bases():
            beyond[axis] = own.distance(X[:, int(self.columns[axis])])
        return xp.clip(beyond, -MAX_DISTANCE, MAX_DISTANCE)

    @property
    def numeric(self) -> np.ndarray:
        """Whether each axis is a column of numbers or times, as it is."""
        return (self.counts[:, 0] > 0) & (np.array(self.parts) == "value")


def _ordered(axis: _Axis) -> _Axis:
    count = axis.size - _SPECIAL_CODES
    return (
        axis if len(axis.knots) else _Axis(axis.column, "code", np.arange(1.0 * count), count + 1)
    )


def _axes(number: int, schema: Schema, column: Column, max_knots: int) -> Iterator[_Axis]:
    kind = schema.kinds[number]
    if kind == "category":
        yield _Axis(number, "value", np.empty(0), len(schema.levels[number]) + _SPECIAL_CODES)
        return
    codes = kind != "time" and _may_be_codes(column)
    knots = _knots(column, max_knots * (2 if kind == "time" else 1), codes)
    knots = np.r_[knots, _future(knots)] if kind == "time" else knots
    yield _Axis(number, "value", knots, len(knots) + 1)
    for part in parts_of(column) if kind == "time" else ():
        if part == "weekday":
            yield _Axis(number, part, np.empty(0), CYCLES[part] + _SPECIAL_CODES)
        else:
            yield _Axis(number, part, np.arange(float(CYCLES[part])), CYCLES[part] + 1)


def _future(knots: np.ndarray) -> np.ndarray:
    """Knots for a forecast: ever further apart, over as long again."""
    count = int(np.clip(len(knots) // 8, 3, 16))
    return knots[-1] + np.ptp(knots) * (np.arange(1, count + 1) / count) ** 2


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
