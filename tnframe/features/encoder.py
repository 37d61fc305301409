"""From a table of numbers to the features of every mode."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from tnframe.backend import Array, backend_of
from tnframe.features.base import FeatureMap, Mode
from tnframe.part import TableShape
from tnframe.records import record
from tnframe.tables.summary import Column

# A missing value first met at prediction could be any value: about half a range from the median.
_MISSING_DISTANCE = 0.5


@record("encoder")
@dataclass(frozen=True, eq=False)
class Encoder:
    """From tables, which are (n, columns) float64 arrays on any backend, to features.

    Parameters
    ----------
    maps : tuple of FeatureMap
        A fitted one for each column.
    medians : tuple of float
        What a missing value (NaN) is read as, in each column.
    has_gaps : tuple of bool
        Which columns had missing values in training. These also get a two-level mode that tells
        them apart, and so no row is dropped.
    """

    maps: tuple[FeatureMap, ...]
    medians: tuple[float, ...]
    has_gaps: tuple[bool, ...]
    modes: tuple[Mode, ...] = field(init=False, repr=False)
    sources: tuple[int, ...] = field(init=False, repr=False)
    """The column that each mode reads."""

    def __post_init__(self) -> None:
        groups = [
            [*feature_map.modes(), *[_MISSING_MODE] * missing]
            for feature_map, missing in zip(self.maps, self.has_gaps, strict=True)
        ]
        object.__setattr__(self, "modes", tuple(mode for group in groups for mode in group))
        object.__setattr__(self, "sources", tuple(c for c, g in enumerate(groups) for _ in g))

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self.maps, self.medians, self.has_gaps)

    @classmethod
    def fit(cls, maps: Sequence[FeatureMap], columns: Sequence[Column], table: TableShape) -> Self:
        """Fit each map, in place, to its column."""
        # A column with no value at all is a constant.
        columns = [
            column if len(column.values) else replace(Column.of(np.zeros(1)), has_gaps=True)
            for column in columns
        ]
        return cls(
            tuple(each.fit(column, table) for each, column in zip(maps, columns, strict=True)),
            tuple(column.quantile(0.5) for column in columns),
            tuple(column.has_gaps for column in columns),
        )

    def filled(self, X: Array, column: int) -> Array:
        """One column, with its median where values are missing."""
        x = X[:, column]
        return backend_of(X).where(x == x, x, self.medians[column])

    def inputs(self, X: Array, index: int) -> Array:
        """What the mode at `index` reads."""
        column = self.sources[index]
        return X[:, column] if self.modes[index] is _MISSING_MODE else self.filled(X, column)

    def bases(self, X: Array) -> list[Array]:
        """The (M, n) features of each mode."""
        return [mode.basis(self.inputs(X, index)) for index, mode in enumerate(self.modes)]

    def extrapolation_distance(self, X: Array) -> Array:
        """(columns, n): how far each value lies beyond what its column's features can tell."""
        xp = backend_of(X)
        beyond = xp.stack(
            [each.extrapolation_distance(self.filled(X, c)) for c, each in enumerate(self.maps)]
        )
        newly_missing = xp.asarray(X != X).T * xp.constant(np.logical_not(self.has_gaps)[:, None])
        return beyond + _MISSING_DISTANCE * newly_missing

    novelty = extrapolation_distance


def _missing_basis(x: Array) -> Array:
    xp = backend_of(x)
    return xp.stack([xp.ones(len(x)), xp.asarray(x != x)])


_MISSING_MODE = Mode(_missing_basis, np.array([1.0, 0.0]), np.zeros(2))
