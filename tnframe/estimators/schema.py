"""From what users pass to a table of numbers, with columns matched by name."""

import sys
from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api import types
from sklearn.utils import check_array

from tnframe.backend import Array, is_tensor, to_numpy
from tnframe.features.categorical import MAX_CATEGORIES
from tnframe.records import record

MAX_COLUMNS = 2000
UNSEEN = -1.0


@record("schema")
@dataclass(frozen=True)
class Schema:
    """The training table's columns.

    Each is a "number", a "time" (seconds since 1970, or a duration) or a "category", whose `levels`
    are text and are coded by position. `names` is None unless the columns had text names.
    """

    names: tuple[str, ...] | None
    kinds: tuple[str, ...]
    levels: tuple[tuple[str, ...], ...]

    @classmethod
    def of(cls, X: Any) -> Self:
        """Read the columns of a data frame, or of a table from `as_table`."""
        if X.shape[1] > MAX_COLUMNS:
            raise ValueError(f"X has {X.shape[1]:,} columns, and the limit is {MAX_COLUMNS:,}.")
        if not isinstance(X, pd.DataFrame):
            return cls(None, ("number",) * X.shape[1], ((),) * X.shape[1])
        kinds = tuple(_kind(column) for _, column in X.items())
        levels = tuple(
            _levels(column) if kind == "category" else ()
            for kind, (_, column) in zip(kinds, X.items(), strict=True)
        )
        return cls(_names(X), kinds, levels)

    def position(self, column: Any) -> int:
        """The position of a column given by name or by position."""
        if self.names is not None and column in self.names:
            return self.names.index(column)
        if isinstance(column, int | np.integer) and -len(self.kinds) <= column < len(self.kinds):
            return int(column) % len(self.kinds)
        known = ", ".join(self.names) if self.names else f"0 to {len(self.kinds) - 1}"
        raise ValueError(f"There is no column {column!r}. The columns are: {known}.")

    def numbers(self, X: Any, owner: str) -> Array:
        """The (n, columns) numbers of a table from `as_table`. NaN marks a gap."""
        if isinstance(X, pd.DataFrame) and self.names is not None and _names(X) is not None:
            X = self._ordered(X)
        if X.shape[1] != len(self.kinds):
            raise ValueError(
                f"X has {X.shape[1]} features, but {owner} is expecting {len(self.kinds)} "
                "features as input."
            )
        if not isinstance(X, pd.DataFrame):
            if set(self.kinds) != {"number"}:
                raise ValueError(
                    f"{owner} was fitted on a data frame with categories or times, "
                    "so it needs a data frame with the same columns."
                )
            return X
        columns = [column for _, column in X.items()]
        return np.column_stack(list(map(_numbers, columns, self.kinds, self.levels)))

    def _ordered(self, X: pd.DataFrame) -> pd.DataFrame:
        names = list(self.names or ())
        missing, unseen = sorted(set(names) - set(X.columns)), sorted(set(X.columns) - set(names))
        if missing or unseen:
            message = "The feature names should match those that were passed during fit.\n"
            for title, found in (
                ("unseen at fit time", unseen),
                ("seen at fit time, yet now missing", missing),
            ):
                listed = "".join(f"- {name}\n" for name in found)
                message += f"Feature names {title}:\n{listed}" if found else ""
            raise ValueError(message)
        return X[names]


def as_table(X: Any, owner: str) -> Any:
    """A pandas frame, or a checked two-dimensional array or tensor. Nothing is changed in place."""
    polars = sys.modules.get("polars")
    if polars is not None and isinstance(X, polars.DataFrame):
        text = (polars.Categorical, polars.Enum)
        X = pd.DataFrame(
            {
                c.name: pd.Series(c.to_numpy(), dtype="category" if c.dtype in text else None)
                for c in X
            }
        )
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
    return X if is_tensor(X) else checked


def _names(X: pd.DataFrame) -> tuple[str, ...] | None:
    repeated = [name for name, count in Counter(X.columns).items() if count > 1]
    if repeated:
        raise ValueError(f"Columns are matched by name, and these names repeat: {repeated}.")
    return tuple(X.columns) if all(isinstance(name, str) for name in X.columns) else None


def _kind(column: pd.Series) -> str:
    content = types.infer_dtype(column)
    if content in ("datetime64", "datetime", "date", "timedelta64", "timedelta"):
        return "time"
    if content in ("floating", "integer", "mixed-integer-float", "decimal", "empty"):
        return "number"
    if content in ("string", "categorical", "boolean"):
        return "category"
    raise ValueError(
        f"Column {column.name!r} holds {content} values. A column must be all numbers, all text, "
        "categories, booleans or times: convert it with astype, or leave it out."
    )


def _labels(values: Any) -> list[str]:
    """Categories as text, in which 2 and 2.0 are the same."""
    return [str(int(v) if isinstance(v, float) and v.is_integer() else v) for v in values]


def _levels(column: pd.Series) -> tuple[str, ...]:
    seen = column.dropna().unique()
    if len(seen) > MAX_CATEGORIES:
        raise ValueError(
            f"Column {column.name!r} has {len(seen):,} categories, and the limit is "
            f"{MAX_CATEGORIES:,}. Leave it out if it is an identifier, or group its values."
        )
    return tuple(sorted(set(_labels(seen))))


def _numbers(column: pd.Series, kind: str, levels: tuple[str, ...]) -> np.ndarray:
    if column.isna().all():
        return np.full(len(column), np.nan)
    if kind == "category":
        codes, seen = pd.factorize(column)
        known = {level: float(code) for code, level in enumerate(levels)}
        return np.array([*(known.get(label, UNSEEN) for label in _labels(seen)), np.nan])[codes]
    if _kind(column) != kind:
        raise ValueError(
            f"Column {column.name!r} held {kind}s in training, and now holds "
            f"{types.infer_dtype(column)} values."
        )
    if kind == "time":
        if not types.infer_dtype(column).startswith("timedelta"):
            column = pd.to_datetime(column, utc=True) - pd.Timestamp(0, unit="s", tz="UTC")
        column = pd.to_timedelta(column).dt.total_seconds()
    numbers = column.to_numpy(dtype=float, na_value=np.nan)
    if np.isinf(numbers).any():
        raise ValueError(f"Column {column.name!r} contains infinity. Mark a gap with NaN instead.")
    return numbers
