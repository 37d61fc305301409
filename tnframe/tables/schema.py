"""From what users pass to a table of numbers, with columns matched by name."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils import check_array

from tnframe.backend import Array, backend_of, check_real, is_tensor, to_numpy
from tnframe.records import record
from tnframe.tables.columns import (
    MAX_CATEGORIES,
    ORDERED,
    form_of,
    is_zoned,
    kind_of,
    levels_of,
    numbers_of,
    plain,
    standard,
    zone_of,
)
from tnframe.tables.pieces import extremes
from tnframe.tables.times import holds_times, read_times

MAX_COLUMNS = 2000
# A sparse matrix is made dense, which takes 4 GiB at this size.
MAX_SPARSE_CELLS = 2**29


@record("schema")
@dataclass(frozen=True)
class Schema:
    """The training table's columns.

    Parameters
    ----------
    names : tuple, or None for an array
    kinds : tuple of str
        "number", "time" (seconds since 1970), "duration" (seconds) or "category". An "empty" column
        had no value, and is never read.
    levels : tuple of tuple of str
        Each category's, which are coded by position.
    zoned : tuple of bool, optional
        Which columns have times with a time zone, if that was recorded.
    zones : tuple of str or None, optional
        Those zones' names, but for UTC.
    forms : tuple of str or None, optional
        "ordered" for categories in a declared order, which have NaN for a missing or unseen one.
        For times that were text, their format.
    """

    names: tuple[str | int, ...] | None
    kinds: tuple[str, ...]
    levels: tuple[tuple[str, ...], ...]
    zoned: tuple[bool, ...] | None = None
    zones: tuple[str | None, ...] | None = None
    forms: tuple[str | None, ...] | None = None

    @classmethod
    def of(cls, X: Any, max_categories: int = MAX_CATEGORIES) -> Self:
        """Read the columns of a table from `as_table`."""
        if isinstance(X, pd.DataFrame):
            return cls.of_columns(X, columns_of(X), max_categories)
        kinds = tuple("empty" if missing else "number" for missing in np.isnan(extremes(X)[0]))
        return cls(None, kinds, ((),) * len(kinds))

    @classmethod
    def of_columns(
        cls, X: pd.DataFrame, columns: list[pd.Series], max_categories: int = MAX_CATEGORIES
    ) -> Self:
        """The schema of a frame with the names of X, whose columns hold these values."""
        forms = tuple(map(form_of, columns))
        columns = [
            read_times(column, form) if form and form != ORDERED else column
            for column, form in zip(columns, forms, strict=True)
        ]
        kinds = tuple(map(kind_of, columns))
        levels = tuple(
            levels_of(column, max_categories) if kind == "category" else ()
            for kind, column in zip(kinds, columns, strict=True)
        )
        zoned, zones = tuple(map(is_zoned, columns, kinds)), tuple(map(zone_of, columns, kinds))
        return cls(_names(X), kinds, levels, zoned, zones, forms)

    @property
    def has_text_names(self) -> bool:
        """Whether every column is named by text, which is what scikit-learn calls named."""
        return self.names is not None and all(isinstance(name, str) for name in self.names)

    def select(self, positions: Sequence[int]) -> Self:
        """The schema of some of the columns."""
        chosen: dict[str, Any] = {
            name: values and tuple(values[at] for at in positions)
            for name, values in vars(self).items()
        }
        return replace(self, **chosen)

    def as_learnt(self) -> Self:
        """As a learner sees it, to which an ordered category is a number: its code."""
        kinds, levels = list(self.kinds), list(self.levels)
        for at, form in enumerate(self.forms or ()):
            if form == ORDERED and kinds[at] == "category":
                kinds[at], levels[at] = "number", ()
        return replace(self, kinds=tuple(kinds), levels=tuple(levels))

    def numbers_of(self, position: int, column: pd.Series) -> np.ndarray:
        """Those of some values of the column at this position."""
        zoned = self.zoned[position] if self.zoned else None
        form = self.forms[position] if self.forms else None
        return numbers_of(column, self.kinds[position], self.levels[position], zoned, form)

    def position(self, column: Any) -> int:
        """The position of a column given by name or by position."""
        if self.names is not None and column in self.names:
            return self.names.index(column)
        if isinstance(column, int | np.integer) and -len(self.kinds) <= column < len(self.kinds):
            return int(column) % len(self.kinds)
        known = ", ".join(map(str, self.names)) if self.names else f"0 to {len(self.kinds) - 1}"
        raise ValueError(f"There is no column {column!r}. The columns are: {known}.")

    def numbers(self, X: Any, owner: str) -> Array:
        """The (n, columns) numbers of a table from `as_table`. NaN marks a missing value."""
        X = self._ordered(X, owner)
        if X.shape[1] != len(self.kinds):
            raise ValueError(
                f"X has {X.shape[1]} features, but {owner} is expecting {len(self.kinds)} "
                "features as input."
            )
        if isinstance(X, pd.DataFrame):
            return np.column_stack([self.numbers_of(*each) for each in enumerate(columns_of(X))])
        if "empty" not in self.kinds:
            return X
        xp = backend_of(X)
        return xp.where(xp.asarray([kind == "empty" for kind in self.kinds]) > 0, 0.0, X)

    def _ordered(self, X: Any, owner: str) -> Any:
        if self.names is None:
            return X
        given = _names(X) if isinstance(X, pd.DataFrame) else None
        if given is None and not set(self.kinds) <= {"number", "empty"}:
            raise ValueError(
                f"{owner} was fitted on a data frame with categories or times, "
                "so it needs a data frame with the same columns."
            )
        if given is None or (self.has_text_names and given == tuple(range(len(given)))):
            if self.has_text_names:
                warnings.warn(
                    f"X does not have valid feature names, but {owner} was fitted with feature "
                    "names. Its columns are taken by position.",
                    stacklevel=7,
                )
            return X
        if given == self.names:
            return X
        if set(given) != set(self.names):
            raise ValueError(
                "The feature names should match those that were passed during fit.\n"
                + _listed("unseen at fit time", set(given) - set(self.names))
                + _listed("seen at fit time, yet now missing", set(self.names) - set(given))
            )
        return X.iloc[:, pd.Index(given, dtype=object).get_indexer(self.names)]


def columns_of(X: pd.DataFrame) -> list[pd.Series]:
    """A frame's columns, in pandas's usual types."""
    return [standard(column) for _, column in X.items()]


def check_size(columns: int, sparse_rows: int = 0) -> None:
    """Refuse a table that is too wide, or a sparse one that is too large to be made dense."""
    if columns > MAX_COLUMNS:
        raise ValueError(f"X has {columns:,} columns, and the limit is {MAX_COLUMNS:,}.")
    if columns * sparse_rows > MAX_SPARSE_CELLS:
        raise ValueError(
            f"X is sparse, with {sparse_rows:,} rows of {columns:,} columns, and is made dense up "
            f"to {MAX_SPARSE_CELLS:,} cells. Pass categories as they are, not one-hot encoded."
        )


def as_table(X: Any, owner: str) -> Any:
    """A pandas frame, or a checked two-dimensional array or tensor. Nothing is changed in place."""
    shape: tuple[int, ...] = getattr(X, "shape", ())
    if len(shape) == 2:
        check_size(shape[1], shape[0] * issparse(X))
    if is_tensor(X):
        check_real(X, "X")
    elif issparse(X):
        X = X.toarray()
    elif isinstance(X, np.ndarray | list | tuple):
        X = plain(X)
        if X.ndim == 2 and holds_times(X):
            X = pd.DataFrame(X)
    elif hasattr(X, "columns") and hasattr(type(X), "to_pandas"):  # polars and Arrow
        X = X.to_pandas()
    if isinstance(X, pd.DataFrame):
        if 0 in X.shape:
            raise ValueError(
                f"X has {X.shape[0]} rows and {X.shape[1]} columns; {owner} needs some."
            )
        return X
    checked = check_array(
        to_numpy(X.double()) if is_tensor(X) else X,
        dtype=[np.float64, np.float32],
        ensure_all_finite="allow-nan",
        estimator=owner,
        input_name="X",
    )
    if not shape:  # a list had no shape to check
        return as_table(checked, owner)
    return X if is_tensor(X) else checked


def _names(X: pd.DataFrame) -> tuple[str | int, ...]:
    names = tuple(int(n) if isinstance(n, int | np.integer) else str(n) for n in X.columns)
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise ValueError(f"Columns are matched by name, and these names repeat: {repeated}.")
    return names


def _listed(title: str, names: set[str | int]) -> str:
    lines = "".join(f"- {name}\n" for name in sorted(names, key=str))
    return lines and f"Feature names {title}:\n{lines}"
