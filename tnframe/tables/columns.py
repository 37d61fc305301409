"""From one column of a data frame to numbers."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionDtype
from pandas.api.types import infer_dtype

MAX_CATEGORIES = 1000
# More distinct values than this say nothing new about a column's kind.
MAX_DISTINCT = 4 * MAX_CATEGORIES
_UNSEEN = -1.0
# A missing value is one more category: learnt if training had any, and otherwise unseen.
_MISSING = -2.0
_KINDS = {
    "number": ("floating", "integer", "mixed-integer-float", "decimal"),
    "category": ("string", "categorical", "boolean"),
    "time": ("datetime64", "datetime", "date"),
    "duration": ("timedelta64", "timedelta"),
}
# More distinct numbers than this, stored as text, are hardly meant as categories.
_MAX_NUMERALS = 20


def kind_of(column: pd.Series) -> str:
    """One of "number", "category", "time" and "duration", or "empty" if it has no value."""
    if column.isna().all():
        return "empty"
    content = infer_dtype(column.dropna())
    for kind, contents in _KINDS.items():
        if content in contents:
            return kind
    raise ValueError(
        f"Column {column.name!r} holds {content} values. A column must be all numbers, all text, "
        "categories, booleans or times: convert it with astype, or leave it out."
    )


def plain(values: Any) -> np.ndarray:
    """A NumPy array with NaN for pandas's NA, whose integers and booleans stay what they are."""
    own = isinstance(getattr(values, "dtype", None), ExtensionDtype)
    array = np.asarray(values.astype(object) if own else values)
    return np.where(pd.isna(array), np.nan, array) if array.dtype == object else array


def labels(values: Any) -> list[str]:
    """Categories as text, in which 2 and 2.0 are the same."""
    return [
        str(int(v) if isinstance(v, float | np.floating) and v.is_integer() else v) for v in values
    ]


def first_occurrences(column: pd.Series) -> np.ndarray:
    """The positions at which the first 4,000 distinct values appear."""
    # Cells that are lists have no hash.
    plain = column.astype(str) if column.dtype == object else column
    return np.flatnonzero(~plain.duplicated())[:MAX_DISTINCT]


def levels_of(column: pd.Series) -> tuple[str, ...]:
    """The sorted categories that occur."""
    seen = column.dropna().unique()
    if len(seen) > MAX_CATEGORIES:
        count = f"{len(seen):,}" + " or more" * (len(seen) == MAX_DISTINCT)
        raise ValueError(
            f"Column {column.name!r} has {count} categories, and the limit is "
            f"{MAX_CATEGORIES:,}. Leave it out if it is an identifier, or group its values."
        )
    if infer_dtype(column) == "string":
        numerals = pd.to_numeric(pd.Series(seen), errors="coerce").count()
        if numerals > max(_MAX_NUMERALS, len(seen) / 2):
            warnings.warn(
                f"Column {column.name!r} holds numbers as text, so each is taken for a category. "
                "Convert it with pandas.to_numeric, or confirm this with astype('category').",
                stacklevel=2,
            )
    return tuple(sorted(set(labels(seen))))


def numbers_of(column: pd.Series, kind: str, levels: tuple[str, ...]) -> np.ndarray:
    """The values of a column that was of this kind in training. NaN marks a missing value."""
    if kind == "empty":
        return np.zeros(len(column))
    if kind == "category":
        return _codes(column, levels)
    if column.isna().all():
        return np.full(len(column), np.nan)
    if kind_of(column) != kind:
        raise ValueError(
            f"Column {column.name!r} held {kind}s in training, and now holds "
            f"{infer_dtype(column.dropna())} values."
        )
    if kind == "time":
        column = pd.to_datetime(column, utc=True) - pd.Timestamp(0, unit="s", tz="UTC")
    if kind != "number":
        column = pd.to_timedelta(column).dt.total_seconds()
    numbers = column.to_numpy(dtype=float, na_value=np.nan)
    if np.isinf(numbers).any():
        raise ValueError(f"Column {column.name!r} contains infinity. NaN marks a missing value.")
    return numbers


def _codes(column: pd.Series, levels: tuple[str, ...]) -> np.ndarray:
    codes, seen = pd.factorize(column)
    known = {level: float(code) for code, level in enumerate(levels)}
    if known.keys() <= {"False", "True"}:
        # Booleans turn into 0 and 1 on their way through an array or a database.
        known |= {"0": known.get("False", _UNSEEN), "1": known.get("True", _UNSEEN)}
    return np.array([*(known.get(label, _UNSEEN) for label in labels(seen)), _MISSING])[codes]


def listing(values: Any, most: int = 12) -> str:
    """The first few values, quoted, so that stray spaces and separators show."""
    texts = [repr(value) for value in values]
    return ", ".join(texts[:most])[:400] + f" and {len(texts) - most:,} more" * (len(texts) > most)
