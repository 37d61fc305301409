"""From a table's columns to the bins that factors are tables over."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from tnframe.backend import Array, backend_of
from tnframe.calculus.bases import MAX_DISTANCE
from tnframe.learners.sparse.axes import SPECIAL_CODES, Axis, axes_of
from tnframe.learners.sparse.calendar import CYCLES, PERIODS, calendar_part, on_clock
from tnframe.learners.sparse.maps import MapBasis
from tnframe.records import record
from tnframe.tables import Column, Schema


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
        "value" for the column itself, "code" for a category's position, a calendar part, a period
        that rows share, or "basis" for a feature map, whose functions then count as its bins. The
        part "group" reads no column: to a fitted model, every row is of an unseen group.
    counts : array of shape (axes, 2)
        The numbers of ordered bins, and of all.
    knots : array
        Those of all ordered axes, end to end.
    bases : tuple of MapBasis, default ()
        Those of the axes that have one, in their order.
    ranges : array of shape (axes, 2), optional
        Beyond these, a function is less and less known. By default the outer knots.
    zones, periods : tuples, default ()
        For each axis, any time zone, and the numbers of any periods that are its levels.
    """

    columns: np.ndarray
    parts: tuple[str, ...]
    counts: np.ndarray
    knots: np.ndarray
    bases: tuple[MapBasis, ...] = ()
    ranges: np.ndarray | None = None
    zones: tuple[str | None, ...] = ()
    periods: tuple[np.ndarray | None, ...] = ()

    @classmethod
    def of(
        cls,
        schema: Schema,
        columns: Sequence[Column],
        max_knots: int,
        plain: Container[int] = (),
        bases: Mapping[int, MapBasis] | None = None,
        X: np.ndarray | None = None,
        grouped: bool = False,
    ) -> Self:
        """Leaves out constant columns, unless all are. A `plain` one gets one ordered axis.

        Some rows X show which periods are shared.
        """
        varying = [n for n, each in enumerate(columns) if len(each.values) + each.has_gaps > 1]
        X, axes = np.empty((0, len(columns))) if X is None else X, list[Axis]()
        for n in varying or [0]:
            if bases and n in bases:
                axes.append(Axis(n, "basis", len(bases[n].constant), basis=bases[n]))
            else:
                own = axes_of(n, schema, columns[n], max_knots, X[:, n])
                axes += [next(own).ordered()] if n in plain else own
        axes += [Axis(axes[-1].column, "group", SPECIAL_CODES)] * grouped
        return cls(
            np.array([axis.column for axis in axes], np.int64),
            tuple(axis.part for axis in axes),
            np.array([(len(axis.knots), axis.size) for axis in axes], np.int64),
            np.concatenate([axis.knots for axis in axes]),
            tuple(axis.basis for axis in axes if axis.basis),
            np.array([axis.range for axis in axes]),
            tuple(axis.zone for axis in axes),
            tuple(axis.periods for axis in axes),
        )

    @property
    def grouped(self) -> bool:
        """Whether the last axis is that of the groups."""
        return self.parts[-1] == "group"

    def directions(self, monotone: Iterable[tuple[int, int]]) -> tuple[int, ...]:
        """Each axis's direction, from some columns'."""
        given = dict(monotone)
        each = zip(self.columns.tolist(), self.parts, strict=True)
        return tuple(given.get(column, 0) * (part != "group") for column, part in each)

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
        ranges, at = None if self.ranges is None else self.ranges[[axis]], slice(axis, axis + 1)
        return type(self)(np.zeros(1, np.int64), *own, (), ranges, self.zones[at], self.periods[at])

    def values(self, X: np.ndarray) -> np.ndarray:
        """(axes, n): the rows' values on each axis. Unseen levels lie from −1 to 0, by label."""
        values = np.array(X.T[self.columns], float, order="C")
        for axis, part in enumerate(self.parts):
            clock = on_clock(values[axis], self.zones[axis] if self.zones else None)
            if part == "code":
                values[axis, values[axis] < 0] = np.nan
            elif part in CYCLES:
                values[axis] = calendar_part(part, clock)
            elif part in PERIODS:
                values[axis] = _positions(clock // PERIODS[part], self.periods[axis])
            elif part == "group":
                values[axis] = -1 / (1 + np.arange(len(X)))
        return values

    def locate(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(axes, n) twice: the bin at or below each value, and the share of the way to the next."""
        from tnframe.learners.sparse.evaluation import locate

        values = self.values(X)
        lower, share = np.empty(values.shape, np.uint32), np.empty(values.shape)
        locate(values, self.knots, self.counts, lower, share)
        return lower, share

    def unseen(self, X: np.ndarray) -> dict[int, np.ndarray]:
        """For each axis on which some rows have unseen levels: their numbers from 0, or else −1."""
        found, values = {}, self.values(X)
        for axis in self.unordered:
            if (new := (values[axis] >= -1) & (values[axis] < 0)).any():
                found[axis] = np.full(len(X), -1)
                found[axis][new] = np.unique(values[axis, new], return_inverse=True)[1]
        return found

    @cached_property
    def unordered(self) -> list[int]:
        """The axes that have a bin for unseen levels."""
        return np.flatnonzero((self.counts[:, 0] == 0) & (self.feature_rows == 0)).tolist()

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
        ends = ends if self.ranges is None else self.ranges.T[..., None]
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


def _positions(numbers: np.ndarray, seen: Any) -> np.ndarray:
    """Among those `seen`, or for another number one of its own between −1 and 0."""
    at = np.searchsorted(seen, numbers).clip(max=len(seen) - 1)
    return np.where(seen[at] == numbers, at, np.arctan((numbers - seen[-1]) / len(seen)) / 4 - 0.5)
