"""From a table of numbers to the features of every mode."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import ClassVar, Self, cast

import numpy as np

from tnframe.backend import Array, backend_of, check_real
from tnframe.features.base import FeatureMap, JointMap, Mode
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
        A fitted one for each column. A `JointMap` stands at each of its columns, and its modes
        come at the first of them.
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
    columns: tuple[tuple[int, ...], ...] = field(init=False, repr=False)
    """The columns that each mode reads: one, unless it comes from a `JointMap`."""

    of_points: ClassVar[bool] = True
    """Whether each row is the function's value at one point."""
    terms = 1
    """How many columns of `bases` add up to one row."""

    def __post_init__(self) -> None:
        pairs: list[tuple[Mode, tuple[int, ...]]] = []
        for column, feature_map in enumerate(self.maps):
            if column == min(group := self.group(column)):
                pairs += [(mode, group) for mode in feature_map.modes()]
            pairs += [(_MISSING_MODE, (column,))] * self.has_gaps[column]
        object.__setattr__(self, "modes", tuple(mode for mode, _ in pairs))
        object.__setattr__(self, "columns", tuple(group for _, group in pairs))

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), tuple(getattr(self, each.name) for each in fields(self) if each.init)

    @classmethod
    def fit(
        cls,
        maps: Sequence[FeatureMap],
        columns: Sequence[Column],
        table: TableShape,
        groups: Sequence[Sequence[int]] = (),
    ) -> Self:
        """Fit each map, in place, to its column. Each of `groups` shares its first's `JointMap`."""
        # A column with no value at all is a constant.
        columns = [
            column if len(column.values) else replace(Column.of(np.zeros(1)), has_gaps=True)
            for column in columns
        ]
        fitted: dict[int, FeatureMap] = {}
        for group in _all_groups(maps, groups):
            joint = cast(JointMap, maps[group[0]]).fit([columns[c] for c in group], table)
            joint.columns_ = list(group)
            fitted |= dict.fromkeys(group, joint)
        pairs = enumerate(zip(maps, columns, strict=True))
        return cls(
            tuple(fitted.get(c) or each.fit(column, table) for c, (each, column) in pairs),
            tuple(column.quantile(0.5) for column in columns),
            tuple(column.has_gaps for column in columns),
        ).checked()

    def checked(self) -> Self:
        """Itself, if its features are real."""
        for basis, (column, *_) in zip(
            self.bases(np.array([self.medians])), self.columns, strict=True
        ):
            check_real(basis, f"The basis of {type(self.maps[column]).__name__}")
        return self

    def group(self, column: int) -> tuple[int, ...]:
        """The columns that a column's map reads."""
        feature_map = self.maps[column]
        return tuple(feature_map.columns_) if isinstance(feature_map, JointMap) else (column,)

    def filled(self, X: Array, column: int) -> Array:
        """One column, with its median where values are missing."""
        x = X[:, column]
        return backend_of(X).where(x == x, x, self.medians[column])

    def inputs(self, X: Array, index: int) -> Array:
        """What the mode at `index` reads."""
        column = self.columns[index][0]
        return X[:, column] if self.modes[index] is _MISSING_MODE else self._read(X, column)

    def bases(self, X: Array) -> list[Array]:
        """The (M, n) features of each mode."""
        return [self.basis(X, index) for index in range(len(self.modes))]

    def basis(self, X: Array, index: int) -> Array:
        """Those of one mode."""
        return self.modes[index].basis(self.inputs(X, index))

    def modes_of(self, column: int) -> list[int]:
        """The modes of a column's map."""
        own = (index for index, read in enumerate(self.columns) if column in read)
        return [index for index in own if self.modes[index] is not _MISSING_MODE]

    def extrapolation_distance(self, X: Array) -> Array:
        """(columns, n): how far each value lies beyond what its column's features can tell."""
        xp = backend_of(X)
        beyond = xp.stack([self._distance(X, column) for column in range(len(self.maps))])
        newly_missing = xp.asarray(X != X).T * xp.constant(np.logical_not(self.has_gaps)[:, None])
        return beyond + _MISSING_DISTANCE * newly_missing

    def perturbed_bases(self, X: Array, column: int) -> tuple[dict[int, Array], float]:
        """The features that change as one column is perturbed, by mode, and the step's length."""
        x, group = self._read(X, column), self.group(column)
        moved, step = self.maps[column].perturb_inputs(x)
        if x.ndim > 1:
            moved = x + (moved - x) * backend_of(x).constant(np.equal(group, column))
        return {index: self.modes[index].basis(moved) for index in self.modes_of(column)}, step

    def _read(self, X: Array, column: int) -> Array:
        if isinstance(self.maps[column], JointMap):
            return backend_of(X).stack([self.filled(X, each) for each in self.group(column)]).T
        return self.filled(X, column)

    def _distance(self, X: Array, column: int) -> Array:
        distance = self.maps[column].extrapolation_distance(self._read(X, column))
        return distance if distance.ndim == 1 else distance[:, self.group(column).index(column)]


def _all_groups(maps: Sequence[FeatureMap], given: Sequence[Sequence[int]]) -> list[Sequence[int]]:
    """The given groups, and then the other columns of equal joint maps, in their order."""
    taken, kinds = {column for group in given for column in group}, defaultdict(list)
    for column, each in enumerate(maps):
        if isinstance(each, JointMap) and column not in taken:
            kinds[each.max_columns, type(each), repr(each.get_params())].append(column)
    runs = (
        own[at : at + size] for (size, *_), own in kinds.items() for at in range(0, len(own), size)
    )
    return [*given, *runs]


def _missing_basis(x: Array) -> Array:
    xp = backend_of(x)
    return xp.stack([xp.ones(len(x)), xp.asarray(x != x)])


_MISSING_MODE = Mode(_missing_basis, np.array([1.0, 0.0]), np.zeros(2))
