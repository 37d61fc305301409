"""Dates, times and durations of any type and resolution, as seconds."""

import datetime
import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

# pandas would also take "today", "17/08/2024" or the number 2024.1.
_ISO_8601 = re.compile(
    r"\d{4}(-\d\d?(-\d\d?)?|[./]\d\d?[./]\d\d?|\d{4})([T ]\d[\d:.]*\s*(Z|[-+][\d:]+)?)?"
)
_TYPES = (datetime.date, datetime.timedelta, np.datetime64, np.timedelta64)


def holds_times(array: np.ndarray) -> bool:
    """Whether an array has dates or durations, which NumPy would turn into ticks of any unit."""
    if array.dtype != object:
        return array.dtype.kind in "mM"
    return any(issubclass(each, _TYPES) for each in set(map(type, array.flat)))


def iso_time(text: str) -> Any:
    """The time that ISO 8601 text gives, or else NaT."""
    if _ISO_8601.fullmatch(text):
        with suppress(ValueError):
            return pd.Timestamp(text)
    return pd.NaT


def is_iso_text(column: pd.Series) -> bool:
    """Whether a column's values are all text such as 2024-08-17."""
    return all(
        isinstance(value, str) and value.count("-") > 1 and iso_time(value) is not pd.NaT
        for value in column.dropna().unique()
    )


def as_times(column: pd.Series) -> pd.Series:
    """Times in pandas's own type, which has a time zone if they do."""
    if column.dtype.kind == "M":
        return column
    # One by one, since pandas 2 converts a whole column to nanoseconds, which end in 2262.
    codes, distinct = pd.factorize(column.to_numpy(object))
    stamps = [pd.Timestamp(value) for value in distinct]
    zoned = {stamp.tzinfo is not None for stamp in stamps}
    if len(zoned) > 1:
        raise ValueError(
            f"Column {column.name!r} has times with a time zone and times without one. "
            "Give all of them a zone, or none."
        )
    values = np.array([*(stamp.to_datetime64() for stamp in stamps), "NaT"], "datetime64[us]")
    times = pd.Series(values[codes], column.index, name=column.name)
    if True not in zoned:
        return times
    zones = {str(stamp.tzinfo): stamp.tzinfo for stamp in stamps}
    return times.dt.tz_localize("UTC").dt.tz_convert(stamps[0].tzinfo if len(zones) == 1 else "UTC")


def seconds(column: pd.Series) -> np.ndarray:
    """The seconds of durations, or since 1970 of `as_times`. A time with no zone counts as UTC."""
    if column.dtype.kind == "M":
        naive = column if column.dt.tz is None else column.dt.tz_convert(None)
        return (naive.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    return pd.to_timedelta(column).to_numpy() / np.timedelta64(1, "s")
