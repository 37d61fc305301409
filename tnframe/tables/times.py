"""Dates, times and durations of any type and resolution, as seconds."""

import datetime
import re
import warnings
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from pandas.tseries.api import guess_datetime_format

from tnframe.tables.spellings import MISSING_MARKS

# pandas would also take "today", "17/08/2024" or the number 2024.1.
_ISO_8601 = re.compile(
    r"\d{4}(-\d\d?(-\d\d?)?|[./]\d\d?[./]\d\d?|\d{4})([T ]\d[\d:.]*\s*(Z|[-+][\d:]+)?)?"
)
ISO = "ISO8601"
# A year of four digits beside a separator, and a format that has a month as well.
_DATE_LIKE = re.compile(r"^\d{4}[-./ ]|[-./ a-zA-Z]\d{4}\b")
_WHOLE_DATE = re.compile(r"^(?!%Y.%d)(?=.*%Y)(?=.*%[bB]|.*%m.%d|.*%d.%m)")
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


def stated_times(text: pd.Series, form: str) -> pd.Series:
    """The times that text in this format gives, or else NaT."""
    if form == ISO:
        return pd.Series(list(map(iso_time, text)), text.index, object)
    dated = text.where(text.str.contains(r"\d"))  # pandas takes "today" under any format
    times = pd.to_datetime(dated, format=form, errors="coerce", utc="%z" in form.lower())
    # Digits alone must be the whole of a likely date: %Y%m%d would take 123411 for 1234-01-01.
    whole = (times.dt.strftime(form) == text) & (times.dt.year >= 1800)
    return times.where(whole | ~text.str.fullmatch(r"\d+(\.\d*)?").astype(bool))


def date_formats(column: pd.Series, known: str | None = None) -> list[str]:
    """The formats under which all of a column's text is dates: two if day and month could swap.

    A `known` one is preferred, and no other may read any of the text otherwise than it does.
    """
    if infer_dtype(column) != "string":
        return []
    text = _tidy(column.drop_duplicates()).dropna()
    if text.empty or not _DATE_LIKE.search(text.iloc[0]):
        return []
    for form in filter(None, (known, ISO)):
        if _reads(form, text):
            return [form]
    with warnings.catch_warnings(action="ignore"):  # of a day that cannot be where it is sought
        some = text.iloc[:: len(text) // 5 + 1]
        guesses = {
            guess_datetime_format(each.title(), first) for each in some for first in (True, False)
        }
    forms = sorted(
        form for form in guesses if form and _WHOLE_DATE.search(form) and _reads(form, text)
    )
    readings = {tuple(stated_times(text, form)): form for form in forms}
    usual = stated_times(text, known).tolist() if known else [pd.NaT] * len(text)
    return [
        form
        for times, form in readings.items()
        if all(old is pd.NaT or old == new for old, new in zip(usual, times, strict=True))
    ]


def date_format(column: pd.Series, known: str | None = None) -> str | None:
    """The one format of text that is unmistakably dates."""
    forms = date_formats(column, known)
    if len(forms) > 1:
        raise ValueError(
            f"Column {column.name!r} holds dates in which day and month could swap. Convert it "
            f"with pandas.to_datetime and the format {forms[0]!r} or {forms[1]!r}."
        )
    return forms[0] if forms else None


def read_times(column: pd.Series, form: str) -> pd.Series:
    """A column of text in its `date_format`, as times."""
    codes, distinct = pd.factorize(_tidy(column))
    times = as_times(stated_times(pd.Series(distinct, dtype=object), form).rename(column.name))
    return times.reindex(codes).set_axis(column.index)


def _tidy(text: pd.Series) -> pd.Series:
    text = text.astype(object).str.strip()
    return text.mask(text.isin(MISSING_MARKS))


def _reads(form: str, text: pd.Series) -> bool:
    return all(stated_times(some, form).notna().all() for some in (text.head(3), text))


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
