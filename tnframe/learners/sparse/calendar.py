"""The parts of a time that repeat. Times are seconds since 1970, in UTC."""

from collections.abc import Iterator

import numpy as np

from tnframe.tables import Column

_HOUR, _DAY = 3600.0, 86400.0
_MARCH_FIRST = 59

CYCLES = {"hour": 24, "weekday": 7, "day_of_year": 366}
"""How many values each part takes."""
WEEKDAYS = ("Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday")
"""In the order of their numbers, from 1 January 1970."""


def parts_of(column: Column) -> Iterator[str]:
    """The parts that vary, and whose cycle the column's span repeats."""
    if not len(column.values):
        return
    days = np.ptp(column.values) / _DAY
    for part, least in (("hour", 2), ("weekday", 14), ("day_of_year", 400)):
        if days >= least and np.ptp(calendar_part(part, column.values)):
            yield part


def calendar_part(part: str, seconds: np.ndarray) -> np.ndarray:
    """Whole numbers from 0, or NaN. A date has the same day of the year in leap years."""
    if part == "hour":
        return seconds // _HOUR % 24
    if part == "weekday":
        return seconds // _DAY % 7
    days = np.nan_to_num(seconds // _DAY).astype("int64").astype("datetime64[D]")
    years = days.astype("datetime64[Y]")
    day, length = (days - years).astype(int), ((years + 1) - years.astype(days.dtype)).astype(int)
    return np.where(np.isnan(seconds), np.nan, day + ((length == 365) & (day >= _MARCH_FIRST)))
