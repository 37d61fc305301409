"""From one column of a data frame to numbers."""

import re
import warnings
from functools import lru_cache
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionDtype
from pandas.api.types import infer_dtype

from tnframe.tables.spellings import AMOUNT_OR_DATE, labels, listing, matched, warn_of_unseen
from tnframe.tables.times import (
    as_times,
    date_format,
    holds_times,
    read_times,
    seconds,
    stated_times,
)

MAX_CATEGORIES = 1000
MAX_SPARSE_CATEGORIES = 100_000
# More distinct numbers than this say nothing new about a column's kind.
MAX_DISTINCT = 4 * MAX_CATEGORIES
ORDERED = "ordered"
_MAX_ORDERED = 512  # more are a list of names in polars's Enum, which is always ordered
_PRINTED = r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]\d+)?"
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


def standard(column: pd.Series) -> pd.Series:
    """A column of Arrow's dictionaries or times, or of periods, in pandas's usual type for it."""
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.start_time
    if isinstance(column.dtype, pd.ArrowDtype) and column.dtype.kind not in "biufU":
        import pyarrow

        values = pyarrow.array(column).to_pandas(date_as_object=False)
        return values.set_axis(column.index).rename(column.name)
    return column


def form_of(column: pd.Series) -> str | None:
    """`ORDERED` for categories that declare an order, or the format of dates that are text."""
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return ORDERED if dtype.ordered and len(dtype.categories) <= _MAX_ORDERED else None
    return date_format(column)


def numerals_read(column: pd.Series) -> pd.Series:
    """As numbers, if it is of the type that Dask makes of objects, and all are numerals."""
    is_converted = isinstance(column.dtype, pd.StringDtype) and column.dtype.na_value is pd.NA
    if not is_converted or not column.dropna().str.fullmatch(_PRINTED).all():
        return column
    return column.astype(object).where(column.notna()).astype(float)


def plain(values: Any) -> np.ndarray:
    """A NumPy array with NaN or NaT for pandas's NA and for masked values.

    Integers and booleans stay what they are, as objects if need be.
    """
    if isinstance(getattr(values, "dtype", None), ExtensionDtype):
        values = values.astype(object)
    elif isinstance(values, list | tuple) and any(map(np.ma.isMaskedArray, values)):
        values = np.ma.stack(values)
    array = np.asarray(values)
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        array = array.copy() if array.dtype.kind in "fmM" else array.astype(object)
        array[values.mask] = None
    return np.where(pd.isna(array), np.nan, array) if array.dtype == object else array


def quantities(values: Any, name: str) -> np.ndarray:
    """`plain` values that are to be taken as numbers, and so may not be times."""
    array = plain(values)
    if holds_times(array):
        raise ValueError(
            f"{name} holds dates or durations, and must hold numbers. Convert it to a unit of your "
            f"choice, as in {name} / np.timedelta64(1, 'h'), after subtracting a start from dates."
        )
    return array


def first_occurrences(column: pd.Series) -> tuple[np.ndarray, bool]:
    """Where each distinct value first appears, and whether more would say nothing new."""
    # Cells that are lists have no hash.
    hashable = column.astype(str) if column.dtype == object else column
    most = MAX_SPARSE_CATEGORIES + 1 if column.dtype.kind == "O" else MAX_DISTINCT
    firsts = np.flatnonzero(~hashable.duplicated())[:most]
    return firsts, len(firsts) == most


def levels_of(column: pd.Series, limit: int = MAX_CATEGORIES) -> tuple[str, ...]:
    """The sorted categories that occur, or all that are declared in an order."""
    if column.dtype == "category" and form_of(column) == ORDERED:
        return tuple(labels(column.cat.categories))
    seen = column.dropna().unique()
    if len(seen) > limit:
        count = f"{len(seen):,}" + " or more" * (len(seen) == MAX_SPARSE_CATEGORIES + 1)
        raise ValueError(
            f"Column {column.name!r} has {count} categories, and the limit is "
            f"{limit:,}. Leave it out if it is an identifier, or group its values."
            + f" The sparse estimators take {MAX_SPARSE_CATEGORIES:,}."
            * (limit == MAX_CATEGORIES)
        )
    if infer_dtype(column) == "string":
        numerals = pd.to_numeric(pd.Series(seen), errors="coerce").count()
        if numerals > max(_MAX_NUMERALS, len(seen) / 2):
            warnings.warn(
                f"Column {column.name!r} holds numbers as text, so each is taken for a category. "
                "Convert it with pandas.to_numeric, or confirm this with astype('category').",
                stacklevel=2,
            )
        elif 2 * sum(bool(AMOUNT_OR_DATE.search(text)) for text in seen) >= len(seen) > 1:
            warnings.warn(
                f"Column {column.name!r} holds amounts or dates as text ({listing(seen, 2)}), so "
                "each is taken for a category. Convert it, or confirm with astype('category').",
                stacklevel=2,
            )
    return tuple(sorted(set(labels(seen))))


def is_zoned(column: pd.Series, kind: str) -> bool:
    """Whether a column of this kind holds times with a time zone."""
    return kind == "time" and as_times(column).dt.tz is not None


def zone_of(column: pd.Series, kind: str) -> str | None:
    """The name by which pandas knows a column's time zone, if it has one besides UTC."""
    zone = as_times(column).dt.tz if kind == "time" else None
    # dateutil's zones show their file, which pandas takes after this prefix.
    name = re.sub(r"^tzfile\('(?:.*zoneinfo/)?(.*)'\)$", r"dateutil/\1", str(zone))
    try:
        return None if zone is None or name == "UTC" or not pd.Timestamp(0, tz=name) else name
    except (KeyError, ValueError):
        raise ValueError(
            f"Column {column.name!r} has the time zone {zone}, whose rules cannot be saved. Give "
            "it a named one, as in dt.tz_convert('Europe/Berlin')."
        ) from None


def numbers_of(
    column: pd.Series, kind: str, levels: tuple[str, ...], zoned: bool | None, form: str | None
) -> np.ndarray:
    """The values of a column of this kind and form in training. NaN marks a missing one."""
    if kind == "empty":
        return np.zeros(len(column))
    if kind == "category":
        codes = _codes(column, levels)
        return np.where(codes < 0, np.nan, codes) if form == ORDERED else codes
    # The checks below take ten times as long as reading one row of plain numbers.
    if kind == "number" and isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf":
        return _finite(column.name, column.to_numpy(dtype=float))
    if column.isna().all():
        return np.full(len(column), np.nan)
    if kind == "time" and (shown := date_format(column, form)):
        column = read_times(column, shown)
    elif kind == "time" and form and infer_dtype(column) == "string":
        text = column.dropna().astype(object)
        raise ValueError(
            f"Column {column.name!r} held dates as {form} in training, and now holds "
            f"{listing(text[stated_times(text, form).isna()], 2)}."
        )
    elif kind == "number":
        column = numerals_read(column)
    if kind_of(column) != kind:
        raise ValueError(
            f"Column {column.name!r} held {kind}s in training, and now holds "
            f"{infer_dtype(column.dropna())} values."
        )
    if kind == "time":
        column = as_times(column)
        _check_zone(column, zoned)
    if kind != "number":
        return seconds(column)
    return _finite(column.name, column.to_numpy(dtype=float, na_value=np.nan))


def values_of(numbers: np.ndarray, kind: str, levels: tuple[str, ...], zoned: bool = False) -> Any:
    """The inverse of `numbers_of`. Categories come as text, and times with a zone in UTC."""
    if kind == "category":
        return [levels[int(code)] if code >= 0 else None for code in numbers]
    if kind == "duration":
        return pd.to_timedelta(numbers, "s")
    if kind == "time":
        times = pd.DatetimeIndex((1e6 * numbers).round().astype("datetime64[us]"))
        return times.tz_localize("UTC") if zoned else times
    return numbers


def _finite(name: Any, numbers: np.ndarray) -> np.ndarray:
    if np.isinf(numbers).any():
        raise ValueError(f"Column {name!r} contains infinity. NaN marks a missing value.")
    return numbers


def _check_zone(times: pd.Series, zoned: bool | None) -> None:
    if zoned and times.dt.tz is None:
        raise ValueError(
            f"Column {times.name!r} had a time zone in training, and has none now. Give its times "
            "their zone, with dt.tz_localize in a frame, or as in 2024-08-17T09:00+02:00 in a file."
        )
    if zoned is False and times.dt.tz is not None:
        warnings.warn(
            f"Column {times.name!r} had no time zone in training, and has one now, so its times "
            "are converted to UTC. If training had local times, drop the zone: tz_localize(None).",
            stacklevel=2,
        )


@lru_cache(maxsize=256)
def _codes_of(levels: tuple[str, ...]) -> dict[str, float]:
    return {level: float(code) for code, level in enumerate(levels)}


def _unseen(label: str) -> float:
    """Just above −1, by an amount of its own, so that a new level's rows can share its effect."""
    return _UNSEEN + crc32(label.encode(errors="replace")) / 2**44


def _codes(column: pd.Series, levels: tuple[str, ...]) -> np.ndarray:
    known = _codes_of(levels)
    # pandas takes far longer to find one row's distinct values than a model takes to predict it.
    if len(column) == 1 and isinstance(only := column.array[0], str) and only in known:
        return np.array([known[only]])
    positions, seen = column.array.factorize()
    own = matched(np.asarray(seen, object), known)
    codes = np.array(
        [*(known[label] if label in known else _unseen(label) for label in own), _MISSING]
    )[positions]
    if (codes // 1 == _UNSEEN).sum() > (codes >= 0).sum():
        warn_of_unseen(column.name, set(own) - set(levels))
    return codes
