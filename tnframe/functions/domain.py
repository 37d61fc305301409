"""The columns that a function takes, in the user's names and units."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from tnframe.backend import Array, Backend, backend_of, get_backend, is_tensor
from tnframe.calculus import Measure
from tnframe.calculus.measure import Points, uniform_nodes
from tnframe.models.fit import Fit
from tnframe.tables import Schema
from tnframe.tables.columns import standard, values_of
from tnframe.tables.fill_values import ValidRanges
from tnframe.tables.inputs import read_new_rows

_OWNER = "TensorFunction"
_GRID_POINTS = 256
_RARE_SHARE = 0.01


@dataclass(frozen=True, eq=False)
class InputSpace:
    """A `schema`, the `measure` of its columns, and the `backend` that functions are called on."""

    schema: Schema
    measure: Measure
    backend: Backend
    valid: ValidRanges | None = None

    @classmethod
    def of(cls, fit: Fit) -> Self:
        """That of the training table."""
        return cls(fit.schema, Measure.of(fit.marginals), fit.backend, fit.valid)

    @property
    def width(self) -> int:
        """The number of columns."""
        return len(self.schema.kinds)

    @property
    def names(self) -> list[Any]:
        """The columns' names, or else their positions."""
        return list(self.schema.names or range(self.width))

    def title(self, column: int) -> str:
        """A column's name, as text."""
        return str(self.schema.names[column]) if self.schema.names else f"column {column}"

    def inputs(self, X: Any) -> Array:
        """The numbers of a user's rows. A tensor stays one, and so keeps its gradient."""
        xp = backend_of(X) if is_tensor(X) and self.backend.name == "numpy" else self.backend
        numbers = xp.accurate.asarray(read_new_rows(X, self.schema, _OWNER))
        return self.valid(numbers) if self.valid else numbers

    def answer(self, values: Array, X: Any) -> Array:
        """A tensor if X is one, and else a NumPy array."""
        xp = backend_of(X) if is_tensor(X) else get_backend()
        return replace(xp, dtype=self.backend.dtype).asarray(values)

    def positions(self, columns: Any) -> list[int]:
        """The rising positions of one column, of several, or for None of all."""
        if columns is None:
            return list(range(self.width))
        one = isinstance(columns, str) or not isinstance(columns, Iterable)
        return sorted(set(map(self.schema.position, [columns] if one else columns)))

    def numbers(self, column: int, values: Iterable[Any]) -> np.ndarray:
        """The numbers of some values of a column."""
        series = pd.Series(list(values), name=self.names[column])
        return self.schema.numbers_of(column, standard(series))

    def values(self, column: int, numbers: np.ndarray) -> Any:
        """The inverse of `numbers`."""
        schema = self.schema
        zoned = bool(schema.zoned and schema.zoned[column])
        values = values_of(numbers, schema.kinds[column], schema.levels[column], zoned)
        zone = schema.zones and schema.zones[column]
        return values.tz_convert(zone) if zone else values

    def table(self, rows: np.ndarray) -> Any:
        """Rows of numbers as a frame, if the columns have names."""
        if self.schema.names is None:
            return rows
        return pd.DataFrame({n: self.values(c, rows[:, c]) for c, n in enumerate(self.names)})

    def seen(self, column: int) -> Points:
        """A column's values and their weights, without missing ones."""
        values, weights = self.measure.points[column]
        present = values >= 0 if self.schema.kinds[column] == "category" else ~np.isnan(values)
        return values[present], weights[present]

    def ends(self, column: int, pair: Any) -> np.ndarray:
        """The numbers of (low, high)."""
        sized = isinstance(pair, Sequence | np.ndarray) and not isinstance(pair, str)
        ends = self.numbers(column, pair) if sized and len(pair) == 2 else [np.nan]
        if not ends[0] <= ends[-1]:
            raise ValueError(
                f"The range of column {self.names[column]!r} must be (low, high), with low <= "
                f"high; got {pair!r}."
            )
        return np.asarray(ends)

    def under(self, distribution: Any, columns: Sequence[int]) -> Measure:
        """The measure in which these columns have a user's distribution, or a dict of them."""
        if distribution is None:
            return self.measure
        if not isinstance(distribution, Mapping):
            distribution = {self.names[column]: distribution for column in columns}
        given = {self.schema.position(name): each for name, each in distribution.items()}
        if stray := [self.names[column] for column in given if column not in columns]:
            raise ValueError(f"These columns have a distribution, and are not integrated: {stray}.")
        return Measure({**self.measure.points, **{c: self._points(c, d) for c, d in given.items()}})

    def widened(self) -> Measure:
        """Half the `measure`, and half spread over each column's range, gaps and unseen levels."""
        points, learnt = {}, self.schema.as_learnt().kinds
        for column, (values, weights) in self.measure.points.items():
            seen, rare = self.seen(column)[0], [np.nan]
            if self.schema.kinds[column] == "category":
                grid = np.arange(float(len(self.schema.levels[column])))
                rare = [-1.0, -2.0] if learnt[column] == "category" else rare
            else:
                grid = np.linspace(seen[0], seen[-1], _GRID_POINTS) if len(seen) else np.zeros(1)
            shares = [np.full(len(grid), 1 / len(grid)), np.full(len(rare), 1 / len(rare))]
            added = np.r_[(1 - _RARE_SHARE) * shares[0], _RARE_SHARE * shares[1]]
            points[column] = np.r_[values, grid, rare], np.r_[weights, added] / 2
        return Measure(points)

    def without(self, columns: Sequence[int]) -> Self:
        """That of the other columns."""
        kept = [column for column in range(self.width) if column not in columns]
        measure = Measure({place: self.measure.points[column] for place, column in enumerate(kept)})
        valid = self.valid and ValidRanges(self.valid.low[kept], self.valid.high[kept])
        return type(self)(self.schema.select(kept), measure, self.backend, valid)

    def places_of(self, other: Self) -> list[int]:
        """Where another domain's columns are among these, which must read them alike."""
        places = [self.names.index(name) for name in other.names if name in self.names]
        unnamed = None in (self.schema.names, other.schema.names) and self.names != other.names
        if unnamed or len(places) < other.width or places != sorted(places):
            raise ValueError(
                "One function's columns must be among the other's, by name and in the same order; "
                f"got {self.names} and {other.names}."
            )
        own, theirs = self.schema.select(places), other.schema
        for at, name in enumerate(other.names):
            if (own.kinds[at], own.levels[at]) != (theirs.kinds[at], theirs.levels[at]):
                raise ValueError(f"The functions differ in the type or categories of {name!r}.")
        return places

    def _points(self, column: int, distribution: Any) -> Points:
        if hasattr(distribution, "pmf"):
            low, high = distribution.ppf([1e-12, 1 - 1e-12])
            if high - low < _GRID_POINTS**2:
                values = np.arange(low, high + 1)
                return self.numbers(column, values), distribution.pmf(values)
        nodes, weights = uniform_nodes()
        if hasattr(distribution, "ppf"):
            return self.numbers(column, distribution.ppf(nodes[1:-1])), weights[1:-1]
        if isinstance(distribution, tuple) and self.schema.kinds[column] != "category":
            low, high = self.ends(column, distribution)
            return low + (high - low) * nodes, weights
        if not (pd.api.types.is_list_like(distribution) and len(distribution)):
            raise ValueError(
                f"The distribution of column {self.names[column]!r} must be a tuple (low, high), "
                f"a list of values, or one of SciPy's; got {distribution!r}."
            )
        values, counts = np.unique(self.numbers(column, distribution), return_counts=True)
        return values, counts / counts.sum()
